package store

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

// Caps are applied in the transaction that logs decisions, by the settings that it sees. So they hold whatever
// a server believes, and across servers, as long as those transactions and putCaps do not overlap.

// capsChanged is a change that only the store follows.
const capsChanged ad.ChangeKind = "caps"

// A capBook is the writer's copy of the campaigns' caps.
type capBook struct {
	limits map[string]*ad.Limits // nil until it is loaded
	serial int64                 // of the last change that it reflects
	days   dayCounts

	committed deliveries
	journal   int64 // its last serial, as the commit in progress found it
}

// refresh runs in every commit to the log, so it also checks the format and finds the journal's end.
func (b *capBook) refresh(q *session) {
	var serial, format int64
	var changed []*ad.Campaign
	q.query(`SELECT coalesce(max(serial), 0), (`+selectFormat+`), (SELECT coalesce(max(serial), 0) FROM journal) FROM changes`).
		first(&serial, &format, &b.journal)
	if q.requireFormat(format); b.limits == nil {
		changed = q.campaigns(`id IN (SELECT campaign_id FROM caps)`)
	} else if serial != b.serial {
		changed = q.campaigns(`id IN (SELECT key FROM changes WHERE kind = $1 AND serial > $2)`, string(capsChanged), b.serial)
	}
	if q.err != nil {
		return
	}
	if b.serial = serial; b.limits == nil {
		b.limits = map[string]*ad.Limits{}
	}
	for _, c := range changed {
		if b.limits[c.ID] = c.Limits(); b.limits[c.ID] == nil {
			delete(b.limits, c.ID)
		}
	}
}

// admit returns the decisions for which the caps have room, and tells each batch what became of those that have caps.
// It puts the new counts of their campaigns in delivered.
func (q *session) admit(batches []*ad.Batch, delivered map[string]ad.Delivered) (admitted []*ad.Decision) {
	admitted = make([]*ad.Decision, 0, len(batches))
	for _, b := range batches {
		b.Admissions = nil
		for i := range b.Decisions {
			admitted = append(admitted, &b.Decisions[i])
		}
	}
	if q.caps.refresh(q); len(admitted) == 0 || len(q.caps.limits) == 0 {
		return admitted
	}
	frequencies := q.standing(admitted)
	admitted = admitted[:0]
	for _, b := range batches {
		for i := range b.Decisions {
			d := &b.Decisions[i]
			if limits := q.caps.limits[d.CampaignID]; limits != nil {
				if b.Admissions == nil {
					b.Admissions = make([]ad.Admission, len(b.Decisions))
				}
				if b.Admissions[i] = q.caps.admitOne(d, limits, delivered, frequencies); b.Admissions[i].Refused != "" {
					continue
				}
			}
			admitted = append(admitted, d)
		}
	}
	frequencies.save(q)
	return admitted
}

var setCaps = newBulk("caps", 4, `(campaign_id) DO UPDATE SET total = excluded.total, day = excluded.day, today = excluded.today`)

func (b *capBook) admitOne(d *ad.Decision, limits *ad.Limits, delivered map[string]ad.Delivered, f *frequencies) (a ad.Admission) {
	now, next := d.ID.Time(), ad.Delivered{}
	if limits.Counted() {
		var changed bool
		if a.Delivered, changed = delivered[d.CampaignID]; !changed {
			a.Delivered = b.committed.counts[d.CampaignID]
		}
		if next, a.Refused = limits.Admit(a.Delivered, now); a.Refused != "" {
			return a
		}
	}
	if limits.PerUser(d.User.ID) && !f.take(d.User.ID, d.CampaignID, now) {
		a.Refused, a.Barred = ad.FrequencyCapped, f.barred(d.User.ID, now)
	} else if limits.Counted() {
		a.Delivered, delivered[d.CampaignID] = next, next
	}
	return a
}

// standing reads what the decisions' campaigns have handed out, in all and to their users.
func (q *session) standing(decisions []*ad.Decision) *frequencies {
	counted, users := false, map[string]bool{}
	for _, d := range decisions {
		limits := q.caps.limits[d.CampaignID]
		if counted = counted || limits.Counted(); limits.PerUser(d.User.ID) {
			users[d.User.ID] = true
		}
	}
	if counted {
		q.caps.committed.follow(q)
	}
	return q.frequencies(slices.Collect(maps.Keys(users)), q.caps.limits)
}

// mustRecount reports whether a campaign's new caps need counts that have not been kept.
func mustRecount(old, c *ad.Campaign) bool {
	return old != nil && c.Limits().Counted() && (!old.Limits().Counted() || old.TimeZone != c.TimeZone)
}

// putCaps follows a change of a campaign's settings. Old is nil for a new campaign.
func (q *session) putCaps(old, c *ad.Campaign, now time.Time) {
	limits := c.Limits()
	if limits == nil && (old == nil || old.Limits() == nil) {
		return
	}
	switch q.foldJournal(); {
	case limits == nil:
		q.later(`DELETE FROM caps WHERE campaign_id = $1`, c.ID)
	case mustRecount(old, c):
		day, _ := limits.Day(now)
		d := ad.Delivered{Day: day.Unix(), Today: q.caps.days.since(q, c.ID, day, now)}
		for _, t := range q.totals(c.ID) {
			if t.Reason.IsDecision() && t.Reason != ad.Imported {
				d.Total += t.Requests
			}
		}
		q.insert(setCaps, []any{c.ID, d.Total, d.Day, d.Today})
	default:
		q.later(`INSERT INTO caps VALUES ($1, 0, 0, 0) ON CONFLICT DO NOTHING`, c.ID)
	}
	q.changed(capsChanged, c.ID)
}

// prepareCaps does the slow part of putCaps ahead of the write, which pages would wait for.
func (s *Store) prepareCaps(ctx context.Context, c *ad.Campaign, now time.Time) error {
	return s.read(ctx, func(q *session) {
		if old := q.campaigns(`id = $1`, c.ID); len(old) > 0 && mustRecount(old[0], c) {
			day, _ := c.Limits().Day(now)
			s.caps.days.since(q, c.ID, day, now)
		}
	})
}

// dayCounts remembers what each campaign handed out in the settled part of one day.
type dayCounts struct {
	mu        sync.Mutex
	day, upTo time.Time
	counts    map[string]int64
}

// since counts a campaign's ads from the start of a day.
func (c *dayCounts) since(q *session, campaignID string, day, now time.Time) int64 {
	c.mu.Lock()
	from, counts := day, map[string]int64{}
	if c.day.Equal(day) {
		from, counts = c.upTo, maps.Clone(c.counts)
	}
	c.mu.Unlock()
	var id string
	var n int64
	if settled := now.Add(-time.Minute); settled.After(from) {
		for range q.query(`SELECT campaign_id, count(*) FROM decisions WHERE id >= $1 AND id < $2 AND reason <> 'imported' GROUP BY campaign_id`,
			firstID(from), firstID(settled)).each(&id, &n) {
			counts[id] += n
		}
		if from = settled; q.err == nil {
			c.mu.Lock()
			c.day, c.upTo, c.counts = day, settled, counts
			c.mu.Unlock()
		}
	}
	q.query(`SELECT count(*) FROM decisions WHERE id >= $1 AND campaign_id = $2 AND reason <> 'imported'`, firstID(from), campaignID).first(&n)
	return counts[campaignID] + n
}
