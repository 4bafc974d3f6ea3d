package console

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/adloop/adloop/attribution"
	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/engine"
	"github.com/adloop/adloop/internal/store"
)

func (h *harness) recordRun(promoted bool, reason string, metrics map[string]float64) {
	h.t.Helper()
	run := ad.Run{Loop: ad.WeightsLoop, Promoted: promoted, Reason: reason, Metrics: metrics, At: time.Now()}
	file := []byte(`{"format": 1, "performance": 1, "quality": 0.2, "novelty": 0, "duplicate": 0}`)
	h.ok(h.store.SaveRun(h.t.Context(), &run, &ad.Model{Artifact: file}, must(h.store.LiveModel(h.t.Context(), ad.WeightsLoop)).Version))
}

func TestPinUnpinRollBackAndRun(t *testing.T) {
	h := newHarness(t)
	h.recordRun(true, "it won", nil)
	h.recordRun(false, "it lost", map[string]float64{"rows": 12000, "log_loss": 0.123456, "search_clicks": 3})
	h.recordRun(true, "it won again", nil)
	c := h.signIn(ad.Admin)
	const path = "/console/learning/weights"
	c.get("/console/learning").wantIn("#weights", "Version 3", "Promoted", "It won again.").wantIn("#safety", "Built-in", "Not run yet")
	c.get(path).wantIn("#runs tr:nth-child(2)", "Version 2 Not promoted It lost. Figures Examples 12,000 Error (log loss) 0.1235 Search clicks 3")
	for _, step := range []struct {
		form         string
		status, live int
		pinned       bool
	}{
		{"do=rollback&live=3", http.StatusSeeOther, 1, false},
		{"do=rollback&live=3", http.StatusConflict, 1, false}, // a second click
		{"do=pin&live=1", http.StatusSeeOther, 1, true},
		{"do=pin&version=2", http.StatusSeeOther, 2, true},
		{"do=pin&version=9", http.StatusNotFound, 2, true},
		{"do=pin&version=x", http.StatusBadRequest, 2, true},
		{"do=unpin&live=2", http.StatusSeeOther, 2, false},
	} {
		c.post(path, must(url.ParseQuery(step.form))).want(step.status)
		live := must(h.store.LiveModel(t.Context(), ad.WeightsLoop))
		if live.Version != step.live || live.Pinned != step.pinned || h.engine.Status().ModelVersions[ad.WeightsLoop] != step.live {
			t.Errorf("after %s, version %d is live, pinned %v", step.form, live.Version, live.Pinned)
		}
	}
	for _, loop := range ad.Loops {
		c.post("/console/learning/"+string(loop), url.Values{"do": {"run"}}).outcome().wantIn("#answer", "Nothing trained.")
	}
	if runs := c.export("runs"); len(runs) < 7 || runs[0]["loop"] != "safety" {
		t.Errorf("the runs are %v", runs)
	}
	c.get("/console/learning/other").want(http.StatusNotFound)
}

func TestWhatIfFindsTheKnownLift(t *testing.T) {
	h := newHarness(t)
	h.put(ad.Campaign{ID: "shoes", Policy: "uniform", Holdout: new(0.0), Anchors: []ad.Anchor{{Text: "Good"}, {Text: "Bad"}}})
	c := h.signIn(ad.Viewer)
	ask := func(form string) *reply { return c.post("/console/what-if", must(url.ParseQuery(form))) }
	ask("policy=thompson").outcome().wantIn("#answer", "nothing to replay")

	rng := rand.New(rand.NewPCG(1, 2))
	for range 30 {
		var events []ad.Event
		for _, answer := range must(h.engine.DecideAll(t.Context(), slices.Repeat([]engine.Request{{Campaign: "shoes"}}, 200))) {
			event := ad.Event{RequestID: answer.ID}
			if rng.Float64() < map[string]float64{"Good": 0.3, "Bad": 0.1}[answer.Ad.Text] {
				event.Type = ad.Click
			}
			events = append(events, event)
		}
		must(h.engine.Record(events))
	}
	// Nine times in ten the better ad, and otherwise either: 29% against 20%.
	page := ask("other=epsilon-greedy:0.1&campaign=shoes").outcome().wantIn("#answer", "It would have earned more clicks", "6,000 impressions")
	var answer whatIf
	h.ok(json.Unmarshal([]byte(must(h.store.Tasks(t.Context(), whatIfKind, 1, time.Now()))[0].Outcome), &answer))
	if page.wantIn(".lift", signed(answer.RelativeLift)); *answer.RelativeLift < 0.35 || *answer.RelativeLift > 0.55 {
		t.Errorf("the lift is %g, want about 0.45", *answer.RelativeLift)
	}
	if got := page.fields("main form.card").Get("other"); got != "epsilon-greedy:0.1" {
		t.Errorf("the form came back with %q", got)
	}
	ask("policy=thompson&performance=0").outcome().wantIn("#answer", "could be better or worse", "weights 0, 0.5, 0.1, 0.5")
	ask("other=ucb1").outcome().wantIn("#answer", "cannot answer this")
	for form, fault := range map[string]string{"": "Choose another policy", "other=best": "best", "quality=-1": "must be from 0", "novelty=x": "Enter a number", "policy=uniform&reward=fame": "from the list"} {
		ask(form).want(http.StatusUnprocessableEntity, fault)
	}
}

func TestSlowWorkIsSharedBoundedAndStoppable(t *testing.T) {
	var started atomic.Int32
	release, stopped := make(chan struct{}), make(chan struct{})
	slow := func(c *Config) {
		c.Results.Attribute = func(ctx context.Context, q AttributionQuery, progress func()) (Attribution, error) {
			if started.Add(1); q.Brand == "panic" {
				panic("a fault")
			}
			progress()
			select {
			case <-release:
				return Attribution{Result: attribution.Result{Channels: []attribution.ChannelCredit{{Channel: "email", Conversions: 7}}}}, nil
			case <-ctx.Done():
				close(stopped)
				return Attribution{}, ctx.Err()
			}
		}
	}
	h := newHarness(t, slow)
	one := h.signIn(ad.Viewer)
	two := *one
	two.h = h.secondServer(slow)
	ask := func(c *client, brand string) *reply {
		return c.post("/console/attribution", url.Values{"brand": {brand}})
	}
	where := func(r *reply) string { return r.want(http.StatusSeeOther).header.Get("Location") }

	ask(one, "panic").outcome().wantIn("#task", "log has the cause")
	first := where(ask(one, "a"))
	if again := where(ask(&two, "a")); again != first {
		t.Errorf("one question became %s and %s", first, again)
	}
	second := where(ask(one, "b"))
	ask(&two, "c").want(http.StatusTooManyRequests)
	for len(two.get(first).wantIn("#task", "Working on it").all("progress[value]")) == 0 {
		time.Sleep(50 * time.Millisecond)
	}

	two.post(attribute(two.get(second).all("#task form")[0], "action"), nil).follow().wantIn("#task", "It was stopped")
	<-stopped
	close(release)
	if two.settled(first).wantIn("#channels", "email 7.0"); started.Load() != 3 {
		t.Errorf("the work was started %d times", started.Load())
	}

	// A server that is killed leaves its task behind.
	for i := range 2 {
		must(h.store.StartTask(t.Context(), store.Task{ID: fmt.Sprint(i), Kind: loopKind(ad.Loops[i]), StartedAt: time.Now()}))
	}
	one.post("/console/tasks/0/stop", nil).want(http.StatusForbidden)
	h.later.Store(int64(time.Minute))
	one.get("/console/learning/safety?task=0").wantIn("#task", "has stopped")
	ask(one, "c").outcome().wantIn("#channels", "email")
}
