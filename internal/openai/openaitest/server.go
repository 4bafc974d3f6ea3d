// Package openaitest gives tests an OpenAI-compatible endpoint: a scripted one, or a real llama-server.
package openaitest

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"sync"
	"testing"

	"github.com/adloop/adloop/internal/lm"
	"github.com/adloop/adloop/internal/text"
)

// Llama returns the base URL of the llama-server that $ADLOOP_TEST_LLAMA_URL names.
// Without one the test fails in CI and skips elsewhere.
func Llama(t testing.TB) string {
	t.Helper()
	url := os.Getenv("ADLOOP_TEST_LLAMA_URL")
	if url == "" {
		const reason = "needs a llama-server; set ADLOOP_TEST_LLAMA_URL to its URL, as .ci/run does"
		if os.Getenv("CI") != "" {
			t.Fatal(reason)
		}
		t.Skip(reason)
	}
	return url
}

// A Request is what a client asked for.
type Request struct {
	Model         string
	Schema        string // its name
	Messages      []lm.Message
	LogProbs      bool
	Inputs        []string // to embed
	Authorization string
}

// A Reply is what the scripted model answers. Without token counts, no usage is reported.
type Reply struct {
	Content                        string
	TopLogProbs                    map[string]float64 // of the first token
	PromptTokens, CompletionTokens int
	ReasoningTokens                int // above 0, the model has the ways of OpenAI's reasoning models
}

// A Server answers as it is told to, and refuses what OpenAI would. Its methods are safe for concurrent use.
type Server struct {
	URL string // ends in /v1

	mu       sync.Mutex
	script   script
	requests []Request
}

type script struct {
	chat       func(Request) Reply
	embed      func(string) []float32
	failStatus int
	failBody   string
}

// New starts a server that stops with the test. At first it replies "{}" and gives the built-in embeddings.
func New(t testing.TB) *Server {
	s := &Server{script: script{
		chat:  func(Request) Reply { return Reply{Content: "{}"} },
		embed: builtIn,
	}}
	mux := http.NewServeMux()
	mux.Handle("POST /v1/chat/completions", s.handle(script.completion))
	mux.Handle("POST /v1/embeddings", s.handle(script.embeddings))
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	s.URL = server.URL + "/v1"
	return s
}

func builtIn(input string) []float32 {
	vector := text.Embed("", input)
	vector[0] += 1e-6 // a real model gives a direction even to a text without words
	return vector
}

// OnChat sets the model. Calls to it may overlap, and one that blocks must return before the test's cleanup.
func (s *Server) OnChat(chat func(Request) Reply) { s.locked(func() { s.script.chat = chat }) }

// OnEmbed sets the embedder. Calls to it may overlap.
func (s *Server) OnEmbed(embed func(text string) []float32) {
	s.locked(func() { s.script.embed = embed })
}

// Fail makes this the answer to every request until Recover. It lets clients retry without a pause.
func (s *Server) Fail(status int, body string) {
	s.locked(func() { s.script.failStatus, s.script.failBody = status, body })
}

// Recover ends Fail.
func (s *Server) Recover() { s.Fail(0, "") }

// Requests returns those received so far, failed ones included.
func (s *Server) Requests() (requests []Request) {
	s.locked(func() { requests = slices.Clone(s.requests) })
	return requests
}

func (s *Server) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

type object = map[string]any

func (s *Server) handle(answer func(script, *body) (object, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		b, fault := readBody(r)
		var now script
		s.locked(func() { now, s.requests = s.script, append(s.requests, b.request()) })

		w.Header().Set("Content-Type", "application/json")
		if now.failStatus != 0 {
			w.Header().Set("Retry-After-Ms", "0")
			w.WriteHeader(now.failStatus)
			_, _ = io.WriteString(w, now.failBody)
			return
		}
		var reply object
		if fault == nil {
			reply, fault = answer(now, b)
		}
		if fault != nil {
			w.WriteHeader(http.StatusBadRequest)
			reply = object{"error": object{"message": fault.Error(), "type": "invalid_request_error", "param": nil, "code": nil}}
		}
		_ = json.NewEncoder(w).Encode(reply) // the client may have left
	}
}
