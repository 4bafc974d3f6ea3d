package engine

import (
	"context"
	"time"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/decide"
)

// A Request asks a campaign for an ad.
type Request struct {
	Campaign string
	URL      string  // of the article, if any
	Page     ad.Page // its content, which only a trusted caller may supply
	User     ad.User
	Trusted  bool // the caller has a key
	Bot      bool
	Explain  bool
}

// An Answer is a decision, or a reason for none: then Ad is nil.
type Answer struct {
	decide.Choice
	PolicyVersion string
	Category      ad.Category // with ad.UnsafeArticle
	Candidates    []ad.ScoredCandidate
	Unlogged      bool // the store is down, so this is the default ad and nothing will be learned from it

	snapshot *decide.Snapshot
}

// Decide answers a request, and returns once the answer is in the log.
func (e *Engine) Decide(ctx context.Context, r *Request) (Answer, error) {
	var batch ad.Batch
	answer, err := e.plan(ctx, r, &batch)
	if err == nil {
		answer.settle(e.logPlans(&batch))
	}
	return answer, err
}

// DecideAll is Decide for requests that arrive together. After an error, none of them is logged.
func (e *Engine) DecideAll(ctx context.Context, requests []Request) (answers []Answer, err error) {
	batch := ad.Batch{Decisions: make([]ad.Decision, 0, len(requests))}
	answers = make([]Answer, len(requests))
	for i := range requests {
		if answers[i], err = e.plan(ctx, &requests[i], &batch); err != nil {
			e.reads.forget(batch.Jobs)
			return nil, err
		}
	}
	logged := e.logPlans(&batch)
	for i := range answers {
		answers[i].settle(logged)
	}
	return answers, nil
}

// plan answers a request from memory, and adds to the batch what must be logged for it.
func (e *Engine) plan(ctx context.Context, r *Request, batch *ad.Batch) (Answer, error) {
	c, err := e.campaign(ctx, r.Campaign)
	if err != nil {
		return Answer{}, err
	}
	now, snapshot := e.options.Now(), c.snapshot.Load()
	visit, _ := visits.Get().(*visit)
	defer visits.Put(visit)
	article, err := e.visit(ctx, r, now, visit)
	if err != nil {
		return Answer{}, err
	}
	request := decide.Request{ID: ad.NewRequestID(now, e.options.Random()), Article: article, User: r.User}

	reason, category := snapshot.Refuse(article, now)
	if r.Bot {
		reason = ad.Bot
	}
	if reason == "" && !c.takeImpression(snapshot.Campaign.MaxImpressions) {
		reason = ad.Capped
	}
	// An article that looks unsafe is read too: its text may clear it.
	if article != nil && (reason == "" || reason == ad.UnsafeArticle || reason == ad.UnreadArticle) {
		e.queueJobs(c, visit, reason != ad.UnsafeArticle, now, batch)
	}
	if reason != "" {
		refusal := ad.Refusal{CampaignID: c.id, Reason: reason}
		if reason == ad.UnsafeArticle {
			if refusal.Category = category; visit.stored || visit.supplied != nil {
				refusal.Article = article.ID
			}
		}
		batch.Refusals = append(batch.Refusals, refusal)
		return Answer{Choice: decide.Choice{Decision: ad.Decision{ID: request.ID, CampaignID: c.id, Reason: reason}}, Category: category}, nil
	}

	if request.User.Segment == "" && r.User.ID != "" {
		request.User.Segment = e.segments.Load().of(r.User.ID)
	}
	c.audience.add(article)
	request.Place = c.places.of(request.User.Segment, article, r.Trusted)
	answer := Answer{Choice: snapshot.Decide(&request), snapshot: snapshot}
	answer.PolicyVersion = answer.Decision.PolicyVersion(snapshot.Version())
	if !visit.stored {
		answer.ArticleURL = visit.address.URL
	}
	if r.Explain {
		answer.Candidates = snapshot.Explain(&answer.Choice)
	}
	batch.Decisions = append(batch.Decisions, answer.Decision)
	return answer, nil
}

// queueJobs has an article read if it needs that, and candidates written for it if the campaign may need those.
func (e *Engine) queueJobs(c *campaign, v *visit, mayWrite bool, now time.Time, batch *ad.Batch) {
	job := ad.Job{Article: v.address.ID, URL: v.address.URL, Due: now}
	if v.needsReading && e.reads.add(v, now) {
		read := job
		read.Page = v.supplied
		batch.Jobs = append(batch.Jobs, read)
	}
	if mayWrite && c.editable.Load() && e.seenEnough(c, v) && e.wantsDrafts(c, &v.article, now) {
		job.CampaignID = c.id
		batch.Jobs = append(batch.Jobs, job)
	}
}

// logPlans commits a batch, starts its jobs, and reports whether it is in the log.
func (e *Engine) logPlans(batch *ad.Batch) bool {
	if _, err := e.commit(batch); err != nil {
		e.reads.forget(batch.Jobs)
		return false
	}
	for i := range batch.Jobs {
		signal([...]chan struct{}{ad.FetchJob: e.fetchWork, ad.ReadJob: e.localWork, ad.WriteJob: e.writeWork}[batch.Jobs[i].Kind()])
	}
	return true
}

// settle falls back on the default ad if a decision could not be logged.
func (a *Answer) settle(logged bool) {
	if a.Unlogged = !logged; logged {
		a.Logged()
	} else if a.Ad != nil {
		a.Ad, a.Reason, a.Propensity, a.Candidates = a.snapshot.DefaultAd(), ad.Default, 1, nil
		a.PolicyVersion = a.Decision.PolicyVersion("")
	}
}
