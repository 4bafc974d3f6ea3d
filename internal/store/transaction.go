package store

import (
	"context"
	"errors"
	"sync/atomic"
)

// read runs body on one consistent view of the database.
func (s *Store) read(ctx context.Context, body func(*session)) error {
	return s.run(ctx, reading, body)
}

// glance is read for a body of one statement, which needs no transaction around it.
func (s *Store) glance(ctx context.Context, body func(*session)) error {
	return s.run(ctx, glancing, body)
}

// write runs body in a transaction, which it commits unless the session fails. No two writes overlap,
// in any process. On Postgres, commits to the log go on meanwhile; see lockLog.
func (s *Store) write(ctx context.Context, body func(*session)) error {
	if err := s.writing.enter(ctx); err != nil {
		return err
	}
	defer s.writing.leave()
	return s.writing.note(s.run(ctx, writing, func(q *session) {
		q.fence()
		body(q)
	}))
}

// unhurried lets a write take its time, and on SQLite more memory. It is for work that no server is waiting on.
func (q *session) unhurried() {
	if q.onPostgres() {
		q.link.atEase = true
		q.later(limitTime(idleReading, 0))
	} else {
		q.script(largeCache)
		q.largeCache = true
	}
}

func (s *Store) run(ctx context.Context, kind transactionKind, body func(*session)) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	q := &session{ctx: ctx, caps: &s.caps}
	s.database.run(q, kind, body)
	return q.err
}

// A lane lets the writes of this process use one connection in turn.
type lane struct {
	turn     chan struct{}
	lockouts atomic.Int64 // writes that gave up waiting
	lockout  error        // why the last of them did
}

func newLane() *lane { return &lane{turn: make(chan struct{}, 1)} }

// enter waits for the caller's turn. It fails if a write ahead in the queue gave up waiting,
// or each in the queue would wait out the same lock after the other.
func (l *lane) enter(ctx context.Context) error {
	lockouts := l.lockouts.Load()
	select {
	case l.turn <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	if l.lockouts.Load() != lockouts {
		defer l.leave()
		return l.lockout
	}
	return nil
}

func (l *lane) leave() { <-l.turn }

// note passes on the error of the write whose turn it is.
func (l *lane) note(err error) error {
	if errors.Is(err, errLocked) || errors.Is(err, errSilent) {
		l.lockout = err
		l.lockouts.Add(1)
	}
	return err
}
