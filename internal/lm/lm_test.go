package lm_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/lm"
	"github.com/adloop/adloop/internal/openai"
	"github.com/adloop/adloop/internal/openai/openaitest"
	"github.com/adloop/adloop/internal/store"
	"github.com/adloop/adloop/internal/storetest"
	"github.com/adloop/adloop/internal/text"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type rig struct {
	*lm.Services
	server *openaitest.Server
	now    time.Time
}

func newRig(t *testing.T) *rig {
	r := &rig{server: openaitest.New(t), now: time.Date(2027, 3, 1, 23, 0, 0, 0, time.UTC)}
	db := must(store.Open(t.Context(), storetest.New(t), store.Options{Create: true, Throwaway: true}))
	t.Cleanup(func() { must(0, db.Close()) })
	client := must(openai.New(openai.Config{URL: r.server.URL, Model: "m"}))
	r.Services = &lm.Services{Writer: client, Judge: client, Embedder: client, Store: db, Now: func() time.Time { return r.now }, Budget: &lm.Budget{Chat: 1000, Embedding: 1e6}}
	r.server.OnChat(func(openaitest.Request) openaitest.Reply {
		return openaitest.Reply{Content: "{}", PromptTokens: 90, CompletionTokens: 10}
	})
	return r
}

var prompt = lm.Prompt{Name: "p", Schema: []byte(`{"type":"object","additionalProperties":false}`), Messages: []lm.Message{{Role: "user", Content: "Hi"}}}

// answered makes 30 calls at once.
func (r *rig) answered(t *testing.T, a lm.Account) int {
	before := len(r.server.Requests())
	var calls sync.WaitGroup
	for range 30 {
		calls.Go(func() {
			if _, _, err := r.WriterFor(a).Complete(t.Context(), prompt); err != nil && lm.CauseOf(err) != lm.OverBudget {
				t.Error(err)
			}
		})
	}
	calls.Wait()
	return len(r.server.Requests()) - before
}

func TestTheBudgetHoldsForCallsAtOnceAndEndsWithTheDay(t *testing.T) {
	r := newRig(t)
	spare, urgent := lm.Account{Purpose: ad.ForCompiling, Spare: true}, lm.Account{CampaignID: "shoes", Purpose: ad.ForWriting}
	if got := []int{r.answered(t, spare), r.answered(t, urgent), r.answered(t, urgent)}; !slices.Equal(got, []int{5, 5, 0}) {
		t.Errorf("calls of 100 tokens in a budget of 1,000: %v", got)
	}
	must(r.Embed(t.Context(), []ad.Page{{Text: "Embedding has its own budget"}}))
	if r.now = r.now.Add(time.Hour); r.answered(t, urgent) != 10 {
		t.Error("the next day has no budget")
	}
	if r.Budget = nil; r.answered(t, urgent) != 30 || must(r.Store.TokensOn(t.Context(), r.now))[ad.ForCommands] != 3000 {
		t.Error("a command's calls are limited, or not counted apart")
	}
}

type fullLedger struct {
	lm.Store
	full bool
}

func (l *fullLedger) AddCost(ctx context.Context, at time.Time, c ad.Cost) error {
	if l.full {
		return errors.New("the disk is full")
	}
	return l.Store.AddCost(ctx, at, c)
}

func TestNoCallIsMadeWhileCostsCannotBeRecorded(t *testing.T) {
	r := newRig(t)
	ledger := &fullLedger{r.Store, true}
	r.Store = ledger
	chat := r.WriterFor(lm.Account{Purpose: ad.ForWriting})
	for range 3 {
		_, _, _ = chat.Complete(t.Context(), prompt)
	}
	ledger.full = false
	if _, _, err := chat.Complete(t.Context(), prompt); err != nil || len(r.server.Requests()) != 2 || must(r.Store.TokensOn(t.Context(), r.now))[ad.ForWriting] != 200 {
		t.Errorf("%d calls were made, %v", len(r.server.Requests()), err)
	}
}

type word struct{ Word string }

func (w *word) Validate() error { return ad.CheckText("word", w.Word, 1, 10) }

func TestOnlyValidRepliesAreCached(t *testing.T) {
	r := newRig(t)
	chat := r.Cached(r.Writer)
	if _, err := lm.Ask[word](t.Context(), chat, prompt); lm.CauseOf(err) != lm.Nonsense {
		t.Fatalf("got %v", err)
	}
	r.server.OnChat(func(openaitest.Request) openaitest.Reply { return openaitest.Reply{Content: `{"word": "tea"}`} })
	for range 2 {
		if got := must(lm.Ask[word](t.Context(), chat, prompt)); got.Word != "tea" || len(r.server.Requests()) != 2 {
			t.Errorf("got %q after %d calls", got.Word, len(r.server.Requests()))
		}
	}
}

func TestTheJudgesOdds(t *testing.T) {
	r := newRig(t)
	for i, c := range []struct {
		probabilities map[string]float64
		odds          float64
	}{
		{map[string]float64{"yes": 0.6, "no": 0.2, "maybe": 0.1}, 3},
		{map[string]float64{" Yes": 0.3, "yes": 0.3, "No": 0.15, "not": 0.1}, 4},
		{map[string]float64{"no": 0.9, "the": 0.05}, 0.05 / 0.9}, // yes is no likelier than the last one listed
		{map[string]float64{"yes": 0.99}, 99},                    // nor than what is left
		{map[string]float64{"yes": 1}, math.Exp(12)},
	} {
		logs := map[string]float64{}
		for token, p := range c.probabilities {
			logs[token] = math.Log(p)
		}
		r.server.OnChat(func(openaitest.Request) openaitest.Reply { return openaitest.Reply{TopLogProbs: logs} })
		got := must(lm.Judge(t.Context(), r.JudgeFor(lm.Account{Purpose: ad.ForJudging}), lm.Case{Text: fmt.Sprint(i)}))
		if got.Judge != "m" || math.Abs(got.LogOdds-math.Log(c.odds)) > 1e-9 {
			t.Errorf("%v gives %+v, want log odds of %g", c.probabilities, got, math.Log(c.odds))
		}
	}
}

func TestAJudgeThatSaysNeitherGivesNoOpinion(t *testing.T) {
	r := newRig(t)
	r.server.OnChat(func(openaitest.Request) openaitest.Reply {
		return openaitest.Reply{TopLogProbs: map[string]float64{"<think>": -0.001, "yes": -9}}
	})
	for calls := range 2 {
		if got, err := lm.Judge(t.Context(), r.JudgeFor(lm.Account{Purpose: ad.ForJudging}), lm.Case{}); lm.CauseOf(err) != lm.Nonsense || got.Judge != "" || len(r.server.Requests()) != calls+1 {
			t.Errorf("got %+v, %v", got, err)
		}
	}
}

func TestATextThatTheEndpointFailsOnCostsNoOtherItsVector(t *testing.T) {
	r := newRig(t)
	r.server.OnEmbed(func(input string) []float32 {
		if strings.Contains(input, "harbour walks") {
			return nil
		}
		return append(text.Embed("", input), 0.01)
	})
	pages := make([]ad.Page, 40)
	for i := range pages {
		pages[i].Title, pages[i].Text = openaitest.Article(i)
	}
	for i, got := range must(r.Embed(t.Context(), pages)) {
		if got.Sketch.IsZero() != strings.Contains(pages[i].Title, "harbour walks") {
			t.Errorf("%q has %d dimensions", pages[i].Title, len(got.Vector))
		}
	}
}

func TestEmbeddingsAreBatchedAndAskedForOnce(t *testing.T) {
	r := newRig(t)
	pages := make([]ad.Page, 200)
	for i := range pages[1:] {
		pages[i].Title, pages[i].Text = openaitest.Article(i % 150)
	}
	first := must(r.Embed(t.Context(), pages))
	calls, asked := len(r.server.Requests()), map[string]int{}
	again := must((&lm.Services{Embedder: r.Embedder, Store: r.Store, Now: r.Now}).Embed(t.Context(), pages))
	for _, request := range r.server.Requests() {
		for _, input := range request.Inputs {
			if asked[input]++; asked[input] > 1 {
				t.Errorf("%q was asked for again", input)
			}
		}
	}
	if calls > 6 || len(r.server.Requests()) != calls || first[7].Sketch != again[7].Sketch || first[7].Sketch != first[157].Sketch || !first[199].Sketch.IsZero() {
		t.Errorf("%d calls, and %d more after a restart", calls, len(r.server.Requests())-calls)
	}
}

// A model of any width, that puts all texts close together, must still tell subjects apart.
func TestCosinesDoNotDependOnTheModelsWidthOrOffset(t *testing.T) {
	pages := []ad.Page{
		{Title: "Marathon training for beginners", Text: "Long runs build the legs for a marathon."},
		{Title: "Your first marathon", Text: "Marathon training is mostly long, easy runs."},
		{Title: "Sourdough at home", Text: "Bread needs flour, water and a hot oven."},
	}
	for _, width := range []int{128, 256, 1536} {
		r := newRig(t)
		r.server.OnEmbed(func(input string) []float32 {
			rng, v := rand.New(rand.NewPCG(1, 2)), make([]float32, width)
			for _, x := range append(text.Embed("", input), 3) {
				for j := range v {
					v[j] += x * float32(rng.NormFloat64())
				}
			}
			return v
		})
		got := must(r.Embed(t.Context(), pages))
		alike, unlike := got[0].Sketch.Cosine(&got[1].Sketch), got[0].Sketch.Cosine(&got[2].Sketch)
		builtin := must((*lm.Services)(nil).Embed(t.Context(), pages))
		if len(got[0].Vector) != 256 || alike < 0.5 || math.Abs(unlike) > 0.25 || got[0].Sketch.Cosine(&builtin[0].Sketch) != 0 {
			t.Errorf("width %d: %d dimensions, with cosines of %.2f and %.2f", width, len(got[0].Vector), alike, unlike)
		}
	}
}

func TestAnExcerptIsAValidPrefix(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, size := rapid.String().Draw(t, "s"), rapid.IntRange(0, 40).Draw(t, "size")
		if got := lm.Excerpt(s, size); len(got) > size || !strings.HasPrefix(s, got) || !utf8.ValidString(got) || len(s) <= size && got != s {
			t.Fatalf("got %q", got)
		}
	})
}
