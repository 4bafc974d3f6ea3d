package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"

	"github.com/pressly/goose/v3"

	"github.com/adloop/adloop/internal/ad"
)

// migrate brings the schema up to date in one transaction, under both locks. So of servers that start
// together one does it all, and one that is killed meanwhile leaves the schema as it was.
func (p *postgres) migrate(ctx context.Context) error {
	files, err := fs.Glob(migrations, "migrations/postgres/*.sql")
	if err != nil {
		return err
	}
	known, stored := versionOf(files[len(files)-1]), int64(0)
	q := &session{ctx: ctx}
	p.run(q, reading, func(q *session) { stored = q.storedFormat(known) })
	switch {
	case q.err != nil || stored == known:
		return q.err
	case stored == 0 && !p.options.Create:
		return ad.Errorf(ad.NotFound, "no such database: it has none of adloop's tables; make them with adloop serve or adloop keys create")
	}
	q = &session{ctx: ctx}
	p.run(q, indexing, func(q *session) {
		q.later(`SET LOCAL lock_timeout = '10min'`)
		q.later(lockWrites)
		q.flush()
		stored = q.storedFormat(known)
		q.migrate(stored, known)
	})
	return q.err
}

func versionOf(file string) int64 {
	version, _ := goose.NumericComponent(path.Base(file)) // a test opens them all
	return version
}

// storedFormat returns 0 for a database without our tables.
func (q *session) storedFormat(known int64) (format int64) {
	var tables, ours int
	q.query(`SELECT count(*), count(*) FILTER (WHERE relname IN ('goose_db_version', 'lineups'))
		FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE nspname = $1`, postgresSchema).first(&tables, &ours)
	if ours == 2 {
		q.query(`SELECT max(version_id) FROM ` + postgresSchema + `.goose_db_version`).first(&format)
	} else if tables > 0 {
		q.fail(ad.Errorf(ad.Invalid, "the schema %s of this database belongs to another program", postgresSchema))
	}
	if format > known {
		q.fail(newerFormat(format, known))
	}
	return format
}

// migrate takes a Postgres database from one format, or from 0 for none, to another. It records them as goose does on SQLite.
func (q *session) migrate(from, to int64) {
	if from == to || q.err != nil {
		return
	}
	q.unhurried()
	q.lockLog()
	q.script(`SET LOCAL enable_seqscan = on`)
	if from == 0 {
		q.makeSchema()
	}
	var vectorSchema string
	q.query(`SELECT CAST(CAST(extnamespace AS regnamespace) AS text) FROM pg_extension WHERE extname = 'vector'`).first(&vectorSchema)
	q.script(`SET LOCAL search_path = ` + postgresSchema + `, pg_catalog, ` + vectorSchema)
	files, err := fs.Glob(migrations, "migrations/postgres/*.sql")
	q.fail(err)
	for _, file := range files {
		if version := versionOf(file); version > from && version <= to {
			statements, err := migrations.ReadFile(file)
			q.fail(err)
			q.script(fmt.Sprintf("%s\n; INSERT INTO goose_db_version (version_id, is_applied) VALUES (%d, TRUE)", statements, version))
		}
	}
}

// script runs any number of statements without parameters, on Postgres.
func (q *session) script(statements string) {
	if q.err == nil {
		q.fail(q.link.script(q.ctx, statements))
	}
}

// makeSchema says what an admin must do, if adloop's role cannot.
func (q *session) makeSchema() {
	user, database := q.link.server.names()
	var encoding string
	var available, installed, recent, mayCreate, exists bool
	q.query(`SELECT current_setting('server_encoding'), v.name IS NOT NULL, installed_version IS NOT NULL,
			coalesce(CAST(string_to_array(coalesce(installed_version, default_version), '.') AS integer[]) >= '{0,8}', FALSE),
			has_database_privilege(current_database(), 'CREATE'), to_regnamespace($1) IS NOT NULL
		FROM (SELECT) one LEFT JOIN pg_available_extensions v ON v.name = 'vector'`, postgresSchema).
		first(&encoding, &available, &installed, &recent, &mayCreate, &exists)
	switch {
	case q.err != nil:
	case encoding != "UTF8":
		q.fail(ad.Errorf(ad.Invalid, "the database's encoding is %s; have an admin make one with: CREATE DATABASE … OWNER %s ENCODING 'UTF8' TEMPLATE template0", encoding, user))
	case !available:
		q.fail(ad.Errorf(ad.Invalid, "this Postgres lacks the extension pgvector; install it on the server (apt install postgresql-%d-pgvector, or conda install -c conda-forge pgvector; "+
			"see https://github.com/pgvector/pgvector), and as a superuser run in this database: CREATE EXTENSION vector", majorVersion(q.link.conn.PgConn())))
	case !recent:
		q.fail(ad.Errorf(ad.Invalid, "adloop needs pgvector 0.8 or later; install that on the server, and as a superuser run in this database: ALTER EXTENSION vector UPDATE"))
	case !mayCreate:
		q.fail(ad.Errorf(ad.Invalid, "the role %s may not make adloop's schemas; have an admin run: GRANT CREATE ON DATABASE %s TO %[1]s", user, database))
	case !installed:
		if q.script(`CREATE EXTENSION vector SCHEMA public`); errors.As(q.err, new(privilegeError)) {
			q.err = ad.Errorf(ad.Invalid, "the role %s may not add the extension pgvector; as a superuser, run in the database %s: CREATE EXTENSION vector", user, database)
		}
	}
	if !exists {
		q.script(`CREATE SCHEMA ` + postgresSchema)
	}
	q.script(`CREATE TABLE ` + postgresSchema + `.goose_db_version (id INTEGER GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY,
		version_id BIGINT NOT NULL, is_applied BOOLEAN NOT NULL, tstamp TIMESTAMP NOT NULL DEFAULT now())`)
}
