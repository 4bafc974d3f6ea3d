package store

import (
	"context"
	"errors"
	"io"
	"net"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/adloop/adloop/internal/ad"
)

var errSilent = ad.Errorf(ad.Unavailable, "Postgres does not answer; check that it runs and can be reached, and try again")

var errTransactionPooler = ad.Errorf(ad.Unavailable, "a pooler shares out this connection between transactions, which loses its settings; "+
	"connect to Postgres itself, or through a pool in session mode")

// The codes of Postgres's errors, from appendix A of its manual.
const (
	lockNotAvailable      = "55P03"
	insufficientPrivilege = "42501"
	noSuchDatabase        = "3D000"
	preparedAlready       = "42P05"
	notPrepared           = "26000"
	notAuthorised         = "28"
)

var (
	// Connections, a standby, ended transactions, conflicts, lack of resources, shutdowns and failing disks.
	outageCodes = []string{"08", "25006", "25P03", "25P04", "40", "53", "57", "58"}
	// Bad data, broken constraints and exceeded limits.
	badValueCodes = []string{"22", "23", "54"}
)

// A privilegeError is Postgres's refusal to let adloop's role do something.
type privilegeError struct{ error }

func (e privilegeError) Unwrap() error { return e.error }

func hasCode(err error, prefixes ...string) bool {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		for _, prefix := range prefixes {
			if strings.HasPrefix(e.Code, prefix) {
				return true
			}
		}
	}
	return false
}

// explain gives an error of Postgres or its driver the code, and the words, that users need.
func explain(ctx context.Context, err error) error {
	e, fromServer := errors.AsType[*pgconn.PgError](err)
	_, fromNetwork := errors.AsType[net.Error](err)
	switch {
	case errors.Is(ctx.Err(), context.Canceled):
		return ctx.Err()
	case hasCode(err, lockNotAvailable):
		return errLocked
	case hasCode(err, preparedAlready, notPrepared):
		return errTransactionPooler
	case hasCode(err, outageCodes...) || fromServer && e.Routine == "GetNewTransactionId": // it has run out, which counts as a limit
		return ad.Errorf(ad.Unavailable, "Postgres is not available: %s", e.Message)
	case hasCode(err, badValueCodes...):
		return ad.Errorf(ad.Invalid, "Postgres cannot store a value: %s", e.Message)
	case hasCode(err, insufficientPrivilege):
		return privilegeError{ad.Errorf(ad.Unavailable, "%s; connect as the role that owns the schema %s, or as a member of it", e.Message, postgresSchema)}
	case fromServer:
		return err
	case ctx.Err() != nil || pgconn.Timeout(err) || errors.Is(err, context.DeadlineExceeded):
		return errSilent
	case fromNetwork || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, pgconn.ErrConnClosed):
		return ad.Errorf(ad.Unavailable, "the connection to Postgres was lost; try again shortly")
	}
	return err
}

// explainRefusal is explain for a failure to connect. What is bad input at first is an outage once a connection has worked.
func (p *postgres) explainRefusal(ctx context.Context, err error) error {
	user, database := p.names()
	code := ad.Invalid
	if p.reached.Load() {
		code = ad.Unavailable
	}
	e, fromServer := errors.AsType[*pgconn.PgError](err)
	switch {
	case hasCode(err, notAuthorised):
		return ad.Errorf(code, "Postgres refused the role %s (%s); check the name and the password in the URL, PGPASSWORD or ~/.pgpass, and the server's pg_hba.conf", user, e.Message)
	case hasCode(err, noSuchDatabase):
		return ad.Errorf(code, "no such database; have an admin run: CREATE DATABASE %s OWNER %s", database, user)
	case hasCode(err, insufficientPrivilege):
		return ad.Errorf(code, "%s; have an admin run: GRANT CONNECT ON DATABASE %s TO %s", e.Message, database, user)
	case fromServer:
		return ad.Errorf(ad.Unavailable, "Postgres refused the connection: %s", e.Message)
	case ctx.Err() != nil || pgconn.Timeout(err) || errors.Is(err, context.DeadlineExceeded):
		return explain(ctx, err)
	}
	if cause, ok := errors.AsType[*net.OpError](err); ok {
		err = cause
	} else if cause := errors.Unwrap(err); cause != nil {
		err = cause
	}
	return ad.Errorf(ad.Unavailable, "cannot reach Postgres (%s); check that it runs, and the host, port and sslmode in the URL", strings.Join(strings.Fields(err.Error()), " "))
}

// names returns the role and the database as SQL spells them.
func (p *postgres) names() (user, database string) {
	if user, database = p.config.User, p.config.Database; database == "" {
		database = user
	}
	return pgx.Identifier{user}.Sanitize(), pgx.Identifier{database}.Sanitize()
}
