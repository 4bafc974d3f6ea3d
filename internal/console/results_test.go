package console

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/engine"
)

func TestHeadlineFiguresAreThoseOfTheRange(t *testing.T) {
	h := newHarness(t, stoppedAt("2027-03-20T12:00:00Z"))
	h.put(ad.Campaign{ID: "shoes"})
	h.put(ad.Campaign{ID: "pans"})
	h.show(
		showing{at: instant("2027-03-14T00:00:00Z"), shown: 300, viewable: 150, clicks: 12, conversions: 3},
		showing{at: instant("2027-03-20T11:00:00Z"), shown: 100, viewable: 100, clicks: 8, conversions: 1, campaign: "pans"},
		showing{at: instant("2027-03-13T11:00:00Z"), shown: 200, clicks: 25},
		showing{at: instant("2027-03-13T13:00:00Z"), shown: 70, clicks: 1}) // later in its week than this week has come
	c := h.signIn(ad.Viewer)
	// The bounds are scipy.stats.beta.ppf([0.025, 0.975], 20.5, 380.5).
	c.settled("/console/?days=7").wantIn(".stats", "Impressions 400 +100.0% 62.5% viewable", "Clicks 20 −20.0%", "Click rate 5.00% −60.0% 3.18% to 7.47%", "Conversions 4 worth 50.00")
	c.settled("/console/results?days=7&campaign=shoes").wantIn(".stats", "Impressions 300 ", "Clicks 12 ", "Click rate 4.00% ")
	c.settled("/console/results?from=2027-03-13&to=2027-03-13").wantIn(".stats", "Impressions 270 ").wantIn(".timeline title", "11:00: 12.5%", "25 clicks in 200 impressions")
	c.settled("/console/results").wantIn("#campaigns tbody", "Northwind shoes Serving 570 38 6.67%", "Northwind pans Serving 100 8 8.00%")
	c.get("/console/results?from=2027-03-13&to=2027-03-12").want(http.StatusUnprocessableEntity, "The last day is before the first")
	c.get("/console/results?from=2020-01-01").want(http.StatusUnprocessableEntity, "at most 366 days")
	c.get("/console/export/days?from=yesterday").want(http.StatusBadRequest)
	c.get("/console/results?campaign=hats").want(http.StatusNotFound)
}

func TestDaysFollowTheCampaignsZone(t *testing.T) {
	for _, test := range []struct {
		zone, day string
		hours     int
	}{
		{"Europe/Berlin", "2027-03-28", 23}, {"Europe/Berlin", "2027-10-31", 25}, {"America/Santiago", "2027-09-05", 23},
		{"America/Havana", "2027-11-07", 25}, {"Asia/Kathmandu", "2027-03-28", 24}, {"Pacific/Kiritimati", "2027-03-28", 24},
	} {
		h := newHarness(t, stoppedAt("2027-12-01T00:00:00Z"))
		h.put(ad.Campaign{ID: "shoes", TimeZone: test.zone})
		zone, day := must(time.LoadLocation(test.zone)), must(time.Parse(time.DateOnly, test.day))
		want := map[string]int{}
		var log []showing
		for at := day.AddDate(0, 0, -3); at.Before(day.AddDate(0, 0, 3)); at = at.Add(15 * time.Minute) {
			log = append(log, showing{at: at, shown: 1})
			want[at.In(zone).Format(time.DateOnly)]++
		}
		h.show(log...)
		c := h.signIn(ad.Viewer)
		days := c.export("days?campaign=shoes&from=" + day.AddDate(0, 0, -1).Format(time.DateOnly) + "&to=" + day.AddDate(0, 0, 1).Format(time.DateOnly))
		if len(days) != 3 || days[1]["date"] != test.day || want[test.day] != 4*test.hours {
			t.Fatalf("%v: got %v of %v", test, days, want)
		}
		for _, d := range days {
			if d["impressions"] != fmt.Sprint(want[d["date"]]) {
				t.Errorf("%s, %s: %s impressions, want %d", test.zone, d["date"], d["impressions"], want[d["date"]])
			}
		}
		hours := c.export("days?campaign=shoes&from=" + test.day + "&to=" + test.day)
		if len(hours) != test.hours || slices.ContainsFunc(hours, func(r record) bool { return r["impressions"] != "4" }) {
			t.Errorf("%v has the hours %v", test, hours)
		}
	}
}

func TestAnEndedCampaignOpensOnItsLastDays(t *testing.T) {
	h := newHarness(t, stoppedAt("2026-12-01T00:00:00Z"))
	h.put(ad.Campaign{ID: "shoes", End: "2026-03-31"})
	h.show(showing{at: instant("2026-03-31T23:00:00Z"), shown: 7})
	h.signIn(ad.Viewer).settled("/console/results?campaign=shoes").wantIn(".stats", "Impressions 7 ")
}

func TestChancesOfBestAgreeWithSampling(t *testing.T) {
	h := newHarness(t)
	h.put(ad.Campaign{ID: "shoes", Anchors: []ad.Anchor{{Text: "One"}, {Text: "Two"}, {Text: "Three"}, {Text: "Barely shown"}, {Text: "Rejected"}, {Text: "Never shown"}}})
	h.show(showing{candidate: 1, segment: "new", shown: 400, clicks: 30}, showing{candidate: 1, shown: 600, clicks: 10},
		showing{candidate: 2, segment: "new", shown: 400, clicks: 4}, showing{candidate: 2, shown: 400, clicks: 34},
		showing{candidate: 3, shown: 500, clicks: 15}, showing{candidate: 4, shown: 2}, showing{candidate: 5, shown: 50, clicks: 40})
	c := h.signIn(ad.Admin)
	rejected := ad.CandidateID("shoes", ad.Creative{Text: "Rejected", Layout: "card"}, 0)
	c.post("/console/review/"+rejected, url.Values{"verdict": {"reject"}}).want(http.StatusSeeOther)

	const draws = 100_000
	rivals, wins, source := map[string][2]float64{"One": {1000, 40}, "Two": {800, 38}, "Three": {500, 15}, "Barely shown": {2, 0}}, map[string]float64{}, rand.NewPCG(1, 2)
	for range draws {
		best, highest := "", 0.0
		for name, n := range rivals {
			if rate := (distuv.Beta{Alpha: 5 + n[1], Beta: 5*(2302-93+1)/94.0 + n[0] - n[1], Src: source}).Rand(); rate > highest {
				best, highest = name, rate
			}
		}
		wins[best] += 1.0 / draws
	}
	creatives := c.export("creatives?campaign=shoes")
	for _, r := range creatives {
		if n, rival := rivals[r["text"]]; !rival && r["p_best"] != "" || rival && !r.near("p_best", wins[r["text"]], 0.01) {
			t.Errorf("%s has P(best) %q, and won %.3f of the draws", r["text"], r["p_best"], wins[r["text"]])
		} else if jeffreys := (distuv.Beta{Alpha: 0.5 + n[1], Beta: 0.5 + n[0] - n[1]}); rival && !r.near("click_rate_high", jeffreys.Quantile(0.975), 1e-5) {
			t.Errorf("%s has the bound %s, want %g", r["text"], r["click_rate_high"], jeffreys.Quantile(0.975))
		}
	}
	if len(creatives) != 6 || creatives[0]["text"] != "Two" {
		t.Errorf("the creatives are %v", creatives)
	}
	c.settled("/console/results/creatives?campaign=shoes").wantIn("tbody tr:first-child", "Two Your original 800 38 4.75%")
	c.settled("/console/results/creatives?campaign=shoes&segment=new").wantIn("tbody tr:first-child", "One Your original 400 30 7.50%", ">99%")
	for _, path := range []string{"/console/results/segments", "/console/results/segments?campaign=shoes"} {
		c.settled(path).wantIn("tbody tr:nth-child(1)", "No segment Two 1,552 99 ").wantIn("tbody tr:nth-child(2)", "new One 800 34 4.25%", ">99%")
	}
}

func TestHoldoutInPlainWords(t *testing.T) {
	h := newHarness(t)
	c := h.signIn(ad.Viewer)
	for id, test := range map[string]struct {
		clicks int
		want   []string
	}{
		"better": {400, []string{"adloop earns more clicks", "+100.0%"}},
		"worse":  {80, []string{"adloop earns fewer clicks", "−60.0%"}},
		"same":   {210, []string{"too early to tell", "Anywhere from −23.9% to +46.8%", "more impressions"}},
	} {
		h.put(ad.Campaign{ID: id})
		h.show(showing{campaign: id, shown: 2000, clicks: test.clicks}, showing{campaign: id, heldOut: true, shown: 1000, clicks: 100})
		c.settled("/console/results?campaign="+id).wantIn("#holdout", test.want...)
	}
	h.put(ad.Campaign{ID: "off", Holdout: new(0.0)})
	c.settled("/console/results?campaign=off").wantIn("#holdout", "nothing to compare with")
	pooled := engine.NewReport("", must(h.store.Results(t.Context(), ""))).Holdout
	c.settled("/console/").wantIn("#holdout", signed(pooled.Low)+" to "+signed(pooled.High))
}

func TestDeliveryAndPlacements(t *testing.T) {
	h := newHarness(t)
	date := func(days int) string { return time.Now().UTC().AddDate(0, 0, days).Format(time.DateOnly) }
	h.put(ad.Campaign{ID: "shoes"})
	h.put(ad.Campaign{ID: "slow", Start: date(-10), End: date(10), MaxImpressions: 5000})
	must(h.engine.DecideAll(t.Context(), slices.Repeat([]engine.Request{{Campaign: "slow"}}, 30)))
	h.show(showing{placement: "top", shown: 50, viewable: 40, clicks: 5}, showing{placement: "side", shown: 20, viewable: 5})
	var refused ad.Batch
	for reason, n := range map[ad.Reason]int{ad.Paced: 20, ad.NoCampaignFits: 5, ad.Bot: 7, ad.HeadEvent: 2} {
		refused.Refusals = append(refused.Refusals, slices.Repeat([]ad.Refusal{{Reason: reason}}, n)...)
	}
	must(h.store.Commit(&refused))
	c := h.signIn(ad.Viewer)
	c.get("/console/results/delivery").wantIn(".stats", "handed out 100 ", "no ad 25 ", "Fill rate 80.0%", "ignored 9").
		wantIn("#delivery tbody tr:first-child", "Northwind slow Behind plan", "30 of 5,000").
		wantIn("#unserved", "20 80.0%", "No campaign fits").wantIn("#ignored", "Link check", "7 77.8%")
	c.settled("/console/").wantIn(".entries", "1 campaign behind plan")
	c.get("/console/results/placements").wantIn("#placements tbody", "top 80.0% 50 5 10.0%", "side 25.0% 20 0 0%")
	if got := fmt.Sprint(c.export("reasons")[0], c.export("placements")[1]["viewable"], c.export("delivery")[1]["handed_out"]); got != "map[count:20 kind:no_ad reason:paced]530" {
		t.Error(got)
	}
}

func TestTopicsShowTheirArticles(t *testing.T) {
	h := newHarness(t)
	h.put(ad.Campaign{ID: "shoes"})
	h.put(ad.Campaign{ID: "pans", Targeting: &ad.Targeting{Topics: []string{"2"}}})
	h.readArticle(articleURL, safeArticle)
	h.readArticle("https://news.example/bread", ad.Page{Title: "Sourdough bread", Text: "Bake the loaf in a covered pot, and let the bread cool before you slice it for dinner."})
	h.signIn(ad.Viewer).get("/console/topics").wantIn(".tiles", "Topic 1 1 article A guide to trail running", "Topic 2 1 article Targeted by pans Sourdough bread")
}

func TestASlowSumHoldsUpNoPage(t *testing.T) {
	sums, release := newRecentSums(t.Context()), make(chan int)
	ask := func() (int, freshness, string) {
		w, f := httptest.NewRecorder(), newFreshness()
		return must(recent(&request{w: w}, sums, &f, "key", func(context.Context) (int, error) { return <-release, nil })), f, w.Header().Get("Refresh")
	}
	if _, f, reload := ask(); !f.Pending || reload == "" {
		t.Fatalf("a sum that is still being read gave %+v and the header %q", f, reload)
	}
	release <- 7
	value, f, _ := ask()
	for f.Pending {
		value, f, _ = ask()
	}
	if close(release); value != 7 || f.AsOf.IsZero() {
		t.Errorf("got %d and %+v, want the last value with its time", value, f)
	}
}

func TestAnExportThatBreaksOffIsNoFile(t *testing.T) {
	rows := 0
	h := newHarness(t, func(c *Config) {
		c.OpenAs = &ad.Member{Role: ad.Viewer}
		c.Results.ExportDecisions = func(_ context.Context, w io.Writer, _ ad.LogFilter) error {
			for range rows {
				must(io.WriteString(w, strings.Repeat("x", 1000)+"\n"))
			}
			return errors.New("the disk failed")
		}
	})
	h.signIn(ad.Viewer).get("/console/export/decisions").want(http.StatusInternalServerError)
	rows = 100
	server := httptest.NewServer(h.console)
	defer server.Close()
	response, err := http.Get(server.URL + "/console/export/decisions")
	h.ok(err)
	defer response.Body.Close()
	if _, err := io.ReadAll(response.Body); response.StatusCode != http.StatusOK || err == nil {
		t.Errorf("status %d, and the download ended with %v", response.StatusCode, err)
	}
}

func TestACampaignIsJudgedByItsGoal(t *testing.T) {
	h := newHarness(t)
	h.put(ad.Campaign{ID: "shoes", Goal: ad.ConversionGoal})
	h.show(showing{shown: 2000, clicks: 100, conversions: 100}, showing{heldOut: true, shown: 1000, clicks: 200, conversions: 2})
	c := h.signIn(ad.Viewer)
	c.settled("/console/results?campaign=shoes").wantIn("#holdout", "earns more conversions")
	c.settled("/console/").wantIn("#holdout", "earns fewer clicks").wantIn("#campaigns", "Better")
}
