package model_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/model"
)

var usualSite = clickSite{campaigns: 15, creatives: 12, topics: 8, noiseValues: 2, impressions: 600, rate: 0.02}

func wantLogRatio(t *testing.T, what string, got, want, slack float64) {
	t.Helper()
	if !(math.Abs(got-want) <= slack) {
		t.Errorf("%s: log ratio %.3f, want %.3f ± %g", what, got, want, slack)
	}
}

// mobileGap is how much better a does against b on mobile than on desktop.
func mobileGap(m *model.Clicks, a, b *model.ClickCreative) float64 {
	gap := func(device string) float64 { return opinion(m, a, 0, device) - opinion(m, b, 0, device) }
	return gap("device=mobile") - gap("device=desktop")
}

func creativeOf(rows []model.ClickRow, id string) *model.ClickCreative {
	return rows[slices.IndexFunc(rows, func(r model.ClickRow) bool { return r.Creative.ID == id })].Creative
}

func TestClicksRecoverKnownEffects(t *testing.T) {
	for _, rate := range []float64{0.001, 0.02, 0.15} {
		site := usualSite
		site.rate, site.impressions, site.effect = rate, 30/rate, allEffects
		rows := site.log(1, 0)
		m := trainClicks(t, rows, nil)
		plain, free, compact := adCreative(0, 0, 0), adCreative(0, slices.Index(adOpeners, "Free"), 0), adCreative(0, slices.Index(adOpeners, "Compact"), 0)
		wantLogRatio(t, "Free", opinion(m, free, 0)-opinion(m, plain, 0), 0.4, 0.12)
		for subject := 1; subject < len(adSubjects); subject++ {
			suited, topic := adCreative(0, 0, subject), ad.Topic(subject+1)
			wantLogRatio(t, suited.Text, opinion(m, suited, topic)-opinion(m, plain, topic), 0.5, 0.15)
		}
		wantLogRatio(t, "Compact on mobile", mobileGap(m, compact, plain), 0.5, 0.15)
		wantLogRatio(t, "one ad on mobile", mobileGap(m, creativeOf(rows, "c0-1"), creativeOf(rows, "c0-0")), 0.5, 0.2)
		if !m.Relevant("device=mobile") || m.Relevant("country=0") || m.Relevant("device=watch") || m.Relevant("=topic=1") {
			t.Errorf("at rate %g, only the devices should be relevant", rate)
		}
	}
}

func TestClicksLearnLooks(t *testing.T) {
	site := usualSite
	site.effect = func(row *model.ClickRow) float64 {
		if strings.HasSuffix(row.Creative.ID, "1") {
			row.Creative.Layout = "banner"
		}
		return when(row.Creative.Layout == "banner", -0.3)
	}
	m, card, banner := trainClicks(t, site.log(1, 0), nil), adCreative(0, 0, 0), adCreative(0, 0, 0)
	banner.Layout = "banner"
	wantLogRatio(t, "banner", opinion(m, banner, 0)-opinion(m, card, 0), -0.3, 0.08)
}

func TestClicksFindOneAdAmongManyCampaigns(t *testing.T) {
	for _, campaigns := range []int{1, 300} {
		rows := clickSite{campaigns: campaigns, creatives: 2, impressions: 1e5, rate: 0.02, ownSpread: 0.2, effect: mobileLikesOneAd}.log(1, 0)
		m := trainClicks(t, rows, nil)
		wantLogRatio(t, "the ad", mobileGap(m, creativeOf(rows, "c0-1"), creativeOf(rows, "c0-0")), 0.5, 0.15)
		for i := 4; i < len(rows); i += 4 {
			wantLogRatio(t, rows[i].Group, mobileGap(m, rows[i].Creative, rows[i+2].Creative), 0, 0.15)
		}
	}
}

// skewed shows half the creatives mostly to mobile users, who click more on everything, as a policy might.
func skewed(row *model.ClickRow) float64 {
	return 0.1 + when((row.Features[0] == "device=mobile") == (row.Creative.Text < "H"), 2)
}

// reweigh gives the rows weights from 1 to 10, as inverse propensities would.
func reweigh(rows []model.ClickRow, seed uint64) []model.ClickRow {
	rng := rand.New(rand.NewPCG(seed, 9))
	for i := range rows {
		weight := 1 + 9*rng.Float64()
		rows[i].Clicks, rows[i].Impressions = weight*rows[i].Clicks, weight*rows[i].Impressions
	}
	return rows
}

func TestClicksHaveNoOpinionWithoutSignal(t *testing.T) {
	const runs = 20
	for name, site := range map[string]clickSite{
		"two ads":  {campaigns: 1, creatives: 2, impressions: 1e5, rate: 0.02, ownSpread: 0.3},
		"sparse":   {campaigns: 15, creatives: 6, topics: 4, noiseValues: 3, impressions: 100, rate: 0.001, ownSpread: 0.3},
		"heavy":    {campaigns: 15, creatives: 6, topics: 4, noiseValues: 3, impressions: 1e5, rate: 0.08, ownSpread: 0.3},
		"skewed":   {campaigns: 15, creatives: 6, topics: 4, noiseValues: 3, impressions: 2000, rate: 0.02, traffic: skewed},
		"weighted": {campaigns: 15, creatives: 6, topics: 4, noiseValues: 3, impressions: 500, rate: 0.02, ownSpread: 0.3},
	} {
		var size, relevant float64
		for seed := range uint64(runs) {
			rows := site.log(seed, 0)
			if name == "weighted" {
				rows = reweigh(rows, seed)
			}
			m := trainClicks(t, rows, nil)
			for opener := range adOpeners {
				size += math.Abs(opinion(m, adCreative(0, opener, 1), 1)-opinion(m, rows[0].Creative, 1)) / runs / float64(len(adOpeners))
			}
			relevant += when(slices.ContainsFunc([]string{"device=mobile", "country=0", "country=1", "country=2"}, m.Relevant), 1)
		}
		if size > 0.015 || relevant > 1 {
			t.Errorf("%s: priors differ by %.3f on average, and %g of %d runs found a relevant feature", name, size, relevant, runs)
		}
	}
}

func TestClicksCreditTheFeatureThatMatters(t *testing.T) {
	site := usualSite
	site.impressions, site.effect = 5000, mobileLikesCompact
	site.traffic = func(row *model.ClickRow) float64 { // country 0 goes along with mobile
		return 0.2 + when((row.Features[0] == "device=mobile") == (row.Features[1] == "country=0"), 1)
	}
	if m := trainClicks(t, site.log(1, 0), nil); !m.Relevant("device=mobile") || m.Relevant("country=0") {
		t.Errorf("relevant: device %v, country %v", m.Relevant("device=mobile"), m.Relevant("country=0"))
	}
}

func TestPriorsLeaveOutOwnClicks(t *testing.T) {
	site := usualSite
	site.impressions, site.ownSpread, site.effect = 2000, 0.15, allEffects
	before := site.log(1, 0)
	after, lucky := slices.Clone(before), creativeOf(before, "c3-4")
	for i := range after {
		if after[i].Creative == lucky {
			after[i].Clicks *= 2 + when(after[i].Topic == 2, 2)
		}
	}
	models := []*model.Clicks{trainClicks(t, before, nil), trainClicks(t, after, nil)}
	var priors, predictions [2]float64
	for i, m := range models {
		for _, row := range before {
			if row.Group == "c3" && row.Topic == 2 && row.Features[0] == "device=mobile" && row.Features[1] == "country=0" {
				priors[i] += (opinion(m, lucky, 2) - opinion(m, row.Creative, 2)) / float64(site.creatives)
				predictions[i] += when(row.Creative == lucky, math.Log(m.Predict(row)))
			}
		}
	}
	wantLogRatio(t, "change of the prior", priors[1]-priors[0], 0, 0.05)
	wantLogRatio(t, "change of the prediction", predictions[1]-predictions[0], math.Log(4), 0.4)
}

func TestSegmentsOwnClicksAreLeftToTheFastPart(t *testing.T) {
	rows := clickSite{campaigns: 1, creatives: 2, impressions: 1e5, rate: 0.02, effect: mobileLikesOneAd}.log(1, 0)
	for i := range rows {
		rows[i].Features = []string{model.SegmentFeature(strings.TrimPrefix(rows[i].Features[0], "device="))}
	}
	m := trainClicks(t, rows, nil)
	if prior := m.Prior(*creativeOf(rows, "c0-1")); m.Relevant(model.SegmentFeature("mobile")) || m.Affinity(&prior, []string{model.SegmentFeature("mobile")}) != 0 {
		t.Error("the segment's clicks are in the affinity")
	}
	wantLogRatio(t, "prediction", math.Log(m.Predict(rows[2])/m.Predict(rows[3])*m.Predict(rows[1])/m.Predict(rows[0])), 0.5, 0.15)
}

// The fast part knows a creative's pooled rate. Times the affinity, that must rank creatives rightly on each device.
func TestAffinityCorrectsPooledRates(t *testing.T) {
	rows := clickSite{campaigns: 1, creatives: 2, impressions: 1e6, rate: 0.02, effect: mobileLikesOneAd, traffic: func(row *model.ClickRow) float64 {
		return 0.1 + when((row.Features[0] == "device=mobile") == (row.Creative.ID == "c0-1"), 1)
	}}.log(1, 0)
	m := trainClicks(t, rows, nil)
	estimate := func(own []model.ClickRow, device string) float64 {
		prior := m.Prior(*own[0].Creative)
		return math.Log((own[0].Clicks+own[1].Clicks)/(own[0].Impressions+own[1].Impressions)) + m.Affinity(&prior, []string{device})
	}
	wantLogRatio(t, "mobile", estimate(rows[2:], "device=mobile")-estimate(rows[:2], "device=mobile"), 0.5, 0.1)
	wantLogRatio(t, "desktop", estimate(rows[2:], "device=desktop")-estimate(rows[:2], "device=desktop"), 0, 0.1)
}

func TestPredictedClicksComeTrue(t *testing.T) {
	site := usualSite
	site.ownSpread, site.effect = 0.3, allEffects
	m := trainClicks(t, site.log(1, 0), nil)
	var misses, variance, clicks, expected float64
	for _, row := range site.log(1, 1) {
		mean := row.Impressions * m.Predict(row)
		misses, variance = misses+(row.Clicks-mean)*(row.Clicks-mean), variance+mean*(1-mean/row.Impressions)
		clicks, expected = clicks+row.Clicks, expected+mean
	}
	wantLogRatio(t, "all clicks", math.Log(clicks/expected), 0, 0.015)
	if misses > 1.3*variance {
		t.Errorf("later rows scatter %.2f times as much as chance", misses/variance)
	}
	if p := m.Predict(model.ClickRow{Group: "new", Creative: adCreative(0, 0, 0), Topic: 200, Features: []string{"device=mobile"}}); p < 0.02 || p > 0.045 {
		t.Errorf("a new campaign gets %.4f on mobile, want about 0.03", p)
	}
}

func TestClicksLearnFromPairsAlone(t *testing.T) {
	var pairs []model.ClickPair
	for i := range 60 {
		pairs = append(pairs, model.ClickPair{Winner: adCreative(i, 10, i%8).Text, Loser: adCreative(i, i%10, i%8).Text})
	}
	m := trainClicks(t, nil, pairs)
	if gap := opinion(m, adCreative(3, 10, 1), 0) - opinion(m, adCreative(3, 2, 1), 0); gap < 0.2 {
		t.Errorf("the winners' word gains %.2f", gap)
	}
}

func TestCompareClicks(t *testing.T) {
	site := usualSite
	site.flat, site.effect = true, allEffects
	good, later := trainClicks(t, site.log(1, 0), nil), site.log(1, 1)
	site.effect = freeSells
	poor := trainClicks(t, site.log(1, 0), nil)
	for _, live := range []*model.Clicks{nil, poor} {
		if loss, liveLoss, z := model.CompareClicks(good, live, later); loss >= liveLoss || z < 10 {
			t.Errorf("a better model: loss %.5f against %.5f, z %.1f", loss, liveLoss, z)
		}
	}
	if _, _, z := model.CompareClicks(poor, good, later); z > -3 {
		t.Errorf("a worse model has z %.1f", z)
	}
	if loss, liveLoss, z := model.CompareClicks(good, good, later); loss != liveLoss || z != 0 {
		t.Errorf("a model against itself: loss %v against %v, z %v", loss, liveLoss, z)
	}
	if _, _, z := model.CompareClicks(good, nil, nil); z != 0 {
		t.Errorf("no rows give z %v", z)
	}
	two := []model.ClickRow{{Creative: adCreative(0, 0, 0), Impressions: 100, Clicks: 5}, {Creative: adCreative(0, 1, 0), Impressions: 100, Clicks: 15}}
	if _, loss, _ := model.CompareClicks(good, nil, two); math.Abs(loss-distuv.Bernoulli{P: 0.1}.Entropy()) > 1e-12 {
		t.Errorf("a constant rate of 0.1 has loss %v", loss)
	}
}

func TestChallengersWithoutSignalDoNotWin(t *testing.T) {
	site := clickSite{campaigns: 10, creatives: 5, topics: 3, impressions: 500, rate: 0.02, flat: true}
	wins := 0
	for seed := range uint64(50) {
		site.rate = 0.005 // the live model was trained when all rates were lower
		live := trainClicks(t, site.log(seed, 0), nil)
		site.rate = 0.02
		challenger := trainClicks(t, site.log(seed, 1), nil)
		_, _, plain := model.CompareClicks(challenger, nil, site.log(seed, 2))
		_, _, weighted := model.CompareClicks(challenger, nil, reweigh(site.log(seed, 2), seed))
		if _, _, newer := model.CompareClicks(challenger, live, site.log(seed, 2)); max(plain, weighted, newer) > 2 {
			t.Logf("seed %d: z %.1f, weighted %.1f, against an older model %.1f", seed, plain, weighted, newer)
			wins++
		}
	}
	if wins > 1 {
		t.Errorf("%d of 50 challengers won", wins)
	}
}

func TestNilClicksHaveNoOpinion(t *testing.T) {
	var m *model.Clicks
	if got := opinion(m, adCreative(0, 0, 0), 3, "device=mobile"); got != 0 || m.Relevant("device=mobile") {
		t.Errorf("a nil model has the opinion %v", got)
	}
}

func TestBadClickRowsAreNamed(t *testing.T) {
	c := adCreative(0, 0, 0)
	for want, row := range map[string]model.ClickRow{
		"no creative":              {Impressions: 1},
		"topic is 17":              {Creative: c, Topic: 17},
		"-1 impressions":           {Creative: c, Impressions: -1},
		"+Inf impressions":         {Creative: c, Impressions: math.Inf(1)},
		"12 clicks in 9":           {Creative: c, Impressions: 9, Clicks: 12},
		"NaN clicks":               {Creative: c, Impressions: 9, Clicks: math.NaN()},
		`feature "=3" has no name`: {Creative: c, Features: []string{"=3"}},
	} {
		_, err := model.TrainClicks([]model.ClickRow{{Creative: c, Impressions: 5}, row}, nil, 1)
		if err == nil || !strings.Contains(err.Error(), "row 2") || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want row 2 and %q", err, want)
		}
	}
	if _, err := model.TrainClicks([]model.ClickRow{{Creative: c}}, []model.ClickPair{{Winner: "a", Loser: "a"}}, 1); err == nil {
		t.Error("trained on nothing")
	}
}

func TestOddLogsGiveSoundModels(t *testing.T) {
	texts := []string{"", " ", "!!!", "\xff\xfe", "靴のセール", "Free shoes", "Free hats", "Red shoes", strings.Repeat("very long ", 500)}
	for seed := range uint64(400) {
		rng := rand.New(rand.NewPCG(seed, 0))
		pick := func(from ...string) string { return from[rng.IntN(len(from))] }
		sizes := []float64{1, 1e-8, 0.3, 1000, 1e6, 1e15}[:1+rng.IntN(6)]
		rows := make([]model.ClickRow, 1+rng.IntN(60))
		for i := range rows {
			n := sizes[rng.IntN(len(sizes))]
			rows[i] = model.ClickRow{
				Group: pick("", "a", "b"), Creative: &model.ClickCreative{Creative: ad.Creative{Text: pick(texts...)}}, Topic: ad.Topic(rng.IntN(3)),
				Features:    []string{pick("a=1", "a=2", "a=", "bare"), pick(model.SegmentFeature("x"), "b=1", "a=2")}[:rng.IntN(3)],
				Impressions: n, Clicks: n * []float64{0, 1, 0.01, 0.5}[rng.IntN(1+int(seed%4))],
			}
		}
		m, err := model.LoadClicks(clicksFile(t, trainClicks(t, rows, []model.ClickPair{{Winner: pick(texts...), Loser: "Hats"}})))
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		for _, row := range rows {
			if p, o := m.Predict(row), opinion(m, row.Creative, row.Topic, row.Features...); !(p > 0 && p < 1 && math.Abs(o) < 10) {
				t.Fatalf("seed %d: probability %v, log ratio %v", seed, p, o)
			}
		}
		if loss, liveLoss, z := model.CompareClicks(m, nil, rows); math.IsNaN(loss + liveLoss + z) {
			t.Fatalf("seed %d: loss %v against %v, z %v", seed, loss, liveLoss, z)
		}
	}
}
