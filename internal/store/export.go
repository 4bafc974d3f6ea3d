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
			err := s.read(ctx, func(q *session) { names.fillIn(q, rows) })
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
	campaigns map[string]*campaignNames
	urls      map[ad.ArticleID]string
	explained map[explanation][]byte // of one page
}

type campaignNames struct {
	brand      string
	candidates map[int32]*candidateNames
}

type candidateNames struct{ id, anchorID, text string }

func newLogNames(f ad.LogFilter) *logNames {
	return &logNames{f, map[string]*campaignNames{}, map[ad.ArticleID]string{}, map[explanation][]byte{}}
}

func (x *logNames) fillIn(q *session, rows []logRecord) {
	if clear(x.explained); !x.Bare && !x.Brief {
		x.fillInURLs(q, rows)
	}
	for i := 0; i < len(rows) && q.err == nil; i++ {
		row := &rows[i].LogRow
		if row.ConvertedAt = rows[i].eventAt[ad.Conversion]; !x.Bare {
			brand, c := x.candidate(q, row.CampaignID, row.Candidate)
			row.Brand, row.AnchorID, row.CandidateID, row.Text = brand, c.anchorID, c.id, c.text
		}
		if !x.Brief {
			x.fillInSlate(q, row, rows[i].slate)
		}
	}
}

func (x *logNames) fillInSlate(q *session, row *ad.LogRow, slate *storedSlate) {
	if row.Policy = row.PolicyVersion(slate.policyVersion); !x.Candidates && !x.Slates {
		return
	} else if len(slate.odds) == 0 {
		row.Candidates = slate.lineup
		return
	}
	if slate.unpacked == nil {
		var err error
		slate.unpacked, err = decodeSlate(slate.lineup, slate.odds)
		q.fail(err)
	}
	if row.Slate = slate.unpacked; row.Slate != nil && x.Candidates {
		row.Candidates = x.explain(q, row.Slate, &row.Decision)
	}
}

const urlsRemembered = 100_000

var urlsByArticle = newLookup(`SELECT article_id, url FROM pages WHERE article_id IN (?)`)

// fillInURLs gets those that the rows leave to their articles.
func (x *logNames) fillInURLs(q *session, rows []logRecord) {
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
	for i := range rows {
		if row := &rows[i]; row.ArticleURL == "" {
			row.ArticleURL = x.urls[row.Article]
		}
	}
}

func (x *logNames) candidate(q *session, campaignID string, number int32) (brand string, _ *candidateNames) {
	campaign := entry(x.campaigns, campaignID)
	if c := campaign.candidates[number]; c != nil {
		return campaign.brand, c
	}
	q.query(`SELECT brand FROM campaigns WHERE id = $1`, campaignID).first(&campaign.brand)
	campaign.candidates = map[int32]*candidateNames{}
	var c candidateNames
	var its int32
	for range q.query(`SELECT number, id, anchor_id, text FROM candidates WHERE campaign_id = $1`, campaignID).each(&its, &c.id, &c.anchorID, &c.text) {
		campaign.candidates[its] = new(c)
	}
	if campaign.candidates[number] == nil {
		q.fail(fmt.Errorf("the log names candidate %d of campaign %s, which is missing", number, campaignID))
		return "", &candidateNames{}
	}
	return campaign.brand, campaign.candidates[number]
}

// An explanation is what makes one decision's list of candidates differ from another's.
type explanation struct {
	slate     *ad.Slate
	candidate int32
	odds      string
}

func (x *logNames) explain(q *session, s *ad.Slate, d *ad.Decision) []byte {
	key := explanation{s, d.Candidate, string(d.HoldoutOdds)}
	if x.explained[key] == nil {
		var named ad.Candidate
		scored := s.Explain(d, func(number int32) *ad.Candidate {
			_, c := x.candidate(q, d.CampaignID, number)
			named.ID, named.Text = c.id, c.text
			return &named
		})
		for i := range scored { // drop the digits that storing did not keep
			scored[i].Score, scored[i].Performance = math.Round(scored[i].Score*1e5)/1e5, math.Round(scored[i].Performance*1e9)/1e9
		}
		var err error
		x.explained[key], err = json.Marshal(scored)
		q.fail(err)
	}
	return x.explained[key]
}

// afterID returns the least bound that an id is below.
func afterID(id []byte) []byte { return append(slices.Clone(id), 0) }
