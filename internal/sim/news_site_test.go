package sim

import (
	"context"
	"path/filepath"
	"testing"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/store"
)

// This site is small and clicks a lot, so that days do the work of months. bench/newssite has the real size.
func TestReviewedEditsBeatAnchorsAlone(t *testing.T) {
	t.Parallel()
	lift := func(reviewsPerDay int) float64 {
		db, err := store.Open(t.Context(), filepath.Join(t.TempDir(), "site.db"), store.Options{Create: true, Throwaway: true})
		if err != nil {
			t.Fatal(err)
		}
		defer db.Close() //nolint:errcheck // the test is over
		site := NewsSite{Days: 12, ViewsPerDay: 6000, ArticlesPerDay: 40, Campaigns: 4, ReviewsPerDay: reviewsPerDay, ClickRate: 0.1, Wording: 0.25, Context: 0.1, Seed: 1}
		days, err := site.Run(t.Context(), db, func(ctx context.Context) ([]ad.Candidate, error) {
			return db.Candidates(ctx, store.CandidateFilter{Status: ad.Pending, Limit: 1000})
		})
		if err != nil {
			t.Fatal(err)
		}
		return Lift(days[8:])
	}
	if anchors, edits := lift(0), lift(20); anchors < 0.1 || edits < 1.5*anchors {
		t.Errorf("anchors alone gain %.3f, and with edits %.3f", anchors, edits)
	} else {
		t.Logf("anchors alone gain %.3f, and with edits %.3f", anchors, edits)
	}
}
