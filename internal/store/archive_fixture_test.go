package store

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/storetest"
)

// A site is a fixture with a made-up log of ten days before noon, which has something in every column and every sum.
type site struct {
	*fixture
	rng       *rand.Rand
	decisions []ad.Decision
}

const siteDays = 10

func daysAgo(days float64) time.Time { return noon.Add(-time.Duration(days * float64(oneDay))) }

func noProgress(float64) {}

func newSite(t *testing.T, decisions int) *site { return siteAt(t, storetest.New(t), decisions) }

func siteAt(t *testing.T, db string, decisions int) *site {
	s := &site{fixture: fixtureAt(t, db), rng: rand.New(rand.NewPCG(1, 2))}
	if s.postgres != nil {
		s.must(s.SetArchiveFolder(t.Context(), filepath.Join(t.TempDir(), "archive")))
	}
	boots, err := s.Campaign(t.Context(), "boots")
	s.must(err)
	boots.MaxDailyImpressions, boots.Pacing, boots.FrequencyCap = 1e6, "asap", &ad.FrequencyCap{Impressions: 50, Hours: 1}
	s.must(s.PutCampaign(t.Context(), boots, daysAgo(siteDays)))
	var b ad.Batch
	for n := range decisions {
		if s.add(&b, daysAgo(siteDays*(1-float64(n)/float64(decisions))), n); len(b.Decisions) == 50 || n == decisions-1 {
			s.commit(b)
			b = ad.Batch{}
		}
	}
	for _, campaign := range []string{"shoes", "boots"} { // so many totals at once go to the journal
		for _, reason := range []ad.Reason{ad.Paused, ad.Bot, ad.UnsafeArticle} {
			b.Refusals = append(b.Refusals, ad.Refusal{CampaignID: campaign, Reason: reason})
		}
	}
	s.commit(b)
	s.importRows(importedRows(20)...)
	s.importing(func(im *Importer) bool {
		for n := range 5 {
			im.Segments([]ad.User{{ID: reader(n), Segment: "runners"}})
			im.Touch(ad.Touch{UserID: reader(n), At: daysAgo(3), Channel: "email"}, 0)
		}
		return true
	})
	return s
}

func reader(n int) string { return fmt.Sprintf("reader-%02d", n) }

func (s *site) add(b *ad.Batch, at time.Time, n int) {
	pick := func(values ...string) string { return values[s.rng.IntN(len(values))] }
	d := ad.Decision{
		ID: ad.NewRequestID(at, s.rng.Uint64()), CampaignID: pick("shoes", "boots"), Candidate: 1 + s.rng.Int32N(3), Reason: ad.Ranked,
		Propensity: 0.25, HoldoutShare: 0.1, Placement: pick("", "sidebar", "footer"), Article: ad.ArticleID(s.rng.Int64N(3)),
		User: ad.User{Segment: pick("", "runners", "café\x00\xff")}, SlateID: 100*(at.Unix()/86400) + s.rng.Int64N(3),
	}
	d.SlateID += 50 * int64(d.CampaignID[0]%2) // no two campaigns share one
	d.Slate = &ad.Slate{PolicyVersion: fmt.Sprint("v", d.SlateID%3), Level: 0.01}
	for candidate := range int32(3) {
		d.Slate.Entries = append(d.Slate.Entries, ad.Entry{Candidate: candidate + 1, Probability: 0.25, Performance: 1 / float64(d.SlateID%97+2), Evidence: 2})
	}
	if s.rng.IntN(3) > 0 {
		user := reader(s.rng.IntN(20))
		d.User.ID, d.User.Features = user, []string{"device=phone", "mail=" + user}
	}
	if s.rng.IntN(10) == 0 {
		d.Reason, d.HoldoutOdds = ad.Holdout, []uint8{1, 2, 1}
	}
	if d.Place.Topic = ad.Topic(s.rng.IntN(3)); d.Article != 0 {
		d.ArticleURL = fmt.Sprint("https://news.example/", d.Article)
	}
	if s.rng.IntN(2) == 0 {
		d.Place.Segment, d.Place.Article = d.User.Segment, d.Article
	}
	s.decisions, b.Decisions = append(s.decisions, d), append(b.Decisions, d)
	for event, chance := range []float64{0.8, 0.5, 0.3, 0.2} {
		if e := (ad.Event{RequestID: d.ID, Type: ad.EventType(event), At: at.Add(time.Duration(event) * time.Minute)}); s.rng.Float64() < chance {
			if e.Type == ad.Conversion {
				e.OrderID, e.Value = fmt.Sprint("order-", n, "-of-", d.User.ID), float64(s.rng.IntN(10_000))/100
				b.Events = append(b.Events, e) // sent twice, it is a further order too
			}
			b.Events = append(b.Events, e)
		}
	}
}

// importedRows are spread over the site's days.
func importedRows(count int) (rows []ad.LogRow) {
	for n := range count {
		row := ad.LogRow{Text: fmt.Sprint("Old ad ", n%2), Brand: "Old", Policy: "old", Events: [4]bool{true, false, n%3 == 0}}
		row.Decision = ad.Decision{
			ID: ad.NewRequestID(daysAgo(float64(n%siteDays)+0.25), uint64(n)), CampaignID: "old", Reason: ad.Imported, Propensity: float64(n%3) / 4,
			User: ad.User{ID: reader(n % 20)}, ForeignID: fmt.Sprint("row-", n, "-of-", reader(n%20)),
		}
		if n%4 == 0 {
			row.Candidates = []byte(`[{"candidate_id":"x"}]`)
		}
		rows = append(rows, row)
	}
	return rows
}

func (f *fixture) importing(rows ...ImportRow) (changed int64) {
	f.t.Helper()
	changed, err := f.Import(f.t.Context(), func(yield func(ImportRow, error) bool) {
		for i := 0; i < len(rows) && yield(rows[i], nil); i++ {
			continue
		}
	}, false, noon)
	f.must(err)
	return changed
}

func (f *fixture) importRows(rows ...ad.LogRow) (changed int64) {
	f.t.Helper()
	var steps []ImportRow
	for _, row := range rows {
		steps = append(steps, func(im *Importer) bool { return im.Decision(&row) })
	}
	return f.importing(steps...)
}

func (f *fixture) logRows(filter ad.LogFilter) (rows []ad.LogRow) {
	f.t.Helper()
	f.must(f.Log(f.t.Context(), filter, func(row *ad.LogRow) error {
		rows = append(rows, *row)
		return nil
	}))
	return rows
}

// view returns all that the readers of the log and of the sums see.
func (f *fixture) view() map[string]any {
	f.t.Helper()
	seen := map[string]any{}
	for _, filter := range []ad.LogFilter{
		{}, {Candidates: true}, {Slates: true, Bare: true}, {Clicked: true, Bare: true}, {CampaignID: "boots"}, {Since: daysAgo(7.3), Until: daysAgo(2.6)},
		{Brief: true}, {Brief: true, Bare: true},
	} {
		seen[fmt.Sprintf("the log by %+v", filter)] = f.logRows(filter)
	}
	var err error
	seen["the results"], err = f.Results(f.t.Context(), "")
	f.must(err)
	seen["the imported candidates"], err = f.ImportedCandidates(f.t.Context())
	f.must(err)
	touches := map[ad.Touch]int{}
	f.must(f.OtherTouches(f.t.Context(), func(t *ad.Touch) { touches[*t]++ }))
	seen["the other touches"] = touches
	return seen
}

func (f *fixture) wantView(want map[string]any) {
	f.t.Helper()
	for name, got := range f.view() {
		if !reflect.DeepEqual(got, want[name]) {
			f.t.Fatalf("%s changed:\n%.1500s\nwas\n%.1500s", name, fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", want[name]))
		}
	}
}

func (f *fixture) wantSound() Checked {
	f.t.Helper()
	checked, err := f.Check(f.t.Context(), noProgress)
	if err != nil || len(checked.Differences)+len(checked.Faults) > 0 {
		f.t.Fatalf("check: %v %+v", err, checked)
	}
	return checked
}

func (f *fixture) archiveBefore(before time.Time) Archived {
	f.t.Helper()
	done, err := f.Archive(f.t.Context(), before, noon, noProgress)
	f.must(err)
	return done
}

func (f *fixture) alter(statement string) {
	f.t.Helper()
	f.must(f.write(f.t.Context(), func(q *session) { q.exec(statement) }))
}

// archivePaths lists all that is in the folder, hidden files too.
func (f *fixture) archivePaths() []string {
	folder, err := f.ArchiveFolder(f.t.Context())
	f.must(err)
	return pathsIn(folder)
}

func pathsIn(folder string) (paths []string) {
	entries, _ := os.ReadDir(folder) // one that is absent is empty
	for _, entry := range entries {
		paths = append(paths, filepath.Join(folder, entry.Name()))
	}
	return paths
}
