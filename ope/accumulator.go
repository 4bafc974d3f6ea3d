package ope

import (
	"errors"
	"fmt"
	"math"
)

// DefaultLambda is the Lambda of the zero Options.
const DefaultLambda = 10

// Options configure an Accumulator.
type Options struct {
	// Lambda is the weight above which clipped IPS clips and Switch-DR switches, and the λ of DR with
	// shrinkage. A value that is not positive means DefaultLambda.
	Lambda float64
	// DoubtPredictions keeps the headline, the lift and the verdict free of the predictions. Set it if
	// their model may have seen something that was known only after the decision.
	DoubtPredictions bool
}

func (o Options) lambda() float64 {
	if o.Lambda > 0 {
		return o.Lambda
	}
	return DefaultLambda
}

// An Accumulator sums up a log in constant memory. The order of the rows does not matter. Its zero value
// is ready to use, and a copy is independent. It is not safe for concurrent use: give each goroutine
// its own, and Merge them.
type Accumulator struct {
	Options Options // must not change after the first row

	rows, matched, rewarded            float64 // the matched rows have a weight other than 0, and the rewarded ones a reward
	unsupported, choices               float64 // choices sums 1/propensity, whose mean is the number of actions
	largestWeight                      float64
	rewards, predictions, propensities span
	propensityMarks                    uint64 // a bit for the hash of each propensity, to tell few values from many
	notBinary, predicted               bool

	// A row of a weight up to Lambda counts the same in the plain, the clipped and the switched sums.
	light, heavy, heavyClipped, heavySwitched, shrunk moments
	histogram                                         histogram
}

// A span is the range of some numbers.
type span struct {
	low, high float64
	set       bool
}

func (s *span) include(x float64) {
	if !s.set {
		*s = span{x, x, true}
	} else if x < s.low {
		s.low = x
	} else if x > s.high {
		s.high = x
	}
}

func (s *span) merge(other span) {
	if other.set {
		s.include(other.low)
		s.include(other.high)
	}
}

func (s span) ends() [2]float64 { return [2]float64{s.low, s.high} }

// Add counts a row. A row that is not valid is refused, and changes nothing.
func (a *Accumulator) Add(row Row) error { return a.add(&row, 1) }

// AddMany counts several equal rows at once.
func (a *Accumulator) AddMany(row Row, count int64) error {
	if count < 0 {
		return fmt.Errorf("the count %d is negative", count)
	} else if count == 0 {
		return nil
	}
	return a.add(&row, float64(count))
}

var errMixedPredictions = errors.New("some rows have predicted rewards and some have none")

func (a *Accumulator) add(row *Row, count float64) error {
	if err := row.Validate(); err != nil {
		return err
	} else if a.rows > 0 && row.Predicted != a.predicted {
		return errMixedPredictions
	}
	w, r := row.Weight(), row.Reward
	var q, v float64
	if a.predicted = row.Predicted; row.Predicted {
		q, v = row.PredictedReward, row.TargetPredictedReward
		a.predictions.include(q)
	}
	a.rows += count
	a.choices += count / row.Propensity
	a.rewards.include(r)
	a.propensities.include(row.Propensity)
	a.propensityMarks |= 1 << (math.Float64bits(row.Propensity) * 0x9e3779b97f4a7c15 >> 58)
	if r != 0 {
		a.rewarded += count
		a.notBinary = a.notBinary || r != 1
	}
	a.histogram.add(w, count)
	if w > 0 {
		a.matched += count
	}
	if w > a.largestWeight {
		a.largestWeight = w
	}
	if row.Propensity < 1 {
		a.unsupported += count * row.Unsupported
	} else { // no other action could have been chosen
		a.unsupported += count * max(row.Unsupported, 1-row.TargetPropensity)
	}

	lambda := a.Options.lambda()
	a.shrunk.add(w/(1+w*w/lambda), r, q, v, count)
	if w <= lambda {
		a.light.add(w, r, q, v, count)
		return nil
	}
	a.heavy.add(w, r, q, v, count)
	a.heavyClipped.add(lambda, r, q, v, count)
	a.heavySwitched.add(0, r, q, v, count)
	return nil
}

// NoteUnsupported records that at least this many of the rows so far ask for an action that the log
// lacks. It is for callers who learn that only at the end, and so cannot set Row.Unsupported.
func (a *Accumulator) NoteUnsupported(rows int64) { a.unsupported = max(a.unsupported, float64(rows)) }

// Merge adds the rows of another Accumulator with the same Options.
func (a *Accumulator) Merge(other *Accumulator) error {
	switch {
	case other.rows == 0:
		return nil
	case a.Options.lambda() != other.Options.lambda():
		return fmt.Errorf("cannot merge sums for lambda %v with those for %v", other.Options.lambda(), a.Options.lambda())
	case a.rows > 0 && a.predicted != other.predicted:
		return errMixedPredictions
	}
	a.rows += other.rows
	a.matched += other.matched
	a.rewarded += other.rewarded
	a.unsupported += other.unsupported
	a.choices += other.choices
	a.largestWeight = max(a.largestWeight, other.largestWeight)
	a.rewards.merge(other.rewards)
	a.predictions.merge(other.predictions)
	a.propensities.merge(other.propensities)
	a.propensityMarks |= other.propensityMarks
	a.notBinary, a.predicted = a.notBinary || other.notBinary, other.predicted
	a.light.merge(&other.light)
	a.heavy.merge(&other.heavy)
	a.heavyClipped.merge(&other.heavyClipped)
	a.heavySwitched.merge(&other.heavySwitched)
	a.shrunk.merge(&other.shrunk)
	for i, bin := range other.histogram {
		a.histogram[i].rows += bin.rows
		a.histogram[i].weight += bin.weight
	}
	return nil
}

// A histogram has a bin for the weight 0, one for all up to 2^lowestPower, and then one for each
// doubling. The last has no upper end.
type histogram [32]struct{ rows, weight float64 }

const lowestPower = -4

func (h *histogram) add(w, count float64) {
	bin := 0
	if w > 0 {
		power := int((math.Float64bits(w)-1)>>52) - 1022 // the least with w ≤ 2^power
		bin = min(max(power-lowestPower, 0)+1, len(h)-1)
	}
	h[bin].rows += count
	h[bin].weight += count * w
}

// A Bin holds the rows whose weight is above Above and at most UpTo. In that of the weight 0, both are 0.
type Bin struct {
	Above       float64 `json:"above"`
	UpTo        float64 `json:"up_to"`
	Rows        int64   `json:"rows"`
	WeightShare float64 `json:"weight_share"` // of the sum of all weights
}

// bins lists the bins that hold rows.
func (h *histogram) bins(largest, total float64) []Bin {
	bins := []Bin{}
	for i, sums := range h {
		bin := Bin{Rows: int64(sums.rows), WeightShare: ratio(sums.weight, total)}
		if i > 0 {
			bin.UpTo = math.Ldexp(1, lowestPower+i-1)
		}
		if i > 1 {
			bin.Above = bin.UpTo / 2
		}
		if i == len(h)-1 {
			bin.UpTo = largest
		}
		if bin.Rows > 0 {
			bins = append(bins, bin)
		}
	}
	return bins
}

// ratio is a/b, or 0 where b is 0.
func ratio(a, b float64) float64 {
	if b == 0 {
		return 0
	}
	return a / b
}
