package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

// Checked is how the sums compare with the log.
type Checked struct {
	Decisions   int64        `json:"decisions"`
	Events      int64        `json:"events"`
	Archives    int          `json:"archives"`
	Differences []Difference `json:"differences"`
	Faults      []string     `json:"faults"` // in the log itself, which no repair mends
}

// A Difference is a figure that is not what the log makes it.
type Difference struct {
	Sum     string  `json:"sum"`
	Row     string  `json:"row"`
	Figure  string  `json:"figure"`
	Stored  float64 `json:"stored"`
	Rebuilt float64 `json:"rebuilt"`
}

// Check rebuilds the sums from the log and the archives as they are at one moment, and compares. Progress is told the share that is done.
func (s *Store) Check(ctx context.Context, progress func(float64)) (Checked, error) {
	c, err := s.check(ctx, progress)
	return c.Checked, err
}

// Repair is Check, and then corrects each difference that it returns. It adds to the sums, so what servers count meanwhile stays.
func (s *Store) Repair(ctx context.Context, progress func(float64)) (Checked, error) {
	c := &checker{}
	ran, err := s.Exclusively(ctx, "repair", func(ctx context.Context) (err error) {
		if c, err = s.check(ctx, progress); err != nil || len(c.repairs) == 0 {
			return err
		}
		if err := s.inTurns(ctx, len(c.repairs), func(q *session, i int) { c.repairs[i](q) }, nil); err != nil {
			return err
		}
		return s.write(ctx, func(q *session) {
			for _, campaign := range q.campaigns(`TRUE`) {
				q.changed(ad.CampaignChanged, campaign.ID)
			}
			q.audit("repaired sums", "", fmt.Sprint("figures: ", len(c.Differences)))
		})
	})
	if err == nil && !ran {
		err = ad.Errorf(ad.Unavailable, "another process is repairing the sums")
	}
	return c.Checked, err
}

// A checker holds what it has rebuilt so far.
type checker struct {
	Checked
	sums         *sums
	articleCells map[cellKey]bool // those that have not been folded into their topics
	caps         map[string]*rebuiltCap
	slateless    int64
	repairs      []func(*session)
}

type rebuiltCap struct {
	limits    *ad.Limits
	delivered ad.Delivered
	dayOver   time.Time
}

func (s *Store) check(ctx context.Context, progress func(float64)) (c *checker, err error) {
	err = again(ctx, func() error {
		c = &checker{Checked: Checked{Differences: []Difference{}, Faults: []string{}}, sums: newSums(), articleCells: map[cellKey]bool{}, caps: map[string]*rebuiltCap{}}
		var m manifest
		var scanErr error
		err := s.read(ctx, func(q *session) {
			q.holdLogForLong()
			m = s.manifest(q)
			if scanErr = c.rebuild(q, m, progress); scanErr == nil {
				c.compareSums(q)
			}
		})
		if err == nil && scanErr != nil {
			return s.unchanged(ctx, m, scanErr)
		}
		return err
	})
	slices.SortStableFunc(c.Differences, func(a, b Difference) int { return cmp.Or(cmp.Compare(a.Sum, b.Sum), cmp.Compare(a.Row, b.Row)) })
	return c, err
}

func (c *checker) rebuild(q *session, m manifest, progress func(float64)) error {
	for k := range countSums.stored(q, `article_id <> 0`) {
		c.articleCells[k] = true
	}
	for _, campaign := range q.campaigns(`TRUE`) {
		if limits := campaign.Limits(); limits.Counted() {
			c.caps[campaign.ID] = &rebuiltCap{limits: limits}
		}
	}
	expected := 1.0
	for _, t := range q.totals("") {
		if t.Reason.IsDecision() {
			expected += float64(t.Requests)
		}
	}
	var strayEvents int64
	q.query(`SELECT count(*) FROM events`).first(&strayEvents)
	x := logScan{manifest: m, from: []byte{}, upTo: q.endOfLog(m, time.Time{}), whole: true}
	x.read = func(_ context.Context, body func(*session)) error {
		body(q)
		return q.err
	}
	x.onStored = func(rows []logRecord, _ int64) {
		for i := range rows {
			strayEvents -= rows[i].events()
		}
	}
	err := x.run(q.ctx, func(rows []logRecord) error {
		for i := range rows {
			c.add(&rows[i])
		}
		progress(min(float64(c.Decisions)/expected, 1))
		return nil
	})
	if c.Archives = len(m.files); strayEvents > 0 {
		c.Faults = append(c.Faults, fmt.Sprint("events of no decision: ", strayEvents))
	}
	if c.slateless > 0 {
		c.Faults = append(c.Faults, fmt.Sprint("decisions whose slate of candidates is missing: ", c.slateless))
	}
	return err
}

// add counts a record as its commits did.
func (c *checker) add(r *logRecord) {
	d := &r.Decision
	if c.Decisions++; r.slate.missing {
		c.slateless++
	}
	c.sums.total(d.CampaignID, d.Reason).Requests++
	if d.Place.Article != 0 && !c.articleCells[cellKey{d.CampaignID, d.Candidate, d.Place}] {
		d.Place.Article = 0
	}
	for event, happened := range r.Events {
		if e := (ad.Event{Type: ad.EventType(event), At: time.UnixMilli(r.eventAt[event])}); happened {
			if e.Type == ad.Conversion {
				e.Value = r.Value
				c.sums.holdout.convert(d)
			}
			c.sums.count(d, &e)
			c.Events++
		}
	}
	for _, order := range r.LaterOrders {
		c.sums.count(d, &ad.Event{Type: ad.Conversion, At: time.UnixMilli(order.At), Value: order.Value})
		c.Events++
	}
	if capped := c.caps[d.CampaignID]; capped != nil && d.Reason != ad.Imported {
		if at := d.ID.Time(); !at.Before(capped.dayOver) {
			var day time.Time
			day, capped.dayOver = capped.limits.Day(at)
			capped.delivered = capped.delivered.On(day)
		}
		capped.delivered.Total++
		capped.delivered.Today++
	}
}
