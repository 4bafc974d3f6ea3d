package creative

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/lm"
)

// A ModelWriter has a language model edit anchors.
type ModelWriter struct {
	Chat   lm.Chat
	Critic bool
	Known  map[int]Strategy // from an earlier try for the same article, by the version of the program
}

// A Script is all that a ModelWriter did for one article.
type Script struct {
	Strategies map[int]Strategy // by the version of the program
	Attempts   []Attempt
}

// An Attempt is the steps that one draft went through.
type Attempt struct {
	Program int
	Anchor  ad.Anchor
	Rewrite *Copy
	Critic  *Copy
	Draft   *Draft // nil if the rewrite failed
	Err     error  // of the rewrite, or else of the critic
}

// Drafts returns those that were written.
func (s Script) Drafts() (drafts []Draft) {
	for _, a := range s.Attempts {
		if a.Draft != nil {
			drafts = append(drafts, *a.Draft)
		}
	}
	return drafts
}

// Write makes one draft with each of the programs, all at once, from the anchors in turn. Its error is the
// strategist's, or one that the next call will meet too, or that no rewrite succeeded. There may be drafts beside it.
func (w ModelWriter) Write(ctx context.Context, b Brief, programs []*Program) (Script, error) {
	script := Script{Strategies: map[int]Strategy{}}
	if len(b.Anchors) == 0 || len(programs) == 0 {
		return script, nil
	}
	for i, p := range programs {
		strategy, known := w.Known[p.Version]
		for _, earlier := range programs[:i] {
			if !known && reflect.DeepEqual(earlier.Strategist, p.Strategist) {
				strategy, known = script.Strategies[earlier.Version], true
			}
		}
		if !known {
			var err error
			if strategy, err = p.Strategise(ctx, w.Chat, b.StrategistInput()); err != nil {
				return script, err
			}
		}
		script.Strategies[p.Version] = strategy
	}

	script.Attempts = make([]Attempt, len(programs))
	var writing sync.WaitGroup
	for i, p := range programs {
		writing.Go(func() { script.Attempts[i] = w.attempt(ctx, b, p, script.Strategies[p.Version], i) })
	}
	writing.Wait()
	for _, a := range script.Attempts {
		if a.Err != nil && !lm.CauseOf(a.Err).OfOneReply() {
			return script, a.Err
		}
	}
	if script.Drafts() == nil {
		return script, script.Attempts[0].Err
	}
	return script, nil
}

// variations keep the drafts of one anchor apart, whatever the model's temperature.
var variations = []string{
	"Make the most natural edit.",
	"Add a short phrase at the end.",
	"Put one specific word in place of a general one.",
	"Open with a short phrase.",
	"Speak to what the reader is about to do.",
	"Bring in the place, the season or the occasion.",
	"Make the edit as short as you can.",
}

func (w ModelWriter) attempt(ctx context.Context, b Brief, p *Program, strategy Strategy, i int) Attempt {
	a := Attempt{Program: p.Version, Anchor: b.Anchors[i%len(b.Anchors)]}
	served, avoid := a.Anchor.Creative(), b.Avoided(strategy.Avoid)
	length := fmt.Sprintf("Use at most %d characters.", max(ad.LayoutLimits[cmp.Or(served.Layout, "card")], utf8.RuneCountInString(served.Text)))
	guidance := fmt.Sprintf("This is draft %d of several. %s %s", i+1, variations[i%len(variations)], length)
	written, err := p.DeltaRewrite(ctx, w.Chat, RewriteInput{served.Text, strategy.Angle, avoid, Notes{served.CTA, guidance}})
	if a.Err = err; err != nil {
		return a
	}
	trace := ad.Trace{Program: p.Version, Angle: strategy.Angle, Avoid: strategy.Avoid}
	if a.Rewrite, a.Draft = &written, draftOf(a.Anchor, written, trace); !w.Critic {
		return a
	}

	guidance = length
	fault := b.Rules().Admit(*a.Draft, b.Article)
	if !isSlight(fault) {
		guidance = fmt.Sprintf("The draft breaks a rule: it %v. %s", fault, length)
	}
	repaired, err := p.Criticise(ctx, w.Chat, CriticInput{served.Text, written.Text, avoid, Notes{served.CTA, guidance}})
	if a.Err = err; err != nil {
		return a
	}
	if a.Critic = &repaired; repaired.Text != written.Text {
		trace.Draft = written.Text
	}
	if d := draftOf(a.Anchor, repaired, trace); severity(b.Rules().Admit(*d, b.Article)) <= severity(fault) { // a critic may not spoil a draft
		a.Draft = d
	}
	return a
}

func severity(fault error) int { return btoi(!isSlight(fault)) + btoi(breaksRule(fault)) }

// plainSpacing undoes typography that models are fond of and that the rules take for a disguise.
var plainSpacing = strings.NewReplacer("\u00a0", " ", "\u202f", " ", "\u2011", "-")

// draftOf gives a model's wording the anchor's image and layout. A call to action that differs only
// in its spelling, or that the anchor has no place for, is not a change.
func draftOf(anchor ad.Anchor, written Copy, trace ad.Trace) *Draft {
	d := &Draft{Anchor: anchor, Creative: anchor.Creative(), Trace: &trace}
	bare := func(cta string) string { return strings.Trim(cta, " .!") }
	if d.Text = plainSpacing.Replace(written.Text); d.CTA != "" && !strings.EqualFold(bare(written.CTA), bare(d.CTA)) {
		d.CTA = written.CTA
	}
	return d
}
