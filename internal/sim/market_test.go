package sim_test

import (
	"math"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/adloop/adloop/bandit"
	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/engine"
	"github.com/adloop/adloop/internal/learn"
	"github.com/adloop/adloop/internal/sim"
	"github.com/adloop/adloop/internal/store"
	"github.com/adloop/adloop/ope"
)

func sure[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type market struct {
	*sim.Market
	t  *testing.T
	db *store.Store
}

func newMarket(t *testing.T, settings ad.Campaign, rates ...float64) market {
	db := sure(store.Open(t.Context(), filepath.Join(t.TempDir(), "test.db"), store.Options{Create: true, Throwaway: true}))
	t.Cleanup(func() { sure(0, db.Close()) })
	return market{sure(sim.NewMarket(t.Context(), db, settings, rates, 1)), t, db}
}

func (m market) serve(views int) float64 { return sure(m.Serve(m.t.Context(), views)) }

func (m market) evaluate(policy string, target engine.Target) engine.Replay {
	if target.Reward = engine.ClickReward; policy != "" {
		target.Rule = sure(bandit.Parse(policy))
	}
	return sure(engine.Evaluate(m.t.Context(), m.db, target))
}

func (m market) learn(loop ad.Loop) ad.Run {
	return sure(learn.Learner{Store: m.db, Now: func() time.Time { return m.Now }}.Run(m.t.Context(), loop))
}

func holds(r ope.Result, value float64) bool {
	return r.Estimates[r.Headline].Low <= value && value <= r.Estimates[r.Headline].High
}

func TestTheLogPredictsWhatEachPolicyThenEarns(t *testing.T) {
	t.Parallel()
	m := newMarket(t, ad.Campaign{Policy: "uniform"}, 0.05, 0.1, 0.2)
	m.serve(15_000)
	logged := m.Now
	for policy, verdict := range map[string]ope.Verdict{"epsilon-greedy:0.3": ope.Better, "thompson": ope.Better, "softmax:0.5": ope.Better, "uniform": ope.TooEarly} {
		got := m.evaluate(policy, engine.Target{Until: logged})
		m.Campaign.Policy = policy
		if earned := m.serve(1500); !holds(got.Result, earned) || !holds(got.Recent, earned) || got.Verdict != verdict {
			t.Errorf("%s earns %.4f, and was %s at %+v", policy, earned, got.Verdict, got.Estimates[got.Headline])
		}
		if all, later := got.Estimates[got.Headline], got.Recent.Estimates[got.Recent.Headline]; all.Low > later.Low || all.High < later.High {
			t.Errorf("%s: the headline %+v does not hold the forecast %+v", policy, all, later)
		}
		if share := float64(got.Recent.Rows) / float64(got.Rows); got.Rows+got.Skipped["holdout"] != 15_000 || math.Abs(share-0.5) > 0.04 {
			t.Errorf("%d rows, %d of them recent, and %v", got.Rows, got.Recent.Rows, got.Skipped)
		}
	}
}

// Weights in the same ratios give the same probabilities, but are worked out again from the stored slates.
func TestReplayingAPolicyGivesItsOwnProbabilities(t *testing.T) {
	t.Parallel()
	for _, policy := range []string{ad.DefaultPolicy, "epsilon-greedy:0.2"} {
		m := newMarket(t, ad.Campaign{Policy: policy}, 0.05, 0.1, 0.08, 0.09)
		m.serve(5000)
		same, scaled := m.evaluate("", engine.Target{}), m.evaluate("", engine.Target{Weights: &ad.Weights{Performance: 2, Quality: 1, Novelty: 0.2, Duplicate: 1}})
		if same.LargestWeight != 1 || same.MeanWeight != 1 || scaled.LargestWeight == 1 && policy == ad.DefaultPolicy || scaled.EffectiveSampleSize < 0.999*float64(scaled.Rows) {
			t.Errorf("%s: largest weights of %g and %g, and an effective sample of %.0f in %d", policy, same.LargestWeight, scaled.LargestWeight, scaled.EffectiveSampleSize, scaled.Rows)
		}
	}
}

func TestAdsThatThePolicyNeverTriedAreUnsupported(t *testing.T) {
	m := newMarket(t, ad.Campaign{Policy: "epsilon-greedy:0.2", TopK: new(2)}, 0.05, 0.1, 0.2, 0.1, 0.1)
	m.serve(3000)
	if got := m.evaluate("uniform", engine.Target{}); math.Abs(got.UnsupportedShare-0.6) > 0.02 || got.Verdict != ope.Unreliable {
		t.Errorf("three ads of five were left out, which gives %g and %s", got.UnsupportedShare, got.Verdict)
	}
}

func TestAClickModelIsJudgedOnlyOnLaterDecisions(t *testing.T) {
	t.Parallel()
	m := newMarket(t, ad.Campaign{Policy: "uniform", Holdout: new(0.0)}, 0.05, 0.1, 0.2)
	m.serve(6000)
	version := m.learn(ad.ClicksLoop).Version
	m.serve(6000)
	got := m.evaluate("epsilon-greedy:0.3", engine.Target{Versions: map[ad.Loop]int{ad.ClicksLoop: version}})
	if got.Skipped["trained_on"] < 4000 || got.Rows < 6000 || !holds(got.Result, 0.7*0.2+0.3*0.35/3) {
		t.Errorf("%d rows give %+v, and %v", got.Rows, got.Estimates[got.Headline], got.Skipped)
	}
	if ucb := m.evaluate("ucb1", engine.Target{}); ucb.Verdict != ope.Unreliable {
		t.Errorf("the log of another policy calls UCB1 %s", ucb.Verdict)
	}
}

func (m market) servedWeights() string {
	m.serve(1)
	var policy string
	sure(0, m.db.Log(m.t.Context(), ad.LogFilter{Since: m.Now.Add(-61 * time.Minute)}, func(row *ad.LogRow) error {
		policy = row.Policy
		return nil
	}))
	return strings.Fields(policy)[2]
}

func overNovel() ad.Campaign {
	return ad.Campaign{Policy: "epsilon-greedy:0.3", Holdout: new(0.0), Weights: &ad.WeightSettings{Novelty: new(5.0)}}
}

func TestTheWeightsLoopRecoversFromBadWeights(t *testing.T) {
	t.Parallel()
	m := newMarket(t, overNovel(), 0.05, 0.1, 0.15)
	before := m.serve(12_000)
	run := m.learn(ad.WeightsLoop)
	after, best := m.serve(2000), 0.7*0.15+0.3*0.1
	if !run.Promoted || after-before < 0.8*(best-before) || !strings.Contains(run.Reason, "replace the own weights of market") {
		t.Fatalf("the rate went from %.3f to %.3f, and could be %.3f: %+v", before, after, best, run)
	}
	if again := m.learn(ad.WeightsLoop); again.Promoted || again.Metrics["clicks"] > 400 {
		t.Errorf("the old clicks count again: %+v", again)
	}
	tuned := m.servedWeights()
	if m.Campaign.Weights = (&ad.WeightSettings{Novelty: new(4.0)}); m.servedWeights() != "w1/0.5/4/0.5" {
		t.Errorf("the campaign's new weights are ignored: %s", m.servedWeights())
	}
	if m.Campaign.Weights = nil; m.servedWeights() != tuned {
		t.Errorf("a campaign without weights has %s, and not the tuned %s", m.servedWeights(), tuned)
	}
}

func TestAStarvedAdsLargeGainIsFoundAndARollbackStands(t *testing.T) {
	t.Parallel()
	m := newMarket(t, ad.Campaign{Holdout: new(0.0), Weights: &ad.WeightSettings{Performance: new(0.0), Novelty: new(1.0)}}, 0.04, 0.04, 0.2, 0.04, 0.04)
	m.serve(32_000)
	run := m.learn(ad.WeightsLoop)
	if !run.Promoted {
		t.Fatalf("got %+v", run)
	}
	if sure(0, m.db.Rollback(t.Context(), ad.WeightsLoop)); m.learn(ad.WeightsLoop).Promoted {
		t.Error("the same clicks undid the rollback")
	}
	if live := m.evaluate("", engine.Target{Versions: map[ad.Loop]int{ad.WeightsLoop: 0}}); live.LargestWeight != 1 {
		t.Errorf("the live version has weights up to %g against itself", live.LargestWeight)
	}
}

func TestTheWeightsLoopLeavesFixedWeightsAlone(t *testing.T) {
	t.Parallel()
	settings := overNovel()
	settings.Weights.Fixed = true
	m := newMarket(t, settings, 0.05, 0.1, 0.15)
	if m.serve(6000); m.learn(ad.WeightsLoop).Version != 0 || m.servedWeights() != "w1/0.5/5/0.5" {
		t.Errorf("it serves with %s", m.servedWeights())
	}
}

func TestTheWeightsLoopGivesUpNoQualityForClicks(t *testing.T) {
	t.Parallel()
	m := newMarket(t, ad.Campaign{Policy: "epsilon-greedy:0.3", Holdout: new(0.0), Weights: &ad.WeightSettings{Quality: new(8.0)}}, 0.05, 0.15)
	sure(m.db.Import(t.Context(), func(yield func(store.ImportRow, error) bool) {
		for i := range 200 {
			f := ad.Feedback{Text: []string{"A quiet week ", "Light shoes "}[i%2] + strings.Repeat("x", i), Approved: i%2 == 0, At: m.Now}
			yield(func(im *store.Importer) bool { return im.Feedback(f) }, nil)
		}
	}, false, m.Now))
	if !m.learn(ad.QualityLoop).Promoted {
		t.Fatal("no quality model")
	}
	m.serve(10_000)
	if gain := m.evaluate("", engine.Target{Weights: &ad.Weights{Performance: 1}}); gain.Verdict != ope.Better {
		t.Fatalf("there is no gain to give up: %+v", gain.Lift)
	}
	if run := m.learn(ad.WeightsLoop); run.Promoted {
		t.Errorf("got %+v", run)
	}
}

func TestRunsOfTheWeightsLoopAreLooksAtOneChallenger(t *testing.T) {
	t.Parallel()
	m := newMarket(t, overNovel(), 0.2, 0.2, 0.2)
	m.serve(2500)
	first := m.learn(ad.WeightsLoop)
	m.serve(2500)
	second := m.learn(ad.WeightsLoop)
	for _, name := range []string{"search_clicks", "novelty", "predicted_lift", "alpha"} {
		if !reflect.DeepEqual(first.Metrics[name], second.Metrics[name]) || first.Promoted || second.Promoted || first.Metrics["search_clicks"] != 300 {
			t.Fatalf("%+v and then %+v", first, second)
		}
	}
}
