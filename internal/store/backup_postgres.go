package store

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"time"
	"unsafe"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/adloop/adloop/internal/ad"
)

// withPostgres runs body in a transaction on a database that need not have adloop's tables, nor the latest.
func withPostgres(ctx context.Context, db string, bodies map[transactionKind]func(*session)) error {
	p, err := newPostgres(db, Options{LockWait: time.Minute})
	if err == nil {
		defer p.close()
		q := &session{ctx: ctx}
		for _, kind := range []transactionKind{glancing, reading, indexing} {
			if body := bodies[kind]; body != nil && q.err == nil {
				p.run(q, kind, body)
			}
		}
		err = q.err
	}
	if err != nil && ad.CodeOf(err) != ad.Conflict {
		return fmt.Errorf("%s: %w", Name(db), err)
	}
	return err
}

// neverIdle lets a transaction wait while archives are read or written.
var neverIdle = limitTime(0, 0)

func (q *session) holdLogForLong() {
	if q.holdLog(); q.onPostgres() {
		q.script(neverIdle)
	}
}

func snapshotPostgres(ctx context.Context, db string, body func(*session)) error {
	return withPostgres(ctx, db, map[transactionKind]func(*session){
		glancing: func(q *session) {
			if q.postgresFormat() == 0 {
				q.fail(ad.Errorf(ad.NotFound, "no such database: it has none of adloop's tables"))
			}
		},
		reading: func(q *session) {
			q.holdLogForLong()
			body(q)
		},
	})
}

const postgresColumns = `SELECT CAST(relname AS text) COLLATE "C", CAST(attname AS text) FROM pg_class c JOIN pg_attribute ON attrelid = c.oid
	WHERE relnamespace = to_regnamespace('` + postgresSchema + `') AND relkind IN ('r', 'p') AND NOT relispartition AND attnum > 0 AND NOT attisdropped
	ORDER BY 1, attnum`

func (l *link) scan(ctx context.Context, query string, visit func([]cell) error) error {
	_, err := l.typedScan(ctx, query, visit)
	return err
}

// typedScan reads results in their binary format, and returns the types of the query's columns.
func (l *link) typedScan(ctx context.Context, query string, visit func([]cell) error) (types []uint32, err error) {
	if err := l.flush(ctx); err != nil {
		return nil, err
	}
	var visitErr error
	err = l.roundTrip(ctx, func() error {
		querying, stop := context.WithCancel(ctx)
		defer stop()
		result := l.conn.PgConn().ExecParams(querying, query, nil, nil, nil, []int16{pgtype.BinaryFormatCode})
		for _, field := range result.FieldDescriptions() {
			types = append(types, field.DataTypeOID)
		}
		cells := make([]cell, len(types))
		for visitErr == nil && result.NextRow() {
			for i, value := range result.Values() {
				if !cells[i].fromPostgres(types[i], value) {
					visitErr = fmt.Errorf("a backup cannot hold values of Postgres's type %d", types[i])
				}
			}
			if visitErr == nil {
				l.waits.Add(1) // a slow visit is no silence of the server's
				visitErr = visit(cells)
				l.waits.Add(1)
			}
		}
		if visitErr != nil {
			stop()
		}
		_, err := result.Close()
		return err
	})
	return types, cmp.Or(visitErr, err)
}

func (c *cell) fromPostgres(columnType uint32, value []byte) bool {
	if value == nil {
		*c = cell{}
		return true
	}
	switch c.kind = integerCell; columnType {
	case pgtype.BoolOID:
		c.number = int64(value[0])
	case pgtype.Int2OID:
		c.number = int64(int16(binary.BigEndian.Uint16(value)))
	case pgtype.Int4OID:
		c.number = int64(int32(binary.BigEndian.Uint32(value)))
	case pgtype.Int8OID:
		c.number = int64(binary.BigEndian.Uint64(value))
	case pgtype.Float8OID:
		c.kind, c.number = realCell, int64(binary.BigEndian.Uint64(value))
	case pgtype.TextOID:
		c.kind, c.bytes = textCell, unescapeText(value)
	case pgtype.ByteaOID:
		c.kind, c.bytes = bytesCell, value
	default:
		return false
	}
	return true
}

// appendPostgres reports false for a value that a column of the type cannot hold, as SQLite's can any.
func (c *cell) appendPostgres(to []byte, columnType uint32) ([]byte, bool) {
	be := binary.BigEndian
	switch whole := c.kind == integerCell; {
	case c.kind == nullCell:
		return be.AppendUint32(to, math.MaxUint32), true
	case columnType == pgtype.Int8OID && whole, columnType == pgtype.Float8OID && c.kind == realCell:
		return be.AppendUint64(be.AppendUint32(to, 8), uint64(c.number)), true
	case columnType == pgtype.Int4OID && whole:
		return be.AppendUint32(be.AppendUint32(to, 4), uint32(c.number)), int64(int32(c.number)) == c.number
	case columnType == pgtype.Int2OID && whole:
		return be.AppendUint16(be.AppendUint32(to, 2), uint16(c.number)), int64(int16(c.number)) == c.number
	case columnType == pgtype.BoolOID && whole:
		return append(be.AppendUint32(to, 1), byte(c.number)), uint64(c.number) <= 1
	case columnType == pgtype.TextOID && c.kind >= textCell:
		text := escapeText(unsafe.String(unsafe.SliceData(c.bytes), len(c.bytes)))
		return append(be.AppendUint32(to, uint32(len(text))), text...), true
	case columnType == pgtype.ByteaOID && c.kind >= textCell:
		return append(be.AppendUint32(to, uint32(len(c.bytes))), c.bytes...), true
	}
	return to, false
}

const (
	copyHeader = "PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00"
	copyBytes  = 2 << 20
)

// copyTable sends one part of the rows while it spells the next.
func (q *session) copyTable(t backupTable, rows cellRows) error {
	ctx, l, partitioned := q.ctx, q.link, slices.Contains(partitionedTables, t.Name)
	types, err := l.typedScan(ctx, `SELECT `+t.list()+` FROM "`+t.Name+`" LIMIT 0`, nil)
	if err != nil {
		return err
	}
	part, spare, sent := []byte(copyHeader), []byte(copyHeader), make(chan error, 1)
	sent <- nil
	send := func() error {
		if err := <-sent; err != nil {
			sent <- err
			return err
		}
		full := append(part, 0xff, 0xff)
		part, spare = spare[:len(copyHeader)], full
		go func() {
			sent <- l.roundTrip(ctx, func() error {
				_, err := l.conn.PgConn().CopyFrom(ctx, bytes.NewReader(full), `COPY "`+t.Name+`" (`+t.list()+`) FROM STDIN (FORMAT binary)`)
				return err
			})
		}()
		return nil
	}
	var spans []span
	add := func(cells []cell) error {
		if partitioned {
			var id ad.RequestID
			copy(id[:], cells[0].bytes)
			if _, found := findSpan(spans, id.Time()); !found {
				q.fail(<-sent) // the connection is free until that is put back
				q.makePartition(id.Time())
				spans = slices.Clone(l.partitions)
				sent <- q.err
			}
		}
		part = binary.BigEndian.AppendUint16(part, uint16(len(cells)))
		for i := range cells {
			var fits bool
			if part, fits = cells[i].appendPostgres(part, types[i]); !fits {
				return ad.Errorf(ad.Invalid, "%s.%s has a value that is not of its column's type, which Postgres cannot hold", t.Name, t.Columns[i])
			}
		}
		return nil
	}
	err = rows(func(cells []cell) error {
		for row := range slices.Chunk(cells, len(types)) {
			if err := add(row); err != nil {
				return err
			}
		}
		if len(part) < copyBytes {
			return nil
		}
		return send()
	})
	if err == nil && len(part) > len(copyHeader) {
		err = send()
	}
	return cmp.Or(err, <-sent)
}
