package store

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

// PutCampaign stores a checked campaign, and makes its anchors candidates.
func (s *Store) PutCampaign(ctx context.Context, c *ad.Campaign, now time.Time) error {
	if err := s.prepareCaps(ctx, c, now); err != nil {
		return err
	}
	return s.write(ctx, func(q *session) { q.putCampaign(c, now) })
}

// anchorGone is the reason of edits that return if their anchor does.
const anchorGone = "its anchor was changed or removed"

// putCampaign reports whether it changed anything.
func (q *session) putCampaign(c *ad.Campaign, now time.Time) bool {
	settings, err := json.Marshal(c)
	q.fail(err)
	before := q.campaigns(`id = $1`, c.ID)
	if !q.exec(`INSERT INTO campaigns VALUES ($1, $2, $3) ON CONFLICT (id) DO UPDATE SET brand = excluded.brand, settings = excluded.settings
		WHERE coalesce(campaigns.settings, '') <> excluded.settings`, c.ID, c.Brand, string(settings)) {
		return false
	}
	if len(before) == 0 {
		defer q.putCaps(nil, c, now) // last, since commits to the log wait from there on
		q.audit("added campaign", c.ID, "")
	} else {
		defer q.putCaps(before[0], c, now)
		q.audit("changed campaign", c.ID, differences(before[0], c))
	}
	stored := q.candidates(`campaign_id = $1 AND (parent = 0 OR status IN ('pending', 'approved'))`, c.ID)
	kept := map[int32]bool{}
	for _, anchor := range c.AnchorCandidates() {
		anchor.CreatedAt = now
		number := q.putAnchor(&anchor)
		kept[number] = true
		q.later(`UPDATE candidates SET anchor_id = $3 WHERE campaign_id = $1 AND parent = $2 AND anchor_id <> $3`, c.ID, number, anchor.AnchorID)
		q.later(`UPDATE candidates SET status = CASE WHEN reviewed THEN 'approved' ELSE 'pending' END, reason = ''
			WHERE campaign_id = $1 AND parent = $2 AND status = 'retired' AND reason = $3`, c.ID, number, anchorGone)
	}
	for _, old := range stored {
		if !kept[old.Number] && !kept[old.Parent] {
			q.setStatus(&old, ad.Retired, anchorGone)
		}
	}
	q.changed(ad.CampaignChanged, c.ID)
	return true
}

// putAnchor returns an anchor's number. A text that the campaign had before keeps its counts, and its rejection.
func (q *session) putAnchor(anchor *ad.Candidate) (number int32) {
	if q.query(`UPDATE candidates SET anchor_id = $4, parent = 0, cta = $5, image_url = $6, layout = $7,
			status = CASE status WHEN 'rejected' THEN status ELSE 'approved' END,
			reason = CASE status WHEN 'rejected' THEN reason ELSE '' END
		WHERE campaign_id = $1 AND id = $2 AND text = $3 RETURNING number`,
		anchor.CampaignID, anchor.ID, anchor.Text, anchor.AnchorID, anchor.CTA, anchor.ImageURL, anchor.Layout).first(&number) {
		return number
	}
	return q.addCandidate(anchor)
}

// Campaigns lists the campaigns that can be served, in the order of their ids.
func (s *Store) Campaigns(ctx context.Context) (campaigns []*ad.Campaign, err error) {
	err = s.read(ctx, func(q *session) { campaigns = q.campaigns(`TRUE`) })
	return campaigns, err
}

// Campaign returns a campaign's settings.
func (s *Store) Campaign(ctx context.Context, id string) (c *ad.Campaign, err error) {
	err = s.read(ctx, func(q *session) { c = q.campaign(id) })
	return c, err
}

func (q *session) campaign(id string) *ad.Campaign {
	found := q.campaigns(`id = $1`, id)
	if len(found) == 0 {
		q.fail(ad.NoCampaign(id))
		return nil
	}
	return found[0]
}

func (q *session) campaigns(where string, args ...any) []*ad.Campaign {
	campaigns := []*ad.Campaign{}
	var settings []byte
	for range q.query(`SELECT settings FROM campaigns WHERE settings IS NOT NULL AND `+where+` ORDER BY id`, args...).each(&settings) {
		c := new(ad.Campaign)
		q.fail(json.Unmarshal(settings, c))
		for i := range c.Anchors {
			a := &c.Anchors[i]
			intern(&a.ID, &a.Text, &a.CTA, &a.ImageURL, &a.Layout)
		}
		campaigns = append(campaigns, c)
	}
	return campaigns
}

// CampaignRecord returns all that serving a campaign needs.
func (s *Store) CampaignRecord(ctx context.Context, id string) (r ad.CampaignRecord, err error) {
	err = s.read(ctx, func(q *session) {
		r.Campaign = q.campaign(id)
		r.Candidates = q.candidates(`campaign_id = $1 AND `+inPlay, id)
		if q.err == nil { // a server keeps these, so they get no room to grow
			r.Campaign.Anchors, r.Candidates = slices.Clone(r.Campaign.Anchors), slices.Clone(r.Candidates)
		}
		q.addCandidateEmbeddings(id, r.Candidates)
		if q.err == nil {
			r.Counts = slices.DeleteFunc(q.learnedFrom(r.Campaign), func(c ad.Count) bool {
				_, inService := findNumber(r.Candidates, c.Candidate)
				return !inService
			})
		}
		if q.err == nil && r.Campaign.Limits() != nil {
			s.delivered.use(q, func(counts map[string]ad.Delivered) { r.Delivered = counts[id] })
		}
	})
	return r, err
}

// learnedFrom returns the counts that a campaign's beliefs go by.
func (q *session) learnedFrom(campaign *ad.Campaign) (counts []ad.Count) {
	if campaign.LearnsFromCredit() {
		return q.credits(campaign.ID)
	}
	var c ad.Count
	for range q.query(`SELECT candidate, segment, topic, article_id, impressions, clicks, shown_at FROM counts WHERE campaign_id = $1
		ORDER BY candidate, segment, topic, article_id`, campaign.ID).
		each(&c.Candidate, &c.Place.Segment, &c.Place.Topic, &c.Place.Article, &c.Impressions, &c.Clicks, &c.ShownAt) {
		intern(&c.Place.Segment)
		counts = append(counts, c)
	}
	return append(counts, q.history(campaign.ID)...)
}
