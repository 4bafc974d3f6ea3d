package engine

import (
	"context"
	"sync"
	"time"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/decide"
)

// A Request asks for an ad of a campaign or, if it names none, of whichever should fill a placement.
type Request struct {
	Campaign   string
	Placement  string   // as ad.ParsePlacementID spells it
	Exclude    []string // campaigns that the page shows already, to be chosen only if no other can serve
	Site       string   // the page's host, for a request without a URL
	URL        string   // of the article, if any
	Page       ad.Page  // its content, which only a trusted caller may supply
	Topic      string   // as the page declares them
	Keywords   []string
	User       ad.User
	Trusted    bool      // the caller has a key
	NotAReader ad.Reason // ad.Bot or ad.Prefetch, if it is one
	Explain    bool
	Unlogged   bool // Decide is to answer as if the store were down
}

// An Answer is a decision, or a reason for none: then Ad is nil.
type Answer struct {
	decide.Choice
	PolicyVersion string
	Category      ad.Category // with ad.UnsafeArticle
	Candidates    []ad.ScoredCandidate
	Unlogged      bool // the store is down, so this is the default ad and nothing will be learned from it

	pick  pick
	known setback
}

var batches = sync.Pool{New: func() any { return new(ad.Batch) }}

// Decide answers a request, and returns once the answer is in the log.
func (e *Engine) Decide(ctx context.Context, r *Request) (answer Answer, err error) {
	batch, _ := batches.Get().(*ad.Batch)
	defer batches.Put(batch)
	for settled := false; !settled; {
		*batch = ad.Batch{Decisions: batch.Decisions[:0], Refusals: batch.Refusals[:0]}
		if err := e.plan(ctx, r, &answer, batch); err != nil {
			return Answer{}, err
		}
		if r.Unlogged {
			e.reads.forget(batch.Jobs)
		}
		settled = e.settle(r, &answer, !r.Unlogged && e.logPlans(batch), batch, 0)
	}
	return answer, nil
}

// DecideAll is Decide for requests that arrive together. If one is invalid, none of them is logged.
func (e *Engine) DecideAll(ctx context.Context, requests []Request) ([]Answer, error) {
	batch, answers := ad.Batch{Decisions: make([]ad.Decision, 0, len(requests))}, make([]Answer, len(requests))
	for i := range requests {
		if err := e.plan(ctx, &requests[i], &answers[i], &batch); err != nil {
			e.reads.forget(batch.Jobs)
			return nil, err
		}
	}
	logged, decision := e.logPlans(&batch), 0
	var again []int
	for i := range answers {
		decided := answers[i].Ad != nil
		if !e.settle(&requests[i], &answers[i], logged, &batch, decision) {
			again = append(again, i)
		}
		if decided {
			decision++
		}
	}
	for _, i := range again {
		var err error
		if answers[i], err = e.Decide(ctx, &requests[i]); err != nil {
			return nil, err
		}
	}
	return answers, nil
}

// prepare finds the campaign that a request names, if any, and its article. It gives the user their imported segment.
func (e *Engine) prepare(ctx context.Context, r *Request, now time.Time, v *visit) (named *campaign, article *ad.Article, err error) {
	if r.Campaign != "" || r.Placement == "" {
		if named, err = e.campaign(ctx, r.Campaign); err != nil {
			return nil, nil, err
		}
	}
	if r.User.Segment == "" && r.User.ID != "" {
		r.User.Segment = e.segments.Load().of(r.User.ID)
	}
	if article, err = e.visit(ctx, r, now, v); article != nil {
		e.verdicts.apply(v.address.URL, article)
	}
	return named, article, err
}

// plan answers a request from memory, and adds to the batch what must be logged for it.
func (e *Engine) plan(ctx context.Context, asked *Request, answer *Answer, batch *ad.Batch) error {
	r, now := *asked, e.options.Now()
	visit, _ := visits.Get().(*visit)
	defer visits.Put(visit)
	named, article, err := e.prepare(ctx, &r, now, visit)
	if err != nil {
		return err
	}
	id := ad.NewRequestID(now, e.options.Random())
	p := e.choose(named, &r, visit, article, id, now, &answer.known)
	*answer = Answer{pick: p, known: answer.known, Category: p.category}

	// An article that got no ad for its own sake is read too: its text may clear it, or match a campaign.
	switch p.reason {
	case "", ad.UnsafeArticle, ad.UnreadArticle, ad.NotTargeted, ad.NoCampaignFits, ad.Paced, ad.DailyCapped, ad.FrequencyCapped:
		if article != nil {
			e.queueJobs(p.campaign, visit, p.reason == "" || p.reason == ad.UnreadArticle, now, batch)
		}
	}
	if p.reason != "" {
		refusal := ad.Refusal{Reason: p.reason, Category: p.category}
		if p.campaign != nil {
			refusal.CampaignID = p.campaign.id
		}
		if p.reason == ad.UnsafeArticle && (visit.stored || visit.supplied != nil) {
			refusal.Article = article.ID
		}
		batch.Refusals = append(batch.Refusals, refusal)
		answer.Decision = ad.Decision{ID: id, CampaignID: refusal.CampaignID, Reason: p.reason}
		return nil
	}

	p.campaign.audience.add(article)
	answer.Choice = p.snapshot.Decide(&decide.Request{ID: id, Article: article, User: r.User, Place: p.campaign.places.of(r.User.Segment, article, r.Trusted)})
	answer.Placement, answer.PolicyVersion = r.Placement, answer.Decision.PolicyVersion(p.snapshot.Version())
	if !visit.stored {
		answer.ArticleURL = visit.address.URL
	}
	if r.Explain {
		answer.Candidates = p.snapshot.Explain(&answer.Choice)
	}
	batch.Decisions = append(batch.Decisions, answer.Decision)
	return nil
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

// Brand returns the brand of the answer's ad.
func (a *Answer) Brand() string { return a.pick.snapshot.Brand }

// settle takes note of what the log made of an answer, whose decision has a place in the batch.
// It reports false if the request needs another answer, which will differ.
func (e *Engine) settle(r *Request, a *Answer, logged bool, batch *ad.Batch, place int) bool {
	switch a.Unlogged = !logged; {
	case a.Ad == nil:
		if r.NotAReader == "" {
			e.delivery.unserved.add(r, a)
		}
		return true
	case !logged && (a.pick.snapshot.Limits.Counted() || a.pick.snapshot.Limits.PerUser(r.User.ID)):
		a.known.storeDown = true
		return false
	case !logged:
		a.Ad, a.Reason, a.Propensity, a.Candidates = a.pick.snapshot.DefaultAd(), ad.Default, 1, nil
		a.PolicyVersion = a.Decision.PolicyVersion("")
		a.ID = ad.NewRequestID(a.ID.Time(), e.options.Random()) // a commit that failed may yet have logged another ad under the first
		return true
	case batch.Admissions != nil:
		admission := &batch.Admissions[place]
		if a.pick.campaign.noteDelivered(admission.Delivered); admission.Refused != "" {
			a.known.refuse(admission.Refused, append(admission.Barred, a.CampaignID)...)
			return false
		}
	}
	a.Logged()
	return true
}
