package attribution

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/adloop/adloop/internal/stats"
)

// Scenarios lists what Simulate can make.
var Scenarios = []string{"two-touch", "long", "sequence"}

// A Simulation is made-up journeys whose true credit is known.
type Simulation struct {
	*Journeys
	// Truth holds the true parts of the converted journeys, laid out as Credits does.
	// A touch's true part is its share of what the journey's ads added to the score.
	Truth []float64

	caused float64 // the conversions that would not have happened without ads
}

// A madeUp is one simulated journey.
type madeUp struct {
	touches   []madeUpTouch // oldest first
	controls  []float64
	converted bool
	caused    float64 // the chance, if it converted, that it would not have without ads
}

type madeUpTouch struct {
	channel     string
	age, effect float64
}

func (j *madeUp) sort() {
	slices.SortFunc(j.touches, func(a, b madeUpTouch) int { return cmp.Compare(b.age, a.age) })
}

func (j *madeUp) effect() (sum float64) {
	for _, t := range j.touches {
		sum += t.effect
	}
	return sum
}

// convert draws the outcome, given the log odds without any ad.
func (j *madeUp) convert(baseline float64, rng *rand.Rand) {
	chance := stats.Sigmoid(baseline + j.effect())
	j.converted, j.caused = rng.Float64() < chance, 1-stats.Sigmoid(baseline)/chance
}

// Simulate makes n journeys of one of the Scenarios.
func Simulate(scenario string, n int, seed uint64) (*Simulation, error) {
	s, known := scenarios[scenario]
	if !known {
		return nil, fmt.Errorf("there is no simulation %q", scenario)
	}
	const end = 20_500 * Day // in February 2026
	var b Builder
	var columns []*Column
	for _, name := range s.controls {
		columns = append(columns, b.Column(name))
	}
	rng, simulation := rand.New(rand.NewPCG(seed, 0x51b)), &Simulation{}
	for customer := range int32(n) {
		j, outcome := s.draw(rng), Outcome{Weight: 1, End: end}
		for _, t := range j.touches {
			if b.Touch(customer, b.Channel(t.channel), end-int64(t.age*Day)); j.converted {
				simulation.Truth = append(simulation.Truth, t.effect)
			}
		}
		for i, x := range j.controls {
			columns[i].SetNumber(customer, x)
		}
		if j.converted {
			simulation.caused += j.caused
			outcome.Conversions, outcome.Value = 1, math.Round(20+60*rng.ExpFloat64())
		}
		b.Outcome(customer, outcome)
	}
	var err error
	if simulation.Journeys, err = b.Build(Options{}); err != nil {
		return nil, err
	}
	normalise(simulation.Truth, simulation.Converted())
	return simulation, nil
}

// Errors says how far credits are from the truth, as parts of a conversion.
type Errors struct {
	// Journey is the gap between the given and the true part of a touch's channel, averaged over
	// a journey's touches, and then over the journeys with two channels or more.
	Journey float64 `json:"journey_error"`
	// Share is the mean gap between a channel's given and true share.
	Share float64 `json:"share_error"`
}

// TrueResult adds up the truth by channel.
func (s *Simulation) TrueResult() *Result {
	converted := s.Converted()
	r := newResult(converted, func() []float64 { return s.Truth })
	r.addUp(converted)
	r.finish()
	return r
}

// Errors compares a Result for the simulation's journeys with the truth.
func (s *Simulation) Errors(r *Result) (e Errors) {
	gaps, at, mixed := make([]float64, len(s.Channels)), 0, 0.0
	for _, j := range s.Converted().All() {
		for i, t := range j.Touches {
			gaps[t.Channel] += r.Credits()[at+i] - s.Truth[at+i]
		}
		if slices.ContainsFunc(j.Touches, func(t Touch) bool { return t.Channel != j.Touches[0].Channel }) {
			mixed++
			for _, t := range j.Touches {
				e.Journey += math.Abs(gaps[t.Channel]) / float64(len(j.Touches))
			}
		}
		clear(gaps)
		at += len(j.Touches)
	}
	e.Journey /= max(mixed, 1)
	for _, truth := range s.TrueResult().Channels {
		e.Share += math.Abs(r.Channel(truth.Channel).Share.Share-truth.Share.Share) / float64(len(s.Channels))
	}
	return e
}
