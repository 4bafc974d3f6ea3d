package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/adloop/adloop/internal/ad"
)

// Log visits the decisions made before it was called, archived ones too, in order of time. The row is valid during the visit only.
func (s *Store) Log(ctx context.Context, f ad.LogFilter, visit func(*ad.LogRow) error) error {
	x := logScan{LogFilter: f, read: s.read, from: firstID(f.Since)}
	names := newLogNames(f)
	var m manifest
	err := s.read(ctx, func(q *session) {
		if f.CampaignID != "" {
			q.requireCampaign(f.CampaignID)
		}
		m = s.manifest(q)
		x.upTo = q.endOfLog(m, f.Until)
	})
	// When rows move to an archive meanwhile, the scan goes on from the last one visited.
	for err == nil {
		if x.manifest = m; f.Unarchived {
			x.files = nil
		}
		var visitErr error
		err = x.run(ctx, func(rows []logRecord) error {
			err := s.read(ctx, func(q *session) {
				x.join(q, rows)
				names.fillIn(q, rows)
			})
			if err = s.unchanged(ctx, m, err); err != nil {
				return err
			}
			for i := 0; i < len(rows) && visitErr == nil; i++ {
				visitErr = visit(&rows[i].LogRow)
			}
			if len(rows) > 0 {
				x.from = afterID(rows[len(rows)-1].ID[:])
			}
			return visitErr
		})
		if err == nil || visitErr != nil || !errors.Is(s.unchanged(ctx, m, err), errArchivesChanged) {
			return err
		}
		m, err = s.readManifest(ctx)
	}
	return err
}

// logNames turns what the log stores into what its readers see.
type logNames struct {
	ad.LogFilter
	index  candidateIndex
	brands map[string]string
	urls   map[ad.ArticleID]string
}

func newLogNames(f ad.LogFilter) *logNames {
	return &logNames{f, candidateIndex{}, map[string]string{}, map[ad.ArticleID]string{}}
}

func (x *logNames) fillIn(q *session, rows []logRecord) {
	if !x.Bare {
		x.readURLs(q, rows)
	}
	for i := 0; i < len(rows) && q.err == nil; i++ {
		row, slate := &rows[i].LogRow, rows[i].slate
		if !x.Bare {
			x.name(q, row)
		}
		row.Policy, row.ConvertedAt = row.PolicyVersion(slate.policyVersion), rows[i].eventAt[ad.Conversion]
		if !x.Candidates && !x.Slates {
			continue
		} else if len(slate.odds) == 0 {
			row.Candidates = slate.lineup
			continue
		}
		if slate.unpacked == nil {
			var err error
			slate.unpacked, err = decodeSlate(slate.lineup, slate.odds)
			q.fail(err)
		}
		if row.Slate = slate.unpacked; row.Slate != nil && x.Candidates {
			row.Candidates = x.explain(q, slate, &row.Decision)
		}
	}
}

func (x *logNames) name(q *session, row *ad.LogRow) {
	c := x.candidate(q, row.CampaignID, row.Candidate)
	row.Brand, row.AnchorID, row.CandidateID, row.Text = x.brands[row.CampaignID], c.AnchorID, c.ID, c.Text
	if row.ArticleURL == "" {
		row.ArticleURL = x.urls[row.Article]
	}
}

const urlsRemembered = 100_000

var urlsByArticle = newLookup(`SELECT article_id, url FROM pages WHERE article_id IN (?)`)

// readURLs gets those that the rows leave to their articles.
func (x *logNames) readURLs(q *session, rows []logRecord) {
	if len(x.urls) > urlsRemembered {
		clear(x.urls)
	}
	var unknown []int64
	for i := range rows {
		if row := &rows[i]; row.ArticleURL == "" && row.Article != 0 {
			if _, known := x.urls[row.Article]; !known {
				x.urls[row.Article], unknown = "", append(unknown, int64(row.Article))
			}
		}
	}
	var id int64
	var url string
	if lookUp(q, urlsByArticle, unknown, func() { x.urls[ad.ArticleID(id)] = url }, &id, &url); q.err != nil {
		clear(x.urls) // the page may be read again
	}
}

func (x *logNames) candidate(q *session, campaignID string, number int32) *ad.Candidate {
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

// An explanation is what makes one decision's list of candidates differ from another's of the same slate.
type explanation struct {
	candidate int32
	odds      string
}

func (x *logNames) explain(q *session, s *storedSlate, d *ad.Decision) []byte {
	key := explanation{d.Candidate, string(d.HoldoutOdds)}
	if s.explained == nil {
		s.explained = map[explanation][]byte{}
	}
	if s.explained[key] == nil {
		scored := s.unpacked.Explain(d, func(number int32) *ad.Candidate { return x.candidate(q, d.CampaignID, number) })
		for i := range scored { // drop the digits that storing did not keep
			scored[i].Score, scored[i].Performance = math.Round(scored[i].Score*1e5)/1e5, math.Round(scored[i].Performance*1e9)/1e9
		}
		var err error
		s.explained[key], err = json.Marshal(scored)
		q.fail(err)
	}
	return s.explained[key]
}

// afterID returns the least bound that an id is below.
func afterID(id []byte) []byte { return append(slices.Clone(id), 0) }
