package store

import (
	"context"
	"runtime"
	"sync"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

// maxLinger is the longest that a commit waits for callers who are expected to join it.
const maxLinger = time.Millisecond

// A commitQueue gathers the batches of concurrent callers into one transaction, and so one flush to disk.
type commitQueue struct {
	mu       sync.Mutex
	open     *commitGroup // the one that callers can still join
	expected int          // how many callers were waiting when the last commit ended
}

type commitGroup struct {
	batches  []*ad.Batch
	receipts [][]ad.Receipt
	err      error
	full     chan struct{} // has a value once the expected callers have joined
	done     chan struct{}
}

// Commit writes a batch to the log and returns once it is on disk, with a receipt for each of its events.
func (s *Store) Commit(b *ad.Batch) ([]ad.Receipt, error) {
	g, place := s.queue.join(b)
	if place == 0 {
		s.lead(g)
	}
	<-g.done
	if g.err != nil {
		return nil, g.err
	}
	return g.receipts[place], nil
}

func (c *commitQueue) join(b *ad.Batch) (g *commitGroup, place int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.open == nil {
		c.open = &commitGroup{batches: make([]*ad.Batch, 0, c.expected), full: make(chan struct{}, 1), done: make(chan struct{})}
	}
	g = c.open
	if g.batches = append(g.batches, b); len(g.batches) == c.expected {
		g.full <- struct{}{}
		c.expected = 0
	}
	return g, len(g.batches) - 1
}

// lead commits a group on behalf of all its callers.
func (s *Store) lead(g *commitGroup) {
	defer close(g.done)
	defer s.writing.Unlock()
	g.err = s.awaitTurn()
	if s.queue.seal(g); g.err == nil {
		g.err = s.transact(context.Background(), func(q *session) { g.receipts = q.log(g.batches) })
	}

	s.queue.mu.Lock()
	defer s.queue.mu.Unlock()
	s.queue.expected = len(g.batches)
	if next := s.queue.open; next != nil {
		s.queue.expected += len(next.batches)
		next.full = make(chan struct{}, 1)
	}
}

// seal closes a group to newcomers. Busy callers come straight back, so it gives them a moment:
// a flush shared by twice as many costs each of them half. A lone caller never waits.
func (c *commitQueue) seal(g *commitGroup) {
	runtime.Gosched() // on one core, no other caller would ever get to join
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(g.batches) < c.expected {
		c.mu.Unlock()
		timer := time.NewTimer(maxLinger)
		select {
		case <-g.full:
		case <-timer.C:
		}
		timer.Stop()
		c.mu.Lock()
	}
	c.open = nil
}

// log writes batches. Decisions go first, since an event may be about one of them.
func (q *session) log(batches []*ad.Batch) [][]ad.Receipt {
	sums := newSums()
	decisions := q.admit(batches)
	for _, d := range decisions {
		sums.total(d.CampaignID, d.Reason).Requests++
	}
	for _, b := range batches {
		for _, r := range b.Refusals {
			sums.refuse(r)
		}
		for i := range b.Jobs {
			q.addJob(&b.Jobs[i])
		}
	}
	q.addSlates(decisions)
	q.addDecisions(decisions)
	receipts := make([][]ad.Receipt, len(batches))
	for i, b := range batches {
		receipts[i] = make([]ad.Receipt, len(b.Events))
		for j := range b.Events {
			q.joinEvent(&b.Events[j], sums, &receipts[i][j])
		}
	}
	sums.journalRequests(q)
	sums.save(q)
	return receipts
}
