package slack

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/slack/slacktest"
)

func TestEachCandidateIsPostedOnceInTheQueuesOrder(t *testing.T) {
	f := newFixture(t, second, "A", "B", "C", "D").start()
	m := f.AwaitMessage(0, "Waiting for review: Northwind", "Anchor: Shoes made for every day", "Edit: D [Shop now]",
		"Article: How to start trail running", "Why it is held: no model is trusted yet")
	if link := m.Element("Open article")["url"]; link != "https://news.example.com/run?a=1&b=2" {
		t.Errorf("the link is %v", link)
	}
	f.start()
	for i, text := range []string{"D", "C", "B", "A"} {
		f.AwaitMessage(i, "Edit: "+text)
	}
	f.start()
	time.Sleep(10 * second)
	if posts, updates := f.Calls("chat.postMessage"), f.Calls("chat.update"); posts != 4 || updates != 0 {
		t.Errorf("there were %d posts and %d updates", posts, updates)
	}
}

func TestAMessageIsNotPostedAgainWhileTheStoreIsDown(t *testing.T) {
	f := newFixture(t, second, "A", "B")
	f.down.Store(true)
	f.start().awaitProblem("posting to Slack fails: the database failed")
	time.Sleep(5 * second)
	f.down.Store(false)
	f.AwaitMessage(1, "Edit: A")
	f.putAnchor("Boots")
	f.AwaitMessage(0, "Retired")
}

func TestMessagesFollowTheirCandidates(t *testing.T) {
	f := newFixture(t, second, "A", "B", "C").start()
	f.AwaitMessage(2)
	f.stop()
	_, err := f.Review(t.Context(), ad.Feedback{CandidateID: "c-C", Reviewer: "1f2e3d", Approved: true, Rubric: ad.Rubric{Clarity: new(0.9)}})
	f.must(err)
	f.start()
	if m := f.AwaitMessage(0, "Approved: Northwind", "1f2e3d\napproved · Clarity 4.6/5"); m.Element("Approve") != nil || m.Element("Reject") == nil {
		t.Errorf("an approved candidate shows:\n%s", m.Text())
	}
	f.must(f.SetStatuses(t.Context(), []ad.Candidate{{CampaignID: "shoes", Number: 3, Status: ad.Blocked, Reason: "it names a price"}}))
	if m := f.AwaitMessage(1, "Blocked", "Why: it names a price"); m.Element("Approve") != nil {
		t.Errorf("a blocked candidate shows:\n%s", m.Text())
	}
	f.putAnchor("Boots")
	f.AwaitMessage(2, "Retired", "Anchor: Shoes made for every day")
	f.putAnchor("Shoes made for every day")
	f.AwaitMessage(2, "Waiting for review", "Approve")
	if posts := len(f.Messages()); posts != 3 {
		t.Errorf("there are %d messages", posts)
	}
}

func TestFailuresAreNamedOnceAndWaitedOut(t *testing.T) {
	for want, failure := range map[string]slacktest.Failure{
		"rate limited":    {Status: http.StatusTooManyRequests, RetryAfter: 9},
		"HTTP status 429": {Status: http.StatusTooManyRequests},
		"HTTP status 503": {Status: http.StatusServiceUnavailable},
		"not_in_channel (invite the app to the channel)": slacktest.Refusal("not_in_channel"),
		"an unexpected reply":                            slacktest.Refusal("no such token as " + slacktest.BotToken),
	} {
		t.Run(want, func(t *testing.T) {
			f := newFixture(t, second, "A")
			f.Fail("chat.postMessage", slices.Repeat([]slacktest.Failure{failure}, 5)...)
			started := time.Now()
			f.start().awaitProblem("posting to Slack fails: " + want)
			f.AwaitMessage(0, "Edit: A")
			if took := time.Since(started); took < (1+2+4+8+16)*second {
				t.Errorf("five failures were waited out in %v", took)
			}
			f.awaitProblem("")
			f.stop()
			f.wantLogged("posting to Slack failed", 1)
			f.wantLogged("posting to Slack works again", 1)
			f.wantLogged(slacktest.BotToken, 0)
		})
	}
}

func TestNonsenseIsNotTakenForAPost(t *testing.T) {
	f := newFixture(t, second, "A")
	f.Fail("chat.postMessage", slacktest.Failure{Status: http.StatusOK, Body: `{"ok":false}`}, slacktest.Failure{Status: http.StatusOK, Body: "<html>"})
	f.start().AwaitMessage(0, "Edit: A")
}

func TestTheProblemNamesNoAddress(t *testing.T) {
	f := newFixture(t, second, "A")
	mute := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	t.Cleanup(mute.Close)
	f.config.URL = mute.URL
	f.start().awaitProblem("posting to Slack fails: Slack cannot be reached")
}

func TestOneBadMessageHoldsUpNoOther(t *testing.T) {
	f := newFixture(t, second, "A", "B", "C")
	f.Fail("chat.postMessage", slacktest.Refusal("invalid_blocks"), slacktest.Refusal("invalid_blocks"))
	f.Fail("chat.update", slacktest.Refusal("message_not_found"))
	f.start().AwaitMessage(1, "Edit: A")
	f.putAnchor("Boots")
	f.Await("the other update", func() bool {
		return slices.ContainsFunc(f.Messages(), func(m slacktest.Message) bool { return strings.Contains(m.Text(), "Retired") })
	})
	f.stop()
	f.wantLogged("candidate=c-C", 1)
	if updates := f.Calls("chat.update"); updates != 2 {
		t.Errorf("there were %d updates", updates)
	}
}

func TestALinkThatSlackRefusesCostsOnlyItsButton(t *testing.T) {
	f := newFixture(t, second, "A")
	f.Fail("chat.postMessage", slacktest.Refusal("invalid_blocks"))
	f.Fail("chat.update", slacktest.Refusal("invalid_blocks"))
	m := f.start().AwaitMessage(0, "Edit: A", "Article: How to start trail running")
	if m.Element("Open article") != nil {
		t.Errorf("the message shows:\n%s", m.Text())
	}
	f.send(f.Click("U1", m, "Approve"))
	f.AwaitMessage(0, "Approved")
}

// The stand-in checks the limits and the markup.
func TestAnyTextStaysTextWithinTheLimits(t *testing.T) {
	f := newFixture(t, 0, "A")
	f.config.second = time.Nanosecond
	bot := New(f.config)
	text := rapid.Custom(func(t *rapid.T) string {
		piece := rapid.SampledFrom([]string{"a", "é", "👟", "&", "<!channel>", "<@U1>", "<https://example.com|*click*>", ":wave:", "\n", "\xff", " "})
		return piece.Draw(t, "start") + strings.Repeat(piece.Draw(t, "piece"), rapid.SampledFrom([]int{0, 1, 74, 149, 399, 1499, 3001}).Draw(t, "times"))
	})
	for seed := range 60 {
		draw := func(field int) string { return text.Example(100*seed + field) }
		q := ad.Question{Brand: draw(0), Anchor: ad.Creative{Text: draw(1), CTA: draw(2)}, Candidate: ad.Candidate{
			ID: "c-A", Status: ad.Pending, Reason: draw(3), Creative: ad.Creative{Text: draw(4)},
			Origin: &ad.Origin{Title: draw(5), URL: "https://example.com/" + strings.Repeat("a", 60*seed)},
		}}
		verdicts := slices.Repeat([]ad.Feedback{{Reviewer: "slack:" + draw(6), Note: draw(7)}, {Reviewer: "slack:U1", Note: draw(8)}, {}}, seed)
		_, _, err := bot.api.PostMessageContext(t.Context(), slacktest.Channel, message(&q, verdicts, articleLink(&q)))
		f.must(err)
		trigger, _ := f.Click("U1", f.Messages()[seed], "Scores and note…")["trigger_id"].(string)
		_, err = bot.api.OpenViewContext(t.Context(), trigger, dialog(&q, verdicts, "slack:U1"))
		f.must(err)
	}
}

func TestClip(t *testing.T) {
	for text, want := range map[string]string{"": "", "abcde": "abcde", "abcdef": "abcd…", "ééééé": "ééééé", "a👟👟b": "a👟…", "a&": "a…", "<b": "<b"} {
		if got := clip(text, 5); got != want {
			t.Errorf("clip(%q, 5) = %q; want %q", text, got, want)
		}
	}
}
