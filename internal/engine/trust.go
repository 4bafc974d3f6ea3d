package engine

import (
	"context"
	"strings"

	"github.com/adloop/adloop/internal/creative"
	"github.com/adloop/adloop/internal/decide"
)

const (
	fewestRejected = 3  // of a quality model's passes, before it can lose trust
	fewestApproved = 20 // of a brand's ads, before the model's passes count for that brand
)

// readTrust finds out for whom the models' quality model may spare reviewers.
// Once people have rejected over 5% of its passes, nothing skips review until another version is live.
func readTrust(ctx context.Context, store Candidates, m *decide.Models) error {
	passed, rejected, err := store.Passes(ctx, m.QualityVersion)
	m.Overruled, m.Brands = rejected >= fewestRejected && 20*rejected > passed, nil
	if _, certified := m.Quality.Threshold(); err != nil || !certified {
		return err
	}
	stored, err := store.ApprovalsByBrand(ctx)
	approvals, all := map[string]int{}, 0
	for brand, n := range stored {
		approvals[foldBrand(brand)], all = approvals[foldBrand(brand)]+n, all+n
	}
	if all == 0 || 2*approvals[""] > all { // the model was imported, or its labels are the whole site's
		return err
	}
	m.Brands = map[string]bool{}
	for brand, n := range approvals {
		if n >= fewestApproved {
			m.Brands[brand] = true
		}
	}
	return err
}

func foldBrand(brand string) string { return strings.ToLower(strings.TrimSpace(brand)) }

func knowsBrand(m *decide.Models, brand string) bool {
	return m.Brands == nil || m.Brands[foldBrand(brand)]
}

// sparesReview reports whether a brand's drafts can go live without a person.
func sparesReview(m *decide.Models, brand string) bool {
	_, certified := m.Quality.Threshold()
	return certified && !m.Overruled && knowsBrand(m, brand)
}

// forBrand holds back a pass that rests on other brands' labels.
func forBrand(r creative.Ruling, m *decide.Models, brand string) creative.Ruling {
	if r.Outcome == creative.Pass && !knowsBrand(m, brand) {
		r.Outcome, r.Reason = creative.Hold, "needs review, since reviewers have approved too few of this brand's ads"
	}
	return r
}
