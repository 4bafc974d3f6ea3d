// Package slacktest is a stand-in for Slack. It fails the test when an app breaks one of Slack's rules.
// It shares no code with the library that the app uses.
package slacktest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gorilla/websocket"
)

// The settings of the one app that the stand-in knows.
const (
	Channel       = "C0REVIEW"
	BotToken      = "xoxb-stand-in"
	AppToken      = "xapp-stand-in"
	SigningSecret = "stand-in-signing-secret"
)

// An object is one of JSON.
type object = map[string]any

// A Message is a message, a dialog or an ephemeral message as the app last sent it.
type Message struct {
	ID     string // a message's timestamp, a dialog's id, or the user who sees an ephemeral message
	fields object
}

// Text returns all that people can read in the message's blocks, a line for each text.
func (m Message) Text() string {
	var lines []string
	walk(m.fields["blocks"], func(o object) {
		if text, ok := o["text"].(string); ok {
			lines = append(lines, text)
		}
	})
	return strings.Join(lines, "\n")
}

// Element returns the button or input that has a label, or nil.
func (m Message) Element(label string) (element map[string]any) {
	walk(m.fields["blocks"], func(o object) {
		if o["type"] == "button" && textOf(o["text"]) == label {
			element = o
		} else if o["type"] == "input" && textOf(o["label"]) == label {
			element, _ = o["element"].(object)
		}
	})
	return element
}

// A Failure is a reply that a method gives instead of working.
type Failure struct {
	Status     int
	RetryAfter int // in the stand-in's seconds
	Body       string
}

// Refusal is a failure that comes as HTTP 200.
func Refusal(code string) Failure {
	return Failure{Status: http.StatusOK, Body: fmt.Sprintf(`{"ok":false,"error":%q}`, code)}
}

// A Slack is a workspace with one channel.
type Slack struct {
	URL     string // of the Web API
	t       testing.TB
	second  time.Duration
	started time.Time

	mu       sync.Mutex
	sent     map[string][]Message // by method
	calls    map[string]int
	free     map[string]time.Time // from when a method may be called
	failures map[string][]Failure
	triggers map[string]time.Time
	serial   int
	socket   *websocket.Conn
	acks     map[string]json.RawMessage
}

// New starts a stand-in whose rate limits count in seconds of the given length.
func New(t testing.TB, second time.Duration) *Slack {
	s := &Slack{
		t: t, second: second, started: time.Now(), sent: map[string][]Message{}, calls: map[string]int{}, free: map[string]time.Time{},
		failures: map[string][]Failure{}, triggers: map[string]time.Time{}, acks: map[string]json.RawMessage{},
	}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /api/{method}", s.call)
	mux.HandleFunc("GET /socket", s.connect)
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	s.URL = server.URL + "/api"
	return s
}

// Fail sets the replies to a method's next calls.
func (s *Slack) Fail(method string, failures ...Failure) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failures[method] = failures
}

// Calls returns how often a method has been called.
func (s *Slack) Calls(method string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.calls[method]
}

// Messages returns the channel's messages, oldest first.
func (s *Slack) Messages() []Message { return s.list("chat.postMessage") }

// Modals returns each dialog that has been opened.
func (s *Slack) Modals() []Message { return s.list("views.open") }

// Ephemerals returns the messages that were shown to one user alone.
func (s *Slack) Ephemerals() []Message { return s.list("chat.postEphemeral") }

func (s *Slack) list(method string) []Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.sent[method])
}

// Await waits until something holds, and ends the test if it does not come to.
func (s *Slack) Await(what string, holds func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("gave up waiting for %s; the channel has %v", what, s.Messages())
		}
	}
}

// AwaitMessage returns the channel's message at an index, once it shows all of some texts.
func (s *Slack) AwaitMessage(index int, texts ...string) (m Message) {
	s.t.Helper()
	s.Await(fmt.Sprintf("message %d to show %q", index, texts), func() bool {
		messages := s.Messages()
		if index >= len(messages) {
			return false
		}
		m = messages[index]
		return !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(m.Text(), text) })
	})
	return m
}

// toleratedBurst is a guess, since Slack gives no figure.
const toleratedBurst = 5

var callsPerMinute = map[string]time.Duration{
	"chat.postMessage": 60, "chat.update": 50, "chat.postEphemeral": 100,
}

func (s *Slack) call(w http.ResponseWriter, r *http.Request) {
	method, now := r.PathValue("method"), time.Now()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls[method]++
	if early := s.free[method].Sub(now); early > 0 {
		s.t.Errorf("%s was called %v too early", method, early)
	}
	if limit := callsPerMinute[method]; limit > 0 {
		s.free[method] = now.Add(60 * s.second / limit)
	}
	if method == "apps.connections.open" && s.calls[method] > toleratedBurst+int(now.Sub(s.started)/(60*s.second)) {
		s.t.Errorf("%s was called more than once a minute, beyond a burst", method)
	}
	if failures := s.failures[method]; len(failures) > 0 {
		s.failures[method] = failures[1:]
		if seconds := failures[0].RetryAfter; seconds > 0 {
			s.free[method] = now.Add(time.Duration(seconds) * s.second)
			w.Header().Set("Retry-After", strconv.Itoa(seconds))
		}
		w.WriteHeader(failures[0].Status)
		_, _ = w.Write([]byte(failures[0].Body))
		return
	}
	reply := s.answer(method, r)
	reply["ok"] = reply["error"] == nil
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(reply)
}

func (s *Slack) answer(method string, r *http.Request) object {
	token := BotToken
	if method == "apps.connections.open" {
		token = AppToken
	}
	if r.Header.Get("Authorization") != "Bearer "+token {
		return object{"error": "invalid_auth"}
	}
	switch method {
	case "apps.connections.open":
		return object{"url": "ws://" + r.Host + "/socket"}
	case "views.open":
		return s.openDialog(r)
	case "chat.postMessage", "chat.update", "chat.postEphemeral":
		return s.chat(method, r)
	}
	s.t.Errorf("the app has no scope for %s", method)
	return object{"error": "missing_scope"}
}

func (s *Slack) chat(method string, r *http.Request) object {
	var blocks any
	if err := json.Unmarshal([]byte(r.FormValue("blocks")), &blocks); err != nil {
		s.t.Errorf("%s: %v", method, err)
	}
	m := Message{ID: r.FormValue("user"), fields: object{"type": "message", "text": r.FormValue("text"), "blocks": blocks}}
	if !s.lawful(m.fields) {
		return object{"error": "invalid_blocks"}
	}
	if text := r.FormValue("text"); text == "" || strings.ContainsAny(text, "<>") || r.FormValue("parse") != "none" ||
		r.FormValue("mrkdwn") != "false" || r.FormValue("unfurl_links") != "false" || r.FormValue("unfurl_media") != "false" {
		s.t.Errorf("%s lets Slack interpret its text: %v", method, r.Form)
	}
	switch {
	case method == "chat.postEphemeral":
	case r.FormValue("channel") != Channel:
		return object{"error": "channel_not_found"}
	case method == "chat.postMessage":
		m.ID = s.timestamp()
	default:
		messages := s.sent["chat.postMessage"]
		i := slices.IndexFunc(messages, func(m Message) bool { return m.ID == r.FormValue("ts") })
		if i < 0 {
			return object{"error": "message_not_found"}
		}
		m.ID, messages[i].fields = messages[i].ID, m.fields
	}
	s.sent[method] = append(s.sent[method], m)
	return object{"channel": Channel, "ts": m.ID}
}

func (s *Slack) openDialog(r *http.Request) object {
	var request struct {
		Trigger string `json:"trigger_id"`
		View    object
	}
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil || !s.lawful(request.View) {
		return object{"error": "invalid_arguments"}
	}
	switch issued, unused := s.triggers[request.Trigger]; {
	case !unused:
		return object{"error": "exchanged_trigger_id"}
	case time.Since(issued) > 3*time.Second:
		return object{"error": "expired_trigger_id"}
	}
	delete(s.triggers, request.Trigger)
	s.sent["views.open"] = append(s.sent["views.open"], Message{ID: "V" + s.timestamp(), fields: request.View})
	return object{}
}

func (s *Slack) timestamp() string {
	s.serial++
	return fmt.Sprintf("1800000000.%06d", s.serial)
}
