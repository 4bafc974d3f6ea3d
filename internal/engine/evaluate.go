package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/adloop/adloop/bandit"
	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/decide"
	"github.com/adloop/adloop/internal/learn"
	"github.com/adloop/adloop/ope"
)

// A Reward is what an evaluation counts for an impression.
type Reward string

// The rewards.
const (
	ClickReward      Reward = "click"
	ConversionReward Reward = "conversion"
	ValueReward      Reward = "value"
)

func (r Reward) of(row *ad.LogRow) float64 {
	switch {
	case r == ValueReward:
		return row.TotalValue()
	case r == ClickReward && row.Events[ad.Click], r == ConversionReward && row.Events[ad.Conversion]:
		return 1
	}
	return 0
}

// A Target is the policy to evaluate, and on what. What it leaves out is as each campaign has it now.
type Target struct {
	CampaignID   string // "" for all
	Since, Until time.Time
	Reward       Reward
	Rule         bandit.Rule
	TopK         int
	Weights      *ad.Weights
	Versions     map[ad.Loop]int // of the quality, clicks and weights models
	Options      ope.Options
	Progress     func() // called for each decision; may be nil
}

// A Replay is what the log says of a target.
type Replay struct {
	ope.Result
	Recent      ope.Result       // of the later half or so of the rows, when more had been learned
	Skipped     map[string]int64 // decisions, by why they say nothing of it
	Policies    []string         // that the target stands for, as in a policy's version
	Conversions int64            // among the rows
	Latest      time.Time        // of those that count
}

// allowForLearning widens the headline's interval to hold that of the later rows. People read it as what the target
// will earn, and the whole log includes the time in which little was known. The lift compares like with like, and stays.
func (r *Replay) allowForLearning() {
	if r.Recent.Rows > 0 {
		headline, later := r.Estimates[r.Headline], r.Recent.Estimates[r.Recent.Headline]
		headline.Low, headline.High = min(headline.Low, later.Low), max(headline.High, later.High)
		r.Estimates[r.Headline] = headline
	}
}

// An EvaluationStore is a Store whose log can be replayed.
type EvaluationStore interface {
	Store
	LoggedCampaign(ctx context.Context, id string) (ad.CampaignRecord, error)
	ImportedCandidates(context.Context) (map[string][]int32, error)
}

// A replayer asks, of each decision in the log, what the target would have done with the same candidates and the same knowledge.
type replayer struct {
	Target
	store       EvaluationStore
	models      *decide.Models
	fittedTo    time.Time // a click model that is on trial has seen the decisions up to this
	campaigns   map[string]*replayedCampaign
	imported    map[string][]int32
	targets     map[targetKey]targeted
	countsPulls bool // the target is UCB1, and did not make the log
}

// Evaluate replays the log's ranked decisions, and imported ones with a propensity, under a target.
func Evaluate(ctx context.Context, store EvaluationStore, t Target) (Replay, error) {
	r := &replayer{Target: t, store: store, campaigns: map[string]*replayedCampaign{}, targets: map[targetKey]targeted{}}
	var err error
	if r.imported, err = store.ImportedCandidates(ctx); err == nil {
		err = r.loadModels(ctx)
	}
	if err != nil {
		return Replay{}, err
	}
	sums, replay := stretches{options: t.Options, length: 1}, Replay{Skipped: map[string]int64{}}
	// Decisions before Since are read too, in case what they taught has to be worked out again.
	err = store.Log(ctx, ad.LogFilter{CampaignID: t.CampaignID, Until: t.Until, Slates: true, Bare: true}, func(row *ad.LogRow) error {
		if t.Progress != nil {
			t.Progress()
		}
		c, err := r.campaign(ctx, row)
		if err != nil {
			return err
		}
		defer c.observe(row)
		at := row.ID.Time()
		if at.Before(t.Since) {
			return nil
		} else if why := r.whySkipped(row, at); why != "" {
			replay.Skipped[why]++
			return nil
		}
		if replay.Latest = at; row.Events[ad.Conversion] {
			replay.Conversions++
		}
		if err := sums.add(r.weigh(c, row)); err != nil {
			return fmt.Errorf("decision %s: %w", row.ID, err)
		}
		return nil
	})
	var allErr, recentErr error
	replay.Result, allErr = sums.from(0)
	replay.Recent, recentErr = sums.from(len(sums.parts) / 2)
	switch {
	case r.countsPulls:
		replay.Verdict, replay.Recent = ope.Unreliable, ope.Result{}
		replay.Explanation = "UCB1 chooses by how often it has itself shown each ad, which the log of another policy cannot tell. adloop simulate --campaign can play it."
	case replay.Rows == 0 && len(replay.Skipped) > 0:
		replay.Explanation = "None of the log's decisions can speak for the target."
	}
	replay.allowForLearning()
	for _, c := range r.campaigns {
		replay.Policies = append(replay.Policies, strings.TrimSpace(c.version))
	}
	slices.Sort(replay.Policies)
	replay.Policies = slices.Compact(replay.Policies)
	return replay, cmp.Or(err, allErr, recentErr)
}

func (r *replayer) loadModels(ctx context.Context) (err error) {
	if r.models, err = readModels(ctx, r.store); err != nil {
		return err
	}
	// The live click model may have been fitted to the very decisions that are judged.
	r.models.Clicks = nil
	for loop, version := range r.Versions {
		m, err := r.store.Model(ctx, loop, version)
		switch {
		case err != nil:
		case loop == ad.QualityLoop:
			r.models.Quality, err = learn.Quality(m)
		case loop == ad.ClicksLoop:
			r.models.Clicks, err = learn.Clicks(m)
		case loop == ad.WeightsLoop:
			r.models.Weights, err = learn.Weights(m)
		default:
			err = ad.Errorf(ad.Invalid, "the log cannot judge a version of %s, which changes the candidates themselves; it can judge quality, clicks and weights", loop)
		}
		if err != nil {
			return err
		} else if loop != ad.QualityLoop && m.FittedTo > 0 && time.UnixMilli(m.FittedTo).After(r.fittedTo) {
			r.fittedTo = time.UnixMilli(m.FittedTo)
		}
	}
	return nil
}

func (r *replayer) whySkipped(row *ad.LogRow, at time.Time) string {
	imported := row.Reason == ad.Imported
	switch {
	case row.Reason == ad.Default, imported && row.Policy == string(ad.Default):
		return string(ad.Default)
	case row.Reason == ad.Holdout, imported && strings.HasPrefix(row.Policy, string(ad.Holdout)+":"):
		return string(ad.Holdout)
	case row.Propensity == 0:
		return "no_propensity"
	case !row.Events[ad.Impression]:
		return "not_shown"
	case !r.fittedTo.IsZero() && !at.After(r.fittedTo):
		return "trained_on"
	}
	return ""
}

// A targetKey names what a target's probabilities depend on.
type targetKey struct {
	logged    int64
	relearned *ad.Slate
	campaign  *replayedCampaign
}

// targeted is a slate as the target sees it.
type targeted struct {
	slate                 *ad.Slate
	probabilities         []float64 // nil if they are the logged ones
	unsupported, expected float64
}

// targetsKept bounds memory. A slate is in use for only a short while.
const targetsKept = 20_000

func (r *replayer) weigh(c *replayedCampaign, row *ad.LogRow) ope.Row {
	logged, key := c.loggedSlate(row), targetKey{logged: row.SlateID, campaign: c}
	if c.relearner != nil && (r.rescores() || row.Reason == ad.Imported) {
		key.relearned = c.relearner.Slate(logged.numbers(), &row.Decision)
	}
	t, known := r.targets[key]
	if !known {
		if t = r.target(c, row, logged.Slate, key.relearned); len(r.targets) >= targetsKept {
			clear(r.targets)
		}
		r.targets[key] = t
	}
	weighed := ope.Row{Reward: r.Reward.of(row), Propensity: row.Propensity, Unsupported: t.unsupported, Predicted: r.Reward == ClickReward}
	if i := t.slate.Find(row.Candidate); i >= 0 {
		if weighed.PredictedReward, weighed.TargetPropensity = t.slate.Entries[i].Performance, row.Propensity; t.probabilities != nil {
			weighed.TargetPropensity = t.probabilities[i]
		}
	}
	if weighed.TargetPredictedReward = t.expected; !weighed.Predicted {
		weighed.PredictedReward, weighed.TargetPredictedReward = 0, 0
	}
	return weighed
}

func (r *replayer) names(loop ad.Loop) bool {
	_, named := r.Versions[loop]
	return named
}

// rescores reports whether the target's score parts are not the logged ones.
func (r *replayer) rescores() bool { return r.names(ad.QualityLoop) || r.names(ad.ClicksLoop) }

// target takes from the relearned slate, if there is one, what the log lacks or the target changes.
func (r *replayer) target(c *replayedCampaign, row *ad.LogRow, logged, relearned *ad.Slate) (t targeted) {
	t.slate = logged
	if relearned != nil {
		newRates := r.names(ad.ClicksLoop) || logged.Level == 0
		if t.slate = (&ad.Slate{Level: logged.Level}); newRates {
			t.slate.Level = relearned.Level
		}
		for _, e := range logged.Entries {
			fresh := ad.Entry{Performance: relearned.Level, Evidence: 1, Quality: e.Quality}
			if i := relearned.Find(e.Candidate); i >= 0 {
				fresh = relearned.Entries[i]
			}
			if e.Evidence = cmp.Or(e.Evidence, fresh.Evidence); newRates {
				e.Performance, e.Evidence = fresh.Performance, fresh.Evidence
			}
			if r.names(ad.QualityLoop) {
				e.Quality = fresh.Quality
			}
			t.slate.Entries = append(t.slate.Entries, e)
		}
	}
	// The log's score parts are rounded, so the policy that made them is not worked out again.
	if unchanged := !r.rescores() && logged.Level > 0 && strings.HasPrefix(row.Policy, c.version); !unchanged {
		t.probabilities, r.countsPulls = c.policy.Probabilities(t.slate), r.countsPulls || c.policy.Rule.String() == "ucb1"
	}
	for i, e := range t.slate.Entries {
		p := e.Probability
		if t.probabilities != nil {
			p = t.probabilities[i]
		}
		if t.expected += p * e.Performance; e.Probability == 0 {
			t.unsupported = min(t.unsupported+p, 1)
		}
	}
	return t
}
