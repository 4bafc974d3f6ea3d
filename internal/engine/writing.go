package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/creative"
	"github.com/adloop/adloop/internal/decide"
	"github.com/adloop/adloop/internal/text"
)

// passedAtOnce is how many of one article's drafts may go live without review.
const passedAtOnce = 3

func (e *Engine) canEdit(c *ad.Campaign) bool {
	return *c.Generate > 0 && slices.ContainsFunc(c.Anchors, e.options.Writer.CanEdit)
}

func gateFor(c *ad.Campaign, screen ad.Screen, models *decide.Models) creative.Gate {
	return creative.Gate{
		Rules:  creative.Rules{Brand: c.Brand, Brief: c.Brief, Avoid: c.Avoid},
		Screen: screen, Safety: models.Safety, Quality: models.Quality, Overruled: models.Overruled,
	}
}

// write does a job that writes candidates, if the campaign still needs them for the article.
func (e *Engine) write(ctx context.Context, job ad.Job) error {
	if err := errors.Join(e.Sync(ctx), e.countReviews(ctx)); err != nil {
		return err
	}
	document, err := e.store.Document(ctx, job.Article)
	if err != nil {
		return err
	}
	var edits []ad.Candidate
	if c := (*e.campaigns.Load())[job.CampaignID]; c != nil && document != nil {
		snapshot := c.snapshot.Load()
		refusal, _ := snapshot.Refuse(&document.Article, e.options.Now())
		if needed, few := snapshot.NeedsDrafts(&document.Article); needed && refusal == "" {
			if edits, err = e.draft(ctx, snapshot, document, few); err != nil {
				return err
			}
		}
	}
	if err := e.store.FinishWriting(ctx, job, edits); err != nil || len(edits) == 0 {
		return err
	}
	return errors.Join(e.Sync(ctx), e.countReviews(ctx))
}

// draft has the writer edit the anchors nearest to an article, and returns the drafts worth keeping.
// Unless few edits fit the article, those are the ones that promise to beat them.
func (e *Engine) draft(ctx context.Context, pool *decide.Snapshot, article *ad.Document, few bool) ([]ad.Candidate, error) {
	campaign, models := pool.Campaign, e.models.Load()
	texts, err := e.store.Texts(ctx, campaign.ID)
	if err != nil {
		return nil, err
	}
	known := map[string]bool{}
	for _, t := range texts {
		known[text.Normalise(t)] = true
	}
	gate := gateFor(campaign, pool.Screen, models)
	brief := creative.Brief{
		Brand: campaign.Brand, Brief: campaign.Brief, Avoid: campaign.Avoid, Article: article.Page,
		Safe:  gate.Safe,
		Known: func(t string) bool { return known[text.Normalise(t)] },
	}
	parents := map[string]int32{}
	for _, c := range pool.AnchorsToEdit(&article.Article, e.options.Writer.CanEdit) {
		anchor, _ := campaign.Anchor(c.AnchorID)
		brief.Anchors, parents[anchor.ID] = append(brief.Anchors, anchor), c.Number
	}
	drafts, err := e.options.Writer.Write(ctx, brief, *campaign.Generate)
	if err != nil {
		return nil, err
	}

	bar := 0.0
	if !few {
		bar = pool.Bar(&article.Article)
	}
	origin := &ad.Origin{
		URL: article.URL, Title: article.Page.Title, Writer: e.options.Writer.Name(), Embedder: article.Embedder, Sketch: article.Sketch,
		QualityVersion: models.QualityVersion,
	}
	var judged []judgedDraft
	for _, d := range drafts {
		c := ad.Candidate{
			ID: ad.CandidateID(campaign.ID, d.Creative, 0), CampaignID: campaign.ID, AnchorID: d.Anchor.ID, Parent: parents[d.Anchor.ID],
			Creative: d.Creative, CreatedAt: e.options.Now(), Origin: origin,
		}
		ruling := gate.Judge(d, origin.Title)
		c.Status, c.Reason = statusOf[ruling.Outcome], ruling.Reason
		if promise := pool.Promise(&c, ruling.Quality, &article.Article); promise >= bar || c.Status == ad.Blocked {
			judged = append(judged, judgedDraft{c, promise})
		}
	}
	return keepBest(judged, e.reviews.allowance(campaign.ID), decide.MaxEdits-pool.Edits()), nil
}

var statusOf = map[creative.Outcome]ad.Status{creative.Block: ad.Blocked, creative.Hold: ad.Pending, creative.Pass: ad.Approved}

type judgedDraft struct {
	ad.Candidate
	promise float64
}

// keepBest returns the blocked drafts, for the record, and the most promising others that the reviewers and the pool have room for.
func keepBest(drafts []judgedDraft, reviews, room int) (kept []ad.Candidate) {
	slices.SortStableFunc(drafts, func(a, b judgedDraft) int { return cmp.Compare(b.promise, a.promise) })
	left := map[ad.Status]int{ad.Pending: reviews, ad.Approved: passedAtOnce}
	for _, d := range drafts {
		switch {
		case d.Status == ad.Blocked:
			d.Reason = ad.BlockedDraft + d.Reason
		case left[d.Status] > 0 && room > 0:
			left[d.Status]--
			room--
		default:
			continue
		}
		kept = append(kept, d.Candidate)
	}
	return kept
}

// regate judges a campaign's edits by its rules and the live models as they now are.
// It reports a failure to store the outcome only to the log, since this server's pool follows the outcome all the same.
func (e *Engine) regate(ctx context.Context, record *ad.CampaignRecord, models *decide.Models) {
	screen, _ := record.Campaign.Safety.Screen() // a stored campaign has been checked
	gate := gateFor(record.Campaign, screen, models)
	var changed []ad.Candidate
	for i := range record.Candidates {
		c := &record.Candidates[i]
		if c.Origin == nil {
			continue
		}
		anchor, ok := record.Campaign.Anchor(c.AnchorID)
		if !ok || !slices.ContainsFunc(record.Candidates, func(p ad.Candidate) bool { return p.Number == c.Parent }) {
			continue
		}
		ruling := gate.Judge(creative.Draft{Anchor: anchor, Creative: c.Creative}, c.Origin.Title)
		status, reason := statusOf[ruling.Outcome], ruling.Reason
		switch {
		case status != ad.Blocked && c.Reviewed:
			status, reason = ad.Approved, ""
		case status == ad.Approved && c.Status != ad.Approved:
			status = ad.Pending // only a new draft skips review
		}
		if status != c.Status {
			c.Status, c.Reason = status, reason
			changed = append(changed, *c)
		}
	}
	if err := e.store.SetStatuses(ctx, changed); err != nil {
		e.options.Log.Error("recording the gate's rulings failed", "error", err)
	}
}
