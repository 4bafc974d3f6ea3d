package store

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

// LeaseTerm is how long a lease outlasts a holder that has died or stalled. It goes by the database's clock.
const LeaseTerm = 6 * time.Second

const (
	renewEvery = LeaseTerm / 3
	leaseRetry = 500 * time.Millisecond
)

// A lease is one holder's claim on a piece of work. One that has lapsed is still its holder's until another takes it.
type lease struct{ name, holder string }

// leasesKey is the key of a context's leases.
type leasesKey struct{}

func leasesOf(ctx context.Context) []lease {
	held, _ := ctx.Value(leasesKey{}).([]lease)
	return held
}

// unfenced returns a context for recording what has happened outside, which stays true whoever holds a lease now, and whatever the format.
func unfenced(ctx context.Context) context.Context {
	return context.WithValue(ctx, leasesKey{}, []lease(nil))
}

var errLeaseLost = ad.Errorf(ad.Unavailable, "this work stalled, and another process has taken it over")

// Exclusively runs work unless anyone, in any process, holds the lease of that name, and reports whether it did.
// If another takes the lease over, work's context ends and every write with that context fails.
func (s *Store) Exclusively(ctx context.Context, name string, work func(context.Context) error) (ran bool, err error) {
	l := lease{name, rand.Text()}
	if held, err := s.Held(ctx, name); held || err != nil { // spares those who wait a write
		return false, err
	}
	if err := s.write(ctx, func(q *session) { ran = q.takeLease(l) }); err != nil || !ran {
		return false, err
	}
	leased, end := context.WithCancelCause(context.WithValue(ctx, leasesKey{}, append(slices.Clone(leasesOf(ctx)), l)))
	var renewing sync.WaitGroup
	renewing.Go(func() { end(s.keepLease(leased, l)) })
	defer func() {
		end(nil)
		renewing.Wait()
		s.giveUp(ctx, l)
	}()
	if err = work(leased); err != nil && errors.Is(context.Cause(leased), errLeaseLost) {
		err = errLeaseLost
	}
	return true, err
}

// Lead runs work whenever it can get the lease of that name, until the context ends. Work should last as long as its context.
func (s *Store) Lead(ctx context.Context, name string, work func(context.Context)) {
	for ctx.Err() == nil {
		_, _ = s.Exclusively(ctx, name, func(ctx context.Context) error { // it fails while the store is down, which shows elsewhere
			work(ctx)
			return nil
		})
		pause(ctx, leaseRetry)
	}
}

// Held reports whether anyone holds the lease of that name.
func (s *Store) Held(ctx context.Context, name string) (held bool, err error) {
	err = s.glance(ctx, func(q *session) {
		held = q.query(`SELECT 1 FROM leases WHERE name = $1 AND ends > (SELECT now FROM clock)`, name).first(new(int))
	})
	return held, err
}

// Confirm fails if a lease of the context has been taken over. It belongs before a step that no transaction can undo.
func (s *Store) Confirm(ctx context.Context) error {
	if len(leasesOf(ctx)) == 0 {
		return nil
	}
	return s.read(ctx, (*session).fence)
}

// fence fails the session if a newer release has migrated the database, or a lease of its context has been taken over.
func (q *session) fence() {
	held, marked := q.ctx.Value(leasesKey{}).([]lease)
	if marked && held == nil {
		return
	}
	var format int64
	q.query(selectFormat).first(&format)
	q.requireFormat(format)
	for _, l := range held {
		if !q.query(`SELECT 1 FROM leases WHERE name = $1 AND holder = $2`, l.name, l.holder).first(new(int)) {
			q.fail(errLeaseLost)
		}
	}
}

// takeLease takes or renews a lease, unless it is another's and has not lapsed.
func (q *session) takeLease(l lease) bool {
	return q.exec(`INSERT INTO leases VALUES ($1, $2, (SELECT now FROM clock) + $3) ON CONFLICT (name) DO UPDATE
		SET holder = excluded.holder, ends = excluded.ends WHERE leases.holder = excluded.holder OR leases.ends <= (SELECT now FROM clock)`,
		l.name, l.holder, LeaseTerm.Milliseconds())
}

// keepLease renews a lease until the context ends or a lease of it is lost. An outage alone does not end the work.
func (s *Store) keepLease(ctx context.Context, l lease) error {
	for wait := renewEvery; pause(ctx, wait); {
		attempt, cancel := context.WithTimeout(ctx, LeaseTerm)
		err := s.write(attempt, func(q *session) { q.takeLease(l) }) // the write is fenced
		if cancel(); errors.Is(err, errLeaseLost) {
			return err
		} else if wait = renewEvery; err != nil {
			wait = leaseRetry
		}
	}
	return nil
}

func (s *Store) giveUp(ctx context.Context, l lease) {
	ctx, cancel := context.WithTimeout(unfenced(context.WithoutCancel(ctx)), renewEvery)
	defer cancel()
	_ = s.write(ctx, func(q *session) { q.exec(`DELETE FROM leases WHERE name = $1 AND holder = $2`, l.name, l.holder) }) // else it lapses
}

// pause waits, and reports whether the context outlasted the wait.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}

// Each running server holds a lease that is named after it.
const (
	serverPrefix = "server "
	liveServers  = `FROM leases WHERE name LIKE '` + serverPrefix + `%' AND ends > (SELECT now FROM clock)`
)

// Attend says that a server runs, for the next LeaseTerm.
func (s *Store) Attend(ctx context.Context, server string) error {
	return s.write(ctx, func(q *session) {
		q.exec(`DELETE FROM leases WHERE name LIKE '` + serverPrefix + `%' AND ends <= (SELECT now FROM clock)`)
		q.takeLease(lease{serverPrefix + server, server})
	})
}

// Leave says that a server has stopped.
func (s *Store) Leave(ctx context.Context, server string) {
	s.giveUp(ctx, lease{serverPrefix + server, server})
}

// Peers returns how many other servers run.
func (s *Store) Peers(ctx context.Context, server string) (peers int, err error) {
	err = s.glance(ctx, func(q *session) { q.query(`SELECT count(*) `+liveServers+` AND holder <> $1`, server).first(&peers) })
	return peers, err
}

// attended reports whether any server runs.
func (q *session) attended() bool { return q.query(`SELECT 1 ` + liveServers).first(new(int)) }
