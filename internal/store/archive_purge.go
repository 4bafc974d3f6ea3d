package store

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

// settledAfter is how long after its time a decision may still reach the log from a server, whose clock may be off.
const settledAfter = time.Hour

// A census changes with whatever may happen to logged rows: they are added, gain events, or lose their user.
type census struct{ decisions, users, events int64 }

func (q *session) census(from, upTo []byte) (c census) {
	q.query(`SELECT count(*), count(user_id), (SELECT count(*) FROM events WHERE request_id >= $1 AND request_id < $2)
		FROM decisions WHERE id >= $1 AND id < $2`, from, upTo).first(&c.decisions, &c.users, &c.events)
	return c
}

// A chunk is a run of rows as they were filed, few enough to delete in a moment.
type chunk struct {
	from, upTo []byte
	census
	hasOrders bool
}

const chunkRows = 250

// note remembers a page of the database that is being filed. Events counts those of no decision too.
func (a *archiver) note(page []logRecord, events int64) {
	var joined int64
	for i := range page {
		joined += page[i].events()
	}
	size := chunkRows
	if joined != events { // where the stray ones lie is not known
		size = len(page)
	}
	for rows := range slices.Chunk(page, size) {
		c := chunk{from: slices.Clone(rows[0].ID[:]), upTo: afterID(rows[len(rows)-1].ID[:]), census: census{int64(len(rows)), 0, events - joined}}
		for i := range rows {
			r := &rows[i]
			if c.events += r.events(); r.User.ID != "" {
				c.users++
			}
			c.hasOrders = c.hasOrders || r.orderID != "" || len(r.LaterOrders) > 0
			// A server uses a slate on one day only. An import may name one of its own again at any time.
			if r.SlateID > 0 && !a.idleSlates[r.SlateID] && a.now.Sub(dayOfID(r.ID[:])) > oneDay+settledAfter {
				a.idleSlates[r.SlateID] = true
			}
		}
		a.chunks = append(a.chunks, c)
	}
}

func (r *logRecord) events() (n int64) {
	for _, happened := range r.Events {
		if happened {
			n++
		}
	}
	return n + int64(len(r.LaterOrders))
}

// inTurns calls step for each index below n, in transactions so short that a server hardly waits for them.
// Committed is told how many steps each one took.
func (s *Store) inTurns(ctx context.Context, n int, step func(q *session, i int), committed func(from, upTo int)) error {
	const shortTurn, longTurn = 5 * time.Millisecond, 500 * time.Millisecond
	for done := 0; done < n; {
		next, shared, asked := done, false, time.Now()
		err := s.write(ctx, func(q *session) {
			length := longTurn
			if shared = q.serving(); shared {
				length = shortTurn
			}
			for began := time.Now(); q.err == nil && next < n && (next == done || time.Since(began) < length); next++ {
				step(q, next)
			}
		})
		if err != nil {
			return err
		}
		if committed != nil {
			committed(done, next)
		}
		if done = next; shared && done < n {
			pause(ctx, pauseAfter(time.Since(asked)))
		}
	}
	return nil
}

// purge deletes the chunks, which end before a time. Whole says that they are all that the log has before it.
func (a *archiver) purge(ctx context.Context, end time.Time, whole bool) error {
	withOrders := slices.DeleteFunc(slices.Clone(a.chunks), func(c chunk) bool { return !c.hasOrders })
	err := a.inTurns(ctx, len(withOrders), func(q *session, i int) {
		q.exec(`INSERT INTO archived_orders SELECT e.order_id, e.campaign_id, (SELECT user_id FROM decisions WHERE id = e.request_id) FROM events e
			WHERE e.request_id >= $1 AND e.request_id < $2 AND e.order_id IS NOT NULL ON CONFLICT DO NOTHING`, withOrders[i].from, withOrders[i].upTo)
	}, nil)
	if err == nil && whole && a.postgres != nil && a.now.Sub(end) > settledAfter {
		err = a.dropWhole(ctx, end)
	}
	if err != nil {
		return err
	}
	return a.inTurns(ctx, len(a.chunks), func(q *session, i int) {
		c := a.chunks[i]
		if q.lockLog(); q.census(c.from, c.upTo) != c.census {
			q.fail(errArchivesChanged)
		}
		q.exec(`DELETE FROM events WHERE request_id >= $1 AND request_id < $2`, c.from, c.upTo)
		q.exec(`DELETE FROM decisions WHERE id >= $1 AND id < $2`, c.from, c.upTo)
	}, func(from, upTo int) { a.Decisions += censusOf(a.chunks[from:upTo]).decisions })
}

func censusOf(chunks []chunk) (sum census) {
	for _, c := range chunks {
		sum = census{sum.decisions + c.decisions, sum.users + c.users, sum.events + c.events}
	}
	return sum
}

// A pulse changes when the census of the log before some time does, but takes no scan to read.
type pulse struct {
	events, imported int64
	erasure          string
}

func (q *session) pulse(before time.Time) (p pulse) {
	q.query(`SELECT (SELECT coalesce(sum(impressions + viewable + clicks + conversions), 0) FROM periods WHERE campaign_id = '' AND start < $1),
		(SELECT coalesce(sum(requests), 0) FROM totals WHERE reason = $2)`, before.Unix(), string(ad.Imported)).first(&p.events, &p.imported)
	p.erasure = q.setting(erasureSetting)
	return p
}

// dropWhole drops the partitions before a time, if the chunks are all that they hold and no long reader is in the way.
// It then forgets the chunks.
func (a *archiver) dropWhole(ctx context.Context, end time.Time) error {
	var counted census
	var seen pulse
	from, upTo, dropped := firstID(time.Time{}), firstID(end), false
	err := a.read(ctx, func(q *session) { counted, seen = q.census(from, upTo), q.pulse(end) })
	if err != nil || counted != censusOf(a.chunks) {
		return err
	}
	err = a.write(ctx, func(q *session) {
		if q.lockLog(); q.pulse(end) == seen {
			q.dropPartitions(end)
			dropped = q.firstDecision(from, upTo) == nil
		}
	})
	if err == nil && dropped {
		a.Decisions, a.chunks = a.Decisions+counted.decisions, nil
	}
	return err
}

// dropIdleSlates deletes the slates of archived decisions, unless one in the database has them too.
func (a *archiver) dropIdleSlates(ctx context.Context) error {
	for from := firstID(time.Time{}); from != nil && len(a.idleSlates) > 0; {
		err := a.read(ctx, func(q *session) {
			page := q.nextPage(&from)
			var id int64
			for range q.query(`SELECT DISTINCT slate_id FROM decisions WHERE id >= $1 AND id < $2`, page[0], page[1]).each(&id) {
				delete(a.idleSlates, id)
			}
		})
		if err != nil {
			return err
		}
	}
	idle := slices.Collect(slices.Chunk(slices.Sorted(maps.Keys(a.idleSlates)), chunkRows))
	return a.inTurns(ctx, len(idle), func(q *session, i int) { lookUp(q, deleteSlates, idle[i], func() {}) }, nil)
}

var deleteSlates = newLookup(`DELETE FROM slates WHERE id IN (?)`)

// nextPage returns the bounds of the decisions that a long scan reads in one transaction. It moves from past them, to nil at the end.
func (q *session) nextPage(from *[]byte) [2][]byte {
	page := [2][]byte{*from, {0xff}}
	if *from = nil; q.query(`SELECT id FROM decisions WHERE id >= $1 ORDER BY id LIMIT 1 OFFSET $2`, page[0], 5*pageRows).first(from) {
		page[1] = *from
	}
	return page
}
