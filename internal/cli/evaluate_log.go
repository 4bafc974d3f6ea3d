package cli

import (
	"cmp"
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/adloop/adloop/bandit"
	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/engine"
	"github.com/adloop/adloop/internal/store"
	"github.com/adloop/adloop/ope"
)

// targetFlags are those of evaluate that apply to the server's own log.
type targetFlags struct {
	campaign, policy, weights, reward, since, until string
	topK                                            int
	models                                          []string
	set                                             *pflag.FlagSet
}

func (f *targetFlags) register(flags *pflag.FlagSet) {
	f.set = pflag.NewFlagSet("", pflag.ContinueOnError)
	f.set.StringVar(&f.campaign, "campaign", "", "the campaign's `id` (default all campaigns)")
	f.set.StringVar(&f.policy, "policy", "", "the target's `policy`, such as epsilon-greedy:0.1 (default each campaign's own)")
	f.set.StringVar(&f.weights, "weights", "", "the target's `wp,wc,wo,wd` (default each campaign's)")
	f.set.IntVar(&f.topK, "top-k", 0, "the `number` of candidates that epsilon-greedy explores (default each campaign's)")
	f.set.StringSliceVar(&f.models, "model", nil, "score with this `LOOP=VERSION` of quality, clicks or weights; may repeat")
	f.set.StringVar(&f.reward, "reward", string(engine.ClickReward), "what counts: click, conversion or value")
	f.set.StringVar(&f.since, "since", "", "only decisions from this `time`, as 2027-03-01 or 2027-03-01T12:00:00Z")
	f.set.StringVar(&f.until, "until", "", "only decisions before this `time`")
	flags.AddFlagSet(f.set)
}

// given returns the name of one of the flags that the command line has, or "".
func (f *targetFlags) given() (name string) {
	f.set.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed {
			name = flag.Name
		}
	})
	return name
}

func (f *targetFlags) target() (t engine.Target, err error) {
	t = engine.Target{CampaignID: f.campaign, TopK: f.topK, Reward: engine.Reward(strings.TrimSuffix(strings.ToLower(f.reward), "s")), Versions: map[ad.Loop]int{}}
	if t.Since, t.Until, err = parsePeriod(f.since, f.until); err != nil {
		return t, err
	} else if t.Reward != engine.ClickReward && t.Reward != engine.ConversionReward && t.Reward != engine.ValueReward {
		return t, ad.Errorf(ad.Invalid, "--reward must be click, conversion or value, not %q", f.reward)
	} else if f.topK < 0 {
		return t, ad.Errorf(ad.Invalid, "--top-k must be at least 1, not %d", f.topK)
	}
	if f.policy != "" {
		if t.Rule, err = bandit.Parse(f.policy); err != nil {
			return t, ad.Errorf(ad.Invalid, "--policy: %v", err)
		}
	}
	for _, pair := range f.models {
		name, version, _ := strings.Cut(pair, "=")
		loop, loopErr := ad.ParseLoop(name)
		if t.Versions[loop], err = strconv.Atoi(strings.TrimPrefix(version, "v")); cmp.Or(loopErr, err) != nil {
			return t, ad.Errorf(ad.Invalid, "--model %q must be a loop and a version, such as clicks=3", pair)
		}
	}
	if f.weights != "" {
		t.Weights, err = parseWeights(f.weights)
	}
	return t, err
}

func parseWeights(list string) (*ad.Weights, error) {
	var w ad.Weights
	parts, fields := strings.Split(list, ","), []*float64{&w.Performance, &w.Quality, &w.Novelty, &w.Duplicate}
	for i, field := range fields {
		var err error
		if *field, err = strconv.ParseFloat(strings.TrimSpace(parts[min(i, len(parts)-1)]), 64); err != nil || len(parts) != len(fields) {
			return nil, ad.Errorf(ad.Invalid, "--weights takes four numbers, for performance, quality, novelty and duplicate, such as 1,0.5,0.1,0.5; not %q", list)
		}
	}
	return &w, w.Check()
}

func (a *app) evaluateLog(ctx context.Context, f *evaluateFlags) (e evaluation, err error) {
	target, err := f.target.target()
	if err != nil {
		return e, err
	}
	err = a.reading(ctx, func(db *store.Store) error {
		var finish func()
		target.Progress, finish = a.logProgress(ctx, db, "evaluating", target.CampaignID)
		target.Options = ope.Options{Lambda: f.lambda}
		replay, err := engine.Evaluate(ctx, db, target)
		finish()
		window, windowErr := db.RewardWindow(ctx)
		if e = (evaluation{Result: replay.Result, RewardModel: rewardModel{Source: noPredictions}, Skipped: replay.Skipped, Targets: replay.Policies}); replay.Predicted {
			e.RewardModel.Source = givenPredictions
		}
		if recent := replay.Recent; recent.Rows > 0 {
			e.Forecast = new(recent.Estimates[recent.Headline].Interval)
		}
		if target.Reward == engine.ValueReward && replay.Conversions > 0 && replay.Logging.Value == 0 {
			a.warn("None of %s has a value.", count(replay.Conversions, "conversion"))
		}
		if err == nil && time.Since(replay.Latest) < window {
			a.warn("Decisions of the last %s may yet get their clicks. --until leaves them out.", window)
		}
		return cmp.Or(err, windowErr)
	})
	return e, err
}
