package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/adloop/adloop/internal/ad"
)

// firstPostgresFormat is the oldest schema that Postgres has had.
const firstPostgresFormat = 6

func (x *restorer) intoPostgres(ctx context.Context, db string) error {
	if x.Schema < firstPostgresFormat {
		return ad.Errorf(ad.Invalid, "a backup of format %d is older than adloop's use of Postgres; restore it to a SQLite file, and move a backup of that", x.Schema)
	}
	x.folder = x.recorded
	whole := false
	drop := createDatabase(ctx, db)
	defer func() {
		if !whole {
			drop()
		}
	}()
	return withPostgres(ctx, db, map[transactionKind]func(*session){indexing: func(q *session) {
		q.unhurried()
		q.later(lockWrites)
		if q.flush(); q.postgresFormat() != 0 {
			q.fail(errHoldsData(db))
		}
		q.migrate(0, x.Schema)
		if q.script(neverIdle); q.err != nil || q.fail(x.unpackArchives(ctx)) {
			return
		}
		q.script(`SET LOCAL maintenance_work_mem = '256MB'`)
		x.fill(q, logIndexes)
		q.migrate(x.Schema, knownFormat())
		x.record(q)
		if q.flush(); q.err == nil && !q.fail(x.placeArchives()) {
			x.made, whole = nil, true // a commit that reports an error may have happened all the same
		}
	}})
}

// logIndexes are those of the tables that grow with the log.
const logIndexes = `SELECT CASE WHEN c.oid IS NULL THEN format('DROP INDEX %s', CAST(indexrelid AS regclass))
		ELSE format('ALTER TABLE %s DROP CONSTRAINT %I', CAST(indrelid AS regclass), conname) END,
	CASE WHEN c.oid IS NULL THEN replace(pg_get_indexdef(indexrelid), ' ON ONLY ', ' ON ')
		ELSE format('ALTER TABLE %s ADD CONSTRAINT %I %s', CAST(indrelid AS regclass), conname, pg_get_constraintdef(c.oid)) END
	FROM pg_index LEFT JOIN pg_constraint c ON conindid = indexrelid
	WHERE indrelid IN (SELECT to_regclass(unnest(ARRAY['decisions', 'events', 'slates', 'counts', 'periods'])))`

// createDatabase makes the database of a URL, if there is none and the role may, and returns what undoes that.
// It reports no error: connecting next says what an admin has to do.
func createDatabase(ctx context.Context, db string) (drop func()) {
	nothing := func() {}
	config, err := postgresConfig(db)
	if err != nil {
		return nothing
	}
	run := func(ctx context.Context, statement string) error {
		conn, err := pgx.ConnectConfig(ctx, config)
		if err != nil {
			return err
		}
		defer conn.Close(ctx)
		_, err = conn.Exec(ctx, statement)
		return err
	}
	if config.Database == "" || !hasCode(run(ctx, `SELECT 1`), noSuchDatabase) {
		return nothing
	}
	name := pgx.Identifier{config.Database}.Sanitize()
	if config.Database = "postgres"; run(ctx, `CREATE DATABASE `+name+` ENCODING 'UTF8' TEMPLATE template0`) != nil {
		return nothing
	}
	return func() { _ = run(context.WithoutCancel(ctx), `DROP DATABASE `+name) } // an empty one does no harm
}
