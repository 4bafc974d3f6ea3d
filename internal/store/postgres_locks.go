package store

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// On Postgres two advisory locks, each held until its transaction ends, stand in for SQLite's one writer.
// Every write holds the first. So serials become visible in order, and what a write has read stays true.
// Every commit to the log holds the second, and so does a write from when it touches one of logTables.
// They are taken in that order, and each row is written under one of them, so nothing can deadlock.
const (
	writeLock = 1 + iota
	logLock
	indexLock // of the vector tables, which nothing else writes
)

// logTables are those that a commit to the log writes.
var logTables = []string{
	"decisions", "events", "slates", "lineups", "jobs", "further_orders", "caps", "frequencies",
	"totals", "journal", "counts", "blocks", "holdout_cells", "periods", "placement_totals",
}

// Postgres ends a transaction that is idle for so long, since its process may be frozen and others wait for its locks.
const (
	idleReading  = 10 * time.Minute
	idleWriting  = 4 * time.Second
	idleLogging  = time.Second
	totalLogging = 5 * time.Second // busy or idle, from Postgres 17 on
)

func takeLock(lock int) string {
	return fmt.Sprintf(`pg_advisory_xact_lock(%d, %d)`, applicationID, lock)
}

// limitTime sets limits for the rest of a transaction. A total of 0 is none.
func limitTime(idle, total time.Duration) string {
	return fmt.Sprintf(`SELECT set_config('idle_in_transaction_session_timeout', '%d', true),
		CASE WHEN current_setting('transaction_timeout', true) IS NOT NULL THEN set_config('transaction_timeout', '%d', true) END`,
		idle.Milliseconds(), total.Milliseconds())
}

var (
	lockWrites     = `SELECT ` + takeLock(writeLock)
	lockIndex      = `SELECT ` + takeLock(indexLock)
	lockLogAtEase  = `SELECT ` + takeLock(logLock)
	lockLogBriefly = limitTime(idleLogging, totalLogging) + ` FROM ` + takeLock(logLock)
)

func (l *link) lockFor(kind transactionKind) {
	switch kind {
	case writing:
		l.pending = append(l.pending, step{statement: lockWrites})
	case indexing:
		l.pending = append(l.pending, step{statement: lockIndex})
	default:
		l.lockLog()
	}
}

func (l *link) lockLog() {
	if l.holdsLog {
		return
	}
	statement := lockLogBriefly
	if l.atEase || l.server.options.Throwaway {
		statement = lockLogAtEase
	}
	l.pending, l.holdsLog = append(l.pending, step{statement: statement}), true
}

// lockLog keeps commits to the log out, on every server, until this write ends. Writing one of logTables does
// that by itself, so only a write that acts on what it has read of them needs it. Pages wait meanwhile.
func (q *session) lockLog() {
	if q.onPostgres() {
		q.link.lockLog()
	}
}

// guard takes the lock under which a table, if any, may be written.
func (l *link) guard(table string) error {
	if slices.Contains(logTables, table) {
		l.lockLog()
	} else if table != "" && l.kind == logging {
		return fmt.Errorf("a commit to the log wrote to %s, which is not among logTables", table)
	}
	return nil
}

// writtenTable returns the table that a statement writes, or "".
func writtenTable(statement string) string {
	statement = strings.TrimSpace(statement)
	for _, verb := range [...]string{"INSERT INTO ", "UPDATE ", "DELETE FROM "} {
		if rest, found := strings.CutPrefix(statement, verb); found {
			if end := strings.IndexAny(rest, " (\n"); end >= 0 {
				rest = rest[:end]
			}
			return strings.Trim(rest, `"`)
		}
	}
	return ""
}
