package store

import (
	"context"
	"encoding/binary"
	"iter"
	"unique"
)

// A session runs the statements of one transaction. It keeps the first error and
// runs nothing after it, so its users check once, at the end.
type session struct {
	ctx  context.Context
	db   connection
	link *link // db, on Postgres
	err  error
	caps *capBook

	largeCache bool // on SQLite, until the write ends
}

type connection interface {
	exec(ctx context.Context, statement string, args []any) (changed bool, err error)
	query(ctx context.Context, statement string, args []any) (cursor, error)
	script(ctx context.Context, statements string) error
	scan(ctx context.Context, query string, visit func([]cell) error) error
}

type cursor interface {
	Next() bool
	Scan(dest ...any) error
	finish() error
}

func (q *session) onPostgres() bool { return q.link != nil }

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
	changed, err := q.db.exec(q.ctx, statement, args)
	return !q.fail(err) && changed
}

// script runs any number of statements without parameters.
func (q *session) script(statements string) {
	if q.err == nil {
		q.fail(q.db.script(q.ctx, statements))
	}
}

// later is exec without waiting: on Postgres the statement travels with the next one that is waited for.
func (q *session) later(statement string, args ...any) { q.countLater(nil, statement, args...) }

// countLater is later, and adds 1 to changes, by the next flush, if the statement changes a row.
func (q *session) countLater(changes *int64, statement string, args ...any) {
	if q.onPostgres() && q.err == nil {
		q.fail(q.link.later(q.ctx, step{statement: statement, args: args, changes: changes}))
	} else if q.exec(statement, args...) && changes != nil {
		*changes++
	}
}

// flush waits for all that was left for later.
func (q *session) flush() {
	if q.onPostgres() && q.err == nil {
		q.fail(q.link.flush(q.ctx))
	}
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
		rows, err := r.q.db.query(r.q.ctx, r.statement, r.args)
		if r.q.fail(err) {
			return
		}
		defer func() { r.q.fail(rows.finish()) }()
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

// later scans each row into dest and calls visit, by the next flush or commit.
func (r query) later(visit func(), dest ...any) {
	if r.q.onPostgres() && r.q.err == nil {
		r.q.fail(r.q.link.later(r.q.ctx, step{statement: r.statement, args: r.args, visit: visit, dest: dest}))
		return
	}
	for range r.each(dest...) {
		visit()
	}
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
