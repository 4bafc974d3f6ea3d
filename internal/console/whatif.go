package console

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/adloop/adloop/bandit"
	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/engine"
	"github.com/adloop/adloop/ope"
)

const whatIfKind = "what-if"

var (
	whatIfPolicies = options(
		"", "As it is now",
		ad.DefaultPolicy, "Favour likely winners (the default, "+ad.DefaultPolicy+")",
		"thompson", "Explore more (thompson)",
		"thompson:0.2", "Explore less (thompson:0.2)",
		"epsilon-greedy:0.1", "The best nine times in ten (epsilon-greedy:0.1)",
		"softmax:0.05", "By score (softmax:0.05)",
		"uniform", "All ads equally (uniform)")
	whatIfRewards = options(string(engine.ClickReward), "Clicks", string(engine.ConversionReward), "Conversions", string(engine.ValueReward), "Value of conversions")
	weightFields  = []string{"performance", "quality", "novelty", "duplicate"}
)

// A whatIf is the stored answer to what another policy would have earned.
type whatIf struct {
	ope.Result
	Reward  engine.Reward
	Later   *ope.Interval // the headline on the later half
	Skipped int64
}

// whatIfTarget reads the form, and names what it asks.
func (a *analysis) whatIfTarget(f *form) (t engine.Target, title string) {
	t.CampaignID = f.text("campaign")
	var changes []string
	if policy := cmp.Or(f.text("other"), f.text("policy")); policy != "" {
		var err error
		if t.Rule, err = bandit.Parse(policy); err != nil {
			f.fail("other", err.Error())
		}
		changes = append(changes, "the policy "+clip(policy, 60))
	}
	if len(f.only(weightFields...)) > 0 {
		typed := ad.WeightSettings{Performance: f.number("performance"), Quality: f.number("quality"), Novelty: f.number("novelty"), Duplicate: f.number("duplicate")}
		w := typed.Over(ad.DefaultWeights)
		if err := w.Check(); err != nil {
			f.fail("", err.Error())
		}
		t.Weights, changes = &w, append(changes, fmt.Sprintf("weights %g, %g, %g, %g", w.Performance, w.Quality, w.Novelty, w.Duplicate))
	}
	if len(changes) == 0 && !f.failed() {
		f.fail("policy", "choose another policy, or enter other weights")
	}
	reward := f.choice("reward", whatIfRewards)
	var period string
	t.Since, period = f.lookBack(a.Now())
	t.Reward = engine.Reward(reward.Value)
	return t, fmt.Sprintf("%s with %s: %s, %s", reward.Label, strings.Join(changes, " and "), cmp.Or(t.CampaignID, "all campaigns"), period)
}

func (a *analysis) startWhatIf(r *request) error {
	s, err := a.scope(r)
	if err != nil {
		return err
	}
	t := a.whatIfTask(r.form, s.report().Decisions)
	if r.form.failed() {
		return a.showWhatIf(r)
	}
	return a.start(r, t)
}

// whatIfTask reads the form's question about a log of so many decisions.
func (a *analysis) whatIfTask(f *form, decisions int64) task {
	target, title := a.whatIfTarget(f)
	question := f.only(append([]string{"campaign", "policy", "other", "reward", "period"}, weightFields...)...)
	return task{whatIfKind, title, question, func(ctx context.Context, progress func(float64)) (any, error) {
		target.Progress = countingUpTo(decisions, progress)
		replay, err := engine.Evaluate(ctx, a.Store, target)
		answer := whatIf{Result: replay.Result, Reward: target.Reward}
		if recent := replay.Recent; recent.Rows > 0 {
			answer.Later = new(recent.Estimates[recent.Headline].Interval)
		}
		for _, n := range replay.Skipped {
			answer.Skipped += n
		}
		return answer, err
	}}
}

func (w *whatIf) finding() (*finding, error) {
	f := &finding{}
	if actual := w.Logging.Value; w.RelativeLift != nil && w.Verdict != ope.Unreliable {
		f.Lift, f.Low, f.High = w.RelativeLift, new(w.Lift.Low/actual), new(w.Lift.High/actual)
	}
	more, less := "more "+string(w.Reward)+"s", "fewer "+string(w.Reward)+"s"
	if w.Reward == engine.ValueReward {
		more, less = "more value", "less value"
	}
	switch {
	case w.Rows == 0:
		f.Badge, f.Headline = "No data", "There is nothing to replay"
		f.Text = "Only ads that adloop chose among several, and that were shown, can answer this. There were none in this period."
	case w.Verdict == ope.Better:
		f.Badge, f.Tone, f.Headline = "Better", "good", "It would have earned "+more
		f.Text = "The gain is too large to be chance. Among many tries one will look good by luck, so check it against the holdout once it runs."
	case w.Verdict == ope.Worse:
		f.Badge, f.Tone, f.Headline, f.Text = "Worse", "bad", "It would have earned "+less, "The loss is too large to be chance."
	case w.Verdict == ope.Unreliable:
		f.Badge, f.Tone, f.Headline = "Unreliable", "warn", "The past cannot answer this"
		f.Text = "This setting would have shown ads that were seldom or never shown, so too little is known of them. " + w.Explanation
	default:
		f.Badge, f.Tone, f.Headline = "No clear difference", "warn", "It could be better or worse"
		f.Text = "Any difference from what really happened could be chance. Either there is none, or it takes more traffic to see it."
	}
	return f, f.draw()
}

// Comparison gives each outcome with its interval.
func (w *whatIf) Comparison() (rows [][3]string) {
	spell := percent
	if w.Reward == engine.ValueReward {
		spell = func(value any) string { return money(1000 * toFloat(value)) }
	}
	add := func(name string, i ope.Interval) {
		rows = append(rows, [3]string{name, spell(i.Value), spell(max(i.Low, 0)) + " to " + spell(i.High)})
	}
	add("What really happened", w.Logging)
	if add("With this setting", w.Estimates[w.Headline].Interval); w.Later != nil {
		add("With this setting, in the later half", *w.Later)
	}
	return rows
}

// Unit names what Comparison counts.
func (w *whatIf) Unit() string {
	return map[engine.Reward]string{engine.ClickReward: "Click rate", engine.ConversionReward: "Conversion rate", engine.ValueReward: "Value of 1,000 impressions"}[w.Reward]
}

func (a *analysis) showWhatIf(r *request) error {
	v := struct {
		Scope                      *scope
		Tasks                      taskView
		Answer                     *whatIf
		Finding                    *finding
		Policies, Rewards, Periods []option
		Defaults                   ad.Weights
	}{Answer: &whatIf{}, Policies: whatIfPolicies, Rewards: whatIfRewards, Periods: lookBacks, Defaults: ad.DefaultWeights}
	err := a.chooseLatestTask(r, whatIfKind)
	if err != nil {
		return err
	}
	if v.Tasks, err = a.tasks(r, whatIfKind, v.Answer); err != nil {
		return err
	}
	if v.Scope, err = a.scope(r); err != nil {
		return err
	}
	if r.form.lookBack(a.Now()); v.Tasks.Done() {
		if v.Finding, err = v.Answer.finding(); err != nil {
			return err
		}
	}
	return r.render(page{
		Template: "whatif", Title: "What if", Section: "learning", Back: link{"Learning", "/console/learning"}, Assets: []string{"figures.css"}, Data: v,
		Lead: "Try another policy or other weights on past traffic. No reader sees any change.",
	})
}
