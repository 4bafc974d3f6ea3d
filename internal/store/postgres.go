package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/adloop/adloop/internal/ad"
)

// postgresSchema holds adloop's tables.
const postgresSchema = "adloop"

const (
	connectTimeout = 3 * time.Second // unless the URL has connect_timeout
	// A commit to the log is given up when it has taken this much longer than it may wait for its lock.
	commitGrace      = 500 * time.Millisecond
	leastCommitLimit = 2 * time.Second
)

// A postgres has a connection for each kind of write and a few for reads. Each is made when first needed, and again if it breaks.
type postgres struct {
	config  *pgx.ConnConfig
	options Options
	reached atomic.Bool // a connection has worked

	links        []*link
	writers      map[transactionKind]chan *link
	idle, unused chan *link // for reads

	stopWatching context.CancelFunc
	watching     sync.WaitGroup
}

var errBadURL = ad.Errorf(ad.Invalid, "the URL is not of the form postgres://user:password@host:5432/database; "+
	"in a password or a parameter, write each of @ / ? & = %% and space as %%40 %%2F %%3F %%26 %%3D %%25 %%20")

// postgresURL matches only a URL in which no part of a password can be taken for something else, and so be shown.
// Its groups are the scheme, the user, and the hosts with the database.
var postgresURL = sync.OnceValue(func() *regexp.Regexp {
	const (
		escape = `%(?:0[1-9a-fA-F]|[1-9a-fA-F][0-9a-fA-F])`
		host   = `(?:\[[^\]@/?]*\]|[^:@/?,]*)(?::\d+)?`
		pair   = `\w+=(?:[^@&=%\s\x00]|` + escape + `)*`
	)
	return regexp.MustCompile(`^(postgres(?:ql)?://)(?:([^:@/?]*)(?::(?:[^@/?%\s\x00]|` + escape + `)*)?@)?` +
		`(` + host + `(?:,` + host + `)*(?:/[^@?]*)?)(?:\?(?:` + pair + `(?:&` + pair + `)*&?)?)?$`)
})

func postgresConfig(address string) (*pgx.ConnConfig, error) {
	if !postgresURL().MatchString(address) {
		return nil, errBadURL
	}
	config, err := pgx.ParseConfig(address)
	if err != nil { // its own text quotes the URL
		return nil, ad.Errorf(ad.Invalid, "a parameter of the URL, or a PG variable, is wrong: %v", cmp.Or(errors.Unwrap(err), errors.New("see docs/postgres.md")))
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectTimeout)
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "adloop")
	config.RuntimeParams["client_encoding"] = "UTF8"
	return config, nil
}

// newPostgres does not connect yet.
func newPostgres(address string, o Options) (*postgres, error) {
	config, err := postgresConfig(address)
	if err != nil {
		return nil, err
	}
	p := &postgres{
		config: config, options: o, writers: map[transactionKind]chan *link{},
		idle: make(chan *link, readConnections), unused: make(chan *link, readConnections),
	}
	add := func(kind transactionKind, to chan *link) {
		l := &link{server: p, kind: kind}
		p.links = append(p.links, l)
		to <- l
	}
	for range readConnections {
		add(reading, p.unused)
	}
	for _, kind := range []transactionKind{writing, logging, indexing} {
		p.writers[kind] = make(chan *link, 1)
		add(kind, p.writers[kind])
	}
	ctx, stop := context.WithCancel(context.Background())
	p.stopWatching = stop
	p.watching.Go(func() { p.watch(ctx) })
	return p, nil
}

func openPostgres(ctx context.Context, address string, o Options) (*postgres, error) {
	p, err := newPostgres(address, o)
	if err != nil {
		return nil, err
	}
	if err := p.migrate(ctx); err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}

// dial makes a connection for one kind of transaction, and returns it with the id of its process.
func (p *postgres) dial(ctx context.Context, kind transactionKind) (conn *pgx.Conn, process int32, err error) {
	if conn, err = pgx.ConnectConfig(ctx, p.config); err != nil {
		return nil, 0, p.explainRefusal(ctx, err)
	}
	first := !p.reached.Swap(true)
	setUp, cancel := context.WithTimeout(ctx, p.config.ConnectTimeout)
	defer cancel()
	results, err := conn.PgConn().Exec(setUp, p.settings(kind)+`SELECT pg_backend_pid()`).ReadAll()
	if err != nil {
		_ = conn.Close(setUp) // the first error is the cause
		return nil, 0, explain(ctx, err)
	}
	id, err := strconv.ParseInt(string(results[len(results)-1].Rows[0][0]), 10, 32)
	// A pooler gives its clients ids of its own.
	if first && uint32(id) != conn.PgConn().PID() && p.sharesProcess(setUp, id) {
		_ = conn.Close(setUp) // it has done nothing
		return nil, 0, errTransactionPooler
	}
	return conn, int32(id), err
}

// sharesProcess reports whether another connection gets the process of one that is open. In session mode it never does.
func (p *postgres) sharesProcess(ctx context.Context, process int64) bool {
	other, err := pgconn.ConnectConfig(ctx, &p.config.Config)
	if err != nil {
		return false
	}
	defer other.Close(ctx)
	results, err := other.Exec(ctx, `SELECT pg_backend_pid()`).ReadAll()
	return err == nil && string(results[0].Rows[0][0]) == strconv.FormatInt(process, 10)
}

// settings are statements, not parameters of the connection, since poolers refuse those.
func (p *postgres) settings(kind transactionKind) string {
	// Our schema comes before pg_catalog for its sum. Plans are kept, and a table that is empty
	// when one is made, as each new partition is, soon is not: so they must go by the indexes.
	// A backup or a migration may rightly outlast any limit that an admin has set for statements.
	settings := `SET search_path = ` + postgresSchema + `, pg_catalog; SET enable_seqscan = off; SET enable_bitmapscan = off; SET jit = off;
		SET statement_timeout = 0; SET max_parallel_workers_per_gather = 0; SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3;`
	idle := idleReading
	if kind != reading {
		settings += fmt.Sprintf(`SET lock_timeout = %d; SET tcp_user_timeout = 10000;`, max(p.options.LockWait.Milliseconds(), 1))
		if p.options.Throwaway {
			settings += `SET synchronous_commit = off;`
		} else {
			settings += `SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';`
			idle = idleWriting
		}
	}
	return settings + fmt.Sprintf(`SET idle_in_transaction_session_timeout = %d;`, idle.Milliseconds())
}

// take waits for a link, and returns it with where to put it back.
func (p *postgres) take(ctx context.Context, kind transactionKind) (l *link, home chan *link, err error) {
	home, unused := p.writers[kind], chan *link(nil)
	if home == nil {
		home, unused = p.idle, p.unused
	}
	select {
	case l = <-home:
		return l, home, nil
	default:
	}
	select {
	case l = <-home:
	case l = <-unused:
	case <-ctx.Done():
		return nil, nil, explain(ctx, ctx.Err())
	}
	return l, home, nil
}

func (p *postgres) run(q *session, kind transactionKind, body func(*session)) {
	l, home, err := p.take(q.ctx, kind)
	if q.fail(err) {
		return
	}
	defer func() { home <- l }()
	if kind == writing || kind == logging { // once begun, a write ends only at a deadline
		deadline, limited := q.ctx.Deadline()
		if kind == logging {
			deadline, limited = time.Now().Add(max(p.options.LockWait, leastCommitLimit)+commitGrace), true
		}
		if q.ctx = context.WithoutCancel(q.ctx); limited {
			var cancel context.CancelFunc
			q.ctx, cancel = context.WithDeadline(q.ctx, deadline)
			defer cancel()
		}
	}
	q.db, q.link = l, l
	defer l.end(q.ctx)
	l.begin(kind)
	if body(q); kind != glancing && kind != reading && q.err == nil {
		q.fail(l.commit(q.ctx))
	}
}

// close ends the reads that are still running.
func (p *postgres) close() {
	p.stopWatching()
	p.watching.Wait()
	for _, l := range p.links {
		l.close()
	}
}

// majorVersion returns 18 for Postgres 18.1.
func majorVersion(conn *pgconn.PgConn) (major int) {
	_, _ = fmt.Sscanf(conn.ParameterStatus("server_version"), "%d", &major) // 0 stands for an old one
	return major
}
