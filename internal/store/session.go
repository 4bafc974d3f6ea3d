package store

import (
	"context"
	"database/sql"
	"encoding/binary"
	"errors"
	"iter"
	"unique"
)

// A session runs the statements of one transaction. It keeps the first error and
// runs nothing after it, so its users check once, at the end.
type session struct {
	ctx context.Context
	db  interface {
		ExecContext(context.Context, string, ...any) (sql.Result, error)
		QueryContext(context.Context, string, ...any) (*sql.Rows, error)
	}
	err  error
	caps *capBook // of a write
}

// read runs body on one consistent view of the database.
func (s *Store) read(ctx context.Context, body func(*session)) error {
	tx, err := s.readers.BeginTx(ctx, &sql.TxOptions{ReadOnly: true})
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // nothing was written
	q := &session{ctx: ctx, db: tx}
	body(q)
	return q.err
}

// write runs body in a transaction, which it commits unless the session fails.
func (s *Store) write(ctx context.Context, body func(*session)) error {
	defer s.writing.Unlock()
	if err := s.awaitTurn(); err != nil {
		return err
	}
	return s.transact(ctx, body)
}

// awaitTurn locks s.writing. It fails if a write ahead in the queue gave up on another process,
// or each in the queue would wait out the same lock after the other.
func (s *Store) awaitTurn() error {
	lockouts := s.lockouts.Load()
	s.writing.Lock()
	if s.lockouts.Load() != lockouts {
		return errLocked
	}
	return nil
}

// transact is write for a caller that holds s.writing.
func (s *Store) transact(ctx context.Context, body func(*session)) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	// The driver starts a goroutine for each statement that can be cancelled.
	q := &session{ctx: context.WithoutCancel(ctx), db: s.writer, caps: &s.caps}
	if q.exec(beginWrite); q.err != nil {
		return s.outage(q.err)
	}
	committed := false
	defer func() {
		if !committed {
			_, _ = s.writer.ExecContext(q.ctx, "ROLLBACK") // some errors have rolled back already
		}
	}()
	body(q)
	q.exec("COMMIT")
	committed = q.err == nil
	return s.outage(q.err)
}

// fail records err, if it is the first, and reports whether the session has failed.
func (q *session) fail(err error) bool {
	if q.err == nil {
		q.err = err
	}
	return q.err != nil
}

// exec runs a statement and reports whether it changed a row.
func (q *session) exec(statement string, args ...any) bool {
	if q.err != nil {
		return false
	}
	result, err := q.db.ExecContext(q.ctx, statement, args...)
	if q.fail(err) {
		return false
	}
	changed, err := result.RowsAffected()
	return !q.fail(err) && changed > 0
}

// A query is a statement whose rows have not been asked for yet.
type query struct {
	q         *session
	statement string
	args      []any
}

func (q *session) query(statement string, args ...any) query { return query{q, statement, args} }

// each scans the rows into dest, one after the other. No other statement may run meanwhile.
func (r query) each(dest ...any) iter.Seq[struct{}] {
	return func(yield func(struct{}) bool) {
		if r.q.err != nil {
			return
		}
		rows, err := r.q.db.QueryContext(r.q.ctx, r.statement, r.args...)
		if r.q.fail(err) {
			return
		}
		defer func() { r.q.fail(errors.Join(rows.Err(), rows.Close())) }()
		for rows.Next() {
			if r.q.fail(rows.Scan(dest...)) || !yield(struct{}{}) {
				return
			}
		}
	}
}

// first scans the first row into dest and reports whether there was one.
func (r query) first(dest ...any) bool {
	for range r.each(dest...) {
		return true
	}
	return false
}

// A writer is the one connection that writes. It prepares each statement once.
type writer struct {
	conn       *sql.Conn
	statements map[string]*sql.Stmt
}

func (w *writer) prepare(ctx context.Context, statement string) (*sql.Stmt, error) {
	if prepared, ok := w.statements[statement]; ok {
		return prepared, nil
	}
	prepared, err := w.conn.PrepareContext(ctx, statement)
	if err == nil {
		w.statements[statement] = prepared
	}
	return prepared, err
}

func (w *writer) ExecContext(ctx context.Context, statement string, args ...any) (sql.Result, error) {
	prepared, err := w.prepare(ctx, statement)
	if err != nil {
		return nil, err
	}
	return prepared.ExecContext(ctx, args...)
}

func (w *writer) QueryContext(ctx context.Context, statement string, args ...any) (*sql.Rows, error) {
	prepared, err := w.prepare(ctx, statement)
	if err != nil {
		return nil, err
	}
	return prepared.QueryContext(ctx, args...)
}

func (w *writer) close() error {
	var errs []error
	for _, prepared := range w.statements {
		errs = append(errs, prepared.Close())
	}
	return errors.Join(append(errs, w.conn.Close())...)
}

// intern makes equal texts share their bytes. A server keeps many, and the garbage collector visits each copy.
func intern(texts ...*string) {
	for _, text := range texts {
		*text = unique.Make(*text).Value()
	}
}

// orNull stores empty text or bytes as NULL.
func orNull[T string | []byte](value T) any {
	if len(value) == 0 {
		return nil
	}
	return value
}

// pack stores numbers as little-endian bytes.
func pack[T float32 | uint32](numbers []T) []byte {
	packed, _ := binary.Append([]byte{}, binary.LittleEndian, numbers) // both types have a fixed size
	return packed
}

// unpack reverses pack, into as many of numbers as there are bytes for.
func unpack[T float32 | uint32](numbers []T, packed []byte) []T {
	numbers = numbers[:min(len(numbers), len(packed)/4)]
	_, _ = binary.Decode(packed, binary.LittleEndian, numbers) // there are enough bytes
	return numbers
}

func unpackVector(packed []byte) []float32 {
	if len(packed) == 0 {
		return nil
	}
	return unpack(make([]float32, len(packed)/4), packed)
}
