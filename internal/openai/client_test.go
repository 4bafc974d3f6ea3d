package openai

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/lm"
)

const testKey = "sk-proj-Zq81LmVt40RwXy77NcPdKe52Hb9J"

var (
	question = lm.Prompt{Messages: []lm.Message{{Role: "user", Content: "Is this ad good?"}}}
	rewrite  = lm.Prompt{Name: "ad", Messages: question.Messages, Schema: json.RawMessage(
		`{"type":"object","properties":{"tagline":{"type":"string","maxLength":40},"cta":{"enum":["Buy","Try"],"type":"string"}},` +
			`"required":["tagline","cta"],"additionalProperties":false}`)}
)

func client(t testing.TB, config Config) *Client {
	t.Helper()
	config.Model = "tiny"
	c, err := New(config)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// An answer is what a scripted endpoint sends. Headers come as name, value, name, value.
type answer struct {
	status  int
	body    string
	headers []string
}

func ok(body string) answer { return answer{status: http.StatusOK, body: body} }

func says(content string) answer {
	quoted, _ := json.Marshal(content)
	return ok(`{"choices":[{"finish_reason":"stop","message":{"content":` + string(quoted) + `}}]}`)
}

type fields = map[string]any

// An endpoint answers by its script, and keeps the requests.
type endpoint struct {
	script   func(request fields) answer
	mu       sync.Mutex
	requests []fields
}

func always(a answer) *endpoint { return &endpoint{script: func(fields) answer { return a }} }

func (e *endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request fields
	_ = json.NewDecoder(r.Body).Decode(&request)
	e.mu.Lock()
	e.requests = append(e.requests, request)
	e.mu.Unlock()
	a := e.script(request)
	for i := 0; i < len(a.headers); i += 2 {
		w.Header().Set(a.headers[i], a.headers[i+1])
	}
	w.WriteHeader(a.status)
	_, _ = io.WriteString(w, a.body)
}

// RoundTrip serves without a socket, so that synctest's clock runs.
func (e *endpoint) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	e.ServeHTTP(w, r)
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	return w.Result(), nil
}

func (e *endpoint) client(t testing.TB, config Config) *Client {
	config.URL, config.Key = "http://endpoint.invalid/v1", testKey
	c := client(t, config)
	c.http.Transport = e
	return c
}

func serve(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL + "/v1"
}

// wantFailure also checks what holds of every failure.
func wantFailure(t testing.TB, err error, cause lm.Cause, detail string) *lm.Failure {
	t.Helper()
	f, ok := errors.AsType[*lm.Failure](err)
	if !ok || f.Cause != cause || !strings.Contains(f.Detail, detail) {
		t.Fatalf("got %v, want %q with %q", err, cause, detail)
	}
	if !utf8.ValidString(f.Detail) || utf8.RuneCountInString(f.Detail) > 500 || strings.ContainsFunc(f.Detail, unicode.IsControl) {
		t.Fatalf("the detail is not one short line: %q", f.Detail)
	}
	if strings.Contains(f.Detail, testKey[:12]) {
		t.Fatalf("the detail holds the key: %q", f.Detail)
	}
	return f
}

func TestBadConfigIsRefusedWithoutRepeatingIt(t *testing.T) {
	const good = "https://example.com/v1"
	for _, test := range []struct {
		config Config
		want   string
	}{
		{Config{Model: "m"}, "http://"},
		{Config{Model: "m", URL: "localhost:11434/v1"}, "http://"},
		{Config{Model: "m", URL: "ftp://example.com/secret"}, "http://"},
		{Config{Model: "m", URL: "http://me:secret%zz@example.com"}, "http://"},
		{Config{Model: "m", URL: "https://me:secret@example.com/v1"}, "credentials"},
		{Config{Model: "m", URL: good + "?key=secret"}, "query"},
		{Config{Model: "m", URL: good + "#secret"}, "fragment"},
		{Config{Model: "m", URL: "https://r.example/openai/deployments/secret/chat/completions?api-version=2024-10-21"}, "/openai/v1"},
		{Config{Model: "m", URL: good + "/chat/completions/"}, "base of the API"},
		{Config{Model: "m", URL: "http://API.openai.com/v1", Key: "secret"}, "unencrypted"},
		{Config{Model: " ", URL: good}, "model"},
		{Config{Model: "m", URL: good, Key: "secret\n"}, "newline"},
		{Config{Model: "m", URL: good, TokenField: "tokens"}, "max_completion_tokens"},
		{Config{Model: "m", URL: good, Timeout: -1}, "--llm-timeout"},
		{Config{Model: "m", URL: good, MaxTokens: -1}, "--llm-max-tokens"},
	} {
		_, err := New(test.config)
		if ad.CodeOf(err) != ad.Invalid || !strings.Contains(err.Error(), test.want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%+v: got %v, want a message about %s", test.config, err, test.want)
		}
	}
}

func TestASharedKeyGoesToOneOtherMachine(t *testing.T) {
	const openAI, hosted, office, local = "https://api.openai.com/v1", "https://models.example/v1", "http://gpu.example:8000/v1", "http://127.0.0.1:8081/v1"
	const lookAlike, nextPort = "https://notapi.openai.com/v1", "http://GPU.example:8001/v1"
	for _, test := range []struct{ all, want []string }{
		{[]string{office}, []string{office}},
		{[]string{hosted, openAI, local}, []string{openAI, local}},
		{[]string{lookAlike, openAI}, []string{openAI}},
		{[]string{office, hosted}, []string{hosted}},
		{[]string{hosted, lookAlike}, []string{hosted}},
		{[]string{local, office, nextPort}, []string{local, office, nextPort}},
	} {
		got := slices.DeleteFunc(slices.Clone(test.all), func(base string) bool { return !SharesKey(base, test.all) })
		if !slices.Equal(got, test.want) {
			t.Errorf("of %v, it goes to %v", test.all, got)
		}
	}
}
