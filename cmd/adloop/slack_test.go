package main

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/adloop/adloop/internal/slack/slacktest"
)

const trailArticle = `{"campaign": "shoes", "explain": true, "article": {"url": "https://news.example.com/run", "title": "How to start trail running", "text":
	"Trail running is slower than road running, and most people find that it is more fun. Start with short loops on forest paths and walk up the steep hills. The best thing about trail running is that no two miles are the same. Forest paths are soft under the feet, and a light pack with water is all that you need."}}`

// slackEnv gives all three secrets a value, so that the developer's own are never used.
func slackEnv(botToken, signingSecret, appToken string) []string {
	return []string{"SLACK_BOT_TOKEN=" + botToken, "SLACK_SIGNING_SECRET=" + signingSecret, "SLACK_APP_TOKEN=" + appToken}
}

// A slackReview is a server with a pending candidate, and the Slack that it reviews in.
type slackReview struct {
	*slacktest.Slack
	t        *testing.T
	dir, key string
	env      []string
	server   *server
}

func newSlackReview(t *testing.T, env []string) *slackReview {
	t.Parallel()
	r := &slackReview{Slack: slacktest.New(t, time.Second), t: t, dir: t.TempDir(), env: env}
	r.key = strings.TrimSpace(string(run(t, r.dir, "keys", "create", "--role", "admin")))
	r.start()
	r.api("PUT", "/v1/campaigns/shoes", `{"brand": "Northwind", "destination": "https://example.com/", "holdout": 0,
		"anchors": [{"text": "Shoes made for {topic|every day}"}]}`)
	r.api("POST", "/v1/decisions", trailArticle)
	return r
}

func (r *slackReview) start() {
	var err error
	if r.server, err = startServer(r.dir, r.env, "--addr", "127.0.0.1:0", "--slack-channel", slacktest.Channel, "--slack-url", r.URL); err != nil {
		r.t.Fatal(err)
	}
	r.t.Cleanup(r.server.kill)
}

func (r *slackReview) restart() {
	if err := r.server.shutDown(); err != nil {
		r.t.Fatal(err)
	}
	if log := r.server.log.String(); strings.Contains(log, "stand-in") || strings.Contains(log, "level=ERROR") {
		r.t.Errorf("the log has a secret or an error:\n%s", log)
	}
	time.Sleep(1200 * time.Millisecond) // a new server does not know when the old one called last
	r.start()
}

func (r *slackReview) api(method, path, body string) string {
	r.t.Helper()
	status, reply, err := call(method, r.server.url+path, r.key, body)
	if err != nil || status/100 != 2 {
		r.t.Fatalf("%s %s: %d %s %v", method, path, status, reply, err)
	}
	return string(reply)
}

func (r *slackReview) send(request slacktest.Request) int {
	status, _ := r.Send(r.server.url+"/slack/interactions", request)
	return status
}

// wantLabels checks the approved, brand_fit, note and reviewer of each exported label.
func (r *slackReview) wantLabels(want ...string) {
	r.t.Helper()
	rows, err := csv.NewReader(bytes.NewReader(run(r.t, r.dir, "export", "labels"))).ReadAll()
	if err != nil {
		r.t.Fatal(err)
	}
	var got []string
	for _, row := range rows[1:] {
		cell := func(name string) string { return row[slices.Index(rows[0], name)] }
		got = append(got, strings.Join([]string{cell("approved"), cell("brand_fit"), cell("note"), cell("reviewer")}, ","))
	}
	if !slices.Equal(got, want) {
		r.t.Errorf("the labels are %q; want %q", got, want)
	}
}

// roundTrip reviews the first message. deliver must send the same bytes whenever it gets the same interaction.
func (r *slackReview) roundTrip(deliver func(slacktest.Interaction)) {
	m := r.AwaitMessage(0, "Northwind", "Anchor: Shoes made for every day", "Edit: Shoes made for ", "How to start trail running")
	id := fmt.Sprint(m.Element("Approve")["value"])
	served := func() bool { return strings.Contains(r.api("POST", "/v1/decisions", trailArticle), id) }
	score := func(entries map[string]string) slacktest.Interaction {
		opened := len(r.Modals())
		deliver(r.Click("U1", m, "Scores and note…"))
		r.Await("a dialog", func() bool { return len(r.Modals()) > opened })
		submission := r.Submit("U1", r.Modals()[opened], entries)
		deliver(submission)
		return submission
	}
	if served() {
		r.t.Error("a pending candidate is served")
	}
	deliver(r.Click("U1", m, "Approve"))
	if r.wantLabels("1,,,slack:U1"); !served() {
		r.t.Error("an approved candidate is not served")
	}
	first := score(map[string]string{"Brand fit": "2", "Note": "flat"})
	score(map[string]string{"Brand fit": "4", "Note": "it grows on me"})
	deliver(first)
	r.wantLabels("1,0.75,it grows on me,slack:U1")

	m = r.AwaitMessage(0, "Approved", "<@U1>", "it grows on me")
	r.restart()
	deliver(first)
	if deliver(r.Click("U2", m, "Reject")); served() {
		r.t.Error("a rejected candidate is served")
	}
	if err := holds(r.api("POST", "/v1/feedback", `{"candidate_id": "`+id+`", "approved": true, "note": "over HTTP"}`), []string{"status=rejected"}); err != nil {
		r.t.Error(err)
	}
	keyID, err := lookUp(string(run(r.t, r.dir, "keys", "list", "--json")), "keys.0.id")
	if err != nil {
		r.t.Fatal(err)
	}
	r.wantLabels("1,0.75,it grows on me,slack:U1", "0,,,slack:U2", "1,,over HTTP,"+keyID)
	r.AwaitMessage(0, "Rejected", "<@U1>", "<@U2>\nrejected", keyID)
	run(r.t, r.dir, "export", "labels", "--out", "labels.csv")
	expect(r.t, r.dir, []string{"import", "labels", "labels.csv"}, "imported=0", "unchanged=3")

	var listed struct{ Candidates []struct{ Status string } }
	if err := json.Unmarshal([]byte(r.api("GET", "/v1/candidates?status=pending", "")), &listed); err != nil {
		r.t.Fatal(err)
	}
	r.AwaitMessage(len(listed.Candidates))
	posted := map[any]bool{}
	for _, m := range r.Messages() {
		posted[m.Element("Scores and note…")["value"]] = true
	}
	if len(posted) != len(r.Messages()) {
		r.t.Errorf("%d candidates have %d messages", len(posted), len(r.Messages()))
	}
}

func TestSlackReviewWithSignedRequests(t *testing.T) {
	r := newSlackReview(t, slackEnv(slacktest.BotToken, slacktest.SigningSecret, ""))
	started := time.Now()
	reject := r.Click("U9", r.AwaitMessage(0), "Reject")
	unsigned := slacktest.Sign(reject, slacktest.SigningSecret, started)
	unsigned.Signature = ""
	for name, request := range map[string]slacktest.Request{
		"unsigned": unsigned, "wrongly signed": slacktest.Sign(reject, "a guess", started),
		"stale": slacktest.Sign(reject, slacktest.SigningSecret, started.Add(-301*time.Second)),
	} {
		if status := r.send(request); status != http.StatusUnauthorized {
			t.Errorf("%s: status %d", name, status)
		}
	}
	r.wantLabels()
	r.roundTrip(func(in slacktest.Interaction) {
		if status := r.send(slacktest.Sign(in, slacktest.SigningSecret, started)); status != http.StatusOK {
			t.Fatalf("status %d", status)
		}
	})
}

func TestSlackReviewInSocketMode(t *testing.T) {
	r := newSlackReview(t, slackEnv(slacktest.BotToken, "", slacktest.AppToken))
	if status := r.send(slacktest.Sign(r.Click("U9", r.AwaitMessage(0), "Reject"), "", time.Now())); status != http.StatusNotFound {
		t.Errorf("without a signing secret, the route gives status %d", status)
	}
	r.roundTrip(func(in slacktest.Interaction) { r.Deliver(in) })
}

func TestSlackSettings(t *testing.T) {
	t.Parallel()
	slack := slacktest.New(t, time.Second)
	all := slackEnv(slacktest.BotToken, slacktest.SigningSecret, slacktest.AppToken)
	for want, c := range map[string]struct {
		channel, url string
		env          []string
	}{
		"in SLACK_BOT_TOKEN":      {slacktest.Channel, slack.URL, slackEnv("", slacktest.SigningSecret, "")},
		"or SLACK_SIGNING_SECRET": {slacktest.Channel, slack.URL, slackEnv(slacktest.BotToken, " ", "")},
		"belongs in":              {slacktest.Channel, slack.URL, slackEnv(slacktest.AppToken, "", slacktest.BotToken)},
		"not its name":            {"#ads", slack.URL, all},
		"a channel's id":          {slacktest.BotToken, slack.URL, all},
		"needs --slack-channel":   {"", slack.URL, all},
		"--slack-url is not":      {slacktest.Channel, strings.TrimPrefix(slack.URL, "http://"), all},
	} {
		cmd := command(t.TempDir(), "serve", "--addr", "127.0.0.1:0", "--slack-channel", c.channel, "--slack-url", c.url)
		cmd.Env = append(cmd.Env, c.env...)
		giveUp := time.AfterFunc(20*time.Second, func() { _ = cmd.Process.Kill() })
		out, _ := cmd.CombinedOutput()
		if giveUp.Stop(); cmd.ProcessState.ExitCode() != 2 || !strings.Contains(string(out), want) || strings.Contains(string(out), "stand-in") {
			t.Errorf("want status 2 and %q, got %v: %s", want, cmd.ProcessState, out)
		}
	}

	// Without a channel, Slack is off. There is no app token here, with which a fault could reach the real Slack.
	s, err := startServer(t.TempDir(), slackEnv(slacktest.BotToken, slacktest.SigningSecret, ""), "--addr", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer s.kill()
	if status, _ := slack.Send(s.url+"/slack/interactions", slacktest.SignBody("ssl_check=1", slacktest.SigningSecret, time.Now())); status != http.StatusNotFound {
		t.Errorf("without a channel, the route gives status %d", status)
	}
}
