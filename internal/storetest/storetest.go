// Package storetest gives tests a fresh database of either kind, as a value for store.Open or --db.
package storetest

import (
	"context"
	"crypto/rand"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
)

// ServerVariable holds the URL of a superuser on a Postgres with pgvector that is meant for tests.
const ServerVariable = "ADLOOP_TEST_POSTGRES"

// OnPostgres reports whether New gives Postgres databases, which it does if ADLOOP_TEST_STORE is postgres.
func OnPostgres() bool { return os.Getenv("ADLOOP_TEST_STORE") == "postgres" }

// New returns an empty database of the kind that the tests are run on.
func New(t testing.TB) string {
	t.Helper()
	if OnPostgres() {
		return Postgres(t)
	}
	return SQLite(t)
}

// SQLite returns the path of a file that does not exist yet. Its name needs escaping in a URL.
func SQLite(t testing.TB) string {
	if runtime.GOOS == "windows" {
		return filepath.Join(t.TempDir(), "ad loop#%.db")
	}
	return filepath.Join(t.TempDir(), "ad loop?#%.db")
}

// Server returns the URL in ServerVariable. Without one, the test fails in CI and is skipped elsewhere.
func Server(t testing.TB) string {
	t.Helper()
	server := os.Getenv(ServerVariable)
	if server == "" && os.Getenv("CI") != "" {
		t.Fatalf("%s is not set", ServerVariable)
	} else if server == "" {
		t.Skipf("needs Postgres with pgvector; set %s, as start_postgres in .ci/postgres.sh does", ServerVariable)
	}
	return server
}

// Postgres returns the URL of an empty database, which is dropped after the test.
func Postgres(t testing.TB) string {
	t.Helper()
	server, name := Server(t), "test_"+strings.ToLower(rand.Text())
	if err := Exec(server, `CREATE DATABASE `+name); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := Exec(server, `DROP DATABASE `+name+` WITH (FORCE)`); err != nil {
			t.Error(err)
		}
	})
	return Sibling(server, name)
}

// Sibling returns the URL of another database on the same server.
func Sibling(address, database string) string {
	u, err := url.Parse(address)
	if err != nil {
		return address // connecting will say what is wrong with it
	}
	u.Path = "/" + database
	return u.String()
}

// Exec runs statements in a Postgres database, as another program might.
func Exec(address, statements string) error {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, address)
	if err != nil {
		return err
	}
	_, err = conn.Exec(ctx, statements)
	return errors.Join(err, conn.Close(ctx))
}
