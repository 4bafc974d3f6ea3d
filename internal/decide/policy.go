package decide

import (
	"fmt"

	"github.com/adloop/adloop/bandit"
	"github.com/adloop/adloop/internal/ad"
)

// floor is the share of traffic that Thompson sampling spreads evenly, so that the log can judge nearby policies.
const floor = 0.02

// A Policy turns a slate's score parts into probabilities, when an ad is served and when the log is replayed.
type Policy struct {
	Rule    bandit.Rule
	TopK    int
	Weights ad.Weights
}

// PolicyOf returns that of a checked campaign, under the live weights.
func PolicyOf(c *ad.Campaign, models *Models) (Policy, error) {
	rule, err := bandit.Parse(c.Policy)
	return Policy{rule, *c.TopK, models.Weights.For(c)}, err
}

// String is how a policy's version starts.
func (p Policy) String() string {
	w := p.Weights
	return fmt.Sprintf("%s k%d w%g/%g/%g/%g ", p.Rule, p.TopK, w.Performance, w.Quality, w.Novelty, w.Duplicate)
}

// WeightsIn returns the weights that a policy's version names, and whether it names any.
func WeightsIn(version string) (w ad.Weights, ok bool) {
	_, err := fmt.Sscanf(version, "%s k%d w%g/%g/%g/%g", new(string), new(int), &w.Performance, &w.Quality, &w.Novelty, &w.Duplicate)
	return w, err == nil
}

// Probabilities returns one for each entry. It reads neither the slate's own weights nor its probabilities.
func (p Policy) Probabilities(s *ad.Slate) []float64 {
	if len(s.Entries) == 1 {
		return []float64{1}
	}
	arms, probabilities := make([]bandit.Arm, len(s.Entries)), make([]float64, len(s.Entries))
	for i, e := range s.Entries {
		arms[i] = bandit.Arm{Alpha: e.Evidence, Beta: e.Evidence * (1 - e.Performance) / e.Performance, Bonus: p.Weights.Bonus(e), Pulls: e.Pulls}
	}
	p.Rule.Probabilities(probabilities, arms, bandit.Options{Scale: p.Weights.Performance / s.Level, TopK: p.TopK, Floor: floor})
	return probabilities
}
