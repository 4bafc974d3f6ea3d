package creative

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/adloop/adloop/internal/lm"
)

// A Program is the prompts with which a language model edits anchors. It is immutable.
type Program struct {
	Version                     int
	Strategist, Rewrite, Critic Step
}

// A Step is what compilation may change of one prompt.
type Step struct {
	Instructions string
	Descriptions []string // of the signature's fields, in order
	Demos        []Demo
}

// A Demo is a worked example: the values of a step's fields, by name.
type Demo map[string]any

// BuiltinProgram returns version 0.
func BuiltinProgram() *Program {
	return &Program{
		Strategist: Step{Descriptions: strategist.descriptions, Instructions: "You plan an ad that will run beside an article. " +
			"Find the one link between the article's subject and the brand that its readers would find natural, and state it as the angle, in the article's own words. " +
			"List the words that the ad should avoid beside this article: other brands, people's names and anything tactless."},
		Rewrite: Step{Descriptions: rewrite.descriptions, Instructions: "You edit an advertiser's own ad, the anchor, so that it suits an angle. " +
			"Change or add only a few words. Keep its meaning, its voice and its language."},
		Critic: Step{Descriptions: critic.descriptions, Instructions: "You check a draft edit of an advertiser's own ad, the anchor. " +
			"If it is clumsy, strays from the anchor's meaning or breaks a rule, repair it with as small a change as you can. Otherwise return it as it is."},
	}
}

// StrategistInput is what the first step is given, once for an article.
type StrategistInput struct {
	Brief   string `json:"brief"`
	Article string `json:"article"`
}

// A Strategy is how ads should approach an article.
type Strategy struct {
	Angle string  `json:"angle"`
	Avoid Phrases `json:"avoid"`
}

// RewriteInput is what the second step is given, once for each draft.
type RewriteInput struct {
	Anchor string  `json:"anchor"`
	Angle  string  `json:"angle"`
	Avoid  Phrases `json:"avoid"`
	Notes
}

// CriticInput is what the third step is given.
type CriticInput struct {
	Anchor string  `json:"anchor"`
	Draft  string  `json:"draft"`
	Avoid  Phrases `json:"avoid"`
	Notes
}

// Notes go with an anchor. They are not among a signature's fields, so demos have none but the call to action.
type Notes struct {
	CTA      string `json:"cta"`
	Guidance string `json:"guidance,omitempty"`
}

// Copy is the wording of an ad.
type Copy struct {
	Text string `json:"text"`
	CTA  string `json:"cta"`
}

// Phrases are a list, which a model may also give as one text with commas.
type Phrases []string

// UnmarshalJSON reads either form.
func (p *Phrases) UnmarshalJSON(data []byte) error {
	var joined string
	if json.Unmarshal(data, &joined) == nil {
		*p = strings.Split(joined, ",")
		return nil
	}
	return json.Unmarshal(data, (*[]string)(p))
}

// Limits on replies, in bytes and entries.
const (
	longestAngle  = 500
	longestPhrase = 100
	mostPhrases   = 20
	longestCopy   = 2000
)

// Validate cuts what is merely long-winded.
func (s *Strategy) Validate() error {
	oneLine := func(s string) string { return strings.Join(strings.Fields(strings.ReplaceAll(s, "\x00", "")), " ") }
	if s.Angle = lm.Excerpt(oneLine(s.Angle), longestAngle); s.Angle == "" {
		return errors.New("the angle is missing")
	}
	avoid := Phrases{}
	for _, phrase := range s.Avoid {
		if phrase = oneLine(phrase); phrase != "" && len(phrase) <= longestPhrase && len(avoid) < mostPhrases && !slices.Contains(avoid, phrase) {
			avoid = append(avoid, phrase)
		}
	}
	s.Avoid = avoid
	return nil
}

// Validate refuses what cannot even be kept as a blocked draft. The gate judges the rest.
func (c *Copy) Validate() error {
	switch c.Text, c.CTA = strings.TrimSpace(c.Text), strings.TrimSpace(c.CTA); {
	case c.Text == "":
		return errors.New("the text is missing")
	case len(c.Text)+len(c.CTA) > longestCopy:
		return errors.New("the text is far too long for an ad")
	case strings.Contains(c.Text+c.CTA, "\x00"):
		return errors.New("the text holds a NUL character")
	}
	return nil
}

// strategyTries is how often the strategist is asked, since every draft depends on its one reply.
const strategyTries = 3

// Strategise runs the first step. If the model's context is too small, it leaves out the demos and more of the article.
func (p *Program) Strategise(ctx context.Context, chat lm.Chat, in StrategistInput) (s Strategy, err error) {
	step := p.Strategist
	for range strategyTries {
		switch s, err = lm.Ask[Strategy](ctx, chat, strategist.prompt(step, in)); lm.CauseOf(err) {
		case lm.Nonsense:
		case lm.TooLong:
			step.Demos, in.Brief, in.Article = nil, lm.Excerpt(in.Brief, briefBytes/4), lm.Excerpt(in.Article, len(in.Article)/3)
		default:
			return s, err
		}
	}
	return s, err
}

// DeltaRewrite runs the second step.
func (p *Program) DeltaRewrite(ctx context.Context, chat lm.Chat, in RewriteInput) (Copy, error) {
	return askCopy(ctx, chat, rewrite, p.Rewrite, in)
}

// Criticise runs the third step.
func (p *Program) Criticise(ctx context.Context, chat lm.Chat, in CriticInput) (Copy, error) {
	return askCopy(ctx, chat, critic, p.Critic, in)
}

func askCopy(ctx context.Context, chat lm.Chat, s signature, step Step, in any) (Copy, error) {
	c, err := lm.Ask[Copy](ctx, chat, s.prompt(step, in))
	if lm.CauseOf(err) == lm.TooLong && len(step.Demos) > 0 {
		step.Demos = nil
		return lm.Ask[Copy](ctx, chat, s.prompt(step, in))
	}
	return c, err
}
