package slack

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"

	sdk "github.com/slack-go/slack"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/slack/slacktest"
)

// These tests expect a verdict to be stored before it is acknowledged, so they leave the bot its real two seconds.

func TestAQuickClickThenScoresThenASecondOpinion(t *testing.T) {
	f := newFixture(t, time.Second, "A").start()
	m := f.AwaitMessage(0)
	f.send(f.Click("U1", m, "Open article"))
	f.wantLabels()
	f.send(f.Click("U1", m, "Approve"))
	if f.wantLabels("slack:U1 true"); f.syncs.Load() != 1 {
		t.Error("the engine has not been told")
	}

	m = f.AwaitMessage(0, "Approved", "<@U1>\napproved")
	if reply := f.send(f.Submit("U1", f.openDialog("U1", m), map[string]string{"Brand fit": "5", "Originality": "1", "Note": "<!here> fine"})); reply != "" {
		t.Errorf("the dialog stays open: %s", reply)
	}
	again := f.openDialog("U1", m)
	if again.Element("Note")["initial_value"] != "<!here> fine" || again.Element("Brand fit")["initial_option"] == nil {
		t.Errorf("the dialog has forgotten what was said: %v", again)
	}
	f.send(f.Submit("U1", again, map[string]string{"Context fit": "2", "Clarity": "4"}))
	f.send(f.Click("U2", m, "Reject"))
	f.wantLabels("slack:U1 true brand_fit=1 context_fit=0.25 originality=0 clarity=0.75 <!here> fine", "slack:U2 false")
	f.AwaitMessage(0, "Rejected", "Brand fit 5/5 · Context fit 2/5 · Originality 1/5 · Clarity 4/5 · Note: <!here> fine", "<@U2>\nrejected")
}

func TestAReviewerHearsOfARefusal(t *testing.T) {
	f := newFixture(t, time.Second, "A").start()
	m := f.AwaitMessage(0)
	f.send(f.Click("U1", m, "Reject"))
	f.send(f.Click("U1", m, "Approve"))
	f.awaitEphemeral("U1", "Your verdict was not stored: candidate c-A was rejected, and a rejection is final.")
	for want, submission := range map[string]slacktest.Interaction{
		"final":                    f.Submit("U1", f.openDialog("U1", m), map[string]string{"Verdict": "Approve"}),
		"choose Approve or Reject": f.Submit("U2", f.openDialog("U2", m), nil),
		"NUL":                      f.Submit("U2", f.openDialog("U2", m), map[string]string{"Verdict": "Reject", "Note": "a\x00"}),
	} {
		if reply := f.send(submission); !strings.Contains(reply, `"response_action":"errors"`) || !strings.Contains(reply, want) {
			t.Errorf("the dialog shows %q; want %q", reply, want)
		}
	}
	elsewhere := f.Click("U3", m, "Reject")
	elsewhere["container"] = map[string]any{"channel_id": "C0OTHER"}
	f.send(elsewhere)
	f.awaitEphemeral("U3", "another channel")
	f.Fail("views.open", slacktest.Refusal("expired_trigger_id"))
	f.send(f.Click("U4", m, "Scores and note…"))
	f.awaitEphemeral("U4", "could not be opened")
	f.wantLabels("slack:U1 false")
}

func TestOnlyFreshSignedRequestsCount(t *testing.T) {
	f := newFixture(t, time.Second, "A").start()
	click, now := f.Click("U1", f.AwaitMessage(0), "Reject"), time.Now()
	good := slacktest.Sign(click, slacktest.SigningSecret, now)
	for name, c := range map[string]struct {
		request slacktest.Request
		status  int
	}{
		"unsigned":     {slacktest.Request{Timestamp: good.Timestamp, Body: good.Body}, http.StatusUnauthorized},
		"wrong secret": {slacktest.Sign(click, "another", now), http.StatusUnauthorized},
		"altered":      {slacktest.Request{Timestamp: good.Timestamp, Signature: good.Signature, Body: strings.ReplaceAll(good.Body, "U1", "U2")}, http.StatusUnauthorized},
		"stale":        {slacktest.Sign(click, slacktest.SigningSecret, now.Add(-301*time.Second)), http.StatusUnauthorized},
		"early":        {slacktest.Sign(click, slacktest.SigningSecret, now.Add(330*time.Second)), http.StatusUnauthorized},
		"huge":         {slacktest.SignBody(good.Body+"&pad="+strings.Repeat("a", maxBody), slacktest.SigningSecret, now), http.StatusRequestEntityTooLarge},
	} {
		if status, _ := f.Send(f.url, c.request); status != c.status {
			t.Errorf("%s: status %d; want %d", name, status, c.status)
		}
	}
	f.wantLogged("refused a request", 1)
	for body, want := range map[string]int{
		"": 400, "payload=%7B": 400, "%zz": 400, "ssl_check=1": 200, "payload=null": 200,
		`payload={"type":"block_actions","user":{"id":"U1"},"actions":[]}`:                      200,
		`payload={"type":"view_submission","user":{"id":"U1"},"view":{"callback_id":"review"}}`: 200,
	} {
		if status, _ := f.Send(f.url, slacktest.SignBody(body, slacktest.SigningSecret, now)); status != want {
			t.Errorf("%q: status %d; want %d", body, status, want)
		}
	}
	f.wantLabels()
	f.Send(f.url, slacktest.Sign(click, slacktest.SigningSecret, time.Now().Add(-280*time.Second)))
	f.wantLabels("slack:U1 false")
}

func TestAnEmptySecretSignsNothing(t *testing.T) {
	f := newFixture(t, second, "A")
	f.config.SigningSecret = ""
	click := f.Click("U1", f.start().AwaitMessage(0), "Reject")
	if status, _ := f.Send(f.url, slacktest.Sign(click, "", time.Now())); status != http.StatusUnauthorized {
		t.Errorf("status %d", status)
	}
}

func TestAVerdictOutlastsASlowStore(t *testing.T) {
	f := newFixture(t, 10*second, "A").start()
	m := f.AwaitMessage(0)
	f.down.Store(true)
	f.send(f.Click("U1", m, "Reject"))
	f.wantLabels()
	f.down.Store(false)
	f.stop()
	f.wantLabels("slack:U1 false")
}

func TestAVerdictIsNotLostInSilence(t *testing.T) {
	f := newFixture(t, second, "A").start()
	m := f.AwaitMessage(0)
	dialog := f.openDialog("U2", m)
	f.down.Store(true)
	f.Fail("chat.postEphemeral", slacktest.Failure{Status: http.StatusTooManyRequests, RetryAfter: 5})
	f.send(f.Click("U1", m, "Reject"))
	f.awaitEphemeral("U1", "Your verdict was not stored: the database failed")
	f.send(f.Submit("U2", dialog, map[string]string{"Verdict": "Reject", "Note": "too loud"}))
	f.awaitEphemeral("U2", "Your note was: too loud")
	f.wantLogged("was not stored", 2)
}

func TestSocketModeConnectsAgain(t *testing.T) {
	f := newFixture(t, second, "A")
	f.config.AppToken = slacktest.AppToken
	f.Fail("apps.connections.open", slacktest.Refusal("invalid_auth"), slacktest.Refusal("invalid_auth"), slacktest.Refusal("invalid_auth"),
		slacktest.Failure{Status: http.StatusBadGateway})
	m := f.start().AwaitMessage(0)
	f.Deliver(f.Click("U1", m, "Approve"))
	f.awaitProblem("")
	f.Disconnect()
	f.Deliver(f.Click("U2", m, "Approve"))
	f.Drop()
	f.Deliver(f.Click("U3", m, "Reject"))
	f.AwaitMessage(0, "<@U1>", "<@U2>", "<@U3>", outcomes[ad.Rejected])
	f.wantLogged("invalid_auth (check the token)", 1)
	f.wantLogged("HTTP status 502", 1)
	f.wantLogged("connecting to Slack works again", 1)
}

func FuzzInteraction(f *testing.F) {
	f.Add(`{"view":{"private_metadata":"c-A","state":{"values":{"verdict":{"verdict":{"selected_option":{"value":"approve"}}},"clarity":{"clarity":{"selected_option":{"value":"5"}}}}}}}`)
	f.Add(`{"type":"block_actions","actions":[{"block_id":"b","action_id":"approve","action_ts":"1.2"},null]}`)
	f.Fuzz(func(t *testing.T, payload string) {
		var in sdk.InteractionCallback
		if json.Unmarshal([]byte(payload), &in) != nil {
			return
		}
		verdict, err := readDialog(&in.View)
		if err == nil && (verdict.Check() != nil || len(interactionID(&in, &verdict)) != 32) || err != nil && ad.CodeOf(err) != ad.Invalid {
			t.Errorf("got %+v, %v", verdict, err)
		}
	})
}
