package openai

import (
	"encoding/json"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/lm"
	"github.com/adloop/adloop/internal/openai/openaitest"
)

var _ lm.Embedder = (*Client)(nil)

func dot(a, b []float32) (sum float64) {
	for i := range a {
		sum += float64(a[i]) * float64(b[i])
	}
	return sum
}

func wantUnit(t testing.TB, v []float32) {
	t.Helper()
	if unit := math.Abs(dot(v, v)-1) < 1e-5; !unit {
		t.Fatalf("%v is not a unit vector", v)
	}
}

func TestEmbedKeepsOrderAndOpenAIsLimits(t *testing.T) {
	s := openaitest.New(t)
	s.OnEmbed(func(text string) []float32 {
		n, _ := strconv.Atoi(strings.Fields(text)[0])
		return []float32{float32(n), 1}
	})
	texts := make([]string, 2500)
	for i := range texts {
		switch {
		case i%7 == 0:
			texts[i] = []string{"", " \n", "\xff"}[i%3]
		case i < 80:
			texts[i] = strconv.Itoa(i) + " " + strings.Repeat("語", 4000)
		default:
			texts[i] = strconv.Itoa(i)
		}
	}
	vectors, usage, err := client(t, Config{URL: s.URL}).Embed(t.Context(), texts)
	if err != nil || len(vectors) != len(texts) || usage.Calls != int64(len(s.Requests())) || usage.InputTokens == 0 || usage.OutputTokens != 0 {
		t.Fatalf("got %d vectors, %+v, %v", len(vectors), usage, err)
	}
	for i, v := range vectors {
		if blank := i%7 == 0; blank != (v == nil) || !blank && math.Round(float64(v[0]/v[1])) != float64(i) {
			t.Fatalf("text %d has vector %v", i, v)
		}
	}
	for _, request := range s.Requests() {
		all := strings.Join(request.Inputs, "")
		if len(all) > 300_000 || strings.ContainsRune(all, utf8.RuneError) || slices.ContainsFunc(request.Inputs, func(s string) bool { return len(s) > 8192 }) {
			t.Errorf("sent %d inputs of %d bytes", len(request.Inputs), len(all))
		}
	}
}

func TestBlankTextsCostNothing(t *testing.T) {
	vectors, usage, err := always(answer{status: 400}).client(t, Config{}).Embed(t.Context(), []string{"", " "})
	if err != nil || usage != (ad.Usage{}) || !reflect.DeepEqual(vectors, [][]float32{nil, nil}) {
		t.Errorf("got %v, %+v, %v", vectors, usage, err)
	}
}

func TestVectorsAreMatchedByIndexAndRenormalised(t *testing.T) {
	e := always(ok(`{"data":[{"index":1,"embedding":[0,-2]},{"index":0,"embedding":[3,4]}],"usage":{"prompt_tokens":5}}`))
	vectors, usage, err := e.client(t, Config{}).Embed(t.Context(), []string{"a", "b"})
	if err != nil || usage != (ad.Usage{Calls: 1, InputTokens: 5}) || !reflect.DeepEqual(vectors, [][]float32{{0.6, 0.8}, {0, -1}}) {
		t.Errorf("got %v, %+v, %v", vectors, usage, err)
	}
}

func TestUnusableVectors(t *testing.T) {
	for second, detail := range map[string]string{
		``:                                    "1 vectors came for 2",
		`,{"embedding":[1,0]}`:                "index",
		`,{"index":1,"embedding":[1,0]}`:      "index",
		`,{"index":2,"embedding":[1,0]}`:      "index",
		`,{"index":-1,"embedding":[1,0]}`:     "index",
		`,{"index":0,"embedding":[1,0,0]}`:    "3 numbers and another 2",
		`,{"index":0,"embedding":[0,0]}`:      "zeros",
		`,{"index":0,"embedding":[]}`:         "empty",
		`,{"index":0,"embedding":[1,null]}`:   "JSON",
		`,{"index":0,"embedding":[1,NaN]}`:    "JSON",
		`,{"index":0,"embedding":[1,"NaN"]}`:  "JSON",
		`,{"index":0,"embedding":[1,1e300]}`:  "JSON",
		`,{"index":0,"embedding":[[1],[0]]}`:  "JSON",
		`,{"index":0,"embedding":"AACAPw=="}`: "JSON",
	} {
		_, _, err := always(ok(`{"data":[{"index":1,"embedding":[1,0]}`+second+`]}`)).client(t, Config{}).Embed(t.Context(), []string{"a", "b"})
		_ = wantFailure(t, err, lm.Nonsense, detail)
	}
}

// measuring answers with a vector that tells each input's size, or with tooLong if one is over the limit.
func measuring(request fields, limit int, tooLong answer) answer {
	var data []fields
	for i, input := range request["input"].([]any) {
		if len(input.(string)) > limit {
			return tooLong
		}
		data = append(data, fields{"index": i, "embedding": []int{len(input.(string)), 1}})
	}
	body, _ := json.Marshal(fields{"data": data})
	return ok(string(body))
}

func TestDimensionsAreDroppedOnlyIfRefused(t *testing.T) {
	for message, want := range map[string][]any{
		"This model does not support specifying dimensions.":    {256.0, nil, nil},
		"Model tiny does not support matryoshka representation": {256.0, nil, nil},
		"Something else is wrong.":                              {256.0, 256.0},
	} {
		var sent []any
		c := (&endpoint{script: func(request fields) answer {
			if sent = append(sent, request["dimensions"]); request["dimensions"] != nil {
				return answer{status: 400, body: `{"error":{"message":"` + message + `"}}`}
			}
			return measuring(request, 9, answer{})
		}}).client(t, Config{})
		for range 2 {
			if _, _, err := c.Embed(t.Context(), []string{"a"}); (err == nil) != (want[1] == nil) {
				t.Errorf("%s: %v", message, err)
			}
		}
		if !slices.Equal(sent, want) {
			t.Errorf("%s: asked for %v, want %v", message, sent, want)
		}
	}
}

func TestALongTextIsShortenedTheSameInAnyCompany(t *testing.T) {
	texts := []string{"short", strings.Repeat("é", 750), strings.Repeat("b", 512), strings.Repeat("c", 513), "end"}
	for _, test := range rejections {
		if test.cause != lm.TooLong {
			continue
		}
		tooLong := answer{status: test.status, body: test.body}
		c := (&endpoint{script: func(request fields) answer { return measuring(request, 512, tooLong) }}).client(t, Config{})
		together, _, err := c.Embed(t.Context(), texts)
		if err != nil {
			t.Fatal(err)
		}
		for i, want := range []float64{5, 444, 512, 342, 3} {
			alone, _, err := c.Embed(t.Context(), texts[i:i+1])
			if kept := math.Round(float64(together[i][0] / together[i][1])); err != nil || kept != want || !slices.Equal(alone[0], together[i]) {
				t.Errorf("kept %v bytes of text %d, want %v; alone it gave %v, %v", kept, i, want, alone, err)
			}
		}
		_, usage, err := always(tooLong).client(t, Config{}).Embed(t.Context(), texts[1:])
		if _ = wantFailure(t, err, lm.TooLong, ""); usage.Calls > 15 {
			t.Errorf("gave up after %d calls", usage.Calls)
		}
	}
}
