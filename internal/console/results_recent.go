package console

import (
	"context"
	"sync"
	"time"
)

// Most sums are read afresh for each page. A few grow with the number of campaigns, articles or segments,
// and a page waits only so long for those: then it shows the last ones with their time, or comes back for them.
const (
	patience   = 100 * time.Millisecond
	sumsKept   = 200
	sumsAtOnce = 2  // each holds one of the store's readers
	restFactor = 10 // a slow sum is read again only after this many times its cost
)

type recentSums struct {
	ctx      context.Context
	patience time.Duration
	turns    chan struct{}

	mu      sync.Mutex
	entries map[string]*recentSum
}

type recentSum struct {
	value   any
	err     error
	at      time.Time // when reading the value began
	cost    time.Duration
	reading chan struct{} // closed when the reading under way ends; nil if there is none
}

func newRecentSums(ctx context.Context) *recentSums {
	return &recentSums{ctx: ctx, patience: patience, turns: make(chan struct{}, sumsAtOnce), entries: map[string]*recentSum{}}
}

// A freshness says how far a page's slow sums lag.
type freshness struct {
	Pending bool      // one has never been read, so the page will load again
	AsOf    time.Time // of the oldest that is not from this request; zero if all are

	began time.Time
}

func newFreshness() freshness { return freshness{began: time.Now()} }

// recent returns a slow sum, or the zero value if f is then Pending. The caller must not change it.
func recent[T any](r *request, sums *recentSums, f *freshness, key string, read func(context.Context) (T, error)) (T, error) {
	entry, reading := sums.refresh(key, func(ctx context.Context) (any, error) { return read(ctx) })
	if reading != nil {
		select {
		case <-reading:
		case <-time.After(sums.patience - time.Since(f.began)):
		}
	}
	sums.mu.Lock()
	defer sums.mu.Unlock()
	if entry.at.IsZero() {
		f.Pending = true
		r.reloadSoon()
	} else if entry.at.Before(f.began) && (f.AsOf.IsZero() || entry.at.Before(f.AsOf)) {
		f.AsOf = entry.at
	}
	value, _ := entry.value.(T)
	return value, entry.err
}

// reloadSoon has the browser ask for the page again, with or without script.
func (r *request) reloadSoon() { r.w.Header().Set("Refresh", "1") }

// refresh starts reading a sum unless that is under way or too soon. It returns a channel if the reading is worth waiting for.
func (s *recentSums) refresh(key string, read func(context.Context) (any, error)) (*recentSum, <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	entry := s.entries[key]
	if entry == nil {
		for other := range s.entries {
			if len(s.entries) >= sumsKept {
				delete(s.entries, other)
			}
		}
		entry = &recentSum{}
		s.entries[key] = entry
	}
	slow := entry.cost > s.patience
	if entry.reading == nil && (!slow || time.Since(entry.at) > restFactor*entry.cost) {
		entry.reading = make(chan struct{})
		go s.read(entry, read)
	}
	if slow {
		return entry, nil
	}
	return entry, entry.reading
}

func (s *recentSums) read(entry *recentSum, read func(context.Context) (any, error)) {
	s.turns <- struct{}{}
	began := time.Now()
	value, err := contained(func() (any, error) { return read(s.ctx) })
	<-s.turns
	s.mu.Lock()
	defer s.mu.Unlock()
	close(entry.reading)
	*entry = recentSum{value: value, err: err, at: began, cost: time.Since(began)}
}
