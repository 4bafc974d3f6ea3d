package engine

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/adloop/adloop/internal/ad"
)

func arms(campaign string, shown, clicked, heldShown, heldClicked int64) []ad.Total {
	return []ad.Total{
		{CampaignID: campaign, Reason: ad.Holdout, Tally: ad.Tally{Impressions: heldShown, Clicks: heldClicked}},
		{CampaignID: campaign, Reason: ad.Ranked, Tally: ad.Tally{Impressions: shown, Clicks: clicked}},
	}
}

func TestHoldoutVerdicts(t *testing.T) {
	for name, c := range map[string]struct {
		totals  []ad.Total
		verdict string
		lift    float64
	}{
		"better":            {arms("a", 900_000, 13_500, 100_000, 1000), "better", 0.5},
		"worse":             {arms("a", 900_000, 4500, 100_000, 1000), "worse", -0.5},
		"few clicks":        {arms("a", 900, 18, 100, 1), "too_early", 1},
		"a huge log":        {arms("a", 9e10, 909e6, 1e10, 1e8), "better", 0.01},
		"no holdout":        {arms("a", 900, 18, 0, 0), "too_early", math.NaN()},
		"no holdout clicks": {arms("a", 90, 2, 10, 0), "too_early", math.NaN()},
		// Added up, these would show a lift of over 300%.
		"unlike campaigns": {append(arms("a", 99_000, 9900, 1000, 100), arms("b", 50_000, 500, 50_000, 500)...), "too_early", 0},
	} {
		got := judgeHoldout(c.totals)
		if got.Verdict != c.verdict || (got.Lift == nil) != math.IsNaN(c.lift) {
			t.Errorf("%s: %+v", name, got)
		} else if got.Lift != nil && (math.Abs(*got.Lift-c.lift) > 1e-4 || *got.Low >= c.lift || *got.High <= c.lift) {
			t.Errorf("%s: lift %g in %g to %g, want %g", name, *got.Lift, *got.Low, *got.High, c.lift)
		}
	}
}

func TestTheHoldoutIntervalSurvivesRepeatedLooks(t *testing.T) {
	const runs, looks, lift = 200, 40, 0.15
	rng, missed, proved := rand.New(rand.NewPCG(1, 2)), 0, 0
	for range runs {
		var clicked, heldClicked int64
		var last HoldoutResult
		wrong := false
		for look := int64(1); look <= looks; look++ {
			clicked += int64(distuv.Binomial{N: 90_000, P: 0.003 * (1 + lift), Src: rng}.Rand())
			heldClicked += int64(distuv.Binomial{N: 10_000, P: 0.003, Src: rng}.Rand())
			last = judgeHoldout(arms("a", 90_000*look, clicked, 10_000*look, heldClicked))
			wrong = wrong || *last.Low > lift || *last.High < lift
		}
		if wrong {
			missed++
		}
		if last.Verdict == "better" {
			proved++
		}
	}
	if missed > runs/20 || proved < runs*8/10 {
		t.Errorf("of %d runs, %d missed the truth at some look and %d proved the lift", runs, missed, proved)
	}
}
