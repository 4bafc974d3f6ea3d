package engine

import (
	"math"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

// crowdIn sends requests from 64 clients, spread over some engines, and counts the ads.
func crowdIn(t *testing.T, engines []*Engine, requests int, request Request, halfway func()) (ads int64) {
	var sent, served atomic.Int64
	var clients sync.WaitGroup
	for client := range 64 {
		clients.Go(func() {
			for n := sent.Add(1); n <= int64(requests); n = sent.Add(1) {
				if n == int64(requests/4) && halfway != nil {
					halfway()
				}
				if must(engines[client%len(engines)].Decide(t.Context(), &request)).Ad != nil {
					served.Add(1)
				}
			}
		})
	}
	clients.Wait()
	return served.Load()
}

func (r *rig) engines(n int) (engines []*Engine) {
	now := r.now
	for range n {
		engines = append(engines, must(New(r.t.Context(), r.db, Options{Now: func() time.Time { return now }})))
	}
	return engines
}

func TestEachCapIsExactUnder64ClientsOnThreeEngines(t *testing.T) {
	for name, c := range map[string]struct {
		limit          func(*ad.Campaign)
		requests, want int
	}{
		"total":        {func(c *ad.Campaign) { c.MaxImpressions = 1000 }, 2000, 1000},
		"none to lose": {func(c *ad.Campaign) { c.MaxImpressions = 1000 }, 1000, 1000},
		"daily":        {func(c *ad.Campaign) { c.MaxDailyImpressions, c.Pacing = 1000, ad.ASAPPacing }, 2000, 1000},
		"frequency":    {func(c *ad.Campaign) { c.FrequencyCap = &ad.FrequencyCap{Impressions: 7} }, 500, 7},
	} {
		r := newRig(t)
		r.put("x", c.limit, "X")
		ads := crowdIn(t, r.engines(3), c.requests, Request{Placement: "top", User: ad.User{ID: "u"}}, nil)
		report := NewReport("", must(r.db.Results(t.Context(), "")))
		refused := report.NoAd["capped"] + report.NoAd["daily_capped"] + report.NoAd["frequency_capped"]
		if ads != int64(c.want) || report.Decisions != ads || refused != int64(c.requests)-ads {
			t.Errorf("%s: %d ads, %d logged, and no ad for %v", name, ads, report.Decisions, report.NoAd)
		}
	}
}

func TestACapThatIsAddedUnderLoadHoldsOnEnginesThatHaveNotHeardOfIt(t *testing.T) {
	for _, limit := range []func(*ad.Campaign){
		func(c *ad.Campaign) { c.MaxImpressions = 3000 },
		func(c *ad.Campaign) { c.MaxDailyImpressions, c.Pacing = 2900, ad.ASAPPacing },
	} {
		r := newRig(t)
		r.put("x", nil, "X")
		for _, later := range []time.Duration{20 * time.Hour, time.Hour} { // yesterday, and earlier today
			r.shares(100, Request{Campaign: "x"})
			r.now = r.now.Add(later)
		}
		engines := r.engines(2)
		ads := crowdIn(t, engines, 1000, Request{Campaign: "x"}, func() { r.put("x", limit, "X") })
		if ads += crowdIn(t, engines, 2500, Request{Campaign: "x"}, nil); ads != 2800 {
			t.Errorf("%d more ads; want 2800", ads)
		}
	}
}

func TestTheDailyCapFollowsTheCampaignsDays(t *testing.T) {
	r := newRig(t)
	r.put("x", func(c *ad.Campaign) {
		c.MaxDailyImpressions, c.Pacing, c.TimeZone = 5, ad.ASAPPacing, "America/New_York"
	}, "X")
	for _, step := range []struct {
		at   string
		want float64
	}{
		{"2027-03-13T23:00:00Z", 5}, {"2027-03-14T04:59:00Z", 0}, {"2027-03-14T05:00:00Z", 5},
		{"2027-03-14T04:59:00Z", 0},                              // a server whose clock is behind
		{"2027-03-15T03:59:00Z", 0}, {"2027-03-15T04:00:00Z", 5}, // after a day of 23 hours
	} {
		r.now = must(time.Parse(time.RFC3339, step.at))
		if r.restart(); r.shares(8, Request{Campaign: "x"})["x"]*8 != step.want {
			t.Errorf("at %s there were not %v ads", step.at, step.want)
		}
	}
}

func TestTheFrequencyCapHoldsInEveryWindow(t *testing.T) {
	r := newRig(t)
	r.put("x", func(c *ad.Campaign) { c.FrequencyCap = &ad.FrequencyCap{Impressions: 3, Hours: 2} }, "X")
	seen := map[string][]time.Time{}
	for step := range 600 {
		r.now = r.now.Add(time.Duration(1+r.rng.IntN(20)) * time.Minute)
		user, within := string(rune('a'+r.rng.IntN(3))), 0
		for _, at := range seen[user] {
			if r.now.Sub(at) < 2*time.Hour {
				within++
			}
		}
		if step%50 == 0 {
			r.ok(r.db.ForgetFrequencies(t.Context(), r.now))
			r.restart()
		}
		a := must(r.Decide(t.Context(), &Request{Campaign: "x", User: ad.User{ID: user}}))
		if (a.Ad != nil) != (within < 3) {
			t.Fatalf("after %d ads in two hours: %s", within, a.Reason)
		} else if a.Ad != nil {
			seen[user] = append(seen[user], r.now)
		}
	}
}

func TestWithoutTheStoreOnlyUncappedCampaignsServe(t *testing.T) {
	r := newRig(t)
	r.put("capped", func(c *ad.Campaign) { c.MaxImpressions, c.Priority = 1000, 1 }, "X")
	r.put("house", func(c *ad.Campaign) { c.House = true }, "Subscribe")
	r.storeDown.Store(true)
	r.wantShares(Request{Placement: "top"}, map[string]float64{"house": 1})
	r.wantShares(Request{Campaign: "capped"}, map[string]float64{"store_down": 1})
}

// Traffic has a daily wave with dead nights, a weekend of a third, and hours of chance. The goal takes a fifth to a half of it.
func TestPacingOverAWeekWithUnevenTrafficAndADaylightSavingChange(t *testing.T) {
	for _, week := range []struct {
		zone, start, end string
		supply, peak     float64
	}{
		{"Europe/Berlin", "2027-03-22", "2027-03-28", 5, 13},
		{"Europe/London", "2027-10-25", "2027-10-31", 2.5, 12},
		{"America/New_York", "2027-11-03", "2027-11-09", 2, 20},
		{"Australia/Lord_Howe", "2027-04-01", "2027-04-07", 3, 9},
	} {
		const goal = 5000
		r, rng := newRig(t), rand.New(rand.NewPCG(7, uint64(week.supply)))
		r.put("x", func(c *ad.Campaign) {
			c.MaxImpressions, c.TimeZone, c.Start, c.End = goal, week.zone, week.start, week.end
		}, "X")
		zone := must(time.LoadLocation(week.zone))
		first, over := must(time.ParseInLocation(time.DateOnly, week.start, zone)), must(time.ParseInLocation(time.DateOnly, week.end, zone)).AddDate(0, 0, 1)
		days, total, evenings := map[string]float64{}, 0.0, 0.0
		for at := first.Add(-time.Hour); at.Before(over.Add(time.Hour)); at = at.Add(10 * time.Minute) {
			views := week.supply * goal / 1008 * 1.25 * max(0, 1+1.2*math.Cos((float64(at.Hour())-week.peak)*math.Pi/12)) * math.Exp(0.5*rng.NormFloat64()-0.125)
			if at.Weekday() == time.Saturday || at.Weekday() == time.Sunday {
				views /= 3
			}
			r.now = at
			n := int(views + rng.Float64())
			ads := math.Round(r.shares(n, Request{Placement: "top"})["x"] * float64(n))
			if total += ads; ads > 0 {
				days[at.Format(time.DateOnly)] += ads
			}
			if at.Hour() >= 18 {
				evenings += ads
			}
		}
		t.Logf("%s: %.0f of %d, %.0f%% after 18:00, by day %v", week.zone, total, goal, 100*evenings/total, days)
		if total > goal || total < 0.98*goal || len(days) != 7 || evenings < 0.1*total && week.peak > 12 {
			t.Errorf("%s: the week was not paced", week.zone)
		}
		for day, ads := range days {
			if ads > 1.7*goal/7 {
				t.Errorf("%s got %.0f ads", day, ads)
			}
		}
	}
}

func TestAPausedGoalCatchesUpOverTheDaysThatAreLeft(t *testing.T) {
	r := newRig(t)
	r.put("x", func(c *ad.Campaign) { c.MaxImpressions, c.Start, c.End = 3000, "2027-02-20", "2027-03-10" }, "X")
	ads := r.shares(1000, Request{Campaign: "x"})["x"] * 1000 // at noon on the tenth of 19 days
	if status := r.Delivery(t.Context(), "x"); ads < 150 || ads > 180 || status.Reason != ad.Paced || status.Today != int64(math.Round(ads)) || status.Planned != 1578 {
		t.Errorf("%v ads, and %+v", ads, status)
	}
}
