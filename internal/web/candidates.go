package web

import (
	"context"
	"time"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/store"
)

type candidate struct {
	CandidateID string `json:"candidate_id"`
	CampaignID  string `json:"campaign_id"`
	AnchorID    string `json:"anchor_id"`
	ad.Creative
	Status       ad.Status `json:"status"`
	Reason       string    `json:"reason,omitempty" doc:"For the status."`
	Generated    bool      `json:"generated"`
	ArticleURL   string    `json:"article_url,omitempty" doc:"Of the article that it was written for."`
	ArticleTitle string    `json:"article_title,omitempty"`
	Writer       string    `json:"writer,omitempty" doc:"The language model that wrote it, or slots."`
	CreatedAt    time.Time `json:"created_at"`
}

func showCandidate(c ad.Candidate) candidate {
	shown := candidate{
		CandidateID: c.ID, CampaignID: c.CampaignID, AnchorID: c.AnchorID, Creative: c.Creative,
		Status: c.Status, Reason: c.Reason, CreatedAt: c.CreatedAt,
	}
	if c.Origin != nil {
		shown.Generated, shown.ArticleURL, shown.ArticleTitle, shown.Writer = true, c.Origin.URL, c.Origin.Title, c.Origin.Writer
	}
	return shown
}

type candidateQuery struct {
	Campaign string    `query:"campaign" doc:"If absent, all campaigns."`
	Status   ad.Status `query:"status" enum:"pending,approved,rejected,blocked,retired"`
	Offset   int       `query:"offset" minimum:"0" maximum:"1000000000"`
	Limit    int       `query:"limit" minimum:"1" maximum:"10000" default:"1000"`
}

type candidateList struct {
	Candidates  []candidate `json:"candidates"`
	ReviewsLeft int         `json:"reviews_left" doc:"How many more drafts may go to review now. At 0, articles get none."`
	NextOffset  int         `json:"next_offset,omitempty" doc:"Present when there are more."`
}

type feedback struct {
	CandidateID string `json:"candidate_id" minLength:"1"`
	Approved    *bool  `json:"approved" nullable:"false" doc:"A rejection is final."`
	ad.Rubric
	Note string `json:"note,omitempty"`
}

func (s *Server) routeCandidates() {
	handle(s, operation("GET /v1/candidates", ad.Reviewer, "list-candidates", "List candidates, oldest first"), s.listCandidates)
	handle(s, operation("GET /v1/queue", ad.Reviewer, "review-queue", "List pending candidates, those whose verdict is worth most first"), s.reviewQueue)
	handle(s, operation("POST /v1/feedback", ad.Reviewer, "post-feedback", "Approve or reject a candidate"), s.postFeedback)
}

func (s *Server) listCandidates(ctx context.Context, in *candidateQuery) (candidateList, error) {
	found, err := s.Store.Candidates(ctx, store.CandidateFilter{CampaignID: in.Campaign, Status: in.Status, Offset: in.Offset, Limit: in.Limit + 1})
	list := candidateList{Candidates: []candidate{}, ReviewsLeft: s.Engine.ReviewsLeft()}
	if len(found) > in.Limit {
		found, list.NextOffset = found[:in.Limit], in.Offset+in.Limit
	}
	for _, c := range found {
		list.Candidates = append(list.Candidates, showCandidate(c))
	}
	return list, err
}

type question struct {
	Candidate candidate   `json:"candidate"`
	Brand     string      `json:"brand"`
	Anchor    ad.Creative `json:"anchor"`
	Priority  float64     `json:"priority" doc:"Higher where the quality model is less sure, and where the candidate would be seen more."`
}

type reviewQueue struct {
	Queue []question `json:"queue"`
}

func (s *Server) reviewQueue(_ context.Context, in *struct {
	Limit int `query:"limit" minimum:"1" maximum:"10000" default:"100"`
}) (reviewQueue, error) {
	list, queue := reviewQueue{[]question{}}, s.Engine.ReviewQueue()
	for _, q := range queue[:min(len(queue), in.Limit)] {
		list.Queue = append(list.Queue, question{showCandidate(q.Candidate), q.Brand, q.Anchor, q.Priority})
	}
	return list, nil
}

func (s *Server) postFeedback(ctx context.Context, in *struct{ Body feedback }) (candidate, error) {
	switch {
	case in.Body.CandidateID == "":
		return candidate{}, ad.Errorf(ad.Invalid, "candidate_id is missing")
	case in.Body.Approved == nil: // it must never be taken for a rejection
		return candidate{}, ad.Errorf(ad.Invalid, "approved is missing; give true or false")
	}
	f := ad.Feedback{
		CandidateID: in.Body.CandidateID, Approved: *in.Body.Approved, Rubric: in.Body.Rubric, Note: in.Body.Note,
		Reviewer: caller(ctx).ID, At: time.Now(),
	}
	if err := f.Check(); err != nil {
		return candidate{}, err
	}
	c, err := s.Store.Review(ctx, f)
	return showCandidate(c), s.apply(ctx, err)
}
