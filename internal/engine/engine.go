// Package engine is the running system: it keeps each campaign's snapshot fresh, logs decisions
// and events, and works through the jobs that read articles and write candidates.
package engine

import (
	"cmp"
	"context"
	"log/slog"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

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
	serial, revision int64 // of the last change and the last article that were loaded

	storeDown                                  atomic.Bool
	localWork, fetchWork, writeWork, embedWork chan struct{} // signals that there are jobs
	tidiedAt, creditDue                        time.Time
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
	e.articles.space = text.Space(o.Language.EmbedderName())
	if o.NewFetcher != nil {
		e.fetcher = o.NewFetcher(e.IsSite)
	}
	e.campaigns.Store(&map[string]*campaign{})
	if err := e.sync(ctx, true); err != nil {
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
	Campaigns     int
	Articles      int
	ModelVersions map[ad.Loop]int
	Unembedded    int               // articles that wait for the embedder
	Problems      map[string]string // why each kind of work that needs a language model waits; "" if it does not
}

// Status returns the engine's state now.
func (e *Engine) Status() Status {
	m := e.models.Load()
	return Status{
		StoreUp: !e.storeDown.Load(), Campaigns: len(*e.campaigns.Load()), Articles: e.articles.len(),
		ModelVersions: map[ad.Loop]int{
			ad.SafetyLoop: m.SafetyVersion, ad.QualityLoop: m.QualityVersion, ad.ClicksLoop: m.ClicksVersion,
			ad.WeightsLoop: m.WeightsVersion, ad.PromptsLoop: e.programs.Load().live.Version,
		},
		Unembedded: e.articles.backlog(), Problems: e.services.problems(),
	}
}

var errStoreDown = ad.Errorf(ad.Unavailable, "the store cannot be written; try again shortly")

// commit logs a batch. Once a commit has failed, the next ones fail at once until a probe succeeds,
// so that pages do not queue behind a store that is locked or full.
func (e *Engine) commit(b *ad.Batch) ([]ad.Receipt, error) {
	if e.storeDown.Load() {
		return nil, errStoreDown
	}
	receipts, err := e.store.Commit(b)
	if err != nil {
		if !e.storeDown.Swap(true) {
			e.options.Log.Error("the store cannot be written; serving default ads without logging them", "error", err)
		}
		return nil, errStoreDown
	}
	return receipts, nil
}

func (e *Engine) probeStore(ctx context.Context) {
	if e.storeDown.Load() && e.store.Probe(ctx) == nil {
		e.storeDown.Store(false)
		e.options.Log.Info("the store can be written again")
	}
}
