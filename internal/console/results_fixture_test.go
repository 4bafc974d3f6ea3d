package console

import (
	"cmp"
	"encoding/csv"
	"math"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/engine"
)

// A showing is a run of equal decisions that were all shown. The first ones were also seen, clicked and converted.
type showing struct {
	campaign                             string
	candidate                            int32
	at                                   time.Time
	segment, placement                   string
	heldOut                              bool
	shown, viewable, clicks, conversions int
}

func (h *harness) show(showings ...showing) {
	h.t.Helper()
	var b ad.Batch
	for _, s := range showings {
		for i := range s.shown {
			d := ad.Decision{
				ID: ad.NewRequestID(cmp.Or(s.at, h.console.Now()), rand.Uint64()), CampaignID: cmp.Or(s.campaign, "shoes"), Candidate: cmp.Or(s.candidate, 1),
				Reason: ad.Ranked, Propensity: 1, HoldoutShare: 0.1, Placement: s.placement, User: ad.User{Segment: s.segment}, Place: ad.Place{Segment: s.segment},
			}
			if s.heldOut {
				d.Reason = ad.Holdout
			}
			b.Decisions = append(b.Decisions, d)
			for event, n := range []int{s.shown, s.viewable, s.clicks, s.conversions} {
				if i < n {
					b.Events = append(b.Events, ad.Event{RequestID: d.ID, Type: ad.EventType(event), At: d.ID.Time(), Value: 12.5 * float64(event/int(ad.Conversion))})
				}
			}
		}
	}
	must(h.store.Commit(&b))
}

// stoppedAt gives a console a clock that stands still.
func stoppedAt(moment string) func(*Config) {
	return func(c *Config) { c.Now = func() time.Time { return instant(moment) } }
}

func instant(moment string) time.Time { return must(time.Parse(time.RFC3339, moment)) }

// readArticle has the engine read an article, and reports whether it then gets an ad.
func (h *harness) readArticle(url string, page ad.Page) bool {
	h.t.Helper()
	must(h.engine.Decide(h.t.Context(), &engine.Request{Campaign: "shoes", URL: url, Page: page, Trusted: true}))
	h.ok(h.engine.Work(h.t.Context()))
	return h.getsAd(url)
}

func (h *harness) getsAd(url string) bool {
	h.t.Helper()
	h.ok(h.engine.Sync(h.t.Context()))
	return must(h.engine.Decide(h.t.Context(), &engine.Request{Campaign: "shoes", URL: url, Trusted: true})).Ad != nil
}

var (
	safeArticle   = ad.Page{Title: "A guide to trail running", Text: "Trail running asks for shorter steps than the road does. Start with forest paths, and run by time."}
	unsafeArticle = ad.Page{Title: "Earthquake kills dozens", Text: "A strong earthquake killed forty people and injured hundreds. Rescue workers are searching the rubble for survivors."}
)

const articleURL = "https://news.example/trail-running"

// draft stores an edit of the first anchor of the campaign shoes, written for articleURL.
func (h *harness) draft(text string, change ...func(*ad.Candidate)) string {
	h.t.Helper()
	c := ad.Candidate{
		CampaignID: "shoes", Parent: 1, Creative: must(h.store.Campaign(h.t.Context(), "shoes")).Anchors[0].Creative(), Status: ad.Pending, CreatedAt: time.Now(),
		Origin: &ad.Origin{Article: must(ad.ParseAddress(articleURL)).ID, URL: articleURL, Title: safeArticle.Title},
	}
	c.Text = text
	c.ID = ad.CandidateID("shoes", c.Creative, 0)
	for _, f := range change {
		f(&c)
	}
	h.ok(h.console.apply(h.t.Context(), h.store.FinishWriting(h.t.Context(), ad.Job{CampaignID: "shoes"}, []ad.Candidate{c})))
	return c.ID
}

func (h *harness) putEditable() {
	h.put(ad.Campaign{ID: "shoes", Brief: "Plain-spoken.", Anchors: []ad.Anchor{{Text: "Shoes for {topic|every day}", CTA: "Shop now"}}})
	h.readArticle(articleURL, safeArticle)
}

// settled loads a page until it has all its figures, and none from before now.
func (c *client) settled(path string) *reply {
	c.h.t.Helper()
	for range 3000 {
		if r := c.get(path); r.header.Get("Refresh") == "" && !strings.Contains(r.body, "last added up") {
			return r
		}
		time.Sleep(20 * time.Millisecond)
	}
	c.h.t.Fatalf("%s never settled", path)
	return nil
}

// outcome waits for the task that a form has started.
func (r *reply) outcome() *reply {
	r.client.h.t.Helper()
	return r.client.settled(r.want(http.StatusSeeOther).header.Get("Location"))
}

// wantIn checks that some elements' text holds each phrase.
func (r *reply) wantIn(selector string, phrases ...string) *reply {
	r.client.h.t.Helper()
	text := r.want(http.StatusOK).spaced(selector)
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			r.client.h.t.Errorf("%s: %s lacks %q: %.1500s", r.asked, selector, phrase, text)
		}
	}
	return r
}

// spaced is text with a space between any two elements.
func (r *reply) spaced(selector string) string {
	return (&reply{body: strings.ReplaceAll(r.body, "<", " <")}).text(selector)
}

type record map[string]string

func (r record) near(column string, want, tolerance float64) bool {
	got, err := strconv.ParseFloat(r[column], 64)
	return err == nil && math.Abs(got-want) <= tolerance
}

func (c *client) export(table string) (records []record) {
	c.h.t.Helper()
	rows := must(csv.NewReader(strings.NewReader(c.get("/console/export/" + table).want(http.StatusOK).body)).ReadAll())
	for _, row := range rows[1:] {
		r := record{}
		for i, cell := range row {
			r[rows[0][i]] = cell
		}
		records = append(records, r)
	}
	return records
}
