package store

import (
	"bytes"
	"context"
	"errors"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/storetest"
)

func TestValuesOfEachTypeComeBackFromSQLite(t *testing.T) {
	f := fixtureAt(t, storetest.SQLite(t))
	for _, value := range []any{
		int64(-1 << 63), 7, int32(-7), ad.Topic(255), ad.ArticleID(1 << 62), 0.1, float32(0.5), true, false, "", "a\x00\xff", ad.Ranked, strings.Repeat("long", 1e5), "short",
		[]byte(nil), []byte{}, []byte{0, 1}, (*float64)(nil), new(1.5), new(true),
	} {
		got := reflect.New(reflect.TypeOf(value))
		f.must(f.read(t.Context(), func(q *session) { q.query(`SELECT $2, $1`, "other", value).first(got.Interface(), new(string)) }))
		if !reflect.DeepEqual(got.Elem().Interface(), value) {
			t.Errorf("%#.40v came back as %#.40v", value, got.Elem())
		}
	}
	for query, dest := range map[string]any{
		`SELECT NULL`: new(string), `SELECT 256`: new(ad.Topic), `SELECT 1.5`: new(int64), `SELECT 'a'`: new(float64), `SELECT 1, 2`: new(int), `SELECT $1`: new(int),
	} {
		if f.read(t.Context(), func(q *session) { q.query(query).first(dest) }) == nil {
			t.Errorf("%s fits a %T", query, dest)
		}
	}
}

func TestAReadOfSQLiteEndsWithItsContext(t *testing.T) {
	f := fixtureAt(t, storetest.SQLite(t))
	for range readConnections + 1 {
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		err := f.read(ctx, func(q *session) {
			q.query(`WITH RECURSIVE endless(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM endless) SELECT count(*) FROM endless`).first(new(int))
		})
		if cancel(); !errors.Is(err, context.DeadlineExceeded) {
			t.Fatal(err)
		}
	}
	if f.number(`SELECT count(*) FROM campaigns`) != 2 {
		t.Error("the next read is wrong")
	}
}

func TestSQLiteIsNotUpgradedUnderAnOlderServer(t *testing.T) {
	f := &fixture{t: t, path: storetest.SQLite(t)}
	f.must(os.WriteFile(f.path, nil, 0o600))
	server, err := connectSQLite(f.path, 0, `PRAGMA journal_mode = WAL;`+sqliteMigration(0, 6)+`INSERT INTO settings VALUES ('serving', 'yes')`)
	f.must(err)
	if _, err := Open(t.Context(), f.path, Options{}); !errors.Is(err, errOlderServer) {
		t.Errorf("beside the server: %v", err)
	}
	f.backUp()
	server.close() // as if killed, it leaves its mark
	f.reopen()
	defer f.Close()
	if f.number(selectFormat) != int(knownFormat()) {
		t.Error("it was not upgraded")
	}
	f.must(f.PutSite(t.Context(), "example.com"))
}

func TestUpgradingWipesWhatAnEarlierReleaseFreed(t *testing.T) {
	f := &fixture{t: t, path: storetest.SQLite(t)}
	f.must(os.WriteFile(f.path, nil, 0o600))
	earlier, err := connectSQLite(f.path, 0, `PRAGMA secure_delete = OFF;`+sqliteMigration(0, 6)+`
		INSERT INTO user_segments WITH RECURSIVE users (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM users WHERE n < 20000) SELECT 'long-gone-' || n, 'runners' FROM users;
		DELETE FROM user_segments`)
	f.must(err)
	earlier.close()
	traces := func() int {
		file, err := os.ReadFile(f.path)
		f.must(err)
		return bytes.Count(file, []byte("long-gone-"))
	}
	if n := traces(); n < 10000 {
		t.Fatalf("to begin with, %d ids are in the file", n)
	}
	f.reopen()
	_, err = f.Erase(t.Context(), []string{"long-gone-1"})
	f.must(errors.Join(err, f.Close()))
	if n := traces(); n > 0 {
		t.Errorf("%d ids are still in the file", n)
	}
}

// A free page may hold anything.
func FuzzZeroUnused(f *testing.F) {
	f.Add([]byte{10, 0, 20, 0, 1, 0, 16, 0, 0, 16, 9, 9, 9, 9, 9, 9, 1, 2, 3, 4, 0, 0, 0, 6, 9, 9})
	f.Fuzz(func(t *testing.T, start []byte) {
		page := make([]byte, 512)
		copy(page, start)
		header := string(page[:1])
		if zeroUnused(page, 1000) && string(page[:1]) != header {
			t.Error("the page's kind has changed")
		}
	})
}
