package store

import (
	"context"
	"slices"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

// Touch adds a touch of another channel, or corrects its value. repeat is the number of earlier rows of its file that differ at most in value.
// The row is counted later.
func (im *Importer) Touch(t ad.Touch, repeat int) bool {
	im.q.countLater(&im.counted, `INSERT INTO touches VALUES ($1, $2, $3, $4, $5, $6, $7)
		ON CONFLICT (user_id, at, brand, channel, conversion, repeat) DO UPDATE SET value = $7 WHERE touches.value <> $7`,
		t.UserID, t.At.UnixMicro(), t.Brand, t.Channel, t.Conversion, repeat, t.Value)
	return false
}

// addFurtherOrder keeps an order that its decision had no room for.
func (q *session) addFurtherOrder(d *ad.Decision, e *ad.Event) {
	if e.Type == ad.Conversion && e.OrderID != "" && d.User.ID != "" && !e.Keyless {
		q.addOrder(d.User.ID, d.CampaignID, e).later(func() {}, new(int))
	}
}

// addOrder is a query that has a row if the order is new. A user has one order without an id at most, so that sending it again does no harm.
func (q *session) addOrder(userID, campaignID string, e *ad.Event) query {
	return q.query(`INSERT INTO further_orders VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING RETURNING 1`, userID, e.OrderID, campaignID, e.At.UnixMilli(), e.Value)
}

// OtherTouches visits the touches and conversions that the log's decisions do not hold: those that were imported, and further orders.
func (s *Store) OtherTouches(ctx context.Context, visit func(*ad.Touch)) error {
	return s.read(ctx, func(q *session) {
		var t ad.Touch
		var at int64
		for range q.query(`SELECT user_id, at, brand, channel, conversion, value FROM touches
			UNION ALL SELECT user_id, 1000 * at, coalesce(brand, ''), '', TRUE, value FROM further_orders f LEFT JOIN campaigns ON id = campaign_id
			WHERE NOT EXISTS (SELECT 1 FROM events e JOIN decisions d ON d.id = e.request_id
				WHERE e.order_id = f.order_id AND (d.user_id = f.user_id OR e.campaign_id = f.campaign_id))
			AND NOT EXISTS (SELECT 1 FROM archived_orders o WHERE o.order_id = f.order_id AND (o.user_id = f.user_id OR o.campaign_id = f.campaign_id))`).
			each(&t.UserID, &at, &t.Brand, &t.Channel, &t.Conversion, &t.Value) {
			t.At = time.UnixMicro(at)
			visit(&t)
		}
	})
}

var addCredits = newBulk("credits", 7, `DO NOTHING`)

// SetCredits replaces what a campaign has been credited with. No count has an article.
func (s *Store) SetCredits(ctx context.Context, campaignID string, credits []ad.Count) error {
	slices.SortFunc(credits, inHistoryOrder)
	return s.write(ctx, func(q *session) {
		if slices.Equal(credits, q.credits(campaignID)) {
			return
		}
		q.exec(`DELETE FROM credits WHERE campaign_id = $1`, campaignID)
		cells := make([]any, 0, len(credits)*addCredits.columns)
		for _, c := range credits {
			cells = append(cells, campaignID, int64(c.Candidate), c.Place.Segment, int64(c.Place.Topic), c.ShownAt, c.Impressions, c.Credit)
		}
		q.insert(addCredits, cells)
		q.changed(ad.CampaignChanged, campaignID)
	})
}

func (q *session) credits(campaignID string) (credits []ad.Count) {
	var c ad.Count
	for range q.query(`SELECT candidate, segment, topic, shown_at, impressions, credit FROM credits WHERE campaign_id = $1`, campaignID).
		each(&c.Candidate, &c.Place.Segment, &c.Place.Topic, &c.ShownAt, &c.Impressions, &c.Credit) {
		credits = append(credits, c)
	}
	slices.SortFunc(credits, inHistoryOrder)
	return credits
}
