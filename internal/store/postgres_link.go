package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
)

// A link is a connection to Postgres. It holds statements back until a result is needed, and then sends them in one round trip.
type link struct {
	server *postgres
	kind   transactionKind // that its settings are for
	conn   *pgx.Conn

	pending          []step
	answered         bool // the server has answered in this transaction
	holdsLog, atEase bool
	partitions       []span // in order; nil until read
	columns          map[string][]string

	// For the watcher, and for close.
	waits   atomic.Int64 // odd while an answer is awaited
	mu      sync.Mutex
	socket  net.Conn
	process int32
	ended   error // why the socket was closed under the connection
	busy    bool
}

// A step is a statement with what to do with its result.
type step struct {
	statement string
	args      []any
	changes   *int64 // counts it if it changes a row
	visit     func() // for each row, once that is in dest
	dest      []any
}

const mostPending = 500

func (l *link) begin(kind transactionKind) {
	l.mu.Lock()
	l.busy = true
	l.mu.Unlock()
	l.answered, l.holdsLog, l.atEase = false, false, false
	if kind != logging { // which writes only the present, and so nothing that another process drops
		l.partitions = nil
	}
	switch kind {
	case glancing:
	case reading:
		l.pending = append(l.pending, step{statement: `BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY`})
	default:
		l.pending = append(l.pending, step{statement: `BEGIN ISOLATION LEVEL READ COMMITTED`})
		l.lockFor(kind)
	}
}

// commit never sends COMMIT in a round trip that may be repeated, since the first try may have got through.
func (l *link) commit(ctx context.Context) error {
	if !l.answered {
		if err := l.flush(ctx); err != nil {
			return err
		}
	}
	l.pending = append(l.pending, step{statement: `COMMIT`})
	return l.flush(ctx)
}

// end rolls back what has not been committed.
func (l *link) end(ctx context.Context) {
	l.pending = nil
	if l.conn != nil && (l.conn.IsClosed() || l.conn.PgConn().TxStatus() != 'I') {
		l.partitions = nil // some may have been made in vain
		l.waits.Add(1)
		if _, err := l.conn.Exec(context.WithoutCancel(ctx), `ROLLBACK`); err != nil {
			l.hangUp()
		}
		l.waits.Add(1)
	}
	l.mu.Lock()
	l.busy = false
	l.mu.Unlock()
}

func (l *link) hangUp() {
	ctx, cancel := context.WithTimeout(context.Background(), connectTimeout)
	defer cancel()
	_ = l.conn.Close(ctx) // nothing is left to lose
	l.conn = nil
}

func (l *link) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ended = errClosed; l.busy && l.socket != nil {
		_ = l.socket.Close() // its user gets the error
	} else if !l.busy && l.conn != nil {
		l.hangUp()
	}
}

func (l *link) endedBy() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.ended
}

func (l *link) connect(ctx context.Context) error {
	if errors.Is(l.endedBy(), errClosed) {
		return errClosed
	}
	conn, process, err := l.server.dial(ctx, l.kind)
	if err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if errors.Is(l.ended, errClosed) {
		return cmp.Or(conn.Close(ctx), errClosed)
	}
	l.conn, l.socket, l.process, l.ended = conn, conn.PgConn().Conn(), process, nil
	l.columns, l.partitions = map[string][]string{}, nil
	return nil
}

// roundTrip runs an exchange. The first of a transaction is repeated if it finds that the connection broke while it was idle.
func (l *link) roundTrip(ctx context.Context, exchange func() error) error {
	for {
		fresh := l.conn == nil
		if fresh {
			if err := l.connect(ctx); err != nil {
				return err
			}
		}
		l.waits.Add(1)
		err := exchange()
		l.waits.Add(1)
		if err == nil || fresh || l.answered || !l.conn.IsClosed() || ctx.Err() != nil || l.endedBy() != nil {
			l.answered = true
			return l.explain(ctx, err)
		}
		l.hangUp()
	}
}

func (l *link) explain(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	return cmp.Or(l.endedBy(), explain(ctx, err))
}

// add holds a statement back, after the lock that it needs.
func (l *link) add(s step) error {
	if err := l.guard(writtenTable(s.statement)); err != nil {
		return err
	}
	s.args = encodeValues(s.args)
	l.pending = append(l.pending, s)
	return nil
}

func (l *link) later(ctx context.Context, s step) error {
	if err := l.add(s); err != nil || len(l.pending) < mostPending {
		return err
	}
	return l.flush(ctx)
}

func (l *link) exec(ctx context.Context, statement string, args []any) (bool, error) {
	var changes int64
	if err := l.add(step{statement: statement, args: args, changes: &changes}); err != nil {
		return false, err
	}
	err := l.flush(ctx)
	return changes > 0, err
}

func (l *link) flush(ctx context.Context) error {
	steps := l.pending
	if l.pending = nil; len(steps) == 0 {
		return nil
	}
	return l.roundTrip(ctx, func() error {
		results, err := l.send(ctx, steps, len(steps))
		return cmp.Or(err, results.Close())
	})
}

func (l *link) query(ctx context.Context, statement string, args []any) (cursor, error) {
	if err := l.add(step{statement: statement, args: args}); err != nil {
		return nil, err
	}
	steps, c := l.pending, &postgresCursor{ctx: ctx, link: l}
	l.pending = nil
	return c, l.roundTrip(ctx, func() (err error) {
		if c.results, err = l.send(ctx, steps, len(steps)-1); err == nil {
			c.rows.Rows, err = c.results.Query()
		}
		if err != nil {
			_ = c.results.Close() // the first error is the cause
		}
		return err
	})
}

// send sends steps, and takes in the results of so many of them.
func (l *link) send(ctx context.Context, steps []step, taken int) (pgx.BatchResults, error) {
	var batch pgx.Batch
	for _, s := range steps {
		batch.Queue(s.statement, s.args...)
	}
	results := l.conn.SendBatch(ctx, &batch)
	for _, s := range steps[:taken] {
		if err := s.receive(results); err != nil {
			return results, err
		}
		l.answered = true
	}
	return results, nil
}

func (s *step) receive(results pgx.BatchResults) error {
	if s.visit == nil {
		tag, err := results.Exec()
		if s.changes != nil && tag.RowsAffected() > 0 {
			*s.changes++
		}
		return err
	}
	found, err := results.Query()
	if err != nil {
		return err
	}
	rows := decodedRows{Rows: found}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(s.dest...); err != nil {
			return err
		}
		s.visit()
	}
	return rows.Err()
}

// script runs any number of statements without parameters.
func (l *link) script(ctx context.Context, statements string) error {
	if err := l.flush(ctx); err != nil {
		return err
	}
	return l.roundTrip(ctx, func() error { return l.conn.PgConn().Exec(ctx, statements).Close() })
}

// copy writes rows to the first columns of a table.
func (l *link) copy(ctx context.Context, table string, columns int, cells []any) error {
	if err := l.guard(table); err != nil {
		return err
	}
	var names []string
	if len(l.columns[table]) < columns {
		var name string
		l.pending = append(l.pending, step{
			statement: `SELECT attname FROM pg_attribute WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped ORDER BY attnum`,
			args:      []any{table}, visit: func() { names = append(names, name) }, dest: []any{&name},
		})
	}
	if err := l.flush(ctx); err != nil {
		return err
	}
	if names != nil {
		l.columns[table] = names
	}
	if names, cells = l.columns[table], encodeValues(cells); len(names) < columns {
		return fmt.Errorf("the table %s has fewer than %d columns", table, columns)
	}
	return l.roundTrip(ctx, func() error {
		_, err := l.conn.CopyFrom(ctx, pgx.Identifier{table}, names[:columns],
			pgx.CopyFromSlice(len(cells)/columns, func(row int) ([]any, error) { return cells[row*columns:][:columns], nil }))
		return err
	})
}

// A postgresCursor reads rows as they arrive.
type postgresCursor struct {
	ctx     context.Context
	link    *link
	results pgx.BatchResults
	rows    decodedRows
}

func (c *postgresCursor) Next() bool {
	c.link.waits.Add(1)
	defer c.link.waits.Add(1)
	return c.rows.Next()
}

func (c *postgresCursor) Scan(dest ...any) error { return c.rows.Scan(dest...) }

func (c *postgresCursor) finish() error {
	c.link.waits.Add(1)
	defer c.link.waits.Add(1)
	c.rows.Close()
	return c.link.explain(c.ctx, cmp.Or(c.rows.Err(), c.results.Close()))
}
