package store

import (
	"context"
	"maps"
	"sync"

	"github.com/adloop/adloop/internal/ad"
)

// deliveries is a copy of what the capped campaigns have handed out: the table of caps, overwritten by the journal.
// It holds only what has been committed, so a transaction must follow it before it writes to either.
type deliveries struct {
	counts map[string]ad.Delivered
	serial int64 // of the journal's row that was read last
	lines  string
}

// follow brings the copy up to date. As long as the row that it read last is there, only later rows can have changed the counts.
func (d *deliveries) follow(q *session) {
	if d.counts != nil && d.readOn(q, true) {
		return
	}
	*d = deliveries{counts: map[string]ad.Delivered{}}
	var id string
	var stored ad.Delivered
	q.query(`SELECT campaign_id, total, day, today FROM caps`).later(func() { d.counts[id] = stored }, &id, &stored.Total, &stored.Day, &stored.Today)
	d.readOn(q, false)
}

// readOn reads the journal from the row that was read last. If that is required, it reports whether it was there.
func (d *deliveries) readOn(q *session, required bool) (found bool) {
	var serial int64
	var lines string
	q.query(`SELECT serial, requests FROM journal WHERE serial >= $1 ORDER BY serial`, d.serial).later(func() {
		if serial == d.serial && lines == d.lines {
			found = true
		} else if found || !required {
			q.fail(readLines(lines, d.counts, func(string, ad.Reason, int64) {}))
			d.serial, d.lines = serial, lines
		}
	}, &serial, &lines)
	if q.flush(); q.err != nil {
		d.counts = nil
	}
	return found || d.counts != nil && d.serial == 0 && serial == 0 // the journal has never had a row
}

// sharedDeliveries is the readers' copy, so that no commit waits for them.
type sharedDeliveries struct {
	mu sync.Mutex
	deliveries
}

// use lends out the counts as a reader's transaction sees them.
func (d *sharedDeliveries) use(q *session, body func(map[string]ad.Delivered)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.follow(q)
	body(d.counts)
}

// Delivered returns what each capped campaign has handed out.
func (s *Store) Delivered(ctx context.Context) (delivered map[string]ad.Delivered, err error) {
	err = s.read(ctx, func(q *session) {
		s.delivered.use(q, func(counts map[string]ad.Delivered) { delivered = maps.Clone(counts) })
	})
	return delivered, err
}
