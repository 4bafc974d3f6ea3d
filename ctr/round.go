package ctr

import (
	"bytes"
	"encoding/gob"
	"errors"
	"math"
)

// A Round trains a logistic regression on several partitions at once, as map and reduce. On each partition, a
// copy of the learner takes its steps and reports its Changes. Those are summed by key, in any order, and applied.
//
// A partition moves the weight of a rare feature only a little of the way to its best value, and that of a common
// one all the way. So the partitions' changes to the first are added up, and those to the second are averaged.
type Round struct {
	start *Learner
	width int
	sums  []int64 // by key
	rest  []roundRest
}

// A weight has three keys. Their counts are in fixed point, so that the order of adding does not matter.
const (
	changeKey = iota
	reachKey
	evidenceKey
	keysPerWeight

	roundUnit = 1 << 28
)

// roundRest is what a partition has learned besides its weights.
type roundRest struct {
	Seen totals
	Bins []storedBin
}

// NewRound starts from a learner without fields, whose examples have about width features each.
func NewRound(start *Learner, width int) *Round { return &Round{start: start, width: width} }

// reach estimates the share of the way that weight i goes on so much new evidence.
// It takes all of an example's features to move together, which errs towards averaging and so cannot overshoot.
func (r *Round) reach(i int, evidence float64) float64 {
	pull := float64(r.width) * evidence
	return pull / (pull + r.start.options.L2 + float64(r.start.evidence[i]))
}

// Changes emits what a copy of the starting learner has learned since. rest is for AddRest.
func (r *Round) Changes(l *Learner, emit func(key uint32, count int64) error) (rest []byte, err error) {
	if l.pairs != nil || l.options != r.start.options {
		return nil, errors.New("ctr: only logistic regressions with equal options can share a round")
	}
	for i, before := range r.start.evidence {
		evidence := float64(l.evidence[i]) - float64(before)
		if evidence <= 0 {
			continue
		}
		for key, x := range [...]float64{changeKey: float64(l.Weights[i] - r.start.Weights[i]), reachKey: r.reach(i, evidence), evidenceKey: evidence} {
			if err := emit(uint32(keysPerWeight*i+key), int64(math.Round(min(x*roundUnit, 1<<52)))); err != nil {
				return nil, err
			}
		}
	}
	var curve Curve
	curve.addScaled(&l.curve, 1)
	curve.addScaled(&r.start.curve, -1)
	var out bytes.Buffer
	now, before := l.seen, r.start.seen
	err = gob.NewEncoder(&out).Encode(roundRest{totals{now.Rows - before.Rows, now.Weight - before.Weight, now.Positives - before.Positives}, curve.stored()})
	return out.Bytes(), err
}

var errRound = errors.New("ctr: the changes are of another round")

// Add takes a count that Changes emitted, or a sum of some with one key.
func (r *Round) Add(key uint32, count int64) error {
	if r.sums == nil {
		r.sums = make([]int64, keysPerWeight*len(r.start.Weights))
	}
	if int64(key) >= int64(len(r.sums)) {
		return errRound
	}
	r.sums[key] += count
	return nil
}

// AddRest takes what Changes returned.
func (r *Round) AddRest(rest []byte) error {
	r.rest = append(r.rest, roundRest{})
	return gob.NewDecoder(bytes.NewReader(rest)).Decode(&r.rest[len(r.rest)-1])
}

// Apply ends the round, and changes the starting learner.
func (r *Round) Apply() error {
	l := r.start
	for i := range len(r.sums) / keysPerWeight {
		if sums := r.sums[keysPerWeight*i:]; sums[reachKey] > 0 {
			evidence := max(float64(sums[evidenceKey])/roundUnit, 0)
			l.Weights[i] += float32(r.reach(i, evidence) * float64(sums[changeKey]) / float64(sums[reachKey]))
			l.evidence[i] += float32(evidence)
		}
	}
	for _, rest := range r.rest {
		l.seen = totals{l.seen.Rows + rest.Seen.Rows, l.seen.Weight + rest.Seen.Weight, l.seen.Positives + rest.Seen.Positives}
		if !l.curve.addStored(rest.Bins) {
			return errRound
		}
	}
	if l.seen.Rows > 0 {
		l.setBias()
	}
	return nil
}
