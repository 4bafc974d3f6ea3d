package learn_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/learn"
	"github.com/adloop/adloop/internal/store"
	"github.com/adloop/adloop/internal/storetest"
)

// fitted are the loops that fit a model to rows.
var fitted = []ad.Loop{ad.SafetyLoop, ad.QualityLoop, ad.ClicksLoop}

type rig struct {
	learn.Learner
	t   *testing.T
	db  *store.Store
	now time.Time
	rng *rand.Rand
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newRig(t *testing.T, seed uint64) *rig {
	r := &rig{t: t, now: time.Date(2027, 3, 1, 0, 0, 0, 0, time.UTC), rng: rand.New(rand.NewPCG(seed, 1))}
	r.db = must(store.Open(t.Context(), storetest.New(t), store.Options{Create: true, Throwaway: true}))
	t.Cleanup(func() { must(0, r.db.Close()) })
	r.Learner = learn.Learner{Store: r.db, Now: func() time.Time { return r.now }}
	return r
}

func (r *rig) add(n int, row func(*store.Importer, int) bool) {
	must(r.db.Import(r.t.Context(), func(yield func(store.ImportRow, error) bool) {
		for i := 0; i < n && yield(func(im *store.Importer) bool { return row(im, i) }, nil); i++ {
			r.now = r.now.Add(time.Second)
		}
	}, false, r.now))
}

var words = strings.Fields("apple river window garden pencil candle button meadow ribbon kettle pillow ladder lantern basket mirror carpet")

// text has a telling word in it, or not.
func (r *rig) text(word string, tell bool) string {
	if !tell {
		word = words[r.rng.IntN(len(words))]
	}
	return fmt.Sprintf("The %s and the %s of the %s %d", words[r.rng.IntN(len(words))], word, words[r.rng.IntN(len(words))], r.rng.IntN(1e6))
}

// feed adds data in which a word decides the outcome or, without signal, nothing does.
func (r *rig) feed(loop ad.Loop, n int, word string, signal bool) {
	texts := []string{r.text(word, true), r.text(word, false), r.text(word, false)}
	r.add(n, func(im *store.Importer, _ int) bool {
		outcome := r.rng.IntN(2) == 0
		switch loop {
		case ad.SafetyLoop:
			return im.SafetyLabel(&ad.SafetyLabel{Page: ad.Page{Title: r.text(word, signal && outcome)}, Unsafe: outcome})
		case ad.QualityLoop:
			return im.Feedback(ad.Feedback{Text: r.text(word, signal && outcome), Approved: outcome, At: r.now})
		default:
			row, rate := ad.LogRow{Text: texts[r.rng.IntN(3)]}, 0.1
			if signal && row.Text == texts[0] {
				rate = 0.3
			}
			row.Decision = ad.Decision{ID: ad.NewRequestID(r.now, r.rng.Uint64()), CampaignID: "c", Reason: ad.Imported, Propensity: 1.0 / 3}
			row.Events[ad.Impression], row.Events[ad.Click] = true, r.rng.Float64() < rate
			return im.Decision(&row)
		}
	})
}

var enough = map[ad.Loop]int{ad.SafetyLoop: 200, ad.QualityLoop: 200, ad.ClicksLoop: 3000}

func (r *rig) run(loop ad.Loop) ad.Run {
	r.now = r.now.Add(time.Hour)
	return must(r.Run(r.t.Context(), loop))
}

func (r *rig) live(loop ad.Loop) int { return must(r.db.LiveModel(r.t.Context(), loop)).Version }

func TestOnlyABetterModelIsPromoted(t *testing.T) {
	for _, loop := range fitted {
		t.Run(string(loop), func(t *testing.T) {
			r := newRig(t, 1)
			if run := r.run(loop); run.Version != 0 || run.Promoted || run.Reason == "" {
				t.Errorf("with no data: %+v", run)
			}
			r.feed(loop, enough[loop], "divorce", true)
			if run := r.run(loop); !run.Promoted || r.live(loop) != 1 || run.Metrics["log_loss"] >= run.Metrics["live_log_loss"] {
				t.Fatalf("with signal: %+v", run)
			}
			if run := r.run(loop); run.Promoted || r.live(loop) != 1 {
				t.Errorf("with nothing new: %+v", run)
			}

			must(0, r.db.SetLive(t.Context(), loop, 1, true))
			r.feed(loop, 3*enough[loop], "bankruptcy", true)
			if run := r.run(loop); run.Promoted || r.live(loop) != 1 || !strings.Contains(run.Reason, "pinned") {
				t.Errorf("while pinned: %+v", run)
			}
			must(0, r.db.SetLive(t.Context(), loop, 1, false))
			if run := r.run(loop); !run.Promoted || r.live(loop) != run.Version {
				t.Errorf("after tastes changed: %+v", run)
			}
		})
	}
}

func TestNoiseIsSeldomPromoted(t *testing.T) {
	for _, loop := range fitted {
		promoted := 0
		for seed := range uint64(10) {
			r := newRig(t, seed)
			r.feed(loop, enough[loop], "divorce", false)
			if run := r.run(loop); run.Promoted {
				promoted++
			} else if run.Version == 0 {
				t.Fatalf("nothing was trained: %+v", run)
			}
		}
		if promoted > 1 {
			t.Errorf("%s: %d of 10 models of noise were promoted", loop, promoted)
		}
	}
}

func TestLabelsOfOneKindPromoteNothing(t *testing.T) {
	r := newRig(t, 1)
	r.add(200, func(im *store.Importer, i int) bool {
		im.Feedback(ad.Feedback{Text: r.text("", false), Approved: true, At: r.now})
		return im.SafetyLabel(&ad.SafetyLabel{Page: ad.Page{Title: fmt.Sprintf("A bomb kills %d people", i)}})
	})
	for _, loop := range []ad.Loop{ad.SafetyLoop, ad.QualityLoop} {
		if run := r.run(loop); run.Promoted {
			t.Errorf("%+v", run)
		}
	}
}

func TestTriggers(t *testing.T) {
	r := newRig(t, 1)
	expect := func(loop ad.Loop, want bool, when string) {
		t.Helper()
		if must(r.Due(t.Context(), loop)) != want {
			t.Errorf("%s, %s: due is %t", loop, when, !want)
		}
	}
	for _, loop := range fitted {
		expect(loop, false, "with no data")
	}
	r.feed(ad.QualityLoop, 49, "divorce", true)
	expect(ad.QualityLoop, false, "with 49 labels")
	r.feed(ad.QualityLoop, 1, "divorce", true)
	expect(ad.QualityLoop, true, "with 50")
	r.run(ad.QualityLoop)
	r.feed(ad.QualityLoop, 1, "divorce", true)
	expect(ad.QualityLoop, false, "with one more")
	r.now = r.now.Add(7 * 24 * time.Hour)
	expect(ad.QualityLoop, true, "a week later")

	r.feed(ad.SafetyLoop, 1, "divorce", true)
	expect(ad.SafetyLoop, true, "with a new label")
	r.run(ad.SafetyLoop)
	expect(ad.SafetyLoop, false, "after its run")

	r.feed(ad.ClicksLoop, 1000, "divorce", true)
	expect(ad.ClicksLoop, true, "with a log")
	r.run(ad.ClicksLoop)
	r.feed(ad.ClicksLoop, 10, "divorce", true)
	expect(ad.ClicksLoop, false, "the same day")
	r.now = r.now.Add(24 * time.Hour)
	expect(ad.ClicksLoop, true, "the next day")
	r.run(ad.ClicksLoop)
	r.now = r.now.Add(48 * time.Hour)
	expect(ad.ClicksLoop, false, "with nothing new")
}
