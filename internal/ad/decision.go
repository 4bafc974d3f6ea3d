package ad

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// A Reason says why a request got its ad, or why it got none or was not counted.
type Reason string

// The reasons of decisions.
const (
	Ranked   Reason = "ranked"
	Default  Reason = "default"
	Holdout  Reason = "holdout"
	Imported Reason = "imported"
)

// The reasons for showing no ad.
const (
	UnsafeArticle   Reason = "unsafe_article"
	UnreadArticle   Reason = "unread_article"
	Paused          Reason = "paused"
	NotStarted      Reason = "not_started"
	Ended           Reason = "ended"
	Capped          Reason = "capped"
	NoCandidates    Reason = "no_candidates"
	Bot             Reason = "bot"
	Prefetch        Reason = "prefetch"
	DailyCapped     Reason = "daily_capped"
	FrequencyCapped Reason = "frequency_capped"
	Paced           Reason = "paced"
	NotTargeted     Reason = "not_targeted"
	NoCampaignFits  Reason = "no_campaign"
	StoreDown       Reason = "store_down"
)

// The reasons for not counting a call to an event URL.
const (
	BotEvent      Reason = "bot_event"
	PrefetchEvent Reason = "prefetch_event"
	HeadEvent     Reason = "head_event"
)

// IsDecision reports whether an ad was handed out.
func (r Reason) IsDecision() bool {
	return r == Ranked || r == Default || r == Holdout || r == Imported
}

// IsIgnoredEvent reports whether the reason concerns an event and not a request for an ad.
func (r Reason) IsIgnoredEvent() bool { return r == BotEvent || r == PrefetchEvent || r == HeadEvent }

// A Place is the bucket of context under which clicks are counted.
// Its parts nest from left to right, and each may be absent.
type Place struct {
	Segment string
	Topic   Topic
	Article ArticleID // only for an article with enough traffic to learn from
}

// Compare orders places as they nest.
func (p Place) Compare(q Place) int {
	return cmp.Or(strings.Compare(p.Segment, q.Segment), cmp.Compare(p.Topic, q.Topic), cmp.Compare(p.Article, q.Article))
}

// A Decision is the record of one ad handed out.
type Decision struct {
	ID         RequestID
	CampaignID string
	Candidate  int32 // its Number
	Reason     Reason
	Propensity float64 // 0 if an imported row had none
	SlateID    int64
	Slate      *Slate // set for as long as the slate may not be in the log
	User       User
	Place      Place
	Placement  string
	Article    ArticleID
	ArticleURL string // empty when the article is stored and so has its URL there

	HoldoutShare float64
	HoldoutOdds  []uint8 // in a holdout decision, the odds of the slate's anchors, which come first

	ForeignID string // an imported row's own id, when that could not serve as ID
}

// PolicyVersion names the rule that drew the ad, given the version of the slate's policy.
func (d *Decision) PolicyVersion(ofSlate string) string {
	switch d.Reason {
	case Holdout:
		return "holdout:" + strconv.FormatFloat(d.HoldoutShare, 'g', -1, 64)
	case Default:
		return "default"
	}
	return ofSlate
}

// A Slate is a set of candidates with their scores and probabilities. Many decisions share one.
type Slate struct {
	ID            int64
	PolicyVersion string
	Weights       Weights
	Level         float64 // the campaign's mean click rate in this context
	Entries       []Entry
}

// An Entry is a candidate in a slate.
type Entry struct {
	Candidate   int32
	Probability float64
	Performance float64 // P̂
	Evidence    float64 // how many clicks' worth of knowledge P̂ rests on
	Quality     float64 // Ĉ
	Novelty     float64
	Duplicate   bool
	Pulls       float64 // its impressions in this context; the log does not keep them
}

// Find returns the place of a candidate's entry, or -1.
func (s *Slate) Find(candidate int32) int {
	return slices.IndexFunc(s.Entries, func(e Entry) bool { return e.Candidate == candidate })
}

// Score is wp·P̂ + wc·Ĉ + wo·Novelty − wd·Dup, with P̂ relative to the campaign's mean rate.
func (s *Slate) Score(e Entry) float64 {
	return s.Weights.Performance*e.Performance/s.Level + s.Weights.Bonus(e)
}

// HoldoutProbabilities turns the odds of a holdout decision into probabilities.
func HoldoutProbabilities(odds []uint8) []float64 {
	total := 0.0
	for _, o := range odds {
		total += float64(o)
	}
	probabilities := make([]float64, len(odds))
	for i, o := range odds {
		probabilities[i] = float64(o) / total
	}
	return probabilities
}

// A ScoredCandidate is an entry as users see it, in an explained decision and in the export.
type ScoredCandidate struct {
	CandidateID string  `json:"candidate_id"`
	Text        string  `json:"text"`
	Probability float64 `json:"probability"`
	Score       float64 `json:"score"`
	Performance float64 `json:"performance"`
	Quality     float64 `json:"quality"`
	Novelty     float64 `json:"novelty"`
	Duplicate   bool    `json:"duplicate"`
}

// Explain lists the candidates among which a decision was drawn from this slate.
func (s *Slate) Explain(d *Decision, candidate func(number int32) *Candidate) []ScoredCandidate {
	entries, holdout := s.Entries, HoldoutProbabilities(d.HoldoutOdds)
	if len(holdout) > 0 {
		entries = entries[:len(holdout)]
	}
	scored := make([]ScoredCandidate, len(entries))
	for i, e := range entries {
		if len(holdout) > 0 {
			e.Probability = holdout[i]
		}
		if e.Candidate == d.Candidate {
			e.Probability = d.Propensity // exact, where a stored slate is rounded
		}
		c := candidate(e.Candidate)
		scored[i] = ScoredCandidate{c.ID, c.Text, e.Probability, s.Score(e), e.Performance, e.Quality, e.Novelty, e.Duplicate}
	}
	return scored
}

// A Refusal is a request that got no ad, or an event that was not counted.
type Refusal struct {
	CampaignID string
	Reason     Reason
	Article    ArticleID // with UnsafeArticle, if the article has been read
	Category   Category  // with UnsafeArticle
}
