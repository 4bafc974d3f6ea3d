package engine

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/creative"
	"github.com/adloop/adloop/internal/decide"
)

// passedAtOnce is how many of one article's drafts may go live without review.
const passedAtOnce = 3

var statusOf = map[creative.Outcome]ad.Status{creative.Block: ad.Blocked, creative.Hold: ad.Pending, creative.Pass: ad.Approved}

type judgedDraft struct {
	ad.Candidate
	promise float64
}

// finishWriting has the gate judge the drafts, and stores those worth keeping.
func (e *Engine) finishWriting(ctx context.Context, job ad.Job, w *writing, drafts []creative.Draft) error {
	e.admitting.Lock() // the reviews that are left are given out once
	defer e.admitting.Unlock()
	now, article, bar := e.options.Now(), w.article, 0.0
	if !w.few {
		bar = w.pool.Bar(&article.Article)
	}
	var judged []judgedDraft
	for _, d := range drafts {
		ruling, repeated := w.admit(d)
		if d.Trace != nil {
			d.Trace.Trial = w.trial
		}
		if w.trial != 0 && ruling.Outcome == creative.Pass {
			ruling.Outcome, ruling.Reason = creative.Hold, "needs review, since a new prompt program is on trial"
		}
		c := ad.Candidate{
			ID: ad.CandidateID(job.CampaignID, d.Creative, 0), CampaignID: job.CampaignID, AnchorID: d.Anchor.ID, Parent: w.parents[d.Anchor.ID],
			Creative: d.Creative, Status: statusOf[ruling.Outcome], Reason: ruling.Reason, CreatedAt: now, Judgement: d.Judgement,
			Origin: &ad.Origin{
				Article: article.ID, URL: article.URL, Title: article.Page.Title, Writer: w.writerName(), Embedder: article.Embedder, Sketch: article.Sketch,
				QualityVersion: w.models.QualityVersion, Trace: d.Trace,
			},
		}
		promise := w.pool.Promise(&c, ruling.Quality, &article.Article)
		if ruling.Doubted {
			promise /= 2
		}
		if c.Status != ad.Blocked && (repeated || promise < bar) {
			c.Status = ad.Retired // so it is counted but not kept
		}
		judged = append(judged, judgedDraft{c, promise})
	}
	if hasWriter(w.language) {
		if err := e.store.AddWritings(ctx, w.records(judged, e.programs.Load().live.Version, now)); err != nil {
			return err
		}
	}
	if w.trial != 0 { // of equal drafts, the last to be written must stand the same chance
		for i := range judged {
			j := e.options.Random() % uint64(i+1)
			judged[i], judged[j] = judged[j], judged[i]
		}
	}
	edits := keepBest(judged, e.reviews.allowance(job.CampaignID), decide.MaxEdits-w.pool.Edits())
	if err := e.store.FinishWriting(ctx, job, edits); err != nil || len(edits) == 0 {
		return err
	}
	return errors.Join(e.Sync(ctx), e.countReviews(ctx))
}

// records counts each program's drafts. The live one has a record even if it wrote none.
func (w *writing) records(drafts []judgedDraft, live int, now time.Time) []ad.Writing {
	blank := ad.Writing{CampaignID: w.pool.Campaign.ID, Article: w.article.ID, Program: live, Brief: w.digest, At: now}
	records := map[int]ad.Writing{live: blank}
	for _, d := range drafts {
		record := cmp.Or(records[d.Origin.Trace.Program], blank)
		if record.Program, record.Drafts = d.Origin.Trace.Program, record.Drafts+1; d.Status == ad.Blocked {
			record.Blocked++
		}
		records[record.Program] = record
	}
	return slices.Collect(maps.Values(records))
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
	gate := gateFor(record.Campaign, models)
	awaitsJudge := sparesReview(models, record.Campaign.Brand) && needsJudge(models, e.options.Language)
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
		ruling := gate.Judge(creative.Draft{Anchor: anchor, Creative: c.Creative, Judgement: c.Judgement}, c.Origin.Title)
		ruling = forBrand(ruling, models, record.Campaign.Brand)
		status, reason := statusOf[ruling.Outcome], ruling.Reason
		switch {
		case status != ad.Blocked && c.Reviewed:
			status, reason = ad.Approved, ""
		case status == ad.Pending && c.Status == ad.Approved && awaitsJudge && c.Judgement.Judge != models.Quality.Judge():
			status = c.Status // the last model's pass stands until the new judge has been asked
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
