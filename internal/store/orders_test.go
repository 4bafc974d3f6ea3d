package store

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

func TestEachOrderOfADecisionCountsUpToTheLimit(t *testing.T) {
	s := newSite(t, 0)
	d := ad.Decision{ID: ad.NewRequestID(daysAgo(9), 1), CampaignID: "shoes", Candidate: 1, Reason: ad.Ranked, Propensity: 1, HoldoutShare: 0.1, User: ad.User{ID: "buyer"}}
	d.SlateID, d.Slate = 7, &ad.Slate{PolicyVersion: "v", Entries: []ad.Entry{{Candidate: 1, Probability: 1}}}
	order := func(n int) ad.Event {
		return ad.Event{RequestID: d.ID, Type: ad.Conversion, OrderID: fmt.Sprint("o-", n), Value: float64(n), At: daysAgo(9).Add(time.Duration(n) * time.Minute), Keyless: true}
	}
	s.commit(ad.Batch{Decisions: []ad.Decision{d}, Events: []ad.Event{order(1), order(2), order(1), order(2)}})
	for n := range ad.MaxOrders + 5 {
		s.commit(ad.Batch{Events: []ad.Event{order(n + 1), {RequestID: d.ID, Type: ad.Conversion, Value: 1000}}})
	}
	const worth = ad.MaxOrders * (ad.MaxOrders + 1) / 2
	wantAll := func(when string) {
		t.Helper()
		s.wantSound()
		totals, err := s.Totals(t.Context(), "shoes")
		if s.must(err); !slices.ContainsFunc(totals, func(sum ad.Total) bool { return sum.Conversions == ad.MaxOrders && sum.Value == worth }) {
			t.Errorf("%s the totals are %+v", when, totals)
		}
		cells, err := s.HoldoutCells(t.Context(), "shoes")
		if s.must(err); !slices.Contains(cells, ad.HoldoutCell{CampaignID: "shoes", Share: 0.1, Converted: 1}) {
			t.Errorf("%s the holdout has %+v", when, cells)
		}
		orders, value := 0, 0.0
		s.must(s.Log(t.Context(), ad.LogFilter{CampaignID: "shoes"}, func(row *ad.LogRow) error {
			if row.Events[ad.Conversion] {
				orders, value = orders+1+len(row.LaterOrders), value+row.TotalValue()
			}
			return nil
		}))
		if orders != ad.MaxOrders || value != worth {
			t.Errorf("%s the log has %d orders worth %g", when, orders, value)
		}
	}
	wantAll("at first")
	s.archiveBefore(daysAgo(5))
	wantAll("once archived")

	d.ID, d.SlateID = ad.NewRequestID(noon, 2), 8
	s.commit(ad.Batch{Decisions: []ad.Decision{d}, Events: []ad.Event{order(7)}})
	wantAll("with an archived order sent again")
}

func TestAnOrderIsNotCountedAgainAfterItsIDIsGone(t *testing.T) {
	f, d := newFixture(t), decisionNumber(0)
	d.User.ID = "buyer"
	order := ad.Event{RequestID: d.ID, Type: ad.Conversion, OrderID: "o-17", Value: 5, At: noon}
	f.commit(ad.Batch{Decisions: []ad.Decision{d}, Events: []ad.Event{order}})
	_, err := f.Erase(t.Context(), []string{"buyer"})
	if f.must(err); !f.commit(ad.Batch{Events: []ad.Event{order}})[0].Duplicate {
		t.Error("it counted twice")
	}
}
