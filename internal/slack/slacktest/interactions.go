package slacktest

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/gorilla/websocket"
)

// An Interaction is the payload of something that a user did.
type Interaction map[string]any

func (s *Slack) interaction(kind, user string) Interaction {
	s.mu.Lock()
	defer s.mu.Unlock()
	trigger := s.timestamp()
	s.triggers[trigger] = time.Now()
	return Interaction{"type": kind, "user": object{"id": user}, "team": nil, "trigger_id": trigger}
}

// Click is a user's click on the button of a message that has a label.
func (s *Slack) Click(user string, m Message, label string) Interaction {
	s.t.Helper()
	action := maps.Clone(m.Element(label))
	if action == nil {
		s.t.Fatalf("there is no button %q in:\n%s", label, m.Text())
	}
	in := s.interaction("block_actions", user)
	action["block_id"], action["action_ts"] = "Xy1", in["trigger_id"]
	in["actions"], in["message"], in["channel"] = []any{action}, m.fields, object{"id": Channel}
	in["container"] = object{"type": "message", "message_ts": m.ID, "channel_id": Channel}
	return in
}

// Submit is a user's submission of a dialog. Entries go by the inputs' labels, and name options by theirs.
// Other inputs keep their initial values.
func (s *Slack) Submit(user string, dialog Message, entries map[string]string) Interaction {
	values := object{}
	walk(dialog.fields["blocks"], func(block object) {
		element, ok := block["element"].(object)
		if !ok {
			return
		}
		entry, entered := entries[textOf(block["label"])]
		state := object{"type": element["type"], "value": element["initial_value"], "selected_option": element["initial_option"]}
		if entered && element["options"] == nil {
			state["value"] = entry
		}
		walk(element["options"], func(option object) {
			if option["value"] != nil && textOf(option["text"]) == entry {
				state["selected_option"] = option
			}
		})
		values[textOf(block["block_id"])] = object{textOf(element["action_id"]): state}
	})
	view := maps.Clone(dialog.fields)
	view["id"], view["state"] = dialog.ID, object{"values": values}
	in := s.interaction("view_submission", user)
	in["view"] = view
	return in
}

// A Request is an interaction as it travels over HTTP.
type Request struct{ Timestamp, Signature, Body string }

// Sign returns an interaction as Slack would send it at a time, if it had the secret.
func Sign(in Interaction, secret string, at time.Time) Request {
	payload, _ := json.Marshal(in) // it is made of JSON
	return SignBody(url.Values{"payload": {string(payload)}}.Encode(), secret, at)
}

// SignBody signs any body.
func SignBody(body, secret string, at time.Time) Request {
	timestamp := strconv.FormatInt(at.Unix(), 10)
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte("v0:" + timestamp + ":" + body))
	return Request{Timestamp: timestamp, Signature: fmt.Sprintf("v0=%x", mac.Sum(nil)), Body: body}
}

// Send sends a request to the app's request URL, and returns the reply.
func (s *Slack) Send(to string, r Request) (status int, reply string) {
	s.t.Helper()
	request, err := http.NewRequest(http.MethodPost, to, strings.NewReader(r.Body))
	s.must(err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	request.Header.Set("X-Slack-Request-Timestamp", r.Timestamp)
	if r.Signature != "" {
		request.Header.Set("X-Slack-Signature", r.Signature)
	}
	response, err := (&http.Client{Timeout: time.Minute}).Do(request)
	s.must(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	s.must(err)
	return response.StatusCode, string(body)
}

func (s *Slack) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// connect serves a connection of Socket Mode.
func (s *Slack) connect(w http.ResponseWriter, r *http.Request) {
	socket, err := (&websocket.Upgrader{CheckOrigin: func(*http.Request) bool { return true }}).Upgrade(w, r, nil)
	if err != nil {
		return
	}
	defer socket.Close()
	go func() {
		for socket.WriteControl(websocket.PingMessage, nil, time.Now().Add(time.Minute)) == nil {
			time.Sleep(5 * time.Second)
		}
	}()
	s.mu.Lock()
	s.socket, err = socket, socket.WriteJSON(object{"type": "hello", "num_connections": 1})
	s.mu.Unlock()
	for err == nil {
		var ack struct {
			Envelope string `json:"envelope_id"`
			Payload  json.RawMessage
		}
		err = socket.ReadJSON(&ack)
		s.mu.Lock()
		if err == nil {
			s.acks[ack.Envelope] = ack.Payload
		} else if s.socket == socket {
			s.socket = nil
		}
		s.mu.Unlock()
	}
}

// onSocket waits until the app is connected, and then calls use with the lock held.
func (s *Slack) onSocket(use func(*websocket.Conn) error) {
	s.t.Helper()
	s.Await("a connection in Socket Mode", func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		return s.socket != nil && use(s.socket) == nil
	})
}

// Deliver sends an interaction in Socket Mode, and returns the payload of its acknowledgement.
// The same interaction always comes in the same envelope.
func (s *Slack) Deliver(in Interaction) (reply string) {
	s.t.Helper()
	envelope := fmt.Sprint("envelope-", in["trigger_id"])
	s.onSocket(func(socket *websocket.Conn) error {
		return socket.WriteJSON(object{"type": "interactive", "envelope_id": envelope, "payload": in, "accepts_response_payload": in["view"] != nil})
	})
	s.Await("an acknowledgement", func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		payload, acknowledged := s.acks[envelope]
		delete(s.acks, envelope)
		reply = string(payload)
		return acknowledged
	})
	return reply
}

// Disconnect asks the app to connect again, as Slack does every few hours.
func (s *Slack) Disconnect() {
	s.t.Helper()
	s.onSocket(func(socket *websocket.Conn) error {
		s.socket = nil
		return socket.WriteJSON(object{"type": "disconnect", "reason": "refresh_requested"})
	})
}

// Drop ends the app's connection without a word.
func (s *Slack) Drop() {
	s.t.Helper()
	s.onSocket(func(socket *websocket.Conn) error {
		s.socket = nil
		return socket.Close()
	})
}
