package attribution

import (
	"math"
	"slices"

	"github.com/adloop/adloop/internal/artifact"
)

// A Rule divides every conversion in a fixed way. It learns nothing, and needs only the converters.
type Rule struct {
	Kind RuleKind `json:"kind"`
	// HalfLife is the age in days at which TimeDecay gives half the credit. 0 means DefaultHalfLife.
	HalfLife float64 `json:"half_life,omitempty"`
}

// A RuleKind names a rule.
type RuleKind string

// The rules.
const (
	First     RuleKind = "first"
	Last      RuleKind = "last"
	Linear    RuleKind = "linear"
	TimeDecay RuleKind = "time-decay"
	Position  RuleKind = "position" // 40% each to the first and last touch, and 20% to those between
)

// RuleKinds lists the rules.
var RuleKinds = []RuleKind{First, Last, Linear, TimeDecay, Position}

// DefaultHalfLife is in days.
const DefaultHalfLife = 7

// Predict returns nil.
func (Rule) Predict(*Journeys) []float64 { return nil }

// Score implements Model.
func (r Rule) Score(js *Journeys) []float64 {
	if r.HalfLife == 0 {
		r.HalfLife = DefaultHalfLife
	}
	scores := make([]float64, js.Totals().Touches)
	rest := scores
	for _, j := range js.All() {
		if len(j.Touches) > 0 {
			r.score(j.Touches, rest[:len(j.Touches)])
			rest = rest[len(j.Touches):]
		}
	}
	return scores
}

func (r Rule) score(touches []Touch, scores []float64) {
	last := len(touches) - 1
	switch r.Kind {
	case First:
		scores[0] = 1
	case Last:
		scores[last] = 1
	case Linear:
		for i := range scores {
			scores[i] = 1
		}
	case TimeDecay:
		for i, t := range touches {
			scores[i] = math.Exp2(float64(t.Time-touches[last].Time) / Day / r.HalfLife)
		}
	case Position:
		for i := 1; i < last; i++ {
			scores[i] = 0.2 / float64(last-1)
		}
		scores[0], scores[last] = 0.4, 0.4
	}
}

// MarshalBinary implements Model.
func (r Rule) MarshalBinary() ([]byte, error) { return save(artifact.Rule, r) }

// LoadRule reverses MarshalBinary.
func LoadRule(data []byte) (r Rule, err error) {
	err = restore(artifact.Rule, data, &r, func() bool { return slices.Contains(RuleKinds, r.Kind) && r.HalfLife >= 0 })
	return r, err
}
