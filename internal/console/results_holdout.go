package console

import (
	"cmp"
	"context"
	"fmt"
	"html/template"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/chart"
	"github.com/adloop/adloop/internal/engine"
)

// A finding is a comparison's outcome in plain words.
type finding struct {
	Badge, Tone     string
	Headline, Text  string
	Lift, Low, High *float64 // relative; nil if there is no estimate
	Whisker         template.HTML
}

// Settled reports whether the estimate is more than chance. Until then, its size would be taken for a result.
func (f finding) Settled() bool { return f.Lift != nil && (f.Tone == "good" || f.Tone == "bad") }

func (f *finding) draw() error {
	if f.Lift == nil {
		return nil
	}
	figures, err := chart.Whiskers([]chart.Interval{{Value: *f.Lift, Low: *f.Low, High: *f.High}})
	if err == nil {
		f.Whisker = figures[0]
	}
	return err
}

// judgeHoldout judges a campaign by its goal, and all campaigns, for nil, by clicks.
// Without conversions to go by, it is too early: a verdict on clicks would mislead.
func (a *analysis) judgeHoldout(ctx context.Context, c *ad.Campaign) (engine.HoldoutResult, error) {
	cells, err := a.Store.HoldoutCells(ctx, cmp.Or(c, &ad.Campaign{}).ID)
	if goalOf(c) == ad.ConversionGoal {
		return *cmp.Or(engine.JudgeConversions(cells), &engine.HoldoutResult{Verdict: "too_early"}), err
	}
	return engine.JudgeHoldout(cells), err
}

func goalOf(c *ad.Campaign) ad.Goal { return cmp.Or(cmp.Or(c, &ad.Campaign{}).Goal, ad.ClickGoal) }

// holdout returns the scope's verdict, or nil while that is pending.
func (a *analysis) holdout(r *request, s *scope, f *freshness) (*finding, error) {
	result, err := recent(r, a.sums, f, "holdout "+s.ID+" "+string(goalOf(s.Campaign)), func(ctx context.Context) (engine.HoldoutResult, error) { return a.judgeHoldout(ctx, s.Campaign) })
	if err != nil || result.Verdict == "" {
		return nil, err
	}
	held := false
	for _, c := range s.campaigns {
		held = held || c.Holdout != nil && *c.Holdout > 0
	}
	verdict := describeHoldout(result, goalOf(s.Campaign), held)
	return &verdict, verdict.draw()
}

// describeHoldout words a result. held says whether any readers are being held out now.
func describeHoldout(h engine.HoldoutResult, goal ad.Goal, held bool) finding {
	f := finding{Lift: h.Lift, Low: h.Low, High: h.High}
	const baseline = "the holdout, who see your original ads with no learning"
	verb := map[ad.Goal]string{ad.ClickGoal: "click", ad.ConversionGoal: "convert"}[goal]
	switch {
	case h.Verdict == "better":
		f.Badge, f.Tone, f.Headline = "Better", "good", "adloop earns more "+string(goal)
		f.Text = "Readers " + verb + " more often than " + baseline + ". The gap is too large to be chance."
	case h.Verdict == "worse":
		f.Badge, f.Tone, f.Headline = "Worse", "bad", "adloop earns fewer "+string(goal)
		f.Text = "Readers " + verb + " less often than " + baseline + ". The gap is too large to be chance, so look for weak creatives or try other weights."
	case !held:
		f.Badge, f.Headline = "No holdout", "There is nothing to compare with"
		f.Text = "Give a campaign a holdout, a share of readers who see your original ads with no learning, to find out whether adloop earns more " + string(goal) + "."
	default:
		f.Badge, f.Tone, f.Headline = "Too early", "warn", "It is too early to tell"
		if f.Text = "Readers will be compared with " + baseline + "."; h.ImpressionsNeeded != nil {
			f.Text = fmt.Sprintf("Readers are compared with %s. So far any gap could be chance. A verdict may take about %s more impressions.", baseline, count(h.ImpressionsNeeded))
		}
	}
	return f
}
