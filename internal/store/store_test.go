package store

import (
	"bytes"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/storetest"
)

var noon = time.Date(2027, 3, 1, 12, 0, 0, 0, time.UTC)

// A fixture is a store in a database of its own, with the campaigns shoes and boots of three anchors each.
type fixture struct {
	*Store
	t    *testing.T
	path string
}

func newFixture(t *testing.T) *fixture { return fixtureAt(t, storetest.New(t)) }

func fixtureAt(t *testing.T, db string) *fixture {
	f := &fixture{t: t, path: db}
	f.reopen()
	t.Cleanup(func() { f.must(f.Close()) })
	f.putAnchors("shoes", "One", "Two", "Three")
	f.putAnchors("boots", "One", "Two", "Three")
	return f
}

func (f *fixture) reopen() {
	if f.Store != nil {
		f.must(f.Close())
	}
	var err error
	f.Store, err = Open(f.t.Context(), f.path, Options{Create: true, Throwaway: true, LockWait: 100 * time.Millisecond})
	f.must(err)
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) putAnchors(campaignID string, texts ...string) {
	c := &ad.Campaign{ID: campaignID, Brand: "Northwind", Destination: "https://example.com/"}
	for _, text := range texts {
		c.Anchors = append(c.Anchors, ad.Anchor{Text: text})
	}
	f.must(c.Complete())
	f.must(f.PutCampaign(f.t.Context(), c, noon))
}

func (f *fixture) commit(b ad.Batch) []ad.Receipt {
	f.t.Helper()
	receipts, err := f.Commit(&b)
	f.must(err)
	return receipts
}

func (f *fixture) number(statement string) (n int) {
	f.t.Helper()
	f.must(f.read(f.t.Context(), func(q *session) {
		if !q.query(statement).first(&n) {
			q.fail(sql.ErrNoRows)
		}
	}))
	return n
}

func execIn(t *testing.T, path, statement string) {
	t.Helper()
	db, err := sql.Open("sqlite", path)
	if err == nil {
		_, err = db.Exec(statement)
		err = errors.Join(err, db.Close())
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestOpenLeavesAloneWhatItCannotUse(t *testing.T) {
	dir := t.TempDir()
	text, foreign, newer := filepath.Join(dir, "text"), filepath.Join(dir, "foreign"), filepath.Join(dir, "newer")
	s, err := Open(t.Context(), newer, Options{Create: true})
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(s.Close(), os.WriteFile(text, []byte(strings.Repeat("brand,text\n", 100)), 0o600)); err != nil {
		t.Fatal(err)
	}
	execIn(t, foreign, `CREATE TABLE notes (text TEXT)`)
	execIn(t, newer, `INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, TRUE)`)
	for path, words := range map[string]string{text: "not an adloop database", foreign: "another program", newer: "newer adloop", dir: "directory"} {
		before, _ := os.ReadFile(path)
		_, err := Open(t.Context(), path, Options{Create: true})
		if after, _ := os.ReadFile(path); ad.CodeOf(err) != ad.Invalid || !strings.Contains(err.Error(), words) || !bytes.Equal(before, after) {
			t.Errorf("%s gives %v, and has changed: %t", path, err, !bytes.Equal(before, after))
		}
	}
	missing := filepath.Join(dir, "missing")
	_, err = Open(t.Context(), missing, Options{})
	if _, statErr := os.Stat(missing); ad.CodeOf(err) != ad.NotFound || !errors.Is(statErr, fs.ErrNotExist) {
		t.Errorf("a missing database gives %v, and then %v", err, statErr)
	}
}

func TestOnlyItsOwnerCanReadTheDatabase(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no file modes")
	}
	f := fixtureAt(t, storetest.SQLite(t))
	for _, path := range []string{f.path, f.path + "-wal"} {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
			t.Errorf("%s: %v, %v", path, info, err)
		}
	}
}

const creatorVariable = "ADLOOP_TEST_CREATE"

func TestProcessesCreateTheDatabaseAtOnce(t *testing.T) {
	const processes = 6
	if path := os.Getenv(creatorVariable); path != "" {
		_, _ = io.ReadAll(os.Stdin) // its end is the signal to start
		s, err := Open(t.Context(), path, Options{Create: true, Throwaway: true})
		if err != nil {
			t.Fatal(err)
		}
		if err := errors.Join(s.PutSite(t.Context(), fmt.Sprint("site", os.Getpid())), s.Close()); err != nil {
			t.Fatal(err)
		}
		return
	}
	for range 4 {
		f := &fixture{t: t, path: storetest.New(t)}
		wait, start, err := os.Pipe()
		f.must(err)
		var running sync.WaitGroup
		for range processes {
			var output bytes.Buffer
			creator := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
			creator.Env, creator.Stdin, creator.Stdout = append(os.Environ(), creatorVariable+"="+f.path), wait, &output
			f.must(creator.Start())
			running.Go(func() {
				if err := creator.Wait(); err != nil {
					t.Errorf("%v: %s", err, &output)
				}
			})
		}
		f.must(errors.Join(wait.Close(), start.Close()))
		running.Wait()
		f.reopen()
		if sites := f.number(`SELECT count(*) FROM sites`); sites != processes || f.postgres == nil && f.number(`SELECT journal_mode = 'wal' FROM pragma_journal_mode`) != 1 {
			t.Errorf("%d processes wrote, or there is no write-ahead log", sites)
		}
		f.must(f.Close())
	}
}

func TestWritesInAQueueShareOneWaitForALock(t *testing.T) {
	f := newFixture(t)
	other, err := Open(t.Context(), f.path, Options{})
	f.must(err)
	defer other.Close()
	const writes = 20
	f.must(other.write(t.Context(), func(q *session) {
		q.flush()
		var writers sync.WaitGroup
		for range writes {
			writers.Go(func() {
				if err := f.PutSite(t.Context(), "example.com"); ad.CodeOf(err) != ad.Unavailable {
					t.Errorf("a write under a lock gives %v", err)
				}
			})
		}
		writers.Wait()
	}))
	if waits := f.writing.lockouts.Load(); waits > writes/2 {
		t.Errorf("%d of %d writes waited out the lock", waits, writes)
	}
	f.must(f.PutSite(t.Context(), "example.com"))
}

func TestAFullDatabaseTakesNothingByHalves(t *testing.T) {
	f := fixtureAt(t, storetest.SQLite(t))
	limit := func(pages int) {
		f.must(f.database.(*sqliteFile).writer.script(t.Context(), fmt.Sprint("PRAGMA max_page_count = ", pages)))
	}
	limit(f.number(`PRAGMA page_count`) + 3)
	var b ad.Batch
	for i := range 1000 {
		b.Decisions = append(b.Decisions, decisionNumber(i))
		b.Events = append(b.Events, ad.Event{RequestID: b.Decisions[i].ID, Type: ad.Click, At: noon})
	}
	_, err := f.Commit(&b)
	if probeErr := f.Probe(t.Context()); ad.CodeOf(err) != ad.Unavailable || ad.CodeOf(probeErr) != ad.Unavailable {
		t.Errorf("a commit gives %v and a probe %v", err, probeErr)
	}
	const rows = `SELECT (SELECT count(*) FROM decisions) + (SELECT count(*) FROM events) + (SELECT count(*) FROM totals) + (SELECT count(*) FROM settings)`
	if n := f.number(rows); n != 0 {
		t.Errorf("%d rows were left behind", n)
	}
	limit(1 << 20)
	f.must(f.Probe(t.Context()))
	f.commit(b)
	if n := f.number(rows); n != 1000+2000+1 {
		t.Errorf("there are %d rows", n)
	}
}
