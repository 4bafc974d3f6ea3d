// Package store keeps everything that adloop must not forget, in SQLite or Postgres.
// Apart from the files named sqlite or postgres and the migrations, its SQL runs on both.
package store

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

// applicationID marks a SQLite file, and advisory locks in Postgres, as adloop's. It spells "adlp".
const applicationID = 0x61646c70

// A Store is safe for concurrent use, and other processes may have the same database open.
type Store struct {
	database database
	postgres *postgres // the database, if it is of that kind

	writing, logging *lane // one and the same on SQLite, which has one writer
	queue            commitQueue
	caps             capBook
	delivered        sharedDeliveries
	memory           *commitMemory
	archive          archiveState
}

// A database runs transactions.
type database interface {
	// run gives q a connection and calls body. A write is committed unless q fails.
	run(q *session, kind transactionKind, body func(*session))
	close()
}

type transactionKind int

const (
	glancing transactionKind = iota // reads with one statement
	reading
	writing
	logging // writes nothing but logTables
	indexing
)

// Options say how to open a store.
type Options struct {
	Create    bool          // make the database if there is none; on Postgres, its tables
	Server    bool          // on Postgres, upgrade even though older servers run, as a rolling upgrade does
	LockWait  time.Duration // how long a write waits for another process; 0 means a minute
	Throwaway bool          // skip the flushes that make commits survive a power cut
}

// Open opens a SQLite file or a postgres:// URL, and brings its schema up to date.
func Open(ctx context.Context, db string, o Options) (*Store, error) {
	if o.LockWait == 0 {
		o.LockWait = time.Minute
	}
	s := &Store{writing: newLane()}
	var err error
	switch {
	case IsPostgres(db):
		if s.postgres, err = openPostgres(ctx, db, o); err != nil {
			return nil, fmt.Errorf("%s: %w", Name(db), err)
		}
		s.database, s.logging = s.postgres, newLane()
	case serverAddress.MatchString(db):
		return nil, errNoDatabaseName
	default:
		file, err := openSQLite(ctx, db, o)
		if err != nil {
			return nil, err
		}
		s.database, s.logging, s.archive.beside = file, s.writing, file.path
	}
	return s, nil
}

// serverAddress matches what was meant for a server, and so may hold a password, however it is mistyped.
var serverAddress = regexp.MustCompile(`(?i)://|^\W*postgres(ql)?:|(^|\s)(host|dbname|password)\s*=`)

// IsPostgres reports whether Open takes db for the URL of a Postgres database.
func IsPostgres(db string) bool {
	return strings.HasPrefix(db, "postgres://") || strings.HasPrefix(db, "postgresql://")
}

// Name returns what may be shown of a database: its path, or its URL without the password and the parameters.
func Name(db string) string {
	if !serverAddress.MatchString(db) {
		return db
	}
	parts := postgresURL().FindStringSubmatch(db)
	if parts == nil {
		return "postgres://…"
	} else if parts[2] != "" {
		parts[2] += "@"
	}
	return strings.Join(parts[1:], "")
}

var (
	errNoDatabaseName = ad.Errorf(ad.Invalid, "the database must be a SQLite file or a URL such as postgres://user:password@host/database")
	errLocked         = ad.Errorf(ad.Unavailable, "the database is locked by another process; try again shortly")
	errClosed         = errors.New("the database is closed")
)

// Close waits for the writes in progress and closes the database.
func (s *Store) Close() error {
	s.writing.turn <- struct{}{}
	defer s.writing.leave()
	if s.logging != s.writing {
		s.logging.turn <- struct{}{}
		defer s.logging.leave()
	}
	s.database.close()
	return nil
}
