package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	sqlite3 "modernc.org/sqlite/lib"

	"github.com/adloop/adloop/internal/ad"
)

// A sqliteFile has one writer, and a few readers that are made when first needed.
type sqliteFile struct {
	path     string // absolute
	lockWait time.Duration
	writer   *sqliteConnection // nil once it is closed
	reading  chan struct{}     // has a value for each read that runs

	mu     sync.Mutex
	idle   []*sqliteConnection
	closed bool
}

const (
	readConnections = 4
	usualCache      = `PRAGMA cache_size = -4096;`
	largeCache      = `PRAGMA cache_size = -32768;`
	readerSettings  = `PRAGMA query_only = 1; PRAGMA cache_size = -512`
	// What is deleted is overwritten, so that an erased user's rows are in no free page.
	// Commits write the same pages again and again, and a checkpoint copies each once, so rarer ones cost less in all.
	writerSettings = usualCache + `PRAGMA wal_autocheckpoint = 3500; PRAGMA journal_size_limit = 16777216; PRAGMA temp_store = MEMORY; PRAGMA secure_delete = ON;`
)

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
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	settings := writerSettings + `PRAGMA synchronous = FULL`
	if o.Throwaway {
		settings = writerSettings + `PRAGMA synchronous = OFF`
	}
	writer, err := connectMigrated(ctx, absolute, settings)
	if code := sqliteCode(err); code == sqlite3.SQLITE_NOTADB || code == sqlite3.SQLITE_CORRUPT {
		return nil, errNotOurs(path)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	writer.waitForLocks(o.LockWait)
	return &sqliteFile{path: absolute, lockWait: o.LockWait, writer: writer, reading: make(chan struct{}, readConnections)}, nil
}

func errNotOurs(path string) error {
	return ad.Errorf(ad.Invalid, "%s: not an adloop database, or a damaged one", path)
}

func (f *sqliteFile) run(q *session, kind transactionKind, body func(*session)) {
	if kind == writing || kind == logging {
		f.write(q, body)
		return
	}
	select {
	case f.reading <- struct{}{}:
		defer func() { <-f.reading }()
	case <-q.ctx.Done():
		q.fail(q.ctx.Err())
		return
	}
	reader, err := f.takeReader()
	if q.fail(err) {
		return
	}
	defer f.putBack(reader)
	defer reader.interruptOn(q.ctx)()
	if q.db = reader; kind != glancing {
		q.exec(`BEGIN`)
	}
	body(q)
}

func (f *sqliteFile) takeReader() (reader *sqliteConnection, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return nil, errClosed
	} else if len(f.idle) == 0 {
		return connectSQLite(f.path, f.lockWait, readerSettings)
	}
	reader, f.idle = f.idle[len(f.idle)-1], f.idle[:len(f.idle)-1]
	return reader, nil
}

func (f *sqliteFile) putBack(reader *sqliteConnection) {
	reader.end()
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		reader.close()
	} else {
		f.idle = append(f.idle, reader)
	}
}

// write is called in the lane's turn, as close is. Once begun, it is not interrupted.
func (f *sqliteFile) write(q *session, body func(*session)) {
	if f.writer == nil {
		q.fail(errClosed)
		return
	}
	q.ctx, q.db = context.WithoutCancel(q.ctx), f.writer
	defer f.writer.end()
	// With the write lock taken at once, a transaction never fails halfway for want of it.
	if q.exec(`BEGIN IMMEDIATE`); q.err == nil {
		body(q)
		q.exec(`COMMIT`)
	}
	if q.err = sqliteOutage(q.err); q.largeCache {
		_ = f.writer.script(q.ctx, usualCache) // at worst the memory stays in use
	}
}

// close leaves the reads that are still running to close their own connections.
func (f *sqliteFile) close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, reader := range f.idle {
		reader.close()
	}
	if !f.closed {
		f.writer.close()
	}
	f.idle, f.writer, f.closed = nil, nil, true
}

func sqliteCode(err error) int {
	if e, ok := errors.AsType[*sqliteError](err); ok {
		return e.code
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
