package store

import (
	"reflect"
	"testing"
	"time"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/storetest"
)

func TestABriefScanIsPartOfTheWhole(t *testing.T) {
	s := siteAt(t, storetest.SQLite(t), 300)
	s.archiveBefore(daysAgo(7))
	var want []ad.LogRow
	for _, r := range s.logRows(ad.LogFilter{}) {
		r.Policy, r.SlateID, r.ArticleURL, r.Placement, r.HoldoutShare, r.HoldoutOdds, r.ForeignID = "", 0, "", "", 0, nil, ""
		want = append(want, r)
	}
	if got := s.logRows(ad.LogFilter{Brief: true}); len(want) == 0 || !reflect.DeepEqual(got, want) {
		t.Errorf("got %d rows, which are not the %d of the whole log", len(got), len(want))
	}
}

func TestAnImportOfMorePeriodsThanItHoldsCountsEachOnce(t *testing.T) {
	s := siteAt(t, storetest.SQLite(t), 10)
	const periods = importPeriods/2 + 1000 // each is counted for its campaign and for all
	var steps []ImportRow
	for i := range 2 * periods {
		row := ad.LogRow{Text: "An old ad", Events: [ad.NumEventTypes]bool{ad.Impression: true}}
		row.ID, row.CampaignID, row.Reason = ad.NewRequestID(noon.Add(-time.Duration(i%periods)*ad.PeriodLength), uint64(i)), "long", ad.Imported
		steps = append(steps, func(im *Importer) bool { return im.Decision(&row) })
	}
	s.importing(steps...)
	if n := s.number(`SELECT count(*) FROM periods WHERE campaign_id = 'long' AND impressions = 2`); n != periods {
		t.Errorf("%d of %d periods have their two impressions", n, periods)
	}
}
