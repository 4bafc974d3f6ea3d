package decide

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/adloop/adloop/internal/ad"
)

// The expected values follow the formulas of docs/how-it-works.md, written out for one place.
func TestThePosteriorInOnePlace(t *testing.T) {
	const siteRate, alpha, siteClicks = 0.014, 5, 1.35
	n, k, ratio := []float64{4000, 900, 150}, []float64{70, 9, 0}, []float64{1.25, 1, 0.8}
	c := campaignOf(unrelated[:3]...)
	var counts []ad.Count
	for i := range n {
		c.Anchors[i].Prior = ratio[i]
		counts = append(counts, ad.Count{Candidate: int32(i + 1), Impressions: int64(n[i]), Clicks: int64(k[i])})
	}
	level := func(weight func(i int) float64) float64 {
		clicks, exposure := siteClicks, siteClicks/siteRate
		for i := range n {
			clicks, exposure = clicks+weight(i)*k[i], exposure+weight(i)*n[i]*ratio[i]
		}
		return clicks / exposure
	}
	raw := level(func(int) float64 { return 1 })
	l := level(func(i int) float64 { return 1 / (1 + n[i]*raw*ratio[i]/alpha) })
	for i, e := range withCounts(snapshotOf(t, c, siteRate), siteRate, counts...).Decide(&Request{}).Slate.Entries {
		rate := (alpha + k[i]) / (alpha/(l*ratio[i]) + n[i])
		neglect := l * (n[0]*ratio[0] + n[1]*ratio[1] + n[2]*ratio[2]) / (6 * (alpha + l*n[i]*ratio[i]))
		if worth := (alpha + k[i]) / max(1, (1+neglect)/2); math.Abs(e.Performance/rate-1) > 1e-9 || math.Abs(e.Evidence-worth) > 1e-9 {
			t.Errorf("candidate %d has rate %g on %g clicks, want %g on %g", i+1, e.Performance, e.Evidence, rate, worth)
		}
	}
}

func TestEachPlaceLearnsItsOwnWinner(t *testing.T) {
	kinds := map[string]func(i int) ad.Place{
		"segments": func(i int) ad.Place { return ad.Place{Segment: fmt.Sprint(i)} },
		"topics":   func(i int) ad.Place { return ad.Place{Topic: ad.Topic(i + 1)} },
		"articles": func(i int) ad.Place { return ad.Place{Topic: 1, Article: ad.ArticleID(i + 1)} },
	}
	for name, place := range kinds {
		for seed, rate := range []float64{0.001, 0.01, 0.1} { // a winner has twice that
			t.Run(fmt.Sprint(name, "/", rate), func(t *testing.T) {
				const places, wrongSiteRate = 3, 0.01
				w := newWorld(snapshotOf(t, campaignOf(unrelated[:4]...), wrongSiteRate), wrongSiteRate, uint64(seed))
				for view := range int(places * 600 / rate) {
					choice, truth := w.decide(Request{Place: place(view % places)}), rate
					if int(choice.Candidate) == view%places+1 {
						truth *= 2
					}
					w.show(&choice, truth, max(RefreshEvents, int(1/rate)))
				}
				for i := range places {
					if p := explain(w.Snapshot, Request{Place: place(i)})[i].Probability; p < 0.9 {
						t.Errorf("place %d gives its winner %g", i, p)
					}
				}
			})
		}
	}
}

func TestAnUnluckyStartIsNotForEver(t *testing.T) {
	s := withCounts(snapshotOf(t, campaignOf(unrelated[:2]...), 0.01), 0.01,
		ad.Count{Candidate: 1, Impressions: 100_000, Clicks: 1000}, ad.Count{Candidate: 2, Impressions: 500, Clicks: 2})
	if p := explain(s, Request{})[1].Probability; p < 5*floor/2 {
		t.Errorf("an ad with 2 clicks where 5 were due has probability %g, little above the floor", p)
	}
}

func TestTopicsShareASlateUntilTheyHaveCounts(t *testing.T) {
	s := withCounts(snapshotOf(t, campaignOf(unrelated[:2]...), 0.01), 0.01, ad.Count{Place: ad.Place{Topic: 2}, Candidate: 1, Impressions: 1000, Clicks: 30})
	on := func(topic ad.Topic) Choice {
		return s.Decide(&Request{Article: &ad.Article{State: ad.Read}, Place: ad.Place{Topic: topic}})
	}
	if on(1).SlateID != on(5).SlateID || on(2).SlateID == on(5).SlateID || on(5).Place.Topic != 5 {
		t.Errorf("topics 1, 2 and 5 have slates %d, %d and %d, and 5 counts under %d", on(1).SlateID, on(2).SlateID, on(5).SlateID, on(5).Place.Topic)
	}
}

func TestANewSegmentStartsFromTheOthers(t *testing.T) {
	var counts []ad.Count
	for _, segment := range []string{"a", "b", "c", "d"} {
		counts = append(counts,
			ad.Count{Place: ad.Place{Segment: segment}, Candidate: 1, Impressions: 10_000, Clicks: 100},
			ad.Count{Place: ad.Place{Segment: segment}, Candidate: 2, Impressions: 10_000, Clicks: 300})
	}
	s := withCounts(snapshotOf(t, campaignOf(unrelated[:2]...), 0.02), 0.02, counts...)
	known, fresh := s.Decide(&Request{Place: ad.Place{Segment: "a"}}).Slate.Entries[1], s.Decide(&Request{Place: ad.Place{Segment: "new"}}).Slate.Entries[1]
	if fresh.Probability < 0.85 || fresh.Evidence > known.Evidence/10 {
		t.Errorf("in a new segment the winner has probability %g on %g clicks; want it favoured, on little evidence", fresh.Probability, fresh.Evidence)
	}
}

func TestASegmentThatClicksMoreDoesNotFlatterItsAd(t *testing.T) {
	keen, cool := ad.Place{Segment: "keen"}, ad.Place{Segment: "cool"}
	s := withCounts(snapshotOf(t, campaignOf(unrelated[:2]...), 0.02), 0.02,
		ad.Count{Place: keen, Candidate: 1, Impressions: 90_000, Clicks: 4500}, ad.Count{Place: keen, Candidate: 2, Impressions: 10_000, Clicks: 600},
		ad.Count{Place: cool, Candidate: 1, Impressions: 10_000, Clicks: 100}, ad.Count{Place: cool, Candidate: 2, Impressions: 90_000, Clicks: 1080})
	if scored := explain(s, Request{Place: ad.Place{Segment: "new"}}); scored[1].Performance <= scored[0].Performance {
		t.Errorf("the second ad is a fifth better in both segments, and gets %g against %g", scored[1].Performance, scored[0].Performance)
	}
}

func TestAnEditStartsFromItsAnchor(t *testing.T) {
	article := articleOf(1, "Marathon training", "Runners build up to a marathon with long runs.")
	s := snapshotOf(t, campaignOf("Shoes for {topic|all}", "Socks for {topic|all}"), 0.02,
		editOf(1, "Shoes for marathon training", ad.Approved, article), editOf(2, "Socks for marathon training", ad.Approved, article))
	s = withCounts(s, 0.02, ad.Count{Candidate: 1, Impressions: 50_000, Clicks: 1500}, ad.Count{Candidate: 2, Impressions: 50_000, Clicks: 500})
	entries := s.Decide(&Request{Article: article}).Slate.Entries
	for anchor := range 2 {
		if a, e := entries[anchor], entries[2+anchor]; math.Abs(e.Performance/a.Performance-1) > 1e-9 || e.Evidence > 20 {
			t.Errorf("an anchor has %g, and its new edit %g on %g clicks", a.Performance, e.Performance, e.Evidence)
		}
	}
}

func randomCounts(rng *rand.Rand, candidates int) (counts []ad.Count) {
	for range rng.IntN(60) {
		impressions := int64(math.Pow(10, 9*rng.Float64()))
		counts = append(counts, ad.Count{
			Place:     ad.Place{Segment: []string{"", "a", "b"}[rng.IntN(3)], Topic: ad.Topic(rng.IntN(3)), Article: ad.ArticleID(rng.IntN(3))},
			Candidate: int32(1 + rng.IntN(candidates+1)), Impressions: impressions, Clicks: int64(float64(impressions) * []float64{0, 1e-4, 0.02, 1}[rng.IntN(4)]),
		})
	}
	return counts
}

func TestAnyCountsGiveSoundProbabilities(t *testing.T) {
	rng, article := rand.New(rand.NewPCG(1, 2)), articleOf(1, "Marathon training", "Runners build up to a marathon.")
	empty := snapshotOf(t, campaignOf(unrelated[:3]...), 0.01, editOf(1, "Quiet marathon kettles", ad.Approved, article))
	for range 500 {
		counts := append(randomCounts(rng, 4), ad.Count{Candidate: 1})
		total := 0.0
		for _, scored := range explain(withCounts(empty, 0.01, counts...), Request{Article: article, Place: counts[0].Place}) {
			if total += scored.Probability; !(scored.Performance > 0 && scored.Performance < 1 && scored.Probability >= floor/4-1e-12) || math.IsNaN(scored.Score) {
				t.Fatalf("%+v from %+v", scored, counts)
			}
		}
		if math.Abs(total-1) > 1e-9 {
			t.Fatalf("probabilities sum to %g from %+v", total, counts)
		}
	}
}

func TestCountsIgnoreOrderAndRepeats(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	flatten := func(c Counts) map[ad.Count]bool {
		cells := map[ad.Count]bool{}
		for _, count := range c.Since(0) {
			cells[count] = true
		}
		return cells
	}
	for range 200 {
		totals := randomCounts(rng, 3)
		var piecemeal Counts
		for _, i := range append(rng.Perm(len(totals)), rng.Perm(len(totals))...) {
			before, earlier := flatten(piecemeal), piecemeal
			if piecemeal = piecemeal.With(totals[i : i+1]); !reflect.DeepEqual(before, flatten(earlier)) {
				t.Fatal("With changed the counts that it was called on")
			}
		}
		if !reflect.DeepEqual(flatten(piecemeal), flatten(Counts{}.With(totals))) {
			t.Fatalf("applying %+v one by one gives other counts than at once", totals)
		}
	}
}
