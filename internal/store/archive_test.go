package store

import (
	"context"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/storetest"
)

func withArchiveRows(t *testing.T, rows int) {
	usual := archiveRows
	archiveRows = rows
	t.Cleanup(func() { archiveRows = usual })
}

// wantEachOnce reads the folder as an analyst would, and wants each decision either there or in the database.
func (f *fixture) wantEachOnce(decisions int) {
	f.t.Helper()
	seen := map[string]bool{}
	for _, path := range f.archivePaths() {
		rows, err := parquet.ReadFile[struct {
			ID *string `parquet:"request_id"`
		}](path)
		f.must(err)
		for _, row := range rows {
			if seen[*row.ID] {
				f.t.Fatalf("%s is in the archives twice", *row.ID)
			}
			seen[*row.ID] = true
		}
	}
	live := f.logRows(ad.LogFilter{Unarchived: true, Bare: true})
	if len(seen)+len(live) != decisions || slices.ContainsFunc(live, func(r ad.LogRow) bool { return seen[r.ID.String()] }) {
		f.t.Fatalf("%d archived and %d in the database are not %d different decisions", len(seen), len(live), decisions)
	}
}

func TestArchivingChangesNothingThatReadersSee(t *testing.T) {
	withArchiveRows(t, 2100) // above a page
	s := newSite(t, 500)
	for range 2200 { // one busy day
		s.decisions = append(s.decisions, s.decisions[0])
		s.decisions[len(s.decisions)-1].ID = ad.NewRequestID(daysAgo(9.9), s.rng.Uint64())
	}
	busy := s.decisions[500:]
	for i := range busy {
		busy[i].CampaignID = "shoes"
	}
	s.commit(ad.Batch{Decisions: busy})
	before, checked := s.view(), s.wantSound()
	var archived int64
	for _, cutoff := range []time.Time{daysAgo(6.4), daysAgo(6.4), noon} {
		archived += s.archiveBefore(cutoff).Decisions
		if left := s.logRows(ad.LogFilter{Unarchived: true}); int64(len(left)) != checked.Decisions-archived || len(left) > 0 && left[0].ID.Time().Before(cutoff) {
			t.Fatalf("%d of %d were archived before %v, and %d are left", archived, checked.Decisions, cutoff, len(left))
		}
		s.wantView(before)
		if now := s.wantSound(); now.Decisions != checked.Decisions || now.Events != checked.Events {
			t.Fatalf("check saw %+v, and now %+v", checked, now)
		}
		s.wantEachOnce(2720)
	}
	if events, slates := s.number(`SELECT count(*) FROM events`), s.number(`SELECT count(*) FROM slates WHERE id > 0`); events != 0 || slates > 6 {
		t.Errorf("%d events and %d slates are left", events, slates)
	}
	if most := s.number(`SELECT max(decisions) FROM archives`); most != 2100 {
		t.Errorf("the largest file has %d decisions", most)
	}
}

// A new column of the log must be added to archiveColumns, to the scan, and here.
func TestArchivesHoldEveryColumnOfTheLog(t *testing.T) {
	tables, err := tablesAt(t.Context(), knownFormat())
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"decisions": "id campaign_id candidate reason propensity slate_id user_id segment features place article_id article_url holdout_share holdout_odds foreign_id placement",
		"events":    "request_id type at user_id campaign_id order_id value",
		"slates":    "id lineup_id odds",
		"lineups":   "id policy_version body",
	} {
		if got := tables[slices.IndexFunc(tables, func(t backupTable) bool { return t.Name == name })].Columns; strings.Join(got, " ") != want {
			t.Errorf("%s has the columns %v, and archives hold %s", name, got, want)
		}
	}
}

// A dying database fails every transaction from some write on, as if its process had been killed there.
type dying struct {
	database
	mu     sync.Mutex
	writes int
	before func(write int) // may be nil
	dieAt  int
}

var errKilled = errors.New("killed")

func (d *dying) run(q *session, kind transactionKind, body func(*session)) {
	d.mu.Lock()
	if kind == writing {
		d.writes++
	}
	write := d.writes
	d.mu.Unlock()
	if d.dieAt > 0 && write >= d.dieAt {
		q.fail(errKilled)
		return
	} else if kind == writing && d.before != nil {
		d.before(write)
	}
	d.database.run(q, kind, body)
}

// untilItSurvives kills work at each of its writes in turn, and calls after each time.
func (f *fixture) untilItSurvives(work func() error, after func()) (deaths int) {
	for sound := f.database; ; deaths++ {
		f.database = &dying{database: sound, dieAt: deaths + 1}
		err := work()
		f.database = sound
		f.alter(`DELETE FROM leases`)
		if after(); err == nil {
			return deaths
		} else if !strings.Contains(err.Error(), errKilled.Error()) {
			f.t.Fatal(err)
		}
	}
}

func TestArchivingSurvivesDeathAtEachStep(t *testing.T) {
	s := newSite(t, 100)
	want := s.logRows(ad.LogFilter{Candidates: true})
	deaths := s.untilItSurvives(func() error {
		_, err := s.Archive(t.Context(), daysAgo(6.5), noon, noProgress)
		return err
	}, func() {
		if !reflect.DeepEqual(s.logRows(ad.LogFilter{Candidates: true}), want) {
			t.Fatal("the log has changed")
		}
		s.wantSound()
	})
	if s.wantEachOnce(120); deaths < 8 {
		t.Errorf("it died only %d times", deaths)
	}
}

// Another process acts just before one write of the archiver, for each write in turn.
func TestWhatHappensToRowsWhileTheyAreArchivedIsKept(t *testing.T) {
	for name, act := range map[string]func(*fixture, ad.Decision) (kept func(ad.LogRow) bool){
		"an event": func(f *fixture, d ad.Decision) func(ad.LogRow) bool {
			late := f.commit(ad.Batch{Events: []ad.Event{{RequestID: d.ID, Type: ad.Click, At: noon}}})[0]
			return func(r ad.LogRow) bool { return r.ID == d.ID && r.Events[ad.Click] == (late.Rejection == "") }
		},
		"an erasure": func(f *fixture, d ad.Decision) func(ad.LogRow) bool {
			_, err := f.Erase(t.Context(), []string{d.User.ID})
			f.must(err)
			return func(r ad.LogRow) bool { return r.ID == d.ID && r.User.ID == "" }
		},
		"an import": func(f *fixture, d ad.Decision) func(ad.LogRow) bool {
			row := importedRows(1)[0]
			row.ID = ad.NewRequestID(d.ID.Time().Add(time.Second), 0)
			f.importRows(row)
			return func(r ad.LogRow) bool { return r.ID == row.ID }
		},
	} {
		s := newSite(t, 0)
		other, sound := &fixture{t: t, path: s.path}, s.database
		other.reopen()
		for write := 2; ; write++ {
			// Each round has a week of its own, and so on Postgres a partition to drop.
			at := daysAgo(float64(300 - 7*write))
			var b ad.Batch
			for n := range 3 {
				s.add(&b, at.Add(time.Duration(n)*time.Minute), 3*write+n)
			}
			d := &b.Decisions[1]
			d.CampaignID, d.User.ID, b.Events = "shoes", "watched", []ad.Event{{RequestID: d.ID, Type: ad.Impression, At: at}}
			b.Decisions[0].CampaignID, b.Decisions[2].CampaignID = "shoes", "shoes"
			s.commit(b)
			var kept func(ad.LogRow) bool
			s.database = &dying{database: sound, before: func(n int) {
				if n == write {
					kept = act(other, *d)
				}
			}}
			s.archiveBefore(at.Add(week))
			if s.database = sound; kept == nil {
				break
			}
			s.archiveBefore(at.Add(week)) // an import may have come behind it
			rows := s.logRows(ad.LogFilter{})
			if !slices.ContainsFunc(rows, kept) {
				t.Errorf("%s before write %d is lost", name, write)
			}
			s.wantSound()
			s.wantEachOnce(len(rows))
		}
		s.must(other.Close())
	}
}

func TestReadersBesideTheArchiverSeeEachDecisionOnce(t *testing.T) {
	s := newSite(t, 4500)
	want := s.logRows(ad.LogFilter{Candidates: true})
	var got []ad.LogRow
	s.must(s.Log(t.Context(), ad.LogFilter{Candidates: true}, func(row *ad.LogRow) error {
		if got = append(got, *row); len(got) == 10 {
			s.archiveBefore(daysAgo(2))
		} else if len(got) == 2100 {
			s.archiveBefore(noon)
		}
		return nil
	}))
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%d rows differ from the %d before", len(got), len(want))
	}
}

func TestWhatComesAfterArchiving(t *testing.T) {
	s := newSite(t, 300)
	rows := s.logRows(ad.LogFilter{})
	order := s.decisions[slices.IndexFunc(s.decisions, func(d ad.Decision) bool {
		return d.User.ID != "" && slices.ContainsFunc(rows, func(r ad.LogRow) bool { return r.ID == d.ID && r.Events[ad.Conversion] })
	})]
	var orderID string
	s.must(s.read(t.Context(), func(q *session) {
		q.query(`SELECT order_id FROM events WHERE request_id = $1 AND type = 3`, order.ID[:]).first(&orderID)
	}))
	s.archiveBefore(noon)

	fresh := decisionNumber(1)
	fresh.CampaignID, fresh.User.ID, fresh.Slate, fresh.SlateID = order.CampaignID, order.User.ID, order.Slate, 7
	s.commit(ad.Batch{Decisions: []ad.Decision{fresh}, Events: []ad.Event{{RequestID: fresh.ID, Type: ad.Click, At: noon}}})
	before := s.view()
	receipts := s.commit(ad.Batch{Events: []ad.Event{
		{RequestID: order.ID, Type: ad.Viewable, At: noon},
		{UserID: order.User.ID, Type: ad.Conversion, OrderID: orderID, At: noon},
		{RequestID: fresh.ID, Type: ad.Conversion, OrderID: orderID, At: noon},
	}})
	if receipts[0].Rejection == "" || !receipts[1].Duplicate || !receipts[2].Duplicate {
		t.Errorf("a late event and an order sent again twice get %+v", receipts)
	}
	exported := rows[0]
	exported.ForeignID, exported.ID = exported.ID.String(), ad.NewRequestID(noon, 5) // as when a spreadsheet has rounded its time
	if changed := s.importRows(append(importedRows(20), rows[1], exported)...); changed != 0 {
		t.Errorf("importing archived rows again changed %d", changed)
	}
	s.wantView(before)

	if changed := s.importRows(importedRows(45)...); changed != 25 {
		t.Errorf("of 25 new rows among archived ones, %d were imported", changed)
	}
	before = s.view()
	if all := s.logRows(ad.LogFilter{}); len(all) != 346 || !slices.IsSortedFunc(all, func(a, b ad.LogRow) int { return slices.Compare(a.ID[:], b.ID[:]) }) {
		t.Errorf("the log has %d rows, or is out of order", len(all))
	}
	if done := s.archiveBefore(noon); done.Decisions != 25 {
		t.Errorf("then archived %+v", done)
	}
	s.wantView(before)
	s.wantEachOnce(346)
	s.wantSound()
}

func TestASlateStaysWhileADecisionHasIt(t *testing.T) {
	s := newSite(t, 50)
	d := decisionNumber(0)
	d.SlateID = s.decisions[0].SlateID
	s.commit(ad.Batch{Decisions: []ad.Decision{d}})
	s.archiveBefore(daysAgo(2))
	s.wantSound()
}

func TestTrainingSamplesWhatIsLeft(t *testing.T) {
	s := newSite(t, 500)
	s.archiveBefore(daysAgo(1))
	shown := len(slices.DeleteFunc(s.logRows(ad.LogFilter{Unarchived: true}), func(r ad.LogRow) bool { return !r.Events[ad.Impression] }))
	if exposures, err := s.Exposures(t.Context(), noon, 50); err != nil || len(exposures) != shown {
		t.Errorf("%d of %d exposures, though there is room for all: %v", len(exposures), shown, err)
	}
}

func TestALostArchiveIsAnError(t *testing.T) {
	s := newSite(t, 100)
	s.archiveBefore(daysAgo(5))
	path := s.archivePaths()[1]
	whole, err := os.ReadFile(path)
	s.must(err)
	flipped := slices.Clone(whole)
	flipped[len(flipped)/2] ^= 1
	ctx := t.Context()
	for name, content := range map[string][]byte{"missing": nil, "damaged": flipped, "is damaged": whole[:len(whole)/2]} {
		if s.must(os.WriteFile(path, content, 0o600)); content == nil {
			s.must(os.Remove(path))
		}
		_, checkErr := s.Check(ctx, noProgress)
		_, repairErr := s.Repair(ctx, noProgress)
		_, eraseErr := s.Erase(ctx, []string{"nobody"})
		_, backupErr := WriteBackup(ctx, s.path, filepath.Join(t.TempDir(), "b"), BackupOptions{Progress: noProgress})
		for i, err := range []error{s.Log(ctx, ad.LogFilter{}, func(*ad.LogRow) error { return nil }), checkErr, repairErr, eraseErr, backupErr} {
			if err == nil || !strings.Contains(err.Error(), path) || !strings.Contains(err.Error(), name) {
				t.Errorf("reader %d of an archive that is %s: %v", i, name, err)
			}
		}
		s.logRows(ad.LogFilter{Since: daysAgo(7)}) // it needs only the others
	}
}

func TestALostArchiveCanBeGivenUp(t *testing.T) {
	s := newSite(t, 100)
	s.archiveBefore(daysAgo(5))
	path, all := s.archivePaths()[1], len(s.logRows(ad.LogFilter{}))
	if _, err := s.ForgetArchive(t.Context(), path); ad.CodeOf(err) != ad.Conflict {
		t.Errorf("a file that is there: %v", err)
	}
	s.must(os.Remove(path))
	lost, err := s.ForgetArchive(t.Context(), path)
	if s.must(err); lost == 0 || len(s.logRows(ad.LogFilter{})) != all-int(lost) {
		t.Errorf("%d of %d decisions are lost", lost, all)
	}
	s.archiveBefore(noon)
	_, err = s.Repair(t.Context(), noProgress)
	s.must(err)
	s.wantSound()
}

func TestArchivesCanBeMoved(t *testing.T) {
	s := newSite(t, 50)
	before, moved := s.view(), filepath.Join(t.TempDir(), "moved")
	folder := s.archiveBefore(noon).Folder
	if err := s.SetArchiveFolder(t.Context(), moved); ad.CodeOf(err) != ad.Invalid {
		t.Errorf("a folder that lacks them: %v", err)
	}
	s.must(os.Rename(folder, moved))
	s.UseArchiveFolder(moved)
	s.must(s.OfferArchiveFolder(t.Context(), moved))
	s.wantView(before)
	if _, err := s.Erase(t.Context(), []string{reader(9)}); err == nil || !strings.Contains(err.Error(), "only in their own folder") {
		t.Errorf("erasing in what may be a copy: %v", err)
	}
	s.UseArchiveFolder("")
	s.must(s.SetArchiveFolder(t.Context(), moved))
	_, err := s.Erase(t.Context(), []string{reader(9)})
	s.must(err)
	s.wantSound()
}

func TestACopyOfTheDatabaseLeavesTheArchivesAlone(t *testing.T) {
	s, folder := newSite(t, 50), t.TempDir()
	s.must(s.SetArchiveFolder(t.Context(), folder))
	s.archiveBefore(noon)
	before, clone := s.view(), &fixture{t: t, path: storetest.New(t)}
	if s.postgres == nil {
		execIn(t, "file:"+(&url.URL{Path: s.path}).EscapedPath(), `VACUUM INTO '`+clone.path+`'`)
	} else {
		s.must(s.Close())
		name := func(db string) string { return filepath.Base(Name(db)) }
		s.must(storetest.Exec(storetest.Server(t), `DROP DATABASE `+name(clone.path)))
		s.must(storetest.Exec(storetest.Server(t), `CREATE DATABASE `+name(clone.path)+` TEMPLATE `+name(s.path)))
	}
	s.reopen()
	clone.reopen()
	defer clone.Close()
	if _, err := clone.Erase(t.Context(), []string{reader(9)}); err == nil || !strings.Contains(err.Error(), "copied or moved") {
		t.Errorf("erasing in the copy: %v", err)
	}
	own := t.TempDir()
	s.must(os.CopyFS(own, os.DirFS(folder)))
	s.must(clone.SetArchiveFolder(t.Context(), own))
	_, err := clone.Erase(t.Context(), []string{reader(9)})
	s.must(err)
	s.wantView(before)
}

func TestOneArchiverAtATime(t *testing.T) {
	s := newSite(t, 10)
	_, err := s.Exclusively(t.Context(), "archive", func(context.Context) error {
		_, err := s.Archive(t.Context(), noon, noon, noProgress)
		return err
	})
	if ad.CodeOf(err) != ad.Conflict || len(s.archivePaths()) > 0 {
		t.Errorf("a second archiver: %v", err)
	}
}

func TestPostgresDropsWholePartitions(t *testing.T) {
	s := siteAt(t, storetest.Postgres(t), 300)
	const partitions = `SELECT count(*) FROM pg_inherits WHERE inhparent IN (to_regclass('decisions'), to_regclass('events'))`
	before, view, boundary := s.number(partitions), s.view(), s.ArchiveBoundary(daysAgo(1))
	if done := s.archiveBefore(boundary); done.Decisions == 0 || boundary.Weekday() != time.Monday || s.number(partitions) != before-2 {
		t.Errorf("archiving %d decisions before %v left %d of %d partitions", done.Decisions, boundary, s.number(partitions), before)
	}
	// A long reader keeps the next one, so its rows are deleted.
	s.must(s.read(t.Context(), func(q *session) {
		q.holdLog()
		s.archiveBefore(boundary.Add(week))
	}))
	if left := s.logRows(ad.LogFilter{Unarchived: true, Until: boundary.Add(week)}); len(left) > 0 || s.number(partitions) != before-2 {
		t.Errorf("%d decisions and %d partitions are left", len(left), s.number(partitions))
	}
	s.wantView(view)
	s.wantSound()
}
