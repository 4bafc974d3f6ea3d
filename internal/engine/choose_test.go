package engine

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/store"
)

// shares fills a placement many times, and returns the share of each campaign, or of each reason for no ad.
func (r *rig) shares(n int, request Request) map[string]float64 {
	r.now = r.now.Add(time.Second)
	shares := map[string]float64{}
	for _, a := range must(r.DecideAll(r.t.Context(), slices.Repeat([]Request{request}, n))) {
		if a.Ad == nil {
			a.CampaignID = string(a.Reason)
		}
		shares[a.CampaignID] += 1 / float64(n)
	}
	return shares
}

// wantShares also holds the explanation to the same shares.
func (r *rig) wantShares(request Request, want map[string]float64) {
	r.t.Helper()
	const n = 2000
	why, got := must(r.Why(r.t.Context(), &request)), r.shares(n, request)
	for id, share := range want {
		if math.Abs(got[id]-share) > 4*math.Sqrt(share*(1-share)/n)+1e-9 || len(got) != len(want) {
			r.t.Fatalf("%+v got %v; want %v", request, got, want)
		}
	}
	for _, v := range why.Campaigns {
		if math.Abs(v.Chance-want[v.CampaignID]) > 1e-9 || v.Detail == "" || (v.Reason == "") != (v.Chance > 0) {
			r.t.Fatalf("%+v is explained as %+v; want %v", request, v, want)
		}
	}
}

func TestAPlacementGoesByPriorityThenWeightThenHouse(t *testing.T) {
	r, sidebar := newRig(t), Request{Placement: "sidebar"}
	r.wantShares(sidebar, map[string]float64{"no_campaign": 1})
	r.put("house", func(c *ad.Campaign) { c.House, c.Priority = true, 100 }, "Subscribe")
	r.wantShares(sidebar, map[string]float64{"house": 1})
	r.put("a", func(c *ad.Campaign) { c.Weight = new(3.0) }, "A")
	r.put("b", nil, "B")
	r.put("footer", func(c *ad.Campaign) { c.Priority, c.Placements = 9, []string{"Footer"} }, "F")
	r.wantShares(sidebar, map[string]float64{"a": 0.75, "b": 0.25})
	r.wantShares(Request{Placement: "footer"}, map[string]float64{"footer": 1})
	r.wantShares(Request{Placement: "sidebar", Exclude: []string{"a", "gone"}}, map[string]float64{"b": 1})
	r.wantShares(Request{Placement: "sidebar", Exclude: []string{"a", "b"}}, map[string]float64{"a": 0.75, "b": 0.25})
	r.wantShares(Request{Placement: "sidebar", Campaign: "footer"}, map[string]float64{"not_targeted": 1})
	r.wantShares(Request{Campaign: "footer"}, map[string]float64{"footer": 1})

	r.put("goal", func(c *ad.Campaign) { c.MaxImpressions, c.Start, c.End = 1e6, "2027-03-01", "2027-03-02" }, "G")
	r.wantShares(sidebar, map[string]float64{"goal": 1})
	for _, id := range []string{"goal", "a", "b"} {
		r.put(id, func(c *ad.Campaign) { c.Paused = true }, "X")
	}
	r.wantShares(sidebar, map[string]float64{"house": 1})
	r.put("house", func(c *ad.Campaign) { c.Paused = true }, "X")
	r.wantShares(sidebar, map[string]float64{"paused": 1})

	r.ok(r.db.PutPlacement(t.Context(), ad.Placement{ID: "footer", Paused: true}))
	r.ok(r.Sync(t.Context()))
	r.wantShares(Request{Placement: "footer"}, map[string]float64{"paused": 1})
}

func TestWeightsHoldAmongAFewOfManyCampaigns(t *testing.T) {
	r := newRig(t)
	for i := range 80 {
		r.put(fmt.Sprint("c", i), func(c *ad.Campaign) { c.Weight, c.Paused = new(float64(i+1)), i != 9 && i != 29 && i != 59 }, "A")
	}
	r.wantShares(Request{Placement: "sidebar"}, map[string]float64{"c9": 0.1, "c29": 0.3, "c59": 0.6})
}

func TestWhatACappedCampaignCannotTakeIsSharedByWeight(t *testing.T) {
	r := newRig(t)
	r.put("a", nil, "A")
	r.put("b", func(c *ad.Campaign) { c.Weight, c.FrequencyCap = new(4.0), &ad.FrequencyCap{Impressions: 1} }, "B")
	r.put("c", func(c *ad.Campaign) { c.Weight = new(3.0) }, "C")
	user := ad.User{ID: "u"}
	r.wantShares(Request{Campaign: "b"}, map[string]float64{"b": 1})
	r.shares(1, Request{Campaign: "b", User: user})
	r.wantShares(Request{Placement: "sidebar", User: user}, map[string]float64{"a": 0.25, "c": 0.75})
}

func TestAnUnsafeArticleGoesOnlyToACampaignThatAllowsIt(t *testing.T) {
	r := newRig(t)
	for i := range 70 {
		r.put(fmt.Sprint("c", i), func(c *ad.Campaign) { c.Priority = i % 3 }, "A")
	}
	r.put("house", func(c *ad.Campaign) { c.House = true }, "Subscribe")
	request := Request{Placement: "sidebar", URL: r.publish("c0", "a", grimPage)}
	r.wantShares(request, map[string]float64{"unsafe_article": 1})
	if blocked := must(r.db.Results(t.Context(), "")).BlockedArticles; len(blocked) != 1 || blocked[0].Requests != 2000 {
		t.Errorf("blocked: %+v", blocked)
	}
	r.put("relief", func(c *ad.Campaign) { c.Safety = &ad.SafetySettings{Block: []string{"adult"}} }, "Give")
	r.wantShares(request, map[string]float64{"relief": 1})
}

func TestTargeting(t *testing.T) {
	r := newRig(t)
	r.put("any", func(c *ad.Campaign) { c.Generate = new(0) }, "A")
	page := ad.Page{Title: "Marathon training for beginners", Text: "Marathon training is mostly easy running. A runner needs one long workout a week, and trail shoes."}
	read := Request{URL: r.publish("any", "Sport%20News/a?x=1", page)}
	r.put("any", func(c *ad.Campaign) { c.Paused = true }, "A")
	r.load(func(im *store.Importer) bool { return im.Segment("u", "runners") })
	r.ok(r.Sync(t.Context()))
	for _, c := range []struct {
		targeting ad.Targeting
		request   Request
		words     string // of the explanation, if it does not serve
	}{
		{ad.Targeting{Sites: []string{"News.Example"}}, read, ""},
		{ad.Targeting{Sites: []string{"news.example"}}, Request{Site: "www.news.example"}, ""},
		{ad.Targeting{Sites: []string{"news.example"}}, Request{Site: "fakenews.example"}, "has fakenews.example"},
		{ad.Targeting{Sites: []string{"www.news.example"}}, read, "needs the site"},
		{ad.Targeting{Sites: []string{"news.example"}}, Request{}, "has none"},
		{ad.Targeting{Segments: []string{"Runners"}}, Request{User: ad.User{ID: "u"}}, ""},
		{ad.Targeting{Segments: []string{"runners"}}, Request{User: ad.User{ID: "u", Segment: "cooks"}}, "has cooks"},
		{ad.Targeting{Devices: []string{"Mobile", "tablet"}}, Request{User: ad.User{Features: []string{"device=mobile"}}}, ""},
		{ad.Targeting{Devices: []string{"desktop"}}, Request{}, "needs the device desktop"},
		{ad.Targeting{Topics: []string{"fitness"}}, read, ""},
		{ad.Targeting{Topics: []string{"sport news"}}, read, ""},
		{ad.Targeting{Topics: []string{"1"}}, read, ""},
		{ad.Targeting{Topics: []string{"Küche"}}, Request{Topic: " küche"}, ""},
		{ad.Targeting{Topics: []string{"food", "2"}}, read, "fitness"},
		{ad.Targeting{Topics: []string{"1"}}, Request{URL: "https://news.example/1/x"}, "needs the topic"},
		{ad.Targeting{Keywords: []string{"cake", "Marathons"}}, read, ""},
		{ad.Targeting{Keywords: []string{"trail shoe"}}, read, ""},
		{ad.Targeting{Keywords: []string{"trail bikes"}}, read, "none of its keywords"},
		{ad.Targeting{Keywords: []string{"marathon"}}, Request{Page: page, Trusted: true}, ""},
		{ad.Targeting{Keywords: []string{"cake"}}, Request{URL: "https://news.example/best-cakes"}, ""},
		{ad.Targeting{Keywords: []string{"Kuchen"}}, Request{Keywords: []string{"kuchen"}}, ""},
		{ad.Targeting{Keywords: []string{"marathon"}, Devices: []string{"tablet"}}, read, "needs the device"},
		{ad.Targeting{ExcludeKeywords: []string{"cake"}}, read, ""},
		{ad.Targeting{ExcludeKeywords: []string{"marathon"}}, read, "excluded keywords"},
		{ad.Targeting{ExcludeKeywords: []string{"marathon"}}, Request{URL: "https://news.example/unread"}, "has been read"},
	} {
		r.put("x", func(x *ad.Campaign) { x.Targeting = &c.targeting }, "X")
		for _, request := range []Request{{Campaign: "x"}, {Placement: "sidebar"}} {
			c.request.Campaign, c.request.Placement = request.Campaign, request.Placement
			why := must(r.Why(t.Context(), &c.request))
			x := why.Campaigns[slices.IndexFunc(why.Campaigns, func(v CampaignVerdict) bool { return v.CampaignID == "x" })]
			if served := r.shares(1, c.request)["x"] == 1; served != (c.words == "") || served != (x.Chance == 1) || !strings.Contains(x.Detail, c.words) {
				t.Errorf("%+v, %+v: served is %v, and %+v", c.targeting, c.request, served, x)
			}
		}
	}
}

func TestAnArticleThatNoCampaignMatchesYetIsRead(t *testing.T) {
	r := newRig(t)
	r.put("x", func(c *ad.Campaign) { c.Targeting = &ad.Targeting{Keywords: []string{"marathon"}} }, "X")
	request := Request{Placement: "sidebar", URL: "https://news.example/1234"}
	r.pages[request.URL] = ad.Page{Title: "Marathon training", Text: "Marathon training is mostly easy running."}
	r.wantShares(request, map[string]float64{"no_campaign": 1})
	r.work()
	r.wantShares(request, map[string]float64{"x": 1})
	if kept := r.Unserved(); len(kept) != unservedKept || kept[0].Request.URL != request.URL {
		t.Errorf("unserved: %+v", kept)
	}
}
