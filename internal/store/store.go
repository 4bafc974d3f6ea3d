// Package store keeps everything that adloop must not forget, in SQLite.
// Apart from this file and the migrations, its SQL is also Postgres's.
package store

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pressly/goose/v3"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/adloop/adloop/internal/ad"
)

//go:embed migrations
var migrations embed.FS

// applicationID marks a SQLite file as adloop's. It spells "adlp".
const applicationID = 0x61646c70

// A Store is a database with one writer and a pool of readers. It is safe for concurrent use,
// and other processes may have the same database open.
type Store struct {
	readers *sql.DB
	writers *sql.DB

	writing  sync.Mutex
	writer   *writer
	lockouts atomic.Int64 // writes that gave up waiting for another process
	queue    commitQueue
	caps     capBook
}

// Options say how to open a store.
type Options struct {
	Create    bool          // make the database if there is none
	LockWait  time.Duration // how long a write waits for another process; 0 means a minute
	Throwaway bool          // skip the flushes that make commits survive a power cut
}

// Open opens the database at path and brings its schema up to date.
func Open(ctx context.Context, path string, o Options) (*Store, error) {
	if strings.Contains(path, "://") {
		return nil, ad.Errorf(ad.Invalid, "the database must be a SQLite file; this version has no other store")
	}
	flags := os.O_RDWR
	if o.Create {
		flags |= os.O_CREATE
	}
	// SQLite would make the file readable by all, and it holds the key that signs event URLs.
	if info, err := os.Stat(path); err != nil || info.IsDir() {
		file, err := os.OpenFile(path, flags, 0o600)
		if errors.Is(err, fs.ErrNotExist) && !o.Create {
			return nil, ad.Errorf(ad.NotFound, "%s: no such database; name one with --db, or make one with adloop serve or adloop keys create", path)
		} else if err != nil {
			return nil, ad.Errorf(ad.Invalid, "cannot open the database: %v", err)
		}
		_ = file.Close() // nothing was written
	}
	s := &Store{}
	if err := s.connect(ctx, path, o); err != nil {
		_ = s.Close() // the first error is the cause
		if code := sqliteCode(err); code == sqlite3.SQLITE_NOTADB || code == sqlite3.SQLITE_CORRUPT {
			return nil, ad.Errorf(ad.Invalid, "%s: not an adloop database, or a damaged one", path)
		}
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return s, nil
}

// Where there is no fdatasync, commits keep to fsync.
var useFdatasync = sync.OnceFunc(func() { _, _ = sqlite.Fdatasync(true) })

func (s *Store) connect(ctx context.Context, path string, o Options) (err error) {
	useFdatasync()
	if path, err = filepath.Abs(path); err != nil {
		return err
	}
	if o.LockWait == 0 {
		o.LockWait = time.Minute
	}
	synchronous := "FULL"
	if o.Throwaway {
		synchronous = "OFF"
	}
	source := fmt.Sprintf("file:%s?_pragma=busy_timeout(%d)", (&url.URL{Path: filepath.ToSlash(path)}).EscapedPath(), o.LockWait.Milliseconds())
	if s.readers, err = sql.Open("sqlite", source+"&_pragma=query_only(1)&_pragma=cache_size(-512)"); err != nil {
		return err
	}
	s.readers.SetMaxOpenConns(4)
	s.readers.SetMaxIdleConns(4)
	s.writers, err = sql.Open("sqlite", source+"&_txlock=immediate&_pragma=synchronous("+synchronous+")"+
		"&_pragma=cache_size(-4096)&_pragma=journal_size_limit(16777216)&_pragma=temp_store(MEMORY)")
	if err != nil {
		return err
	}
	s.writers.SetMaxOpenConns(1)
	// Two processes that make a database at once get in each other's way, without waiting for locks.
	for attempt := 1; ; attempt++ {
		if err = s.migrate(ctx); err == nil {
			break
		}
		if code := sqliteCode(err); attempt == 10 || code != sqlite3.SQLITE_BUSY && code != sqlite3.SQLITE_ERROR {
			return err
		}
		time.Sleep(time.Duration(attempt) * 10 * time.Millisecond)
	}
	conn, err := s.writers.Conn(ctx)
	if err == nil {
		s.writer = &writer{conn: conn, statements: map[string]*sql.Stmt{}}
	}
	return err
}

func (s *Store) migrate(ctx context.Context) error {
	var owner, tables int64
	err := s.writers.QueryRowContext(ctx, `SELECT application_id, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id`).Scan(&owner, &tables)
	switch {
	case err != nil:
		return err
	case tables > 0 && owner != applicationID:
		return ad.Errorf(ad.Invalid, "this database belongs to another program")
	case tables == 0:
		if _, err := s.writers.ExecContext(ctx, fmt.Sprintf(`PRAGMA application_id = %d; PRAGMA journal_mode = WAL`, applicationID)); err != nil {
			return err
		}
	}
	files, err := fs.Sub(migrations, "migrations/sqlite")
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectSQLite3, s.writers, files)
	if err != nil {
		return err
	}
	stored, known, err := provider.GetVersions(ctx)
	switch {
	case err != nil || stored == known:
		return err
	case stored > known:
		return ad.Errorf(ad.Invalid, "the database has format %d and this adloop knows formats up to %d; use a newer adloop", stored, known)
	}
	_, err = provider.Up(ctx)
	return err
}

func sqliteCode(err error) int {
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		return e.Code() & 0xff
	}
	return sqlite3.SQLITE_OK
}

var errLocked = ad.Errorf(ad.Unavailable, "the database is locked by another process; try again shortly")

// outage gives the code ad.Unavailable to a failed write that may succeed later.
func (s *Store) outage(err error) error {
	switch sqliteCode(err) {
	case sqlite3.SQLITE_BUSY:
		s.lockouts.Add(1)
		return errLocked
	case sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_READONLY:
		return ad.Errorf(ad.Unavailable, "the database cannot be written, so check its disk: %v", err)
	}
	return err
}

// beginWrite takes the write lock at once, so that a transaction never fails halfway for want of it.
const beginWrite = "BEGIN IMMEDIATE"

// valueRows returns the parameters of an insert. SQLite takes quadratic time to bind numbered ones.
func valueRows(rows, columns int) string {
	row := "(?" + strings.Repeat(", ?", columns-1) + ")"
	return row + strings.Repeat(", "+row, rows-1)
}

// Close waits for the write in progress and closes the database.
func (s *Store) Close() error {
	s.writing.Lock()
	defer s.writing.Unlock()
	var errs []error
	if s.readers != nil {
		errs = append(errs, s.readers.Close())
	}
	if s.writer != nil {
		errs = append(errs, s.writer.close())
	}
	if s.writers != nil {
		errs = append(errs, s.writers.Close())
	}
	return errors.Join(errs...)
}
