package store

import (
	"context"
	"fmt"
	"io/fs"
	"math"
	"strings"
	"time"
	"unsafe"

	"modernc.org/libc"
	sqlite3 "modernc.org/sqlite/lib"
)

// A rawSQLite is a connection that goes round database/sql, which would take most of a backup's time.
type rawSQLite struct {
	tls *libc.TLS
	db  uintptr
}

func openRawSQLite(path string) (*rawSQLite, error) {
	f := &rawSQLite{tls: libc.NewTLS()}
	var err error
	f.db, err = f.make(path, func(text, made uintptr) int32 {
		return sqlite3.Xsqlite3_open_v2(f.tls, text, made, sqlite3.SQLITE_OPEN_READWRITE|sqlite3.SQLITE_OPEN_NOMUTEX, 0)
	})
	if err != nil {
		f.close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	sqlite3.Xsqlite3_busy_timeout(f.tls, f.db, int32(time.Minute.Milliseconds()))
	return f, nil
}

// close rolls back what has not been committed.
func (f *rawSQLite) close() {
	sqlite3.Xsqlite3_close_v2(f.tls, f.db)
	f.tls.Close()
}

// make calls a function of SQLite's that makes an object from a text.
func (f *rawSQLite) make(text string, call func(text, made uintptr) int32) (uintptr, error) {
	const pointerSize = int(unsafe.Sizeof(uintptr(0)))
	terminated, err := libc.CString(text)
	if err != nil {
		return 0, err
	}
	defer libc.Xfree(f.tls, terminated)
	made := f.tls.Alloc(pointerSize)
	defer f.tls.Free(pointerSize)
	err = f.failure(call(terminated, made))
	return *(*uintptr)(unsafe.Pointer(&libc.GoBytes(made, pointerSize)[0])), err
}

func (f *rawSQLite) failure(code int32) error {
	if code == sqlite3.SQLITE_OK || code == sqlite3.SQLITE_DONE {
		return nil
	} else if f.db == 0 {
		return fmt.Errorf("%s", libc.GoString(sqlite3.Xsqlite3_errstr(f.tls, code)))
	}
	return fmt.Errorf("%s", libc.GoString(sqlite3.Xsqlite3_errmsg(f.tls, f.db)))
}

func (f *rawSQLite) prepare(statement string) (uintptr, error) {
	return f.make(statement, func(text, made uintptr) int32 { return sqlite3.Xsqlite3_prepare_v2(f.tls, f.db, text, -1, made, 0) })
}

// exec runs any number of statements.
func (f *rawSQLite) exec(_ context.Context, statements string) error {
	_, err := f.make(statements, func(text, _ uintptr) int32 { return sqlite3.Xsqlite3_exec(f.tls, f.db, text, 0, 0, 0) })
	return err
}

func (f *rawSQLite) scan(ctx context.Context, query string, visit func([]cell) error) error {
	statement, err := f.prepare(query)
	if err != nil {
		return err
	}
	defer sqlite3.Xsqlite3_finalize(f.tls, statement)
	cells := make([]cell, sqlite3.Xsqlite3_column_count(f.tls, statement))
	for {
		if code := sqlite3.Xsqlite3_step(f.tls, statement); code != sqlite3.SQLITE_ROW {
			return f.failure(code)
		}
		for i := range cells {
			value, c := sqlite3.Xsqlite3_column_value(f.tls, statement, int32(i)), &cells[i]
			switch kind := sqlite3.Xsqlite3_value_type(f.tls, value); kind {
			case sqlite3.SQLITE_NULL:
				c.kind, c.number, c.bytes = nullCell, 0, nil
			case sqlite3.SQLITE_INTEGER:
				c.kind, c.number = integerCell, sqlite3.Xsqlite3_value_int64(f.tls, value)
			case sqlite3.SQLITE_FLOAT:
				c.kind, c.number = realCell, int64(math.Float64bits(sqlite3.Xsqlite3_value_double(f.tls, value)))
			default:
				if c.kind = bytesCell; kind == sqlite3.SQLITE_TEXT {
					c.kind = textCell
				}
				start := sqlite3.Xsqlite3_value_blob(f.tls, value)
				c.bytes = libc.GoBytes(start, int(sqlite3.Xsqlite3_value_bytes(f.tls, value)))
			}
		}
		if err := visit(cells); err != nil {
			return err
		} else if err := ctx.Err(); err != nil {
			return err
		}
	}
}

func (f *rawSQLite) tables(ctx context.Context) ([]backupTable, error) {
	return listTables(ctx, f, `SELECT t.name, c.name FROM sqlite_schema t, pragma_table_info(t.name) c
		WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite_%' ORDER BY t.name, c.cid`)
}

func (f *rawSQLite) load(ctx context.Context, t backupTable, rows func(visit func([]cell) error) error) error {
	statement, err := f.prepare(`INSERT INTO "` + t.Name + `" (` + t.list() + `) VALUES (?` + strings.Repeat(", ?", len(t.Columns)-1) + `)`)
	if err != nil {
		return err
	}
	defer sqlite3.Xsqlite3_finalize(f.tls, statement)
	// SQLite reads a row's bytes from memory that is not Go's.
	var arena uintptr
	var room []byte
	defer func() { libc.Xfree(f.tls, arena) }()
	return rows(func(cells []cell) error {
		needed := 1
		for i := range cells {
			if cells[i].kind >= textCell {
				needed += len(cells[i].bytes)
			}
		}
		if needed > len(room) {
			libc.Xfree(f.tls, arena)
			if arena = libc.Xmalloc(f.tls, libc.Tsize_t(2*needed)); arena == 0 {
				return f.failure(sqlite3.SQLITE_NOMEM)
			}
			room = libc.GoBytes(arena, 2*needed)
		}
		used := 0
		for i := range cells {
			c, place := &cells[i], int32(i+1)
			var code int32
			switch c.kind {
			case nullCell:
				code = sqlite3.Xsqlite3_bind_null(f.tls, statement, place)
			case integerCell:
				code = sqlite3.Xsqlite3_bind_int64(f.tls, statement, place, c.number)
			case realCell:
				code = sqlite3.Xsqlite3_bind_double(f.tls, statement, place, math.Float64frombits(uint64(c.number)))
			default:
				bind := sqlite3.Xsqlite3_bind_blob
				if c.kind == textCell {
					bind = sqlite3.Xsqlite3_bind_text
				}
				size := copy(room[used:], c.bytes)
				code, used = bind(f.tls, statement, place, arena+uintptr(used), int32(size), 0), used+size
			}
			if code != sqlite3.SQLITE_OK {
				return f.failure(code)
			}
		}
		err := f.failure(sqlite3.Xsqlite3_step(f.tls, statement))
		if sqlite3.Xsqlite3_reset(f.tls, statement); err != nil {
			return err
		}
		return ctx.Err()
	})
}

func sqliteMigrations() []string {
	files, _ := fs.Glob(migrations, "migrations/sqlite/*.sql") // the pattern is valid
	return files
}

func knownFormat() int64 {
	files := sqliteMigrations()
	return versionOf(files[len(files)-1])
}

// migrate gives an empty file the schema of a format, and records that as goose does.
func (f *rawSQLite) migrate(ctx context.Context, format int64) error {
	script := `CREATE TABLE goose_db_version (id INTEGER PRIMARY KEY AUTOINCREMENT, version_id INTEGER NOT NULL, is_applied INTEGER NOT NULL, tstamp TIMESTAMP DEFAULT (datetime('now')));
		INSERT INTO goose_db_version (version_id, is_applied) VALUES (0, 1);`
	for _, file := range sqliteMigrations() {
		if statements, err := migrations.ReadFile(file); err != nil {
			return err
		} else if versionOf(file) <= format {
			script += fmt.Sprintf("%s\n; INSERT INTO goose_db_version (version_id, is_applied) VALUES (%d, 1);", statements, versionOf(file))
		}
	}
	return f.exec(ctx, script)
}

// tablesAt returns the tables that a backup of a format has: those that the migrations make.
func tablesAt(ctx context.Context, format int64) ([]backupTable, error) {
	f, err := openRawSQLite(":memory:")
	if err != nil {
		return nil, err
	}
	defer f.close()
	if err := f.migrate(ctx, format); err != nil {
		return nil, err
	}
	return f.tables(ctx)
}
