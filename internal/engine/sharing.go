package engine

import (
	"context"
	"slices"
	"time"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/decide"
)

const (
	shareEvery = 250 * time.Millisecond
	// An event is stamped before it is committed, and by its own server's clock. What is missed even so comes with the next whole reading.
	stampSlack = 5 * time.Second
	// A few impressions without a click wait this long, so that many small campaigns do not each cost a query every time.
	trickleAge = 5 * time.Second
)

// A sharer reads the counts that other servers have moved. Counts are totals that only grow, so reading one twice does
// no harm, and a server that dies takes none with it.
type sharer struct {
	*Engine
	aloneAt time.Time // when this server last had all the counts there were
	read    map[string]reading
}

// A reading is what a campaign's totals were when its counts were last read.
type reading struct {
	impressions, clicks int64
	at, wholeAt         time.Time
}

// share does next to nothing on a server that is alone.
func (s *sharer) share(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	now := s.options.Now()
	peers, err := s.store.Peers(ctx, s.member.name)
	if err != nil {
		return err
	}
	if peers > 0 || s.read != nil { // one more reading after the last peer has gone
		s.member.peers.Store(int64(peers))
		if err := s.readCounts(ctx, now, peers == 0); err != nil {
			return err
		}
		if s.member.leading.Load() { // the others cannot signal the jobs that they queue
			signal(s.localWork)
			signal(s.fetchWork)
		}
	}
	if peers == 0 {
		s.aloneAt, s.read = now, nil
	}
	return nil
}

func (s *sharer) readCounts(ctx context.Context, now time.Time, last bool) error {
	if s.read == nil {
		s.read = map[string]reading{}
	}
	campaigns := *s.campaigns.Load()
	since, next, pools := map[string]int64{}, map[string]reading{}, map[string]*decide.Pool{}
	err := s.store.Activity(ctx, func(id string, impressions, clicks int64) {
		c := campaigns[id]
		if c == nil {
			return
		}
		old, known := s.read[id]
		if !known {
			old.at, old.wholeAt = s.aloneAt, now
		}
		pool, r := c.snapshot.Load().Pool, reading{impressions, clicks, now, old.wholeAt}
		if pool.Campaign.LearnsFromCredit() || r.impressions == old.impressions && r.clicks == old.clicks || known && !last && !r.tellsMoreThan(old) {
			return
		}
		if since[id] = old.at.Add(-stampSlack).Unix(); now.Sub(old.wholeAt) >= idleAge {
			since[id], r.wholeAt = 0, now
		}
		next[id], pools[id] = r, pool
	})
	if err != nil || len(since) == 0 {
		return err
	}
	counts, err := s.store.CountsSince(ctx, since)
	if err != nil {
		return err
	}
	for id, r := range next {
		if campaigns[id].absorb(pools[id], counts[id]) {
			s.read[id] = r
		}
	}
	return nil
}

// tellsMoreThan goes by the rule of campaign.refresh.
func (r reading) tellsMoreThan(old reading) bool {
	impressions, age := float64(r.impressions-old.impressions), r.at.Sub(old.at)
	many := impressions >= min(idleShare*float64(old.impressions), idleEvents)
	return r.clicks != old.clicks || age >= idleAge || many && (impressions >= decide.RefreshEvents || age >= trickleAge)
}

// absorb raises the counts to totals that were read under a pool. It reports false if the campaign has been loaded
// afresh since: some of them may then have been folded into others.
func (c *campaign) absorb(pool *decide.Pool, totals []ad.Count) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	old := c.snapshot.Load()
	if old.Pool != pool {
		return false
	}
	if totals = slices.DeleteFunc(totals, func(t ad.Count) bool { return pool.Candidate(t.Candidate) == nil }); len(totals) == 0 {
		return true
	}
	c.places.adopt(totals)
	counts := old.Counts.With(append(totals, c.pending...))
	if impressions, clicks := counts.Totals(); impressions != c.impressions || clicks != c.clicks {
		next := old.Next(counts, c.siteRate(counts))
		next.Warm(old)
		c.snapshot.Store(next)
	}
	c.pending, c.clicked = nil, false
	return true
}
