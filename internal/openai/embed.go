package openai

import (
	"context"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/lm"
	"github.com/adloop/adloop/internal/vec"
)

// A token is at least a byte, so these keep within OpenAI's 8,192 tokens an input and 300,000 a request.
const (
	batchSize    = 32
	maxInputSize = 8000
	minInputSize = 32 // a text this short is not what is wrong
)

var dimensionsRefused = regexp.MustCompile(`(?i)dimension|matryoshka`)

// Embed implements lm.Embedder. The vectors have vec.Dims numbers only if the endpoint can make them so.
func (c *Client) Embed(ctx context.Context, texts []string) ([][]float32, ad.Usage, error) {
	var inputs []string
	var places []int
	for i, text := range texts {
		if input := clip(text, maxInputSize); input != "" {
			inputs, places = append(inputs, input), append(places, i)
		}
	}
	call := call{Client: c, path: embeddingsPath}
	var found [][]float32
	for batch := range slices.Chunk(inputs, batchSize) {
		more, err := call.embedFitting(ctx, batch)
		if err != nil {
			return nil, call.usage, plain(err)
		}
		found = append(found, more...)
	}
	vectors := make([][]float32, len(texts))
	for i, vector := range found {
		if len(vector) != len(found[0]) {
			return nil, call.usage, lm.Fail(lm.Nonsense, "one vector has %d numbers and another %d", len(found[0]), len(vector))
		}
		vectors[places[i]] = vector
	}
	return vectors, call.usage, nil
}

// clip returns at most size bytes of whole characters from the start of text, which is "" if text is blank.
func clip(text string, size int) string {
	text = strings.TrimSpace(strings.ToValidUTF8(text, " "))
	return strings.ToValidUTF8(text[:min(len(text), size)], "")
}

// embedFitting shortens the inputs that the endpoint finds too long. It splits the batch down to
// each of them first, so that how much of a text is kept never depends on the others.
func (c *call) embedFitting(ctx context.Context, inputs []string) ([][]float32, error) {
	vectors, err := c.embed(ctx, inputs)
	if lm.CauseOf(plain(err)) != lm.TooLong {
		return vectors, err
	}
	if len(inputs) == 1 {
		if len(inputs[0]) <= minInputSize {
			return nil, err
		}
		return c.embedFitting(ctx, []string{clip(inputs[0], len(inputs[0])*2/3)})
	}
	for half := range slices.Chunk(inputs, (len(inputs)+1)/2) {
		more, err := c.embedFitting(ctx, half)
		if err != nil {
			return nil, err
		}
		vectors = append(vectors, more...)
	}
	return vectors, nil
}

func (c *call) embed(ctx context.Context, inputs []string) ([][]float32, error) {
	request := map[string]any{"model": c.config.Model, "input": inputs}
	sized := !c.refusesDimensions.Load()
	if sized {
		request["dimensions"] = vec.Dims
	}
	var reply embeddings
	err := c.post(ctx, request, &reply)
	if sized && complains(err, dimensionsRefused) {
		c.refusesDimensions.Store(true)
		return c.embed(ctx, inputs)
	}
	if err != nil {
		return nil, err
	}
	return reply.inOrder(len(inputs))
}

type embeddings struct {
	Data []struct {
		Index     *int
		Embedding []coordinate
	}
}

// A coordinate refuses null, which is how llama-server writes NaN, and anything past a float32.
type coordinate float64

func (c *coordinate) UnmarshalJSON(text []byte) error {
	value, err := strconv.ParseFloat(string(text), 32)
	*c = coordinate(value)
	return err
}

// inOrder returns the unit vector of each of n inputs.
func (e embeddings) inOrder(n int) ([][]float32, error) {
	if len(e.Data) != n {
		return nil, lm.Fail(lm.Nonsense, "%d vectors came for %d texts", len(e.Data), n)
	}
	vectors := make([][]float32, n)
	for _, item := range e.Data {
		if item.Index == nil || *item.Index < 0 || *item.Index >= n || vectors[*item.Index] != nil {
			return nil, lm.Fail(lm.Nonsense, "a vector's index is missing, repeated or out of range")
		}
		if vectors[*item.Index] = unit(item.Embedding); vectors[*item.Index] == nil {
			return nil, lm.Fail(lm.Nonsense, "a vector is empty or all zeros")
		}
	}
	return vectors, nil
}

// unit returns the direction of v, or nil if it has none.
func unit(v []coordinate) []float32 {
	var squares float64
	for _, x := range v {
		squares += float64(x * x)
	}
	if squares == 0 {
		return nil
	}
	length := math.Sqrt(squares)
	direction := make([]float32, len(v))
	for i, x := range v {
		direction[i] = float32(float64(x) / length)
	}
	return direction
}
