package ad

import "cmp"

const maxWeight = 1000

// Weights are wp, wc, wo and wd of the score.
type Weights struct {
	Performance float64 `json:"performance"`
	Quality     float64 `json:"quality"`
	Novelty     float64 `json:"novelty"`
	Duplicate   float64 `json:"duplicate"`
}

// DefaultWeights are those that adloop starts with.
var DefaultWeights = Weights{Performance: 1, Quality: 0.5, Novelty: 0.1, Duplicate: 0.5}

// Check checks the range of each weight.
func (w Weights) Check() error {
	return cmp.Or(
		checkRange("weights.performance", w.Performance, 0, maxWeight),
		checkRange("weights.quality", w.Quality, 0, maxWeight),
		checkRange("weights.novelty", w.Novelty, 0, maxWeight),
		checkRange("weights.duplicate", w.Duplicate, 0, maxWeight),
	)
}

// Bonus is the part of an entry's score that does not depend on clicks.
func (w Weights) Bonus(e Entry) float64 {
	bonus := w.Quality*e.Quality + w.Novelty*e.Novelty
	if e.Duplicate {
		bonus -= w.Duplicate
	}
	return bonus
}

// WeightSettings are the weights that a campaign sets itself.
type WeightSettings struct {
	Performance *float64 `json:"performance,omitempty"`
	Quality     *float64 `json:"quality,omitempty"`
	Novelty     *float64 `json:"novelty,omitempty"`
	Duplicate   *float64 `json:"duplicate,omitempty"`
	Fixed       bool     `json:"fixed,omitempty" doc:"Keep these even if the weights loop proves others better."`
}

// Over returns the weights that are set, and w's for the rest.
func (s *WeightSettings) Over(w Weights) Weights {
	if s == nil {
		return w
	}
	return Weights{
		Performance: *cmp.Or(s.Performance, &w.Performance),
		Quality:     *cmp.Or(s.Quality, &w.Quality),
		Novelty:     *cmp.Or(s.Novelty, &w.Novelty),
		Duplicate:   *cmp.Or(s.Duplicate, &w.Duplicate),
	}
}
