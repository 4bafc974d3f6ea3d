package store

import (
	"bytes"
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/adloop/adloop/internal/ad"
)

const logPageRows = 2000

// A logRecord is all that the log has of a decision.
type logRecord struct {
	ad.LogRow
	eventAt [ad.NumEventTypes]int64 // Unix milliseconds
	orderID string
	slate   *storedSlate // shared; nil in a Brief scan
}

// A logScan merges the decisions of the database with those of some archives, in order of id.
// A decision is in both while it is being archived, and then the database has the later word on it.
type logScan struct {
	ad.LogFilter
	manifest
	read       func(context.Context, func(*session)) error
	from, upTo []byte // upTo is excluded

	whole    bool                                 // read every field
	onStored func(rows []logRecord, events int64) // if whole, is told of each page of the database
}

// endOfLog returns a bound above the decisions that have been made so far, and before a time unless that is zero.
func (q *session) endOfLog(m manifest, until time.Time) []byte {
	var last []byte
	q.query(`SELECT id FROM decisions ORDER BY id DESC LIMIT 1`).first(&last)
	if n := len(m.files); n > 0 && bytes.Compare(m.files[n-1].last, last) > 0 {
		last = m.files[n-1].last
	}
	if !until.IsZero() && bytes.Compare(firstID(until), last) <= 0 {
		return firstID(until)
	}
	return afterID(last)
}

// run reads the next page while the last one is visited. It ends with an empty page.
func (x *logScan) run(ctx context.Context, visit func([]logRecord) error) error {
	from := x.from
	x.files = slices.DeleteFunc(slices.Clone(x.files), func(f archiveFile) bool {
		return bytes.Compare(f.last, from) < 0 || bytes.Compare(f.first, x.upTo) >= 0
	})
	if err := x.present(); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	pages := make(chan []logRecord)
	group.Go(func() error {
		defer close(pages)
		stored, archived := &storedPages{logScan: x, next: from}, &archivedPages{logScan: x, first: from, left: x.files}
		defer archived.close()
		var buffers [2][]logRecord
		for turn, more := 0, true; more; turn = 1 - turn {
			if err := stored.refill(ctx); err != nil {
				return err
			} else if err := archived.refill(ctx); err != nil {
				return err
			}
			buffers[turn] = merge(buffers[turn][:0], &stored.rows, &archived.rows)
			select {
			case pages <- buffers[turn]:
				more = len(buffers[turn]) > 0
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return nil
	})
	group.Go(func() error {
		for rows := range pages {
			if err := visit(rows); err != nil {
				return err
			}
		}
		return nil
	})
	return group.Wait()
}

// merge takes rows from two pages until one runs out. A page that is empty to begin with has no more behind it.
func merge(merged []logRecord, stored, archived *[]logRecord) []logRecord {
	if len(*stored) == 0 || len(*archived) == 0 {
		merged = append(append(merged, *stored...), *archived...)
		*stored, *archived = nil, nil
	}
	for len(*stored) > 0 && len(*archived) > 0 {
		order := bytes.Compare((*stored)[0].ID[:], (*archived)[0].ID[:])
		if order <= 0 {
			merged, *stored = append(merged, (*stored)[0]), (*stored)[1:]
		} else {
			merged = append(merged, (*archived)[0])
		}
		if order >= 0 {
			*archived = (*archived)[1:]
		}
	}
	return merged
}

type archivedPages struct {
	*logScan
	first  []byte
	left   []archiveFile
	reader *archiveReader
	rows   []logRecord
}

func (p *archivedPages) refill(ctx context.Context) (err error) {
	for len(p.rows) == 0 && (p.reader != nil || len(p.left) > 0) && err == nil {
		if p.reader == nil {
			p.reader, err = p.manifest.read(p.left[0], columnsFor(p.details()))
			p.left = p.left[1:]
		} else if p.rows, err = p.reader.next(); len(p.rows) == 0 {
			p.close()
		} else {
			p.filter()
			err = ctx.Err()
		}
	}
	return err
}

func (p *archivedPages) details() detail {
	details := bareDetail
	if !p.Bare {
		details |= userDetail
	}
	if p.Brief {
		return details
	}
	if details |= policyDetail; !p.Bare {
		details |= textDetail
	}
	if p.Slates || p.Candidates {
		details |= slateDetail
	}
	if p.whole {
		details |= recordDetail
	}
	return details
}

func (p *archivedPages) filter() {
	kept := 0
	for i := range p.rows {
		r := &p.rows[i]
		if string(r.ID[:]) < string(p.first) || string(r.ID[:]) >= string(p.upTo) ||
			p.CampaignID != "" && r.CampaignID != p.CampaignID || p.Clicked && !r.Events[ad.Click] {
			continue
		}
		if p.Clicked {
			r.Events, r.eventAt, r.Value, r.LaterOrders = [ad.NumEventTypes]bool{}, [ad.NumEventTypes]int64{}, 0, nil
		}
		if kept++; kept <= i {
			p.rows[kept-1] = *r
		}
	}
	p.rows = p.rows[:kept]
}

func (p *archivedPages) close() {
	if p.reader != nil {
		p.reader.close()
		p.reader = nil
	}
}

type storedPages struct {
	*logScan
	next         []byte // nil once all are read
	rows, buffer []logRecord
	slates       slateCache
}

func (p *storedPages) refill(ctx context.Context) error {
	if len(p.rows) > 0 || p.next == nil {
		return nil
	}
	return p.read(ctx, func(q *session) {
		p.buffer = p.readDecisions(q, p.buffer[:0])
		if p.rows = p.buffer; len(p.rows) == 0 {
			return
		}
		var events int64
		if !p.Clicked {
			events = p.joinEvents(q, p.rows)
		}
		if !p.Brief {
			p.slates.join(q, p.rows, p.Candidates || p.Slates)
		}
		if p.onStored != nil && q.err == nil {
			p.onStored(p.rows, events)
		}
	})
}

func (p *storedPages) readDecisions(q *session, rows []logRecord) []logRecord {
	var d ad.Decision
	var id sql.RawBytes
	var candidate, place int64
	var features string
	columns := `id, campaign_id, candidate, reason, propensity, segment, features, place, article_id`
	dest := []any{&id, &d.CampaignID, &candidate, (*string)(&d.Reason), &d.Propensity, orEmpty{&d.User.Segment}, orEmpty{&features}, &place, (*int64)(&d.Article)}
	if !p.Brief {
		columns, dest = columns+`, slate_id`, append(dest, &d.SlateID)
	}
	if !p.Bare {
		columns, dest = columns+`, user_id`, append(dest, orEmpty{&d.User.ID})
	}
	if !p.Bare && !p.Brief {
		columns += `, article_url, holdout_share, holdout_odds, foreign_id, placement`
		dest = append(dest, orEmpty{&d.ArticleURL}, &d.HoldoutShare, &d.HoldoutOdds, orEmpty{&d.ForeignID}, orEmpty{&d.Placement})
	}
	from, key := `decisions WHERE`, `id`
	if p.Clicked {
		from, key = `(SELECT request_id FROM events WHERE type = 2) clicks CROSS JOIN decisions WHERE id = request_id AND id >= $1 AND`, `request_id`
	}
	for range q.query(fmt.Sprintf(`SELECT %s FROM %s %s >= $1 AND %[3]s < $2 AND ($3 = '' OR campaign_id = $3) ORDER BY %[3]s LIMIT %d`, columns, from, key, logPageRows),
		p.next, p.upTo, p.CampaignID).each(dest...) {
		d.ID, d.Candidate, d.Place, d.User.Features = ad.RequestID(id), int32(candidate), unpackPlace(place, &d), nil
		if features != "" {
			d.User.Features = strings.Split(features, "\n")
		}
		rows = append(rows, logRecord{LogRow: ad.LogRow{Decision: d}})
	}
	if p.next = afterID(d.ID[:]); len(rows) < logPageRows {
		p.next = nil
	}
	return rows
}

// joinEvents merges events, which are in the same order, into the rows. It returns how many lie among them.
func (x *logScan) joinEvents(q *session, rows []logRecord) (events int64) {
	var id sql.RawBytes
	var event, at int64
	var value float64
	var order string
	columns, dest := `request_id, type, value, at`, []any{&id, &event, &value, &at}
	if x.whole {
		columns, dest = columns+`, order_id`, append(dest, orEmpty{&order})
	}
	for range q.query(`SELECT `+columns+` FROM events WHERE request_id >= $1 AND request_id <= $2 ORDER BY request_id`,
		rows[0].ID[:], rows[len(rows)-1].ID[:]).each(dest...) {
		for string(rows[0].ID[:]) < string(id) {
			rows = rows[1:]
		}
		if events++; string(rows[0].ID[:]) == string(id) && event >= 0 && event < int64(ad.NumEventTypes) {
			rows[0].Events[event], rows[0].eventAt[event] = true, at
			if rows[0].Value += value; order != "" {
				rows[0].orderID = order
			}
		} else if isLaterOrder(event) && string(rows[0].ID[:]) == string(id) {
			rows[0].LaterOrders = append(rows[0].LaterOrders, ad.Order{ID: order, At: at, Value: value})
		}
	}
	return events
}
