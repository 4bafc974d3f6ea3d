package decide

import (
	"math"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

func TestFrequenciesMatchPropensities(t *testing.T) {
	for _, policy := range []string{"uniform", "epsilon-greedy:0.1", "softmax:0.05", "ucb1", "thompson", "thompson:0.45"} {
		t.Run(policy, func(t *testing.T) {
			c := campaignOf(unrelated...)
			c.Policy, c.Holdout = policy, new(0.1)
			w := newWorld(snapshotOf(t, c, 0.02), 0.02, 1)
			type arm struct {
				reason ad.Reason
				id     string
			}
			drawn, expected, variance := map[arm]float64{}, map[arm]float64{}, map[arm]float64{}
			for range 100_000 {
				choice := w.decide(Request{})
				drawn[arm{choice.Reason, choice.Ad.ID}]++
				total := 0.0
				for _, scored := range choice.Slate.Explain(&choice.Decision, w.Candidate) {
					p, key := scored.Probability, arm{choice.Reason, scored.CandidateID}
					expected[key], variance[key], total = expected[key]+p, variance[key]+p*(1-p), total+p
				}
				if math.Abs(total-1) > 1e-9 || choice.Propensity <= 0 {
					t.Fatalf("probabilities sum to %g, and the propensity is %g", total, choice.Propensity)
				}
				w.show(&choice, 0.02+0.001*float64(choice.Candidate), RefreshEvents)
			}
			for key := range expected {
				if math.Abs(drawn[key]-expected[key]) > 4*math.Sqrt(variance[key])+1e-6 {
					t.Errorf("%v was drawn %g times, and its propensities sum to %g", key, drawn[key], expected[key])
				}
			}
		})
	}
}

func TestEpsilonGreedyOverTheTopK(t *testing.T) {
	c := campaignOf(unrelated...)
	c.Policy = "epsilon-greedy:0.1"
	var counts []ad.Count
	for i := range unrelated {
		counts = append(counts, ad.Count{Candidate: int32(i + 1), Impressions: 10_000, Clicks: int64(50 * (i + 1))})
	}
	want := []float64{0, 0, 0.02, 0.02, 0.02, 0.02, 0.92}
	for i, scored := range explain(withCounts(snapshotOf(t, c, 0.02), 0.02, counts...), Request{}) {
		if math.Abs(scored.Probability-want[i]) > 1e-12 {
			t.Errorf("candidate %d has probability %g, want %g", i+1, scored.Probability, want[i])
		}
	}
}

func TestAnUnreadArticleGetsTheDefaultAd(t *testing.T) {
	c := campaignOf(unrelated...)
	c.Holdout = new(0.5)
	w := newWorld(snapshotOf(t, c, 0.01), 0.01, 1)
	for range 100 {
		if choice := w.decide(Request{Article: &ad.Article{ID: 1}}); choice.Reason != ad.Default || choice.Propensity != 1 || choice.Ad.Text != unrelated[0] {
			t.Fatalf("got %q as %s with propensity %g", choice.Ad.Text, choice.Reason, choice.Propensity)
		}
	}
	c = campaignOf(unrelated...)
	c.Generate = new(0)
	if choice := snapshotOf(t, c, 0.01).Decide(&Request{Article: &ad.Article{ID: 1}}); choice.Reason != ad.Ranked {
		t.Errorf("with generate 0 the reason is %s, want ranked", choice.Reason)
	}
}

func TestAKnownUserStaysOnOneSideOfTheHoldout(t *testing.T) {
	c := campaignOf(unrelated...)
	c.Holdout = new(0.2)
	w, held, ads := newWorld(snapshotOf(t, c, 0.01), 0.01, 1), 0, map[bool]int{}
	for user := range 10_000 {
		request := Request{User: ad.User{ID: strconv.Itoa(user)}}
		first, second := w.decide(request), w.decide(request)
		if first.Reason != second.Reason {
			t.Fatalf("user %d was %s and then %s", user, first.Reason, second.Reason)
		} else if first.Reason == ad.Holdout {
			held++
			ads[first.Candidate == second.Candidate]++
		}
	}
	if held < 1850 || held > 2150 || ads[false] < ads[true] {
		t.Errorf("%d of 10,000 users are held out, want about 2,000; %d got the same ad twice", held, ads[true])
	}
}

func TestOnlyApprovedEditsThatFitAreOffered(t *testing.T) {
	running := articleOf(1, "Marathon training", "Runners build up to a marathon with long runs and easy running.")
	alike := articleOf(2, "Running a first race", "Runners who race on roads need easy runs and steady training.")
	baking := articleOf(3, "Sourdough bread", "Bake the loaf in a hot oven, with flour, salt and water.")
	foreign := *running
	foreign.State = ad.Unjudged
	s := snapshotOf(t, campaignOf("Shoes for {topic|all}"), 0.01,
		editOf(1, "Shoes for marathon training", ad.Approved, running), editOf(1, "Shoes for long runs", ad.Pending, running),
		editOf(1, "Shoes for runners", ad.Rejected, running), editOf(9, "Shoes with no anchor", ad.Approved, running))
	both, anchor := []string{"Shoes for all", "Shoes for marathon training"}, []string{"Shoes for all"}
	for name, c := range map[string]struct {
		article *ad.Article
		want    []string
	}{"its own": {running, both}, "alike": {alike, both}, "unlike": {baking, anchor}, "unjudged": {&foreign, anchor}, "none": {nil, anchor}} {
		var offered []string
		for _, scored := range explain(s, Request{Article: c.article}) {
			offered = append(offered, scored.Text)
		}
		if !slices.Equal(offered, c.want) {
			t.Errorf("%s article: offered %q, want %q", name, offered, c.want)
		}
	}
}

func TestScoreParts(t *testing.T) {
	scored := explain(snapshotOf(t, campaignOf("Light trail shoes", "light TRAIL shoes!", "Light trail boots", "Quiet kettles"), 0.01), Request{})
	for i, want := range []bool{false, true, false, false} {
		if scored[i].Duplicate != want {
			t.Errorf("%q: duplicate is %t", scored[i].Text, scored[i].Duplicate)
		}
	}
	if twin, near, far := scored[0].Novelty, scored[2].Novelty, scored[3].Novelty; twin > 0.01 || near <= twin || far <= near {
		t.Errorf("novelties are %g, %g and %g; want them rising from 0", twin, near, far)
	}
	// With no clicks, P̂ is the campaign's mean and Ĉ is a half.
	if want := 1 + 0.5*0.5 + 0.1*scored[1].Novelty - 0.5; math.Abs(scored[1].Score-want) > 1e-9 {
		t.Errorf("the duplicate scores %g, want %g", scored[1].Score, want)
	}
	if alone := explain(snapshotOf(t, campaignOf("Light trail shoes"), 0.01), Request{}); alone[0].Novelty != 1 {
		t.Errorf("a lone candidate has novelty %g: it is being compared with itself", alone[0].Novelty)
	}
}

func TestRefusals(t *testing.T) {
	berlin, _ := time.LoadLocation("Europe/Berlin")
	flight := func(c *ad.Campaign) { c.Start, c.End, c.TimeZone = "2027-03-01", "2027-03-28", "Europe/Berlin" } // it ends on a 23-hour day
	crime, politics := &ad.Article{State: ad.Read}, &ad.Article{State: ad.Read}
	crime.Risk[ad.CategoryCrime], politics.Risk[ad.CategoryPolitics] = 0.9, 0.9
	for name, c := range map[string]struct {
		change  func(*ad.Campaign)
		article *ad.Article
		now     time.Time
		want    ad.Reason
	}{
		"paused":           {func(c *ad.Campaign) { c.Paused = true }, nil, noon, ad.Paused},
		"before":           {flight, nil, time.Date(2027, 2, 28, 23, 59, 59, 0, berlin), ad.NotStarted},
		"first second":     {flight, nil, time.Date(2027, 3, 1, 0, 0, 0, 0, berlin), ""},
		"last second":      {flight, nil, time.Date(2027, 3, 28, 23, 59, 59, 0, berlin), ""},
		"after":            {flight, nil, time.Date(2027, 3, 29, 0, 0, 0, 0, berlin), ad.Ended},
		"unsafe":           {func(*ad.Campaign) {}, crime, noon, ad.UnsafeArticle},
		"politics":         {func(*ad.Campaign) {}, politics, noon, ""},
		"politics blocked": {func(c *ad.Campaign) { c.Safety = &ad.SafetySettings{Block: []string{"politics"}} }, politics, noon, ad.UnsafeArticle},
		"nothing blocked":  {func(c *ad.Campaign) { c.Safety = &ad.SafetySettings{Block: []string{}} }, crime, noon, ""},
		"waiting":          {func(c *ad.Campaign) { c.Safety = &ad.SafetySettings{WaitUntilRead: true} }, &ad.Article{}, noon, ad.UnreadArticle},
	} {
		campaign := campaignOf("Shoes")
		c.change(campaign)
		if got, _ := snapshotOf(t, campaign, 0.01).Refuse(c.article, c.now); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func BenchmarkDecide(b *testing.B) {
	w := newWorld(snapshotOf(b, campaignOf(slices.Repeat(unrelated, 3)[:20]...), 0.01), 0.01, 1)
	for b.Loop() {
		w.decide(Request{})
	}
}
