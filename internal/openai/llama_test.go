package openai

import (
	"encoding/json"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/adloop/adloop/internal/lm"
	"github.com/adloop/adloop/internal/openai/openaitest"
)

func llama(t *testing.T) *Client { return client(t, Config{URL: openaitest.Llama(t)}) }

func TestLlamaWritesJSON(t *testing.T) {
	c := llama(t)
	var calls sync.WaitGroup
	for range 12 {
		calls.Go(func() {
			got, usage, err := c.Complete(t.Context(), rewrite)
			var reply map[string]string
			if err != nil || json.Unmarshal(got.JSON, &reply) != nil || len(reply) != 2 || !slices.Contains([]string{"Buy", "Try"}, reply["cta"]) {
				t.Errorf("got %s, %v", got.JSON, err)
			}
			if usage.Calls != 1 || usage.InputTokens < 16 || usage.OutputTokens < 20 {
				t.Errorf("counted %+v", usage)
			}
		})
	}
	calls.Wait()
}

func TestLlamaObeysEitherTokenField(t *testing.T) {
	for _, field := range []string{"", newTokenField} {
		_, usage, err := client(t, Config{URL: openaitest.Llama(t), MaxTokens: 5, TokenField: field}).Complete(t.Context(), rewrite)
		if _ = wantFailure(t, err, lm.Nonsense, "--llm-max-tokens"); usage.OutputTokens != 5 {
			t.Errorf("with field %q it wrote %d tokens", field, usage.OutputTokens)
		}
	}
}

func TestLlamaGivesFirstTokens(t *testing.T) {
	c := llama(t)
	for range 20 { // the chosen token is drawn at random, and is often not among the top
		got, usage, err := c.Complete(t.Context(), question)
		var chance float64
		for _, token := range got.Tokens {
			chance += math.Exp(token.LogProb)
		}
		if err != nil || len(got.Tokens) < 20 || len(got.Tokens) > 21 || chance < 0.3 || chance > 1 || usage.OutputTokens != 1 {
			t.Fatalf("got %v, %+v, %v", got.Tokens, usage, err)
		}
	}
}

func TestLlamaFailures(t *testing.T) {
	long := lm.Prompt{Messages: []lm.Message{{Role: "user", Content: strings.Repeat("word ", 8000)}}}
	_, _, err := llama(t).Complete(t.Context(), long)
	_ = wantFailure(t, err, lm.TooLong, "context size")

	_, _, err = client(t, Config{URL: openaitest.Llama(t) + "/v2"}).Complete(t.Context(), question)
	_ = wantFailure(t, err, lm.BadSetup, "/v1")
}

func TestLlamaEmbedsTextsPastItsBatchSize(t *testing.T) {
	c := llama(t)
	texts := []string{"trail shoes", "", strings.Repeat("A long walk. ", 200), "0123456789"}
	first := call{Client: c, path: "/embeddings"}
	_, err := first.embed(t.Context(), texts[2:3])
	_ = wantFailure(t, plain(err), lm.TooLong, "HTTP 500")

	vectors, usage, err := c.Embed(t.Context(), texts)
	if err != nil || vectors[1] != nil || len(vectors[0]) != 256 || usage.InputTokens < 300 {
		t.Fatalf("got %d vectors, %+v, %v", len(vectors), usage, err)
	}
	for _, i := range []int{0, 2, 3} {
		wantUnit(t, vectors[i])
		alone, _, err := c.Embed(t.Context(), texts[i:i+1])
		if err != nil || dot(alone[0], vectors[i]) < 0.9999 {
			t.Errorf("text %d has another vector on its own (%v)", i, err)
		}
	}
	if cosine := dot(vectors[0], vectors[3]); cosine > 0.9 {
		t.Errorf("unlike texts have a cosine of %v", cosine)
	}
}
