package store

import (
	"context"
	"runtime"
	"slices"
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
	errs     []error
	full     chan struct{} // has a value once the expected callers have joined
	done     chan struct{}
}

// A commitMemory passes from one commit to the next, unless that fails.
type commitMemory struct {
	sums    *sums // empty, but with their room
	lineups lineupIDs
}

// Commit writes a batch to the log and returns once it is on disk, with a receipt for each of its events.
// After ad.Unavailable the batch may be in the log or not, but never in part.
func (s *Store) Commit(b *ad.Batch) ([]ad.Receipt, error) {
	g, place := s.queue.join(b)
	if place == 0 {
		s.lead(g)
	}
	<-g.done
	if err := g.errs[place]; err != nil {
		return nil, err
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
	err := s.logging.enter(context.Background())
	if err == nil {
		defer s.logging.leave()
	}
	if s.queue.seal(g); err == nil {
		g.receipts, g.errs = s.commitTogether(g.batches)
	} else {
		g.errs = slices.Repeat([]error{err}, len(g.batches))
	}

	s.queue.mu.Lock()
	defer s.queue.mu.Unlock()
	s.queue.expected = len(g.batches)
	if next := s.queue.open; next != nil {
		s.queue.expected += len(next.batches)
		next.full = make(chan struct{}, 1)
	}
}

// commitTogether commits batches at once. If the database refuses a value, it commits each half, so that only that batch fails.
func (s *Store) commitTogether(batches []*ad.Batch) ([][]ad.Receipt, []error) {
	receipts := make([][]ad.Receipt, len(batches))
	memory := s.memory
	if s.memory = nil; memory == nil {
		memory = &commitMemory{sums: newSums(), lineups: lineupIDs{}}
	}
	err := s.logging.note(s.run(context.Background(), logging, func(q *session) { q.log(batches, receipts, memory) }))
	if err == nil {
		s.memory = memory
	}
	if half := len(batches) / 2; half > 0 && ad.CodeOf(err) == ad.Invalid {
		receipts, errs := s.commitTogether(batches[:half])
		moreReceipts, moreErrs := s.commitTogether(batches[half:])
		return append(receipts, moreReceipts...), append(errs, moreErrs...)
	}
	return receipts, slices.Repeat([]error{err}, len(batches))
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

// log writes batches, whose receipts are complete once it is committed. Decisions go first, since an event may be about one of them.
func (q *session) log(batches []*ad.Batch, receipts [][]ad.Receipt, memory *commitMemory) {
	sums := memory.sums
	l := q.newLedger(sums)
	awaitRecall := l.recallFor(batches)
	decisions := q.admit(batches, sums.delivered)
	awaitRecall()
	l.newDecisions = make([]any, 0, len(decisions)*insertDecisions.columns)
	for _, d := range decisions {
		l.addDecision(d)
	}
	for i, b := range batches {
		receipts[i] = make([]ad.Receipt, len(b.Events))
		for j := range b.Events {
			l.joinEvent(&b.Events[j], &receipts[i][j])
		}
	}
	l.save()
	q.addSlates(decisions, memory.lineups)
	for _, b := range batches {
		for _, r := range b.Refusals {
			sums.refuse(r)
		}
		for i := range b.Jobs {
			q.addJob(&b.Jobs[i])
		}
	}
	sums.journalRequests(q, q.caps.journal)
	sums.save(q)
}
