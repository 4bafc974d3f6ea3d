package ctr

import (
	"bytes"
	"encoding/gob"
	"errors"
	"math"

	"gonum.org/v1/gonum/stat"
)

// A Round trains a logistic regression on several partitions at once, as map and reduce. On each partition, a
// copy of the learner takes its steps and reports its Changes. Those are summed by key, in any order, and applied.
//
// A partition moves the weight of a rare feature only a little of the way to its best value, and that of a common
// one all the way. So the partitions' changes to the first are added up, and those to the second are averaged.
type Round struct {
	start *Learner
	echo  float64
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

// NewRound starts from a learner without fields. See Echo.
func NewRound(start *Learner, echo float64) *Round { return &Round{start: start, echo: echo} }

// Echo estimates from a sample how many of an example's width features say the same thing: 1 if they are
// independent, and width if they are copies. While nothing is known, it is the geometric mean of those.
func (l *Learner) Echo(sample [][]Feature, width int) float64 {
	terms, logits, apart := make([]float64, len(sample)), make([]float64, len(sample)), 0.0
	for i := range width {
		for row, features := range sample {
			terms[row] = float64(l.Weights[features[i].Index] * features[i].Value)
			logits[row] += terms[row]
		}
		apart += stat.Variance(terms, nil)
	}
	if len(sample) < 2 || !(apart > 0) {
		return math.Sqrt(float64(width))
	}
	return max(stat.Variance(logits, nil)/apart, 1)
}

// reach estimates the share of the way that weight i goes on so much new evidence. Features that echo each other get there sooner.
func (r *Round) reach(i int, evidence float64) float64 {
	pull := r.echo * evidence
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
