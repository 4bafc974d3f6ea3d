package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"math"
	"slices"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/decide"
)

// A replayedCampaign is a campaign's part in an evaluation.
type replayedCampaign struct {
	policy    decide.Policy // the target's
	version   string
	relearner *decide.Relearner // nil if the log has all that the target reads
	numbers   map[string]int32  // of the candidates, by id
	imported  []int32           // the candidates that imported decisions with a propensity have shown
	slates    map[int64]loggedSlate
}

func (r *replayer) campaign(ctx context.Context, row *ad.LogRow) (*replayedCampaign, error) {
	if c := r.campaigns[row.CampaignID]; c != nil {
		return c, nil
	}
	record, err := r.store.LoggedCampaign(ctx, row.CampaignID)
	if err != nil {
		return nil, err
	}
	c := &replayedCampaign{numbers: map[string]int32{}, slates: map[int64]loggedSlate{}}
	if c.policy, err = decide.PolicyOf(record.Campaign, r.models); err != nil {
		return nil, err
	}
	c.policy = decide.Policy{Rule: cmp.Or(r.Rule, c.policy.Rule), TopK: cmp.Or(r.TopK, c.policy.TopK), Weights: *cmp.Or(r.Weights, &c.policy.Weights)}
	c.version = c.policy.String()
	if c.imported = r.imported[row.CampaignID]; r.rescores() || c.imported != nil {
		for _, candidate := range record.Candidates {
			c.numbers[candidate.ID] = candidate.Number
		}
		c.relearner, err = decide.NewRelearner(record.Campaign, record.Candidates, record.Counts, r.models)
	}
	r.campaigns[row.CampaignID] = c
	return c, err
}

func (c *replayedCampaign) observe(row *ad.LogRow) {
	if c.relearner != nil && row.Events[ad.Impression] {
		c.relearner.Observe(&row.Decision, row.Events[ad.Click])
	}
}

// A loggedSlate is what the log has of a decision's candidates. That of an imported one has no evidence.
type loggedSlate struct{ *ad.Slate }

func (s loggedSlate) numbers() []int32 {
	numbers := make([]int32, len(s.Entries))
	for i, e := range s.Entries {
		numbers[i] = e.Candidate
	}
	return numbers
}

// loggedSlate takes an imported decision that does not list its candidates to have had all that the import shows, alike but for their clicks.
func (c *replayedCampaign) loggedSlate(row *ad.LogRow) loggedSlate {
	if row.Slate != nil {
		return loggedSlate{row.Slate}
	} else if known, ok := c.slates[row.SlateID]; ok {
		return known
	}
	var listed []ad.ScoredCandidate
	s := loggedSlate{&ad.Slate{}}
	if json.Unmarshal(row.Candidates, &listed) == nil && !slices.ContainsFunc(listed, func(l ad.ScoredCandidate) bool { return l.CandidateID == "" }) {
		for _, l := range listed {
			number, known := c.numbers[l.CandidateID]
			if !known { // it was never shown, so the log cannot speak for it
				number, l.Probability = int32(-1-len(s.Entries)), 0
			}
			if s.Find(number) < 0 {
				s.Entries = append(s.Entries, ad.Entry{
					Candidate: number, Probability: l.Probability, Performance: l.Performance, Quality: l.Quality, Novelty: l.Novelty, Duplicate: l.Duplicate,
				})
			}
		}
	}
	if slices.ContainsFunc(s.Entries, func(e ad.Entry) bool { return e.Probability > 0 }) {
		s.Level = levelOf(s.Entries, listed[0].Score, row.Policy)
	} else {
		s.Entries = nil
		for _, number := range c.imported {
			s.Entries = append(s.Entries, ad.Entry{Candidate: number, Probability: math.SmallestNonzeroFloat64})
		}
	}
	if len(c.slates) >= targetsKept {
		clear(c.slates)
	}
	c.slates[row.SlateID] = s
	return s
}

// levelOf works an exported slate's level out of its first entry's score. It returns 0 if adloop did not write that, or P̂ is missing.
func levelOf(entries []ad.Entry, score float64, policyVersion string) float64 {
	w, written := decide.WeightsIn(policyVersion)
	if !written || slices.ContainsFunc(entries, func(e ad.Entry) bool { return !(e.Performance > 0 && e.Performance < 1) }) {
		return 0
	} else if level := w.Performance * entries[0].Performance / (score - w.Bonus(entries[0])); level > 0 && level < 1 {
		return level
	}
	return entries[0].Performance // the score had no part of it
}
