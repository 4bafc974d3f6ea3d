// Package slack asks a channel about pending candidates, and stores the verdicts that its members give.
package slack

import (
	"cmp"
	"context"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	sdk "github.com/slack-go/slack"

	"github.com/adloop/adloop/internal/ad"
)

// DefaultURL is the base of Slack's Web API.
const DefaultURL = sdk.APIURL

// A Store keeps verdicts, and which message belongs to which candidate.
type Store interface {
	Question(ctx context.Context, candidateID string) (ad.Question, []ad.Feedback, error)
	ReviewOnce(ctx context.Context, interaction string, f ad.Feedback) error
	SlackMessage(ctx context.Context, channel, candidateID string) (ts string, revision int64, err error)
	SaveSlackMessage(ctx context.Context, channel, candidateID, ts string, status ad.Status, revision int64) error
	StaleSlackMessages(ctx context.Context, channel string, after int64) (candidateIDs []string, latest int64, err error)
	Lead(ctx context.Context, lease string, work func(context.Context))
	Confirm(context.Context) error
}

// An Engine serves the candidates.
type Engine interface {
	ReviewQueue() []ad.Question
	Sync(context.Context) error
}

// Config is what a Bot is made from.
type Config struct {
	URL           string // of the Web API
	Channel       string // its id
	BotToken      string
	SigningSecret string // if empty, every request over HTTP is refused
	AppToken      string // if set, the bot uses Socket Mode
	Store         Store
	Engine        Engine
	Log           *slog.Logger

	second time.Duration // the unit of the bot's own waits, which tests shorten
}

// A Bot is a Slack app that reviews in one channel. As an http.Handler, it takes Slack's signed requests.
type Bot struct {
	config   Config
	api      *sdk.Client
	problems problems

	verdicts chan struct{}  // signals that a message needs an update
	handling sync.WaitGroup // interactions, which may outlast their acknowledgement
	refusing atomic.Bool    // whether the last request over HTTP was refused
}

// New returns a bot that does nothing until it runs or gets a request.
func New(c Config) *Bot {
	c.Log, c.second = cmp.Or(c.Log, slog.New(slog.DiscardHandler)), cmp.Or(c.second, time.Second)
	return &Bot{
		config: c, verdicts: make(chan struct{}, 1),
		api: sdk.New(c.BotToken, sdk.OptionAPIURL(strings.TrimRight(c.URL, "/")+"/"),
			sdk.OptionAppLevelToken(c.AppToken), sdk.OptionHTTPClient(newPacedClient(c.second, c.Store.Confirm))),
	}
}

// Run keeps the channel up to date until the context ends, and then waits for the verdicts that are being stored.
// Of several servers' bots, one at a time does so; all take requests over HTTP.
func (b *Bot) Run(ctx context.Context) {
	b.config.Store.Lead(ctx, "slack "+b.config.Channel, b.lead)
	b.handling.Wait()
}

func (b *Bot) lead(ctx context.Context) {
	var group sync.WaitGroup
	group.Go(func() { b.repeat(ctx, posting, nil, (&poster{Bot: b}).postNext) })
	group.Go(func() { b.repeat(ctx, updating, b.verdicts, (&updater{Bot: b}).updateNext) })
	if b.config.AppToken != "" {
		group.Go(func() { b.repeat(ctx, connecting, nil, b.listen) })
	}
	group.Wait()
	b.problems.mu.Lock()
	defer b.problems.mu.Unlock()
	clear(b.problems.causes[:]) // they are now another server's
}

// longestBackoff is in seconds.
const longestBackoff = 60

// repeat calls step again at once while it has more to do, and otherwise after a second or a signal.
// While it fails, each wait is twice the one before.
func (b *Bot) repeat(ctx context.Context, t task, signals <-chan struct{}, step func(context.Context) (more bool, err error)) {
	for backoff := time.Duration(1); ; {
		more, err := step(ctx)
		if ctx.Err() != nil {
			return
		}
		if b.report(t, err); err != nil {
			sleep(ctx, backoff*b.config.second, nil)
			backoff = min(2*backoff, longestBackoff)
		} else if backoff = 1; !more {
			sleep(ctx, b.config.second, signals)
		}
	}
}

func sleep(ctx context.Context, d time.Duration, signals <-chan struct{}) {
	select {
	case <-ctx.Done():
	case <-signals:
	case <-time.After(d):
	}
}
