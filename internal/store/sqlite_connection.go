package store

import (
	"context"
	"fmt"
	"sync"
	"time"
	"unsafe"

	"modernc.org/libc"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// A sqliteConnection calls SQLite itself, since database/sql would take more time than the statements do.
// It prepares each statement once, and is for one goroutine at a time.
type sqliteConnection struct {
	tls        *libc.TLS
	db         uintptr
	statements map[string]*sqliteStatement
}

// statementsKept is above the number of the store's statements, but some are spelt anew for their arguments.
const statementsKept = 400

// Where there is no fdatasync, commits keep to fsync.
var useFdatasync = sync.OnceFunc(func() { _, _ = sqlite.Fdatasync(true) })

// connectSQLite opens a file that exists, and runs some statements that set the connection up.
func connectSQLite(path string, lockWait time.Duration, settings string) (c *sqliteConnection, err error) {
	useFdatasync()
	c = &sqliteConnection{tls: libc.NewTLS(), statements: map[string]*sqliteStatement{}}
	c.db, err = c.make(path, func(text, made uintptr) int32 {
		return sqlite3.Xsqlite3_open_v2(c.tls, text, made, sqlite3.SQLITE_OPEN_READWRITE|sqlite3.SQLITE_OPEN_NOMUTEX, 0)
	})
	if err == nil {
		c.waitForLocks(lockWait)
		// On macOS only a full flush gets past the disk's own cache. Any connection may be the one that empties the write-ahead log.
		err = c.script(context.Background(), `PRAGMA fullfsync = ON;`+settings)
	}
	if err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (c *sqliteConnection) waitForLocks(wait time.Duration) {
	sqlite3.Xsqlite3_busy_timeout(c.tls, c.db, int32(wait.Milliseconds()))
}

// close rolls back what has not been committed.
func (c *sqliteConnection) close() {
	c.forgetStatements()
	sqlite3.Xsqlite3_close_v2(c.tls, c.db)
	c.tls.Close()
}

func (c *sqliteConnection) forgetStatements() {
	for _, s := range c.statements {
		sqlite3.Xsqlite3_finalize(c.tls, s.handle)
		libc.Xfree(c.tls, s.arena)
	}
	clear(c.statements)
}

// end rolls back what has not been committed. Some errors have done that already.
func (c *sqliteConnection) end() {
	if sqlite3.Xsqlite3_get_autocommit(c.tls, c.db) == 0 {
		_, _ = c.exec(context.Background(), `ROLLBACK`, nil) // if it fails, so does the next BEGIN
	}
	if len(c.statements) > statementsKept {
		c.forgetStatements()
	}
}

// interruptOn ends the running statement when a context does. The connection stays open until stop has returned.
func (c *sqliteConnection) interruptOn(ctx context.Context) (stop func()) {
	done := make(chan struct{})
	cancel := context.AfterFunc(ctx, func() {
		defer close(done)
		tls := libc.NewTLS()
		defer tls.Close()
		sqlite3.Xsqlite3_interrupt(tls, c.db)
	})
	return func() {
		if !cancel() {
			<-done
		}
	}
}

// make calls a function of SQLite's that makes an object from a text.
func (c *sqliteConnection) make(text string, call func(text, made uintptr) int32) (uintptr, error) {
	const pointerSize = int(unsafe.Sizeof(uintptr(0)))
	terminated, err := libc.CString(text)
	if err != nil {
		return 0, err
	}
	defer libc.Xfree(c.tls, terminated)
	made := c.tls.Alloc(pointerSize)
	defer c.tls.Free(pointerSize)
	err = c.failure(call(terminated, made))
	return *(*uintptr)(unsafe.Pointer(&libc.GoBytes(made, pointerSize)[0])), err
}

// A sqliteError has one of SQLite's primary result codes.
type sqliteError struct {
	code    int
	message string
}

func (e *sqliteError) Error() string { return e.message }
func (e *sqliteError) Code() int     { return e.code }

func (c *sqliteConnection) failure(code int32) error {
	switch {
	case code == sqlite3.SQLITE_OK || code == sqlite3.SQLITE_DONE:
		return nil
	case c.db == 0:
		return &sqliteError{int(code), libc.GoString(sqlite3.Xsqlite3_errstr(c.tls, code))}
	}
	return &sqliteError{int(code), libc.GoString(sqlite3.Xsqlite3_errmsg(c.tls, c.db))}
}

// interrupted gives the context's error in place of the one that interruptOn has caused.
func interrupted(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil && sqliteCode(err) == sqlite3.SQLITE_INTERRUPT {
		return ctx.Err()
	}
	return err
}

func (c *sqliteConnection) script(ctx context.Context, statements string) error {
	_, err := c.make(statements, func(text, _ uintptr) int32 { return sqlite3.Xsqlite3_exec(c.tls, c.db, text, 0, 0, 0) })
	return interrupted(ctx, err)
}

func (c *sqliteConnection) exec(ctx context.Context, statement string, args []any) (bool, error) {
	s, err := c.start(ctx, statement, args)
	if err != nil {
		return false, err
	}
	err = s.run()
	return sqlite3.Xsqlite3_changes(c.tls, c.db) > 0, err
}

func (c *sqliteConnection) query(ctx context.Context, statement string, args []any) (cursor, error) {
	return c.start(ctx, statement, args)
}

// start returns a statement that is ready for its first step.
func (c *sqliteConnection) start(ctx context.Context, statement string, args []any) (*sqliteStatement, error) {
	s, err := c.prepare(ctx, statement)
	if err != nil {
		return nil, err
	}
	for i, place := range s.places {
		if place >= len(args) || !s.parameters[i].set(args[place]) {
			return nil, fmt.Errorf("argument %d is missing or of no known type: %s", place+1, statement)
		}
	}
	return s, s.bind(s.parameters)
}

func (c *sqliteConnection) scan(ctx context.Context, query string, visit func([]cell) error) (err error) {
	s, err := c.prepare(ctx, query)
	if err != nil {
		return err
	}
	for err == nil && s.Next() {
		if err = visit(s.row()); err == nil {
			err = ctx.Err()
		}
	}
	if stepErr := s.finish(); err == nil {
		return stepErr
	}
	return err
}
