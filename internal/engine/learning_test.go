package engine

import (
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"testing"
	"time"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/store"
)

var plainTexts = []string{"Quiet kettles", "Bright lanterns", "Soft pillows"}

func TestAClickMovesProbabilitiesAtTheNextTick(t *testing.T) {
	r := newRig(t)
	r.put("c", nil, plainTexts...)
	r.serve(10_000, func(int) Request { return Request{Campaign: "c"} }, func(int, *Answer) float64 { return 0.01 })
	before := r.ask("c", "")
	must(r.Record([]ad.Event{{RequestID: before.ID, Type: ad.Click}}))
	r.Refresh()
	if i := before.Candidate - 1; r.ask("c", "").Candidates[i].Performance <= before.Candidates[i].Performance {
		t.Error("the clicked ad's P̂ did not rise")
	}
}

func TestArticlesWithTrafficLearnTheirOwnWinners(t *testing.T) {
	r := newRig(t)
	r.put("c", nil, plainTexts...)
	var urls []string
	for i := range plainTexts {
		urls = append(urls, r.publish("c", fmt.Sprint(i), marathonPage)) // they share a topic
	}
	r.serve(30_000, func(view int) Request { return Request{Campaign: "c", URL: urls[view%3]} }, func(view int, a *Answer) float64 {
		if int(a.Candidate) == view%3+1 {
			return 0.2
		}
		return 0.1
	})
	learned := r.ask("c", urls[0]).Candidates
	r.restart()
	if again := r.ask("c", urls[0]).Candidates; !reflect.DeepEqual(again, learned) {
		t.Errorf("a restart changed %+v to %+v", learned, again)
	}
	for i, url := range urls {
		if p := r.ask("c", url).Candidates[i].Probability; p < 0.9 {
			t.Errorf("article %d gives its winner %g", i, p)
		}
	}

	r.ok(r.Upkeep(t.Context()))
	impressions, clicks := (*r.campaigns.Load())["c"].snapshot.Load().Counts.Totals()
	r.now = r.now.Add(articleIdle + time.Hour)
	r.ok(r.Upkeep(t.Context()))
	counts := (*r.campaigns.Load())["c"].snapshot.Load().Counts
	if n, k := counts.Totals(); n != impressions || k != clicks || r.ask("c", urls[0]).Place.Article != 0 {
		t.Errorf("folding idle articles turned %g clicks in %g into %g in %g, or kept them apart", clicks, impressions, k, n)
	}
}

func TestImportedSegmentsStandInForMissingOnes(t *testing.T) {
	r := newRig(t)
	r.put("c", nil, plainTexts...)
	r.load(func(im *store.Importer) bool { return im.Segment("u1", "runners") })
	for user, want := range map[[2]string]string{{"u1", ""}: "runners", {"u1", "cooks"}: "cooks", {"u2", ""}: ""} {
		if got := must(r.Decide(t.Context(), &Request{Campaign: "c", User: ad.User{ID: user[0], Segment: user[1]}})).Place.Segment; got != want {
			t.Errorf("%q is counted under %q, want %q", user, got, want)
		}
	}
}

func TestTheClicksLoopTeachesUserFeaturesWithoutARestart(t *testing.T) {
	r := newRig(t)
	r.put("c", func(c *ad.Campaign) { c.Policy = "thompson" }, plainTexts[:2]...)
	devices := [][]string{{"device=desktop"}, {"device=mobile"}}
	request := func(view int) Request {
		return Request{Campaign: "c", User: ad.User{Features: devices[view%2]}, Explain: true}
	}
	r.serve(20_000, request, func(view int, a *Answer) float64 {
		if int(a.Candidate) == view%2+1 {
			return 0.15
		}
		return 0.05
	})
	r.ok(r.Upkeep(t.Context()))
	if version := r.Status().ModelVersions[ad.ClicksLoop]; version != 0 {
		t.Fatalf("version %d went live before any reward window had closed", version)
	}
	r.now = r.now.Add(2 * time.Hour)
	r.ok(r.Upkeep(t.Context()))
	for view := range devices {
		if p := must(r.Decide(t.Context(), new(request(view)))).Candidates[view].Probability; p < 0.9 {
			t.Errorf("%s gives its winner %g, after %+v", devices[view], p, must(r.db.Runs(t.Context(), ad.ClicksLoop, 1)))
		}
	}
}

func TestTheLogHoldsWhatWasExplained(t *testing.T) {
	r := newRig(t)
	r.put("c", func(c *ad.Campaign) { c.Holdout = new(0.3) }, plainTexts...)
	answers := map[ad.RequestID]Answer{}
	r.serve(1000, func(int) Request { return Request{Campaign: "c", Explain: true} }, func(_ int, a *Answer) float64 {
		answers[a.ID] = *a
		return 0.1
	})
	r.ok(r.db.Log(t.Context(), ad.LogFilter{Candidates: true}, func(row *ad.LogRow) error {
		a := answers[row.ID]
		delete(answers, row.ID)
		var logged []ad.ScoredCandidate
		r.ok(json.Unmarshal(row.Candidates, &logged))
		if row.Propensity != a.Propensity || row.CandidateID != a.Ad.ID || row.Policy != a.PolicyVersion || len(logged) != len(a.Candidates) {
			t.Fatalf("logged %+v for %+v", row, a)
		}
		for i, want := range a.Candidates {
			if math.Abs(logged[i].Probability-want.Probability) > 1e-9 || math.Abs(logged[i].Score-want.Score) > 1e-3 {
				t.Fatalf("logged %+v for %+v", logged[i], want)
			}
		}
		return nil
	}))
	if len(answers) > 0 {
		t.Errorf("%d decisions are not in the log", len(answers))
	}
}

func TestAnonymousCallersCannotTakeUpAllSegments(t *testing.T) {
	r := newRig(t)
	r.put("c", nil, plainTexts...)
	r.serve(2*maxSegments, func(view int) Request { return Request{Campaign: "c", User: ad.User{Segment: fmt.Sprint(view)}} }, func(int, *Answer) float64 { return 0 })
	if got := must(r.Decide(t.Context(), &Request{Campaign: "c", User: ad.User{Segment: "real"}, Trusted: true})).Place.Segment; got != "real" {
		t.Errorf("a new segment is counted under %q", got)
	}
}
