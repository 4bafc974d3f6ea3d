package store

import (
	"bytes"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/adloop/adloop/internal/ad"
)

// mentions lists the tables and archives that have a text in any cell.
func (f *fixture) mentions(text string) (places []string) {
	f.t.Helper()
	f.must(snapshot(f.t.Context(), f.path, func(q *session, _ string) {
		for _, t := range q.tables() {
			q.scanTable(t, func(row []cell) error {
				if slices.ContainsFunc(row, func(c cell) bool { return c.kind >= textCell && bytes.Contains(c.bytes, []byte(text)) }) {
					places = append(places, t.Name)
				}
				return nil
			})
		}
	}))
	for _, path := range f.archivePaths() {
		rows, err := parquet.ReadFile[any](path)
		if f.must(err); strings.Contains(fmt.Sprint(rows), text) {
			places = append(places, "an archive")
		}
	}
	return slices.Compact(places)
}

// summed returns the results with the holdout's groups of users added up.
func (f *fixture) summed() (ad.Results, map[ad.HoldoutCell][2]int64) {
	results, err := f.Results(f.t.Context(), "")
	f.must(err)
	sides := map[ad.HoldoutCell][2]int64{}
	for _, c := range results.Holdout {
		side := ad.HoldoutCell{CampaignID: c.CampaignID, Share: c.Share, HeldOut: c.HeldOut}
		sides[side] = [2]int64{sides[side][0] + c.Impressions, sides[side][1] + c.Clicks}
	}
	results.Holdout = nil
	return results, sides
}

func TestErasingLeavesNoTraceAndEveryTotal(t *testing.T) {
	s := newSite(t, 1000)
	s.archiveBefore(daysAgo(4))
	want := []string{"archived_orders", "decisions", "events", "frequencies", "further_orders", "touches", "user_segments", "an archive"}
	if got := s.mentions(reader(3)); !slices.Equal(got, want) {
		t.Fatalf("to begin with, the user is in %v", got)
	}
	results, sides := s.summed()
	rows := s.logRows(ad.LogFilter{Candidates: true})

	many := []string{reader(4)}
	for n := range 60 {
		many = append(many, fmt.Sprint("stranger-", n))
	}
	for _, ids := range [][]string{{reader(3)}, many} {
		var theirs int64
		for i := range rows {
			if r := &rows[i]; r.User.ID == ids[0] {
				r.User.ID, r.User.Features, r.ForeignID = "", nil, ""
				theirs++
			}
		}
		erased, err := s.Erase(t.Context(), ids)
		if err != nil || erased.Decisions == 0 || erased.Decisions+erased.ArchivedDecisions != theirs || erased.OtherRows < 3 {
			t.Errorf("of %d decisions, erased %+v: %v", theirs, erased, err)
		}
		if got := s.mentions(ids[0]); len(got) > 0 {
			t.Errorf("%s is still in %v", ids[0], got)
		}
	}
	if got := s.mentions(reader(2)); !slices.Equal(got, want) || !reflect.DeepEqual(s.logRows(ad.LogFilter{Candidates: true}), rows) {
		t.Errorf("more than the users has changed; another is in %v", got)
	}
	if now, nowSides := s.summed(); !reflect.DeepEqual(now, results) || !reflect.DeepEqual(nowSides, sides) {
		t.Errorf("the results were %+v %v, and are %+v %v", results, sides, now, nowSides)
	}
	s.wantSound()
	s.wantEachOnce(len(rows))
	if s.importRows(importedRows(20)...); len(s.mentions(reader(3))) > 0 {
		t.Error("importing the same file again brought the user back")
	}
}

func TestErasingSurvivesDeathAtEachStep(t *testing.T) {
	s := newSite(t, 200)
	s.archiveBefore(daysAgo(6))
	// An archiver has died too, between filing some rows and deleting them.
	s.must(s.newArchiver(time.Time{}).fileStretch(t.Context(), firstID(daysAgo(6)), firstID(daysAgo(3))))
	deaths := s.untilItSurvives(func() error {
		_, err := s.Erase(t.Context(), []string{reader(3), reader(4)})
		return err
	}, func() { s.wantSound() })
	if got := s.mentions(reader(3)); len(got) > 0 || deaths < 5 {
		t.Errorf("after %d deaths the user is in %v", deaths, got)
	}
	s.archiveBefore(noon)
	s.wantSound()
	s.wantEachOnce(220)
}

func TestErasingLeavesNoBytesInASQLiteFile(t *testing.T) {
	s := siteAt(t, t.TempDir()+"/adloop.db", 4000)
	s.archiveBefore(daysAgo(7))
	_, err := s.Erase(t.Context(), []string{reader(3), reader(4), reader(5)})
	s.must(err)
	var content []byte
	for _, suffix := range []string{"", "-wal"} {
		part, err := os.ReadFile(s.path + suffix)
		s.must(err)
		content = append(content, part...)
	}
	for n := 2; n <= 5; n++ {
		if times := bytes.Count(content, []byte(reader(n))); times > 0 != (n == 2) {
			t.Errorf("the file has %s %d times", reader(n), times)
		}
	}
	if verdict := s.texts(`PRAGMA integrity_check`); !slices.Equal(verdict, []string{"ok"}) {
		t.Error(verdict)
	}
	s.wantSound()
}

// What each table is to Erase and Check. A new table belongs in one of the lists, and then in the code that goes by it.
func TestEveryTableIsAccountedFor(t *testing.T) {
	personal := append([]string{"decisions", "events", "archived_orders"}, personalTables...)
	sums := []string{totalSums.name, "journal", "blocks", countSums.name, holdoutCellSums.name, periodSums.name, placementSums.name, capSums.name}
	neither := strings.Fields(`answers archives articles audit campaigns candidate_embeddings candidates changes costs credits embeddings feedback
		history images jobs keys lineups models old_signing_keys pages people placements runs safety_labels settings sites slack_interactions
		slack_messages slates topics writings`)
	tables, err := tablesAt(t.Context(), knownFormat())
	if err != nil {
		t.Fatal(err)
	}
	for _, table := range tables {
		if !slices.Contains(slices.Concat(personal, sums, neither), table.Name) {
			t.Errorf("does the table %s name readers, or is it a sum of the log, or transient?", table.Name)
		} else if slices.Contains(table.Columns, "user_id") != slices.Contains(personal, table.Name) {
			t.Errorf("the table %s has a user_id, or no longer has", table.Name)
		}
	}
}
