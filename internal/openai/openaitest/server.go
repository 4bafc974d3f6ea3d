// Package openaitest gives tests an OpenAI-compatible endpoint: a scripted one, or a real llama-server.
package openaitest

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"maps"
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

// A body is a request to either path.
type body struct {
	Model          string
	Messages       []lm.Message
	LogProbs       bool
	Input          []string
	ResponseFormat *struct {
		JSONSchema namedSchema `json:"json_schema"`
	} `json:"response_format"`
}

func (s *Server) handle(answer func(script, Request) (object, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var b body
		fault := json.NewDecoder(r.Body).Decode(&b)
		request := Request{
			Model: b.Model, Messages: b.Messages, LogProbs: b.LogProbs, Inputs: b.Input,
			Authorization: r.Header.Get("Authorization"),
		}
		if format := b.ResponseFormat; format != nil {
			request.Schema = format.JSONSchema.Name
			fault = cmp.Or(fault, format.JSONSchema.check())
		}
		var now script
		s.locked(func() { now, s.requests = s.script, append(s.requests, request) })

		w.Header().Set("Content-Type", "application/json")
		if now.failStatus != 0 {
			w.Header().Set("Retry-After-Ms", "0")
			w.WriteHeader(now.failStatus)
			_, _ = io.WriteString(w, now.failBody)
			return
		}
		var reply object
		if fault == nil {
			reply, fault = answer(now, request)
		}
		if fault != nil {
			w.WriteHeader(http.StatusBadRequest)
			reply = object{"error": object{"message": fault.Error(), "type": "invalid_request_error", "param": nil, "code": nil}}
		}
		_ = json.NewEncoder(w).Encode(reply) // the client may have left
	}
}

func (s script) completion(request Request) (object, error) {
	if len(request.Messages) == 0 {
		return nil, errors.New("'messages' is empty")
	}
	reply := s.chat(request)
	choice := object{"index": 0, "finish_reason": "stop", "message": object{"role": "assistant", "content": reply.Content, "refusal": nil}}
	if request.LogProbs && len(reply.TopLogProbs) > 0 {
		var top []object
		likeliestFirst := func(a, b string) int {
			return cmp.Or(cmp.Compare(reply.TopLogProbs[b], reply.TopLogProbs[a]), cmp.Compare(a, b))
		}
		for _, token := range slices.SortedFunc(maps.Keys(reply.TopLogProbs), likeliestFirst) {
			top = append(top, object{"token": token, "logprob": max(reply.TopLogProbs[token], -9999)})
		}
		choice["logprobs"] = object{"content": []object{{"token": top[0]["token"], "logprob": top[0]["logprob"], "top_logprobs": top}}}
	}
	answer := object{"model": request.Model, "choices": []object{choice}}
	if reply.PromptTokens != 0 || reply.CompletionTokens != 0 {
		answer["usage"] = object{"prompt_tokens": reply.PromptTokens, "completion_tokens": reply.CompletionTokens}
	}
	return answer, nil
}

func (s script) embeddings(request Request) (object, error) {
	if len(request.Inputs) == 0 || len(request.Inputs) > 2048 || slices.Contains(request.Inputs, "") {
		return nil, errors.New("'input' must hold 1 to 2048 strings, none empty")
	}
	var data []object
	for i, input := range request.Inputs {
		data = append(data, object{"index": i, "embedding": s.embed(input)})
	}
	return object{"model": request.Model, "data": data}, nil
}
