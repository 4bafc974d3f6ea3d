package store

import (
	"context"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

// sums gathers what one transaction adds to the totals, counts, blocks and caps, so that each row is written once.
type sums struct {
	totals     map[totalKey]*ad.Total
	cells      map[cellKey]*cellSum
	blocks     map[ad.Refusal]int64
	delivered  map[string]ad.Delivered // not added, but set
	holdout    holdoutSums
	breakdowns breakdowns
}

type totalKey struct {
	campaign string
	reason   ad.Reason
}

type cellKey struct {
	campaign  string
	candidate int32
	ad.Place
}

type cellSum struct {
	ad.Tally
	shownAt  int64
	receipts []*ad.Receipt // to be told the new totals
}

func newSums() *sums {
	return &sums{map[totalKey]*ad.Total{}, map[cellKey]*cellSum{}, map[ad.Refusal]int64{}, map[string]ad.Delivered{}, holdoutSums{}, newBreakdowns()}
}

func entry[K comparable, V any](m map[K]*V, key K) *V {
	v := m[key]
	if v == nil {
		v = new(V)
		m[key] = v
	}
	return v
}

func (s *sums) total(campaign string, reason ad.Reason) *ad.Total {
	return entry(s.totals, totalKey{campaign, reason})
}

func (s *sums) cell(d *ad.Decision) *cellSum {
	return entry(s.cells, cellKey{d.CampaignID, d.Candidate, d.Place})
}

func (s *sums) refuse(r ad.Refusal) {
	s.total(r.CampaignID, r.Reason).Requests++
	if r.Reason == ad.UnsafeArticle {
		s.blocks[r]++
	}
}

func addTally(table string) string {
	return `impressions = ` + table + `.impressions + excluded.impressions, viewable = ` + table + `.viewable + excluded.viewable,
		clicks = ` + table + `.clicks + excluded.clicks, conversions = ` + table + `.conversions + excluded.conversions,
		value = ` + table + `.value + excluded.value`
}

var (
	addTotals = newBulk("totals", 8, `(campaign_id, reason) DO UPDATE SET requests = totals.requests + excluded.requests, `+addTally("totals"))
	ontoCount = `(campaign_id, candidate, segment, topic, article_id) DO UPDATE
		SET shown_at = CASE WHEN excluded.shown_at > counts.shown_at THEN excluded.shown_at ELSE counts.shown_at END, ` + addTally("counts")
	addCounts = newBulk("counts", 11, ontoCount+` RETURNING campaign_id, candidate, segment, topic, article_id, impressions, clicks, shown_at`)
)

func (s *sums) save(q *session) {
	totals := make([]any, 0, len(s.totals)*addTotals.columns)
	for k, t := range s.totals {
		totals = append(totals, k.campaign, string(k.reason), t.Requests, t.Impressions, t.Viewable, t.Clicks, t.Conversions, t.Value)
	}
	q.insert(addTotals, totals)
	var caps []any
	for id, d := range s.delivered {
		caps = append(caps, id, d.Total, d.Day, d.Today)
	}
	q.insert(setCaps, caps)
	s.saveCells(q)
	for r, requests := range s.blocks {
		q.later(`INSERT INTO blocks VALUES ($1, $2, $3, $4) ON CONFLICT (campaign_id, article_id, category) DO UPDATE
			SET requests = blocks.requests + excluded.requests`, r.CampaignID, int64(r.Article), int64(r.Category), requests)
	}
	s.holdout.save(q)
	s.breakdowns.save(q)
	clear(s.totals)
	clear(s.blocks)
	clear(s.delivered)
}

// saveCells gives the cells' receipts their new totals by the next flush.
func (s *sums) saveCells(q *session) {
	if len(s.cells) == 0 {
		return
	}
	saved, cells := s.cells, make([]any, 0, len(s.cells)*addCounts.columns)
	s.cells = map[cellKey]*cellSum{}
	for k, c := range saved {
		cells = append(cells, k.campaign, int64(k.candidate), k.Segment, int64(k.Topic), int64(k.Article), c.shownAt,
			c.Impressions, c.Viewable, c.Clicks, c.Conversions, c.Value)
	}
	var campaign string
	var count ad.Count
	var candidate, topic int64
	for some := range q.inserts(addCounts, cells) {
		some.later(func() {
			count.Candidate, count.Place.Topic = int32(candidate), ad.Topic(topic)
			for _, receipt := range saved[cellKey{campaign, count.Candidate, count.Place}].receipts {
				receipt.Count = count
			}
		}, &campaign, &candidate, &count.Place.Segment, &topic, (*int64)(&count.Place.Article), &count.Impressions, &count.Clicks, &count.ShownAt)
	}
}

// FoldArticles moves a campaign's counts for articles that it has not shown on since a time into those of their topics.
func (s *Store) FoldArticles(ctx context.Context, campaignID string, idleSince time.Time) error {
	const idle = `campaign_id = $1 AND article_id IN
		(SELECT article_id FROM counts WHERE campaign_id = $1 AND article_id <> 0 GROUP BY article_id HAVING max(shown_at) < $2)`
	var found bool
	if err := s.glance(ctx, func(q *session) {
		found = q.query(`SELECT 1 FROM counts WHERE `+idle+` LIMIT 1`, campaignID, idleSince.Unix()).first(new(int))
	}); !found {
		return err
	}
	return s.write(ctx, func(q *session) {
		if q.exec(`INSERT INTO counts SELECT campaign_id, candidate, segment, topic, 0, max(shown_at),
				sum(impressions), sum(viewable), sum(clicks), sum(conversions), sum(value)
			FROM counts WHERE `+idle+` GROUP BY campaign_id, candidate, segment, topic ON CONFLICT `+ontoCount, campaignID, idleSince.Unix()) {
			q.exec(`DELETE FROM counts WHERE `+idle, campaignID, idleSince.Unix())
			q.changed(ad.CampaignChanged, campaignID)
		}
	})
}
