package store

import (
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

// partitionedTables start with a request id, and so with a time. They are divided at the same times.
var partitionedTables = []string{"decisions", "events"}

// A partition holds a week from Monday in UTC. One that is made for an import of a distant time holds up to 52,
// since each partition slows the searches that have no id to go by.
const (
	week        = 7 * 24 * time.Hour
	longSpan    = 52 * week
	weeksAhead  = 2
	spanDateFmt = "20060102"
)

// A span is the time of a partition. Until is excluded.
type span struct{ since, until time.Time }

func (s span) name(table string) string {
	return table + "_" + s.since.Format(spanDateFmt) + "_" + s.until.Format(spanDateFmt)
}

func timeOfID(cell any) time.Time {
	var id ad.RequestID
	bytes, _ := cell.([]byte)
	copy(id[:], bytes)
	return id.Time()
}

// partitions needs the log's lock, under which alone they change.
func (q *session) partitions() []span {
	if q.link.partitions != nil {
		return q.link.partitions
	}
	q.lockLog()
	spans := []span{}
	var name string
	for range q.query(`SELECT relname FROM pg_inherits JOIN pg_class c ON c.oid = inhrelid WHERE inhparent = to_regclass('decisions') ORDER BY 1`).each(&name) {
		from, to, _ := strings.Cut(strings.TrimPrefix(name, "decisions_"), "_")
		since, sinceErr := time.Parse(spanDateFmt, from)
		if until, err := time.Parse(spanDateFmt, to); sinceErr == nil && err == nil {
			spans = append(spans, span{since, until})
		}
	}
	if q.err == nil {
		q.link.partitions = spans
	}
	return spans
}

// findSpan returns the place of the span that holds a time, or where it would go.
func findSpan(spans []span, at time.Time) (int, bool) {
	return slices.BinarySearchFunc(spans, at, func(s span, at time.Time) int {
		if !s.until.After(at) {
			return -1
		} else if s.since.After(at) {
			return 1
		}
		return 0
	})
}

// spanFor returns the span of a new partition for a time, which goes at a place among the others.
func spanFor(at, now time.Time, others []span, place int) span {
	s := span{at.Truncate(week), at.Truncate(week).Add(week)} // the zero time is a Monday
	recent := span{now.Add(-longSpan).Truncate(week), now.Add(longSpan).Truncate(week)}
	if long := at.Truncate(longSpan); at.Before(recent.since) {
		s = span{long, earlier(long.Add(longSpan), recent.since)}
	} else if !at.Before(recent.until) {
		s = span{later(long, recent.until), long.Add(longSpan)}
	}
	if place > 0 {
		s.since = later(s.since, others[place-1].until)
	}
	if place < len(others) {
		s.until = earlier(s.until, others[place].since)
	}
	return s
}

func earlier(a, b time.Time) time.Time { return slices.MinFunc([]time.Time{a, b}, time.Time.Compare) }
func later(a, b time.Time) time.Time   { return slices.MaxFunc([]time.Time{a, b}, time.Time.Compare) }

// makePartition sees to it that the log has room for a time. Attaching a table waits for no reader, as making it a partition would.
func (q *session) makePartition(at time.Time) {
	if _, found := findSpan(q.link.partitions, at); found || q.err != nil {
		return
	}
	q.link.partitions = nil // another process may have made it
	spans := q.partitions()
	place, found := findSpan(spans, at)
	if found || q.err != nil {
		return
	}
	s := spanFor(at, time.Now().UTC(), spans, place)
	var statements string
	for _, table := range partitionedTables {
		statements += fmt.Sprintf(`CREATE TABLE %[2]s (LIKE %[1]s INCLUDING DEFAULTS INCLUDING CONSTRAINTS);
			ALTER TABLE %[1]s ATTACH PARTITION %[2]s FOR VALUES FROM (decode('%[3]s', 'hex')) TO (decode('%[4]s', 'hex'));`,
			table, s.name(table), hex.EncodeToString(firstID(s.since)), hex.EncodeToString(firstID(s.until)))
	}
	if q.script(statements); q.err == nil {
		q.link.partitions = slices.Insert(spans, place, s)
	}
}

// makePartitionsAhead spares commits the work. It fails rather than keep them waiting while Postgres gathers statistics.
func (q *session) makePartitionsAhead(now time.Time) {
	q.later(`LOCK TABLE ONLY decisions, ONLY events IN SHARE UPDATE EXCLUSIVE MODE NOWAIT`)
	for ahead := range weeksAhead + 1 {
		q.makePartition(now.Add(time.Duration(ahead) * week))
	}
}

// dropPartitions drops, with their rows, the partitions of the log that end by a time. It leaves them
// if a reader is in the way, as it does on SQLite, so the caller goes on to delete what is left.
func (q *session) dropPartitions(before time.Time) {
	if !q.onPostgres() {
		return
	}
	var names []string
	for _, s := range q.partitions() {
		if !s.until.After(before) {
			names = append(names, s.name("decisions"), s.name("events"))
		}
	}
	if len(names) > 0 {
		q.link.partitions = nil
		q.script(`DO $$ DECLARE usual text := current_setting('lock_timeout'); BEGIN
			SET LOCAL lock_timeout = 50;
			DROP TABLE ` + strings.Join(names, ", ") + `;
			PERFORM set_config('lock_timeout', usual, true);
		EXCEPTION WHEN lock_not_available THEN END $$`)
	}
}

// holdLog, as the first thing in a read, keeps dropPartitions from taking rows out of its view.
func (q *session) holdLog() {
	if q.onPostgres() {
		// Preparing a statement would fix the view before the lock is held.
		q.script(`LOCK TABLE ONLY decisions, ONLY events IN ACCESS SHARE MODE`)
	}
}
