package engine

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/adloop/adloop/internal/ad"
)

var holdoutRuns = flag.Int("holdout-runs", 60, "campaigns in each study of the holdout")

func sides(campaign string, share float64, shown, clicked, heldShown, heldClicked int64) []ad.HoldoutCell {
	return []ad.HoldoutCell{
		{CampaignID: campaign, Share: share, Impressions: shown, Clicks: clicked},
		{CampaignID: campaign, Share: share, HeldOut: true, Impressions: heldShown, Clicks: heldClicked},
	}
}

func TestHoldoutVerdicts(t *testing.T) {
	for name, c := range map[string]struct {
		cells   []ad.HoldoutCell
		verdict string
		lift    float64
	}{
		"better":            {sides("a", 0.1, 900_000, 13_500, 100_000, 1000), "better", 0.5},
		"worse":             {sides("a", 0.1, 900_000, 4500, 100_000, 1000), "worse", -0.5},
		"few clicks":        {sides("a", 0.1, 900, 18, 100, 1), "too_early", 1},
		"a huge log":        {sides("a", 0.1, 9e10, 909e6, 1e10, 1e8), "better", 0.01},
		"none held out yet": {sides("a", 0.1, 9, 1, 0, 0), "too_early", math.NaN()},
		"no holdout clicks": {sides("a", 0.1, 90, 2, 10, 0), "too_early", math.NaN()},
		// Added up, these would show a lift of over 300%.
		"unlike campaigns": {append(sides("a", 0.01, 99_000, 9900, 1000, 100), sides("b", 0.5, 50_000, 500, 50_000, 500)...), "too_early", 0},
		"a changed share":  {append(sides("a", 0.01, 99_000, 9900, 1000, 100), sides("a", 0.5, 50_000, 500, 50_000, 500)...), "too_early", 0},
	} {
		got := JudgeHoldout(c.cells)
		if got.Verdict != c.verdict || (got.Lift == nil) != math.IsNaN(c.lift) || (got.ImpressionsNeeded != nil) != (c.verdict == "too_early") {
			t.Errorf("%s: %+v", name, got)
		} else if got.Lift != nil && (math.Abs(*got.Lift-c.lift) > 1e-4 || *got.Low >= c.lift || *got.High <= c.lift) {
			t.Errorf("%s: lift %g in %g to %g, want %g", name, *got.Lift, *got.Low, *got.High, c.lift)
		}
	}
}

// A crowd is a campaign's readers. Known users differ in how much they read and how readily they click, by log-normal factors.
type crowd struct {
	cells        []ad.HoldoutCell
	views, rates []float64 // of each cell: its share of the views, and its click rate relative to the mean
	rng          *rand.Rand
}

func newCrowd(id string, users int, deviation float64, rng *rand.Rand) *crowd {
	if users == 0 {
		return &crowd{sides(id, 0.1, 0, 0, 0, 0), []float64{0.9, 0.1}, []float64{1, 1}, rng}
	}
	c, places, total := &crowd{rng: rng}, map[ad.HoldoutCell]int{}, 0.0
	for user := range users {
		d := ad.Decision{CampaignID: id, HoldoutShare: 0.1, Reason: ad.Ranked, User: ad.User{ID: fmt.Sprint("u", user)}}
		if rng.Float64() < 0.1 {
			d.Reason = ad.Holdout
		}
		cell, _ := d.HoldoutCell()
		if _, known := places[cell]; !known {
			places[cell], c.cells, c.views, c.rates = len(c.cells), append(c.cells, cell), append(c.views, 0), append(c.rates, 0)
		}
		views, i := math.Exp(deviation*rng.NormFloat64()), places[cell]
		c.views[i], c.rates[i], total = c.views[i]+views, c.rates[i]+views*math.Exp(deviation*(rng.NormFloat64()-deviation/2)), total+views
	}
	for i := range c.cells {
		c.views[i], c.rates[i] = c.views[i]/total, c.rates[i]/c.views[i]
	}
	return c
}

func (c *crowd) read(views, rate, lift float64) {
	for i := range c.cells {
		cell, own := &c.cells[i], rate*c.rates[i]
		if !cell.HeldOut {
			own *= 1 + lift
		}
		shown := distuv.Poisson{Lambda: views * c.views[i], Src: c.rng}.Rand()
		if cell.Impressions += int64(shown); shown > 0 {
			cell.Clicks += int64(distuv.Binomial{N: shown, P: min(own, 0.9), Src: c.rng}.Rand())
		}
	}
}

func TestWithNoLiftTheHoldoutSeldomGivesAVerdictIn50Looks(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, c := range []struct {
		users     int
		deviation float64
	}{{0, 0}, {100_000, 1}, {2000, 1.5}, {200, 1}, {10, 1}} {
		said := map[string]int{}
		for range *holdoutRuns {
			readers, verdict := newCrowd("a", min(c.users, 300**holdoutRuns), c.deviation, rng), "too_early"
			for look := 0; look < 50 && verdict == "too_early"; look++ {
				readers.read(20_000, 0.005, 0)
				verdict = JudgeHoldout(readers.cells).Verdict
			}
			said[verdict]++
		}
		if t.Logf("%+v: %v", c, said); 20*max(said["better"], said["worse"]) > *holdoutRuns {
			t.Fail()
		}
	}
}

// The traffic is that of the simulated news site: 2 million views a month, 15 campaigns, 0.3% clicks.
func TestATrueLiftIsShownInWeeksAndAboutWhenForetold(t *testing.T) {
	const viewsPerDay, campaigns, lift = 2e6 / 30, 15, 0.15
	rng := rand.New(rand.NewPCG(3, 4))
	var days, foretold []float64
	missed := 0
	for range *holdoutRuns {
		crowds, rates := make([]*crowd, campaigns), make([]float64, campaigns)
		for i := range crowds {
			crowds[i], rates[i] = newCrowd(fmt.Sprint(i), 0, 0, rng), 0.003*math.Exp(0.3*(rng.NormFloat64()-0.15))
		}
		for day := 1.0; ; day++ {
			var cells []ad.HoldoutCell
			for i, c := range crowds {
				c.read(viewsPerDay/campaigns, rates[i], lift)
				cells = append(cells, c.cells...)
			}
			result := JudgeHoldout(cells)
			if result.Verdict != "too_early" {
				if days = append(days, day); *result.Low > lift || *result.High < lift {
					missed++
				}
				break
			} else if day == 5 {
				foretold = append(foretold, day+float64(*result.ImpressionsNeeded)/viewsPerDay)
			}
		}
	}
	slices.Sort(days)
	slices.Sort(foretold)
	median, expected := days[len(days)/2], foretold[len(foretold)/2]
	if t.Logf("a median of %.0f days, foretold on day 5 as %.0f; %d intervals missed", median, expected, missed); median > 28 || expected > 2*median || 2*expected < median || 20*missed > len(days) {
		t.Fail()
	}
}

func TestConversionsHaveAVerdictOfTheirOwn(t *testing.T) {
	cells := sides("c", 0.5, 100_000, 800, 100_000, 1000)
	if JudgeConversions(cells) != nil {
		t.Error("there is a verdict without conversions")
	}
	for i := range cells {
		cells[i].Converted = map[bool]int64{false: 300, true: 150}[cells[i].HeldOut]
	}
	r := NewReport("c", ad.Results{Holdout: cells})
	if h := r.ConversionHoldout; r.Holdout.Verdict != "worse" || h.Verdict != "better" || math.Abs(*h.Lift-1) > 1e-3 || *h.Conversions != 150 || h.Clicks != 1000 {
		t.Errorf("clicks %+v, conversions %+v", r.Holdout, h)
	}
}
