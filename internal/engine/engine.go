// Package engine is the running system: it keeps each campaign's snapshot fresh, logs decisions
// and events, and works through the jobs that read articles and write candidates.
package engine

import (
	"cmp"
	"context"
	cryptorand "crypto/rand"
	"log/slog"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/decide"
	"github.com/adloop/adloop/internal/learn"
	"github.com/adloop/adloop/internal/lm"
	"github.com/adloop/adloop/internal/text"
)

// DefaultReviewsPerDay is how many candidates a site's reviewers get in any 24 hours.
const DefaultReviewsPerDay = 20

// A Fetcher reads the article at a URL. An error with code ad.Unavailable is worth another try.
type Fetcher interface {
	Fetch(ctx context.Context, url string) (ad.Page, error)
}

// Options configure an Engine. Only ReviewsPerDay has no default.
type Options struct {
	ReviewsPerDay int
	// NewFetcher makes the fetcher, given the test of whether a host is registered. If nil, nothing can be fetched.
	NewFetcher func(allowed func(host string) bool) Fetcher
	Language   *lm.Services // nil, like any model that it lacks, leaves the work to what is built in
	MinViews   int          // by readers without a key, before a language model writes for an article
	Seed       uint64       // of training
	Now        func() time.Time
	Random     func() uint64 // must be safe for concurrent use, if the engine is so used
	Log        *slog.Logger
}

// An Engine serves the campaigns of one store. It is safe for concurrent use.
type Engine struct {
	store   Store
	options Options
	fetcher Fetcher
	learner learn.Learner

	campaigns            atomic.Pointer[map[string]*campaign]
	access               atomic.Pointer[access]
	segments             atomic.Pointer[userSegments]
	models               atomic.Pointer[decide.Models]
	programs             atomic.Pointer[programs]
	articles             articleCache
	verdicts             verdicts
	reads                readQueue
	topics               *topics
	reviews              reviewBudget
	site                 siteTotals
	delivery             delivery
	services             *services
	strategies           sync.Map // of jobs that failed after their first step, by writingKey
	views                viewCounter
	embedding, admitting sync.Mutex

	syncing          sync.Mutex
	serial, revision int64    // of the last change and the last article that were loaded
	outdated         []string // the campaigns that have yet to get the live models

	member   membership
	outage   outage
	held     heldClicks
	catching singleflight.Group
	damaged  atomic.Pointer[map[ad.Loop]int] // the live versions that do not load
	refitted sync.Map                        // the damaged versions that a run has tried to replace

	storeDown                                  atomic.Bool
	localWork, fetchWork, writeWork, embedWork chan struct{} // signals that there are jobs
	tidiedAt, agedAt, creditDue                time.Time
}

// New loads all that serving needs. Call Run to keep it fresh.
func New(ctx context.Context, store Store, o Options) (*Engine, error) {
	if o.Now == nil {
		o.Now = time.Now
	}
	if o.Random == nil {
		o.Random = rand.Uint64
	}
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	e := &Engine{
		store: store, options: o, learner: learn.Learner{Store: store, Seed: o.Seed, Now: o.Now, Language: o.Language},
		topics: &topics{}, services: newServices(),
		localWork: make(chan struct{}, 1), fetchWork: make(chan struct{}, 1), writeWork: make(chan struct{}, 1), embedWork: make(chan struct{}, 1),
	}
	e.member.name, e.member.since, e.outage.signals = cryptorand.Text(), o.Now(), make(chan struct{}, 1)
	e.articles.space = text.Space(o.Language.EmbedderName())
	if o.NewFetcher != nil {
		e.fetcher = o.NewFetcher(e.IsSite)
	}
	e.campaigns.Store(&map[string]*campaign{})
	var err error
	if e.member.format, err = store.Format(ctx); err != nil {
		return nil, err
	}
	if _, err := e.sync(ctx, true); err != nil {
		return nil, err
	}
	if err := e.countReviews(ctx); err != nil {
		return nil, err
	}
	// Until supplied text has been read, only its URL speaks for an article. Run goes on with a long
	// queue, and reports any error.
	catchUp, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	_ = e.workLocally(catchUp)
	return e, nil
}

// Status is what health checks and metrics show of an engine.
type Status struct {
	StoreUp       bool
	Servers       int  // that run on the store, this one included
	Leading       bool // this one does the background work
	Campaigns     int
	Articles      int
	ModelVersions map[ad.Loop]int
	Unembedded    int               // articles that wait for the embedder
	Problems      map[string]string // why each kind of work waits or makes do; "" if it does not
}

// Status returns the engine's state now.
func (e *Engine) Status() Status {
	m, problems := e.models.Load(), e.services.problems()
	problems[modelsWork] = e.damage()
	return Status{
		Servers: int(e.member.peers.Load()) + 1, Leading: e.member.leading.Load(),
		StoreUp: !e.storeDown.Load(), Campaigns: len(*e.campaigns.Load()), Articles: e.articles.len(),
		ModelVersions: map[ad.Loop]int{
			ad.SafetyLoop: m.SafetyVersion, ad.QualityLoop: m.QualityVersion, ad.ClicksLoop: m.ClicksVersion,
			ad.WeightsLoop: m.WeightsVersion, ad.PromptsLoop: e.programs.Load().live.Version,
		},
		Unembedded: e.articles.backlog(), Problems: problems,
	}
}
