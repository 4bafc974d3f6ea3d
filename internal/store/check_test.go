package store

import (
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

func TestCheckFindsAndRepairsEachSum(t *testing.T) {
	s := newSite(t, 400)
	s.archiveBefore(daysAgo(5))
	s.must(s.FoldArticles(t.Context(), "shoes", noon.Add(time.Hour)))
	var b ad.Batch
	for n := range 40 { // some articles get their own cells again
		s.add(&b, noon.Add(time.Duration(n)), 400+n)
	}
	s.commit(b)
	s.wantSound()
	totals, sides := s.summed()
	for _, c := range []struct{ damage, sum, figure string }{
		{`UPDATE totals SET requests = requests + 1 WHERE campaign_id = 'shoes' AND reason = 'ranked'`, "totals", "requests"},
		{`UPDATE totals SET viewable = viewable - 1 WHERE reason = 'holdout'`, "totals", "viewable"},
		{`UPDATE totals SET value = value + 0.01 WHERE reason = 'ranked'`, "totals", "value"},
		{`DELETE FROM totals WHERE reason = 'imported'`, "totals", "clicks"},
		{`INSERT INTO totals VALUES ('none', 'ranked', 1, 1, 0, 0, 0, 0)`, "totals", "impressions"},
		{`UPDATE journal SET requests = requests || 'shoes ranked 2` + "\n'", "totals", "requests"},
		{`DELETE FROM counts WHERE article_id <> 0`, "counts", "impressions"},
		{`UPDATE counts SET clicks = clicks + 1 WHERE article_id = 0 AND topic = 1`, "counts", "clicks"},
		{`INSERT INTO counts VALUES ('shoes', 1, '', 0, 77, 0, 0, 0, 0, 1, 0)`, "counts", "conversions"},
		{`UPDATE holdout_cells SET clicks = clicks + 1 WHERE held_out`, "holdout_cells", "clicks"},
		{`DELETE FROM holdout_cells WHERE user_group > 30`, "holdout_cells", "impressions"},
		{`UPDATE periods SET impressions = 0 WHERE start = (SELECT min(start) FROM periods)`, "periods", "impressions"},
		{`DELETE FROM periods WHERE campaign_id = ''`, "periods", "value"},
		{`UPDATE placement_totals SET conversions = conversions + 1 WHERE placement = 'footer'`, "placement_totals", "conversions"},
		{`UPDATE caps SET total = total - 1`, "caps", "total"},
		{`UPDATE caps SET today = 0`, "caps", "today"},
		{`DELETE FROM caps`, "caps", "day"},
		{`UPDATE blocks SET requests = requests + 1`, "totals", "requests"},
	} {
		if c.sum == "caps" { // or the journal overrules the damage
			s.must(s.write(t.Context(), (*session).foldJournal))
		}
		s.alter(c.damage)
		checked, err := s.Check(t.Context(), noProgress)
		if s.must(err); !slices.ContainsFunc(checked.Differences, func(d Difference) bool { return d.Figure == c.figure }) ||
			slices.ContainsFunc(checked.Differences, func(d Difference) bool { return d.Sum != c.sum }) {
			t.Fatalf("%s: %+v", c.damage, checked)
		}
		repaired, err := s.Repair(t.Context(), noProgress)
		if s.must(err); len(repaired.Differences) != len(checked.Differences) {
			t.Errorf("%s: found %d differences and repaired %d", c.damage, len(checked.Differences), len(repaired.Differences))
		}
		s.wantSound()
		if now, nowSides := s.summed(); !strings.Contains(c.damage, "blocks") && (len(nowSides) != len(sides) ||
			!slices.EqualFunc(now.Totals, totals.Totals, func(a, b ad.Total) bool { return a.Requests == b.Requests && a.Clicks == b.Clicks })) {
			t.Fatalf("%s: repaired to %+v, not %+v", c.damage, now.Totals, totals.Totals)
		}
	}
}

func TestCheckFindsFaultsOfTheLog(t *testing.T) {
	for damage, want := range map[string]string{
		`DELETE FROM decisions WHERE campaign_id = 'old'`: "events of no decision: 27",
		`DELETE FROM slates WHERE id < 0`:                 "decisions whose slate of candidates is missing: 20",
	} {
		s := newSite(t, 20)
		s.alter(damage)
		if checked, err := s.Check(t.Context(), noProgress); err != nil || !slices.Equal(checked.Faults, []string{want}) {
			t.Errorf("%s: %v, %v", damage, checked.Faults, err)
		}
		if s.archiveBefore(noon); s.number(`SELECT count(*) FROM decisions`) > 0 {
			t.Errorf("%s: decisions were not archived", damage)
		}
	}
}

// whileServing calls work while decisions and events are committed.
func (s *site) whileServing(work func()) {
	stop := make(chan struct{})
	var serving sync.WaitGroup
	serving.Go(func() {
		busy := &site{rng: rand.New(rand.NewPCG(3, 4))}
		for n := 1 << 20; ; n++ {
			var b ad.Batch
			busy.add(&b, noon.Add(time.Duration(n)*time.Millisecond), n)
			if _, err := s.Commit(&b); err != nil && ad.CodeOf(err) != ad.Unavailable {
				s.t.Error(err)
			}
			select {
			case <-stop:
				return
			case <-time.After(time.Millisecond):
			}
		}
	})
	defer serving.Wait()
	defer close(stop)
	work()
}

func TestCheckAndRepairWhileServing(t *testing.T) {
	s := newSite(t, 2500)
	s.whileServing(func() {
		first := s.wantSound()
		s.alter(`UPDATE totals SET clicks = clicks + 5`)
		_, err := s.Repair(t.Context(), noProgress)
		s.must(err)
		s.archiveBefore(daysAgo(8))
		if last := s.wantSound(); last.Decisions <= first.Decisions {
			t.Error("nothing was logged meanwhile")
		}
	})
}
