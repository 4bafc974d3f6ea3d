package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/adloop/adloop/internal/ad"
)

// Log visits the decisions made before it was called, in order of time. The row is valid during the visit only.
func (s *Store) Log(ctx context.Context, f ad.LogFilter, visit func(*ad.LogRow) error) error {
	scan := logScan{LogFilter: f, after: firstID(f.Since), index: candidateIndex{}, brands: map[string]string{}}
	err := s.read(ctx, func(q *session) {
		if f.CampaignID != "" {
			q.requireCampaign(f.CampaignID)
		}
		q.query(`SELECT id FROM decisions WHERE $1 OR id < $2 ORDER BY id DESC LIMIT 1`, f.Until.IsZero(), firstID(f.Until)).first(&scan.last)
	})
	if err != nil {
		return err
	}
	// The next page of decisions is read while the last is filled in and visited.
	group, ctx := errgroup.WithContext(ctx)
	pages := make(chan []ad.LogRow)
	group.Go(func() error {
		defer close(pages)
		var buffers [2][]ad.LogRow
		for turn := 0; scan.last != nil; turn = 1 - turn {
			if err := s.read(ctx, func(q *session) { buffers[turn] = scan.readDecisions(q, buffers[turn][:0]) }); err != nil {
				return err
			}
			select {
			case pages <- buffers[turn]:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return nil
	})
	group.Go(func() (err error) {
		for scan.rows = range pages {
			err = s.read(ctx, scan.fillIn)
			for i := 0; i < len(scan.rows) && err == nil; i++ {
				err = visit(&scan.rows[i])
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	return group.Wait()
}

// A logScan reads the log a page at a time.
type logScan struct {
	ad.LogFilter
	after, last []byte // last is nil once all decisions are read

	rows   []ad.LogRow // that are being filled in
	index  candidateIndex
	brands map[string]string
}

const logPageRows = 2000

func (x *logScan) fillIn(q *session) {
	if len(x.rows) > 0 && !x.Clicked {
		x.joinEvents(q)
	}
	urls, slates := map[ad.ArticleID]*string{}, x.readSlates(q)
	for i := range x.rows {
		row := &x.rows[i]
		if !x.Bare {
			x.name(q, row, urls)
		}
		slate := slates[row.SlateID]
		row.Policy, row.Candidates, row.Slate = row.PolicyVersion(slate.policyVersion), slate.imported, slate.packed
		if slate.packed != nil && x.Candidates {
			row.Candidates = x.explain(q, slate, &row.Decision)
		}
	}
}

func (x *logScan) name(q *session, row *ad.LogRow, urls map[ad.ArticleID]*string) {
	c := x.candidate(q, row.CampaignID, row.Candidate)
	row.Brand, row.AnchorID, row.CandidateID, row.Text = x.brands[row.CampaignID], c.AnchorID, c.ID, c.Text
	if row.ArticleURL == "" && row.Article != 0 {
		if urls[row.Article] == nil {
			q.query(`SELECT url FROM pages WHERE article_id = $1`, int64(row.Article)).first(entry(urls, row.Article))
		}
		row.ArticleURL = *urls[row.Article]
	}
}

func (x *logScan) readDecisions(q *session, rows []ad.LogRow) []ad.LogRow {
	var d ad.Decision
	var id sql.RawBytes
	var candidate, place int64
	var features string
	columns := `id, campaign_id, candidate, reason, propensity, slate_id, coalesce(segment, ''), coalesce(features, ''), place, article_id`
	dest := []any{&id, &d.CampaignID, &candidate, (*string)(&d.Reason), &d.Propensity, &d.SlateID, &d.User.Segment, &features, &place, (*int64)(&d.Article)}
	if !x.Bare {
		columns += `, coalesce(user_id, ''), coalesce(article_url, ''), holdout_share, holdout_odds, coalesce(foreign_id, ''), coalesce(placement, '')`
		dest = append(dest, &d.User.ID, &d.ArticleURL, &d.HoldoutShare, &d.HoldoutOdds, &d.ForeignID, &d.Placement)
	}
	from, key := `decisions WHERE`, `id`
	if x.Clicked {
		from, key = `(SELECT request_id FROM events WHERE type = 2) clicks CROSS JOIN decisions WHERE id = request_id AND`, `request_id`
	}
	for range q.query(fmt.Sprintf(`SELECT %s FROM %s %s > $1 AND %[3]s <= $2 AND ($3 = '' OR campaign_id = $3) ORDER BY %[3]s LIMIT $4`, columns, from, key),
		x.after, x.last, x.CampaignID, logPageRows).each(dest...) {
		d.ID, d.Candidate, d.Place, d.User.Features = ad.RequestID(id), int32(candidate), unpackPlace(place, &d), nil
		if features != "" {
			d.User.Features = strings.Split(features, "\n")
		}
		rows = append(rows, ad.LogRow{Decision: d})
	}
	if x.after = d.ID[:]; len(rows) < logPageRows {
		x.last = nil
	}
	return rows
}

// joinEvents merges the page's events, which are in the same order, into its rows.
func (x *logScan) joinEvents(q *session) {
	rows := x.rows
	var id sql.RawBytes
	var event, at int64
	var value float64
	for range q.query(`SELECT request_id, type, value, at FROM events WHERE request_id >= $1 AND request_id <= $2 ORDER BY request_id`,
		rows[0].ID[:], rows[len(rows)-1].ID[:]).each(&id, &event, &value, &at) {
		for string(rows[0].ID[:]) < string(id) {
			rows = rows[1:]
		}
		if rows[0].ID == ad.RequestID(id) {
			rows[0].Events[event] = true
			if rows[0].Value += value; event == int64(ad.Conversion) {
				rows[0].ConvertedAt = at
			}
		}
	}
}

func (x *logScan) candidate(q *session, campaignID string, number int32) *ad.Candidate {
	if x.index[campaignID][number] == nil {
		x.index.add(q.candidates(`campaign_id = $1`, campaignID))
		var brand string
		q.query(`SELECT brand FROM campaigns WHERE id = $1`, campaignID).first(&brand)
		x.brands[campaignID] = brand
	}
	if c := x.index[campaignID][number]; c != nil {
		return c
	}
	q.fail(fmt.Errorf("the log names candidate %d of campaign %s, which is missing", number, campaignID))
	return &ad.Candidate{}
}

type storedSlate struct {
	policyVersion string
	packed        *ad.Slate
	imported      []byte
	explained     map[explanation][]byte
}

// An explanation is what makes one decision's list of candidates differ from another's of the same slate.
type explanation struct {
	candidate int32
	odds      string
}

// slatesAtOnce is how many one statement reads. Preparing it costs more than running it.
const slatesAtOnce = 200

// readSlates returns the slates of the page's rows.
func (x *logScan) readSlates(q *session) map[int64]*storedSlate {
	slates := map[int64]*storedSlate{}
	var ids []string
	for i := range x.rows {
		if id := x.rows[i].SlateID; slates[id] == nil {
			slates[id], ids = &storedSlate{}, append(ids, strconv.FormatInt(id, 10))
		}
	}
	var id int64
	var version string
	var lineup, odds sql.RawBytes
	for some := range slices.Chunk(ids, slatesAtOnce) {
		for range q.query(`SELECT s.id, policy_version, CASE WHEN $1 THEN body END, CASE WHEN $1 THEN odds END
			FROM slates s JOIN lineups l ON l.id = s.lineup_id WHERE s.id IN (`+strings.Join(some, ",")+`)`, x.Candidates || x.Slates).each(&id, &version, &lineup, &odds) {
			s := slates[id]
			if s.policyVersion = version; len(odds) == 0 {
				s.imported = append([]byte(nil), lineup...)
				continue
			}
			var err error
			s.packed, err = decodeSlate(lineup, odds)
			q.fail(err)
		}
	}
	return slates
}

func (x *logScan) explain(q *session, s *storedSlate, d *ad.Decision) []byte {
	key := explanation{d.Candidate, string(d.HoldoutOdds)}
	if s.explained == nil {
		s.explained = map[explanation][]byte{}
	}
	if s.explained[key] == nil {
		scored := s.packed.Explain(d, func(number int32) *ad.Candidate { return x.candidate(q, d.CampaignID, number) })
		for i := range scored { // drop the digits that storing did not keep
			scored[i].Score, scored[i].Performance = math.Round(scored[i].Score*1e5)/1e5, math.Round(scored[i].Performance*1e9)/1e9
		}
		var err error
		s.explained[key], err = json.Marshal(scored)
		q.fail(err)
	}
	return s.explained[key]
}
