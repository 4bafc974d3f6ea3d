package model_test

import (
	"hash/crc32"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/model"
)

// A headlineTest is the rows of one Upworthy test and image.
type headlineTest struct {
	id   string
	rows []model.ClickRow
}

// upworthy returns the held-out tests, and the other tests and pairs that share no headline with them.
func upworthy(t testing.TB) (heldOut, training []headlineTest, pairs []model.ClickPair) {
	t.Helper()
	other := regexp.MustCompile("[^a-z0-9]+")
	bare := func(s string) string { return other.ReplaceAllString(strings.ToLower(s), "") }
	parts, places := map[string][]headlineTest{}, map[string]int{}
	secret, leaky := map[string]bool{}, map[string]bool{}
	for _, r := range publicRows(t, "upworthy") {
		part, group := r["part"], r["part"]+"/"+r["test_id"]+"/"+r["image_id"]
		if _, seen := places[group]; !seen {
			places[group], parts[part] = len(parts[part]), append(parts[part], headlineTest{id: r["test_id"]})
		}
		impressions, _ := strconv.ParseFloat(r["impressions"], 64)
		clicks, _ := strconv.ParseFloat(r["clicks"], 64)
		test := &parts[part][places[group]]
		creative := &model.ClickCreative{ID: group, Creative: ad.Creative{Text: r["headline"]}}
		test.rows = append(test.rows, model.ClickRow{Group: group, Creative: creative, Impressions: impressions, Clicks: clicks})
		if part == "lola_test" {
			secret[bare(creative.Text)] = true
		}
	}
	for _, test := range parts["exploratory"] {
		for _, row := range test.rows {
			leaky[test.id] = leaky[test.id] || secret[bare(row.Creative.Text)]
		}
	}
	for _, r := range publicRows(t, "upworthy_pairs") {
		leaky[r["test_id"]] = leaky[r["test_id"]] || secret[bare(r["winner"])] || secret[bare(r["loser"])]
		if r["part"] != "exploratory" {
			pairs = append(pairs, model.ClickPair{Group: r["test_id"], Winner: r["winner"], Loser: r["loser"]})
		}
	}
	training = slices.DeleteFunc(parts["exploratory"], func(test headlineTest) bool { return leaky[test.id] || len(test.rows) < 2 })
	return parts["lola_test"], training, slices.DeleteFunc(pairs, func(p model.ClickPair) bool { return leaky[p.Group] })
}

func rowsOf(tests []headlineTest) (rows []model.ClickRow) {
	for _, test := range tests {
		rows = append(rows, test.rows...)
	}
	return rows
}

// A headlineScore adds up how well priors did on tests that they were not trained on.
type headlineScore struct {
	tests, best, picked, mean float64
	// Precision-weighted sums of prior (x) and observed log rate (y), each less its test's mean.
	xx, xy, yy    float64
	excess, total float64
}

func (s *headlineScore) add(m *model.Clicks, test headlineTest) {
	var x, rates []float64
	var clicks, impressions, exposure float64
	for _, row := range test.rows {
		prior := m.Prior(*row.Creative)
		x, rates = append(x, prior.LogRatio(0)), append(rates, row.Clicks/row.Impressions)
		clicks, impressions, exposure = clicks+row.Clicks, impressions+row.Impressions, exposure+row.Impressions*math.Exp(prior.LogRatio(0))
		s.mean += row.Clicks / row.Impressions / float64(len(test.rows))
	}
	picked := rates[slices.Index(x, slices.Max(x))]
	s.tests, s.picked = s.tests+1, s.picked+picked
	if picked == slices.Max(rates) {
		s.best++
	}
	if clicks == 0 {
		return
	}
	var meanX, meanY, squares, cubes float64
	y, weight := make([]float64, len(x)), 1/(0.06+float64(len(x))/clicks)
	for i, row := range test.rows {
		y[i] = math.Log((row.Clicks + 0.5) / row.Impressions)
		meanX, meanY = meanX+x[i]/float64(len(x)), meanY+y[i]/float64(len(x))
		share := row.Impressions * math.Exp(x[i]) / exposure
		squares, cubes = squares+share*share, cubes+share*share*share
		s.excess += weight * weight * ((row.Clicks/clicks-share)*(row.Clicks/clicks-share) - share*(1-share)/clicks) * float64(len(x)*len(x))
	}
	s.total += weight * weight * (squares - 2*cubes + squares*squares) * float64(len(x)*len(x))
	for i := range x {
		dx, dy := x[i]-meanX, y[i]-meanY
		s.xx, s.xy, s.yy = s.xx+weight*dx*dx, s.xy+weight*dx*dy, s.yy+weight*dy*dy
	}
}

func (s *headlineScore) figures() map[string]float64 {
	return map[string]float64{
		"best-%": 100 * s.best / s.tests, "lift-%": 100 * (s.picked/s.mean - 1),
		"correlation": s.xy / math.Sqrt(s.xx*s.yy), "slope": s.xy / s.xx,
		"shape": s.total / s.excess, // of the Gamma spread of true rates around the prior, by moments
	}
}

func TestClicksPickHeadlines(t *testing.T) {
	heldOut, training, pairs := upworthy(t)
	if len(heldOut) != 3263 || len(training) != 2039 || len(pairs) != 6871 {
		t.Fatalf("the split has %d and %d tests and %d pairs", len(heldOut), len(training), len(pairs))
	}
	m := trainClicks(t, rowsOf(training), pairs)
	var score headlineScore
	for _, test := range heldOut {
		score.add(m, test)
	}
	got := score.figures()
	t.Log(got)
	if got["best-%"] < 44 {
		t.Errorf("picked the best headline of %.1f%% of tests, want 44%%", got["best-%"])
	}
	if got["slope"] < 0.8 || got["slope"] > 1.25 {
		t.Errorf("true log ratios are %.2f times the priors, want about 1", got["slope"])
	}
}

// BenchmarkClicksCrossValidated gives the figures by which settings are chosen. It reads no held-out counts.
func BenchmarkClicksCrossValidated(b *testing.B) {
	_, tests, pairs := upworthy(b)
	for b.Loop() {
		var score headlineScore
		for fold := range uint32(5) {
			held := func(id string) bool { return crc32.ChecksumIEEE([]byte(id))%5 == fold }
			m := trainClicks(b,
				rowsOf(slices.DeleteFunc(slices.Clone(tests), func(test headlineTest) bool { return held(test.id) })),
				slices.DeleteFunc(slices.Clone(pairs), func(p model.ClickPair) bool { return held(p.Group) }))
			for _, test := range tests {
				if held(test.id) {
					score.add(m, test)
				}
			}
		}
		for unit, value := range score.figures() {
			b.ReportMetric(value, unit)
		}
	}
}

func BenchmarkClicksOnHeadlines(b *testing.B) {
	heldOut, training, pairs := upworthy(b)
	rows, unseen := rowsOf(training), rowsOf(heldOut)
	m := trainClicks(b, rows, pairs)
	b.Run("train", func(b *testing.B) {
		for b.Loop() {
			trainClicks(b, rows, pairs)
		}
		b.ReportMetric(float64(len(clicksFile(b, m))), "file-bytes")
	})
	b.Run("prior", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			m.Prior(*unseen[i%len(unseen)].Creative)
		}
	})
}
