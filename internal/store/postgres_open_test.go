package store

import (
	"crypto/rand"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/storetest"
)

// texts returns the one column of a query.
func (f *fixture) texts(statement string) (found []string) {
	f.t.Helper()
	f.must(f.read(f.t.Context(), func(q *session) {
		var text string
		for range q.query(statement).each(&text) {
			found = append(found, text)
		}
	}))
	return found
}

func TestPostgresHasTheSchemaOfSQLite(t *testing.T) {
	lite, pg := fixtureAt(t, storetest.SQLite(t)), fixtureAt(t, storetest.Postgres(t))
	const liteTables = `FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table' AND t.name NOT IN ('goose_db_version', 'sqlite_sequence')`
	const pgTables = `t.relnamespace = to_regnamespace('adloop') AND t.relkind IN ('r', 'p') AND NOT t.relispartition
		AND t.relname NOT IN ('goose_db_version', 'article_vectors', 'creative_vectors', 'vector_queue')`
	for what, queries := range map[string][2]string{
		"column": {
			`SELECT t.name || ' ' || (cid + 1) || ' ' || c.name || ' ' ||
				CASE c.type WHEN 'BLOB' THEN 'bytea' WHEN 'INTEGER' THEN 'bigint' WHEN 'TEXT' THEN 'text "C"' ELSE lower(c.type) END ||
				CASE WHEN c."notnull" OR pk > 0 THEN ' not null' ELSE '' END ` + liteTables,
			`SELECT concat_ws(' ', relname, attnum, attname,
				CASE WHEN atttypid = 'integer'::regtype AND attname NOT LIKE '%id' THEN 'bigint' ELSE format_type(atttypid, NULL) END,
				nullif(attcollation, 0)::regcollation, CASE WHEN attnotnull THEN 'not null' END)
			FROM pg_class t JOIN pg_attribute ON attrelid = t.oid WHERE attnum > 0 AND ` + pgTables,
		},
		"key": {
			`SELECT t.name || ' ' || pk || ' ' || c.name ` + liteTables + ` AND pk > 0`,
			`SELECT concat_ws(' ', relname, place, attname) FROM pg_class t JOIN pg_index ON indrelid = t.oid AND indisprimary
			CROSS JOIN unnest(indkey) WITH ORDINALITY k(n, place) JOIN pg_attribute ON attrelid = t.oid AND attnum = n WHERE ` + pgTables,
		},
		"index": {
			`SELECT name FROM sqlite_schema WHERE type = 'index' AND sql IS NOT NULL`,
			`SELECT i.relname FROM pg_class t JOIN pg_index ON indrelid = t.oid JOIN pg_class i ON i.oid = indexrelid
			WHERE NOT EXISTS (SELECT FROM pg_constraint WHERE conindid = i.oid) AND ` + pgTables,
		},
		"format": {`SELECT max(version_id) || '' FROM goose_db_version`, `SELECT max(version_id) || '' FROM goose_db_version`},
	} {
		onLite, onPostgres := lite.texts(queries[0]), pg.texts(queries[1])
		for _, line := range slices.Concat(onLite, onPostgres) {
			if a, b := slices.Contains(onLite, line), slices.Contains(onPostgres, line); a != b {
				t.Errorf("%s %s: on SQLite %t, on Postgres %t", what, line, a, b)
			}
		}
		if len(onLite) == 0 {
			t.Errorf("no %s was compared", what)
		}
	}
}

// asNewRole returns the URL for a role that has no privileges.
func asNewRole(t *testing.T, address string) (role, as string) {
	role = "role_" + strings.ToLower(rand.Text())
	if err := storetest.Exec(address, `CREATE ROLE `+role+` LOGIN PASSWORD 'hunter2'`); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := storetest.Exec(address, `DROP OWNED BY `+role+` CASCADE; DROP ROLE `+role); err != nil {
			t.Error(err)
		}
	})
	u, _ := url.Parse(address)
	u.User = url.UserPassword(role, "hunter2")
	return role, u.String()
}

func wantRefusal(t *testing.T, address string, o Options, code ad.Code, words string) string {
	t.Helper()
	s, err := Open(t.Context(), address, o)
	if err == nil {
		_ = s.Close()
		t.Fatalf("it opens; want %q", words)
	}
	if ad.CodeOf(err) != code || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), "hunter") {
		t.Fatalf("the error is %q, of code %d; want %q", err, ad.CodeOf(err), words)
	}
	return err.Error()
}

func TestPostgresSaysWhatAnAdminMustDo(t *testing.T) {
	admin, create := storetest.Postgres(t), Options{Create: true}
	_, address := asNewRole(t, admin)
	wantRefusal(t, strings.Replace(address, "hunter2", "hunter3", 1), create, ad.Invalid, "check the name and the password")
	wantRefusal(t, storetest.Sibling(address, "nowhere"), create, ad.Invalid, `CREATE DATABASE "nowhere" OWNER`)
	wantRefusal(t, address, Options{}, ad.NotFound, "adloop keys create")
	for _, statement := range []string{"GRANT CREATE ON DATABASE", "CREATE EXTENSION vector"} {
		message := wantRefusal(t, address, create, ad.Invalid, statement)
		if err := storetest.Exec(admin, message[strings.Index(message, statement):]); err != nil {
			t.Fatal(err)
		}
	}
	f := fixtureAt(t, address)
	f.commit(ad.Batch{Decisions: []ad.Decision{decisionNumber(1)}})
	f.putAnchors("shoes", "Trail shoes", "Road shoes")
	if found, err := f.Duplicates(t.Context(), editOf(0, "Trail shoes", "").ID, 1); err != nil || len(found) != 1 {
		t.Errorf("a role that is no superuser finds %v, %v", found, err)
	}

	_, stranger := asNewRole(t, admin)
	wantRefusal(t, stranger, create, ad.Unavailable, "the role that owns the schema adloop")
	f.must(storetest.Exec(admin, `INSERT INTO adloop.goose_db_version (version_id, is_applied) VALUES (9999, TRUE)`))
	wantRefusal(t, address, create, ad.Invalid, "use a newer adloop")
}

func TestPostgresOfAnotherProgramIsLeftAlone(t *testing.T) {
	address := storetest.Postgres(t)
	if err := storetest.Exec(address, `CREATE TABLE campaigns (name TEXT); CREATE SCHEMA adloop; CREATE TABLE adloop.notes (text TEXT)`); err != nil {
		t.Fatal(err)
	}
	wantRefusal(t, address, Options{Create: true}, ad.Invalid, "another program")
	if err := storetest.Exec(address, `DROP TABLE adloop.notes`); err != nil {
		t.Fatal(err)
	}
	if f := fixtureAt(t, address); f.number(`SELECT count(*) FROM public.campaigns`) != 0 || f.number(`SELECT count(*) FROM adloop.campaigns`) != 2 {
		t.Error("the campaigns are not in adloop's schema")
	}
}

func TestPostgresThatCannotBeReached(t *testing.T) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	address := fmt.Sprintf("postgres://ann:hunter2@%s/ads?connect_timeout=1", silent.Addr())
	wantRefusal(t, address, Options{}, ad.Unavailable, "does not answer")
	if err := silent.Close(); err != nil {
		t.Fatal(err)
	}
	wantRefusal(t, address, Options{}, ad.Unavailable, "check that it runs, and the host, port")
}

func TestPostgresMigratesFromEachOfItsFormats(t *testing.T) {
	files := migrationFiles("postgres")
	address, from := storetest.Postgres(t), int64(0)
	p, err := newPostgres(address, Options{Throwaway: true, LockWait: time.Minute})
	if err != nil {
		t.Fatal(err)
	}
	defer p.close()
	for _, file := range files[:len(files)-1] {
		q := &session{ctx: t.Context()}
		if p.run(q, writing, func(q *session) { q.migrate(from, formatOf(file)) }); q.err != nil {
			t.Fatal(file, q.err)
		}
		from = formatOf(file)
	}
	if err := storetest.Exec(address, `INSERT INTO adloop.leases VALUES ('server old', 'old', 9e18)`); err != nil {
		t.Fatal(err)
	}
	wantRefusal(t, address, Options{}, ad.Conflict, "an older adloop is serving")
	server, err := Open(t.Context(), address, Options{Server: true})
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	if steps := fixtureAt(t, address).number(`SELECT count(*) FROM goose_db_version`); steps != len(files) {
		t.Errorf("%d of %d migrations are recorded", steps, len(files))
	}
}

func TestNamesOfDatabases(t *testing.T) {
	for db, want := range map[string]string{
		"ads@home:1.db": "ads@home:1.db",
		"postgres://":   "postgres://",
		"postgresql://ann:p%40ss#:@a:5432,[::1]:5433/ads?target_session_attrs=read-write": "postgresql://ann@a:5432,[::1]:5433/ads",
		"postgres:///ads?host=/run/postgresql&password=secret":                            "postgres:///ads",
		"postgres://ann:secret": "postgres://…",
	} {
		if _, err := postgresConfig(db); Name(db) != want || (err == nil) != (IsPostgres(db) && !strings.HasSuffix(want, "…")) {
			t.Errorf("%s is named %s, and gives %v", db, Name(db), err)
		}
	}
}

func FuzzNameHidesThePassword(f *testing.F) {
	for _, around := range []string{"", "@", "/", "12/", "?", "#", "%", ":", " ", "%2F", "a@b/", "&x=", "%00", "\x00"} {
		f.Add(around, "")
		f.Add("", around)
	}
	f.Fuzz(func(t *testing.T, before, after string) {
		address := "postgres://ann:" + before + "hunter2" + after + "@127.0.0.1:5432/ads?sslmode=disable"
		config, err := postgresConfig(address)
		shown := Name(address) + Name("postgresql://127.0.0.1/ads?password="+before+"hunter2"+after) + fmt.Sprint(err)
		if err == nil {
			shown += config.User + config.Host + config.Database
		}
		if strings.Contains(shown, "hunter2") {
			t.Errorf("%s shows as %s", address, shown)
		}
	})
}

// The pooler here gives every client the same process, as an idle PgBouncer in transaction mode does.
func TestAPoolerInTransactionModeIsRefused(t *testing.T) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	pool := func(conn net.Conn) {
		defer conn.Close()
		client := pgproto3.NewBackend(conn, conn)
		_, err := client.ReceiveStartupMessage()
		for client.Send(&pgproto3.AuthenticationOk{}); err == nil; client.Send(&pgproto3.CommandComplete{}) {
			client.Send(&pgproto3.ReadyForQuery{TxStatus: 'I'})
			_ = client.Flush()
			_, err = client.Receive()
			client.Send(&pgproto3.RowDescription{Fields: []pgproto3.FieldDescription{{Name: []byte("pid")}}})
			client.Send(&pgproto3.DataRow{Values: [][]byte{[]byte("77")}})
		}
	}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go pool(conn)
		}
	}()
	wantRefusal(t, fmt.Sprintf("postgres://ann@%s/ads?sslmode=disable", listener.Addr()), Options{}, ad.Unavailable, "session mode")
}
