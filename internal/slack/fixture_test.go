package slack

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/slack/slacktest"
	"github.com/adloop/adloop/internal/store"
	"github.com/adloop/adloop/internal/storetest"
)

const second = 20 * time.Millisecond

// A fixture is a bot between a real store and a stand-in for Slack. It plays the engine, whose queue has the newest candidate first.
type fixture struct {
	*slacktest.Slack
	*store.Store
	t      *testing.T
	config Config
	bot    *Bot
	url    string // of the bot's handler
	stop   func()

	down  atomic.Bool // whether the bot's writes fail
	syncs atomic.Int64
	mu    sync.Mutex
	log   bytes.Buffer
}

func newFixture(t *testing.T, second time.Duration, texts ...string) *fixture {
	t.Parallel()
	f := &fixture{Slack: slacktest.New(t, second), t: t}
	var err error
	f.Store, err = store.Open(t.Context(), storetest.New(t), store.Options{Create: true, Throwaway: true})
	f.must(err)
	t.Cleanup(func() { f.must(f.Close()) })
	f.config = Config{
		URL: f.URL, Channel: slacktest.Channel, BotToken: slacktest.BotToken, SigningSecret: slacktest.SigningSecret,
		Store: f, Engine: f, Log: slog.New(slog.NewTextHandler(f, nil)), second: second,
	}
	f.putAnchor("Shoes made for every day")
	for _, text := range texts {
		creative := ad.Creative{Text: text, CTA: "Shop now"}
		f.must(f.FinishWriting(t.Context(), ad.Job{CampaignID: "shoes"}, []ad.Candidate{{
			ID: "c-" + text, CampaignID: "shoes", Parent: 1, Creative: creative, Status: ad.Pending, Reason: "no model is trusted yet",
			Origin: &ad.Origin{URL: "https://news.example.com/run?a=1&b=2", Title: "How to start trail running"},
		}}))
	}
	return f
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) putAnchor(text string) {
	c := &ad.Campaign{ID: "shoes", Brand: "Northwind", Destination: "https://example.com/", Anchors: []ad.Anchor{{Text: text}}}
	f.must(c.Complete())
	f.must(f.PutCampaign(f.t.Context(), c, time.Now()))
}

// start runs a new bot, in place of the one that runs.
func (f *fixture) start() *fixture {
	if f.stop != nil {
		f.stop()
		time.Sleep(2 * f.config.second) // a new bot does not know when the old one called last
	}
	f.bot = New(f.config)
	server := httptest.NewServer(f.bot)
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { f.bot.Run(ctx) })
	f.url, f.stop = server.URL, func() {
		server.Close()
		cancel()
		running.Wait()
	}
	f.t.Cleanup(f.stop)
	return f
}

func (f *fixture) ReviewQueue() (queue []ad.Question) {
	pending, _ := f.Candidates(context.Background(), store.CandidateFilter{Status: ad.Pending, Limit: 100})
	for _, c := range slices.Backward(pending) {
		queue = append(queue, ad.Question{Candidate: c})
	}
	return queue
}

func (f *fixture) Sync(context.Context) error {
	f.syncs.Add(1)
	return nil
}

var errDown = ad.Errorf(ad.Unavailable, "the disk is full")

func (f *fixture) ReviewOnce(ctx context.Context, interaction string, verdict ad.Feedback) error {
	if f.down.Load() {
		return errDown
	}
	return f.Store.ReviewOnce(ctx, interaction, verdict)
}

func (f *fixture) SaveSlackMessage(ctx context.Context, channel, id, ts string, status ad.Status, revision int64) error {
	if f.down.Load() {
		return errDown
	}
	return f.Store.SaveSlackMessage(ctx, channel, id, ts, status, revision)
}

func (f *fixture) Write(line []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.log.Write(line)
}

func (f *fixture) wantLogged(text string, times int) {
	f.t.Helper()
	f.mu.Lock()
	defer f.mu.Unlock()
	if got := strings.Count(f.log.String(), text); got != times {
		f.t.Errorf("the log has %q %d times; want %d:\n%s", text, got, times, &f.log)
	}
}

// send signs an interaction, and returns the body of its acknowledgement.
func (f *fixture) send(in slacktest.Interaction) string {
	f.t.Helper()
	status, reply := f.Send(f.url, slacktest.Sign(in, slacktest.SigningSecret, time.Now()))
	if status != http.StatusOK {
		f.t.Fatalf("the reply is %d: %s", status, reply)
	}
	return reply
}

func (f *fixture) openDialog(user string, m slacktest.Message) slacktest.Message {
	f.t.Helper()
	before := len(f.Modals())
	f.send(f.Click(user, m, "Scores and note…"))
	f.Await("a dialog", func() bool { return len(f.Modals()) > before })
	return f.Modals()[before]
}

func (f *fixture) awaitEphemeral(user, text string) {
	f.t.Helper()
	f.Await(user+" to be told "+text, func() bool {
		return slices.ContainsFunc(f.Ephemerals(), func(m slacktest.Message) bool { return m.ID == user && strings.Contains(m.Text(), text) })
	})
}

func (f *fixture) awaitProblem(want string) {
	f.t.Helper()
	f.Await("the problem "+want, func() bool { return f.bot.Problem() == want })
}

func (f *fixture) wantLabels(want ...string) {
	f.t.Helper()
	labels, err := f.Feedback(f.t.Context())
	f.must(err)
	var got []string
	for _, l := range labels {
		said := fmt.Sprint(l.Reviewer, " ", l.Approved)
		for i, score := range l.Scores() {
			if *score != nil {
				said += fmt.Sprint(" ", ad.RubricNames[i], "=", **score)
			}
		}
		got = append(got, strings.TrimSpace(said+" "+l.Note))
	}
	if !slices.Equal(got, want) {
		f.t.Errorf("the labels are %q; want %q", got, want)
	}
}
