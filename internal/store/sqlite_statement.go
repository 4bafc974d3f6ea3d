package store

import (
	"context"
	"fmt"
	"math"
	"strconv"

	"modernc.org/libc"
	sqlite3 "modernc.org/sqlite/lib"
)

// A sqliteStatement is prepared, and is the cursor of its own rows.
type sqliteStatement struct {
	*sqliteConnection
	handle              uintptr
	places              []int // of each parameter's argument
	parameters, columns []cell

	// SQLite reads the bytes of parameters from memory that is not Go's.
	arena uintptr
	room  []byte

	ctx  context.Context
	step int32 // the result of the last one
}

func (c *sqliteConnection) prepare(ctx context.Context, statement string) (*sqliteStatement, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	s := c.statements[statement]
	if s == nil {
		handle, err := c.make(statement, func(text, made uintptr) int32 {
			return sqlite3.Xsqlite3_prepare_v3(c.tls, c.db, text, -1, sqlite3.SQLITE_PREPARE_PERSISTENT, made, 0)
		})
		if err != nil {
			return nil, interrupted(ctx, err)
		}
		s = &sqliteStatement{sqliteConnection: c, handle: handle, places: make([]int, sqlite3.Xsqlite3_bind_parameter_count(c.tls, handle))}
		for i := range s.places { // to SQLite $2 is a name, and it numbers names as they come
			s.places[i] = i
			if name := libc.GoString(sqlite3.Xsqlite3_bind_parameter_name(c.tls, handle, int32(i+1))); name != "" {
				number, _ := strconv.Atoi(name[1:]) // ours have no other names
				s.places[i] = number - 1
			}
		}
		s.parameters, s.columns = make([]cell, len(s.places)), make([]cell, sqlite3.Xsqlite3_column_count(c.tls, handle))
		c.statements[statement] = s
	}
	s.ctx, s.step = ctx, sqlite3.SQLITE_OK
	return s, nil
}

// makeRoom gives the arena a size, or up to a few times that.
func (s *sqliteStatement) makeRoom(size int) error {
	const alwaysKept = 16 << 10
	if size < len(s.room) && len(s.room) <= max(8*size, alwaysKept) {
		return nil
	}
	sqlite3.Xsqlite3_clear_bindings(s.tls, s.handle)
	libc.Xfree(s.tls, s.arena)
	size += size/2 + 1
	if s.arena, s.room = libc.Xmalloc(s.tls, libc.Tsize_t(size)), nil; s.arena == 0 {
		return fmt.Errorf("no memory for %d bytes", size)
	}
	s.room = libc.GoBytes(s.arena, size)
	return nil
}

// bind sets every parameter. It keeps none of the cells' bytes.
func (s *sqliteStatement) bind(cells []cell) error {
	size, used := 0, 0
	for i := range cells {
		if cells[i].kind >= textCell {
			size += len(cells[i].bytes)
		}
	}
	if err := s.makeRoom(size); err != nil {
		return err
	}
	for i := range cells {
		c, place := &cells[i], int32(i+1)
		var code int32
		switch c.kind {
		case nullCell:
			code = sqlite3.Xsqlite3_bind_null(s.tls, s.handle, place)
		case integerCell:
			code = sqlite3.Xsqlite3_bind_int64(s.tls, s.handle, place, c.number)
		case realCell:
			code = sqlite3.Xsqlite3_bind_double(s.tls, s.handle, place, c.real())
		default:
			bind := sqlite3.Xsqlite3_bind_blob
			if c.kind == textCell {
				bind = sqlite3.Xsqlite3_bind_text
			}
			size := copy(s.room[used:], c.bytes)
			code, used, c.bytes = bind(s.tls, s.handle, place, s.arena+uintptr(used), int32(size), 0), used+size, nil
		}
		if code != sqlite3.SQLITE_OK {
			return s.failure(code)
		}
	}
	return nil
}

// run takes every step, and ignores any rows.
func (s *sqliteStatement) run() error {
	for s.Next() {
		continue
	}
	return s.finish()
}

func (s *sqliteStatement) Next() bool {
	s.step = sqlite3.Xsqlite3_step(s.tls, s.handle)
	return s.step == sqlite3.SQLITE_ROW
}

// row returns cells whose bytes are valid until the next step.
func (s *sqliteStatement) row() []cell {
	for i := range s.columns {
		value, c := sqlite3.Xsqlite3_column_value(s.tls, s.handle, int32(i)), &s.columns[i]
		switch kind := sqlite3.Xsqlite3_value_type(s.tls, value); kind {
		case sqlite3.SQLITE_NULL:
			*c = cell{}
		case sqlite3.SQLITE_INTEGER:
			c.kind, c.number = integerCell, sqlite3.Xsqlite3_value_int64(s.tls, value)
		case sqlite3.SQLITE_FLOAT:
			c.kind, c.number = realCell, int64(math.Float64bits(sqlite3.Xsqlite3_value_double(s.tls, value)))
		default:
			if c.kind = bytesCell; kind == sqlite3.SQLITE_TEXT {
				c.kind = textCell
			}
			start := sqlite3.Xsqlite3_value_blob(s.tls, value)
			if c.bytes = libc.GoBytes(start, int(sqlite3.Xsqlite3_value_bytes(s.tls, value))); c.bytes == nil {
				c.bytes = []byte{}
			}
		}
	}
	return s.columns
}

func (s *sqliteStatement) Scan(dest ...any) error { return scanCells(s.row(), dest) }

// finish also fails if a statement that was left early cannot end, as a write may not.
func (s *sqliteStatement) finish() error {
	code := sqlite3.Xsqlite3_reset(s.tls, s.handle)
	if s.step != sqlite3.SQLITE_ROW && s.step != sqlite3.SQLITE_DONE && s.step != sqlite3.SQLITE_OK {
		code = s.step
	}
	err := interrupted(s.ctx, s.failure(code))
	s.ctx = nil
	return err
}
