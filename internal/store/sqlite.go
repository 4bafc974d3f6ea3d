package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/pressly/goose/v3"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/adloop/adloop/internal/ad"
)

// A sqliteFile has one writer and a pool of readers.
type sqliteFile struct {
	path             string // absolute
	readers, writers *sql.DB
	writer           *writer
}

const readConnections = 4

func openSQLite(ctx context.Context, path string, o Options) (*sqliteFile, error) {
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
	f := &sqliteFile{}
	if err := f.connect(ctx, path, o); err != nil {
		_ = f.close() // the first error is the cause
		if code := sqliteCode(err); code == sqlite3.SQLITE_NOTADB || code == sqlite3.SQLITE_CORRUPT {
			return nil, ad.Errorf(ad.Invalid, "%s: not an adloop database, or a damaged one", path)
		}
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

// Where there is no fdatasync, commits keep to fsync.
var useFdatasync = sync.OnceFunc(func() { _, _ = sqlite.Fdatasync(true) })

func (f *sqliteFile) connect(ctx context.Context, path string, o Options) (err error) {
	useFdatasync()
	if f.path, err = filepath.Abs(path); err != nil {
		return err
	}
	synchronous := "FULL"
	if o.Throwaway {
		synchronous = "OFF"
	}
	source := fmt.Sprintf("file:%s?_pragma=busy_timeout(%d)", (&url.URL{Path: filepath.ToSlash(f.path)}).EscapedPath(), o.LockWait.Milliseconds())
	if f.readers, err = sql.Open("sqlite", source+"&_pragma=query_only(1)&_pragma=cache_size(-512)"); err != nil {
		return err
	}
	f.readers.SetMaxOpenConns(readConnections)
	f.readers.SetMaxIdleConns(readConnections)
	f.writers, err = sql.Open("sqlite", source+"&_txlock=immediate&_pragma=synchronous("+synchronous+")"+
		"&_pragma=cache_size(-4096)&_pragma=journal_size_limit(16777216)&_pragma=temp_store(MEMORY)")
	if err != nil {
		return err
	}
	f.writers.SetMaxOpenConns(1)
	// Two processes that make a database at once get in each other's way, without waiting for locks.
	for attempt := 1; ; attempt++ {
		if err = f.migrate(ctx); err == nil {
			break
		}
		if code := sqliteCode(err); attempt == 10 || code != sqlite3.SQLITE_BUSY && code != sqlite3.SQLITE_ERROR {
			return err
		}
		time.Sleep(time.Duration(attempt) * 10 * time.Millisecond)
	}
	conn, err := f.writers.Conn(ctx)
	if err == nil {
		f.writer = &writer{conn: conn, statements: map[string]*sql.Stmt{}}
	}
	return err
}

func (f *sqliteFile) migrate(ctx context.Context) error {
	var owner, tables int64
	err := f.writers.QueryRowContext(ctx, `SELECT application_id, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id`).Scan(&owner, &tables)
	switch {
	case err != nil:
		return err
	case tables > 0 && owner != applicationID:
		return ad.Errorf(ad.Invalid, "this database belongs to another program")
	case tables == 0:
		if _, err := f.writers.ExecContext(ctx, fmt.Sprintf(`PRAGMA application_id = %d; PRAGMA journal_mode = WAL`, applicationID)); err != nil {
			return err
		}
	}
	files, err := fs.Sub(migrations, "migrations/sqlite")
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectSQLite3, f.writers, files)
	if err != nil {
		return err
	}
	stored, known, err := provider.GetVersions(ctx)
	switch {
	case err != nil || stored == known:
		return err
	case stored > known:
		return newerFormat(stored, known)
	}
	_, err = provider.Up(ctx)
	return err
}

func (f *sqliteFile) run(q *session, kind transactionKind, body func(*session)) {
	if kind == writing || kind == logging {
		f.write(q, body)
		return
	}
	tx, err := f.readers.BeginTx(q.ctx, &sql.TxOptions{ReadOnly: true})
	if q.fail(err) {
		return
	}
	defer tx.Rollback() //nolint:errcheck // nothing was written
	q.db = sqlConnection{tx}
	body(q)
}

func (f *sqliteFile) write(q *session, body func(*session)) {
	// The driver starts a goroutine for each statement that can be cancelled.
	q.ctx, q.db = context.WithoutCancel(q.ctx), sqlConnection{f.writer}
	defer func() { q.err = sqliteOutage(q.err) }()
	// With the write lock taken at once, a transaction never fails halfway for want of it.
	if q.exec("BEGIN IMMEDIATE"); q.err != nil {
		return
	}
	committed := false
	defer func() {
		if !committed {
			_, _ = f.writer.ExecContext(q.ctx, "ROLLBACK") // some errors have rolled back already
		}
	}()
	body(q)
	q.exec("COMMIT")
	committed = q.err == nil
}

func (f *sqliteFile) close() error {
	var errs []error
	if f.readers != nil {
		errs = append(errs, f.readers.Close())
	}
	if f.writer != nil {
		errs = append(errs, f.writer.close())
	}
	if f.writers != nil {
		errs = append(errs, f.writers.Close())
	}
	return errors.Join(errs...)
}

func sqliteCode(err error) int {
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		return e.Code() & 0xff
	}
	return sqlite3.SQLITE_OK
}

// sqliteOutage gives the code ad.Unavailable to a failed write that may succeed later.
func sqliteOutage(err error) error {
	switch sqliteCode(err) {
	case sqlite3.SQLITE_BUSY:
		return errLocked
	case sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_READONLY:
		return ad.Errorf(ad.Unavailable, "the database cannot be written, so check its disk: %v", err)
	}
	return err
}
