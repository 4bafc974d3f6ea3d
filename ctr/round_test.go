package ctr

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestARoundComesCloseToLearningInOrder(t *testing.T) {
	const rows, width = 60_000, 8
	rng, truth := rand.New(rand.NewPCG(1, 2)), Logistic{Weights: make([]float32, 1<<13), Bias: -1.5}
	for i := range truth.Weights {
		truth.Weights[i] = float32(rng.NormFloat64() / 2)
	}
	examples := make([]Example, 2*rows)
	for i := range examples {
		e := Example{Weight: 1}
		for column := range width { // from 4 values to 512
			e.Features = append(e.Features, Feature{uint32(column<<10 + rng.IntN(4<<column)), 1})
		}
		if rng.Float64() < truth.Predict(e.Features) {
			e.Label = 1
		}
		examples[i] = e
	}
	learn := func(examples []Example) *Learner {
		l, err := NewLearner(LearnerOptions{Bits: 13})
		if err != nil {
			t.Fatal(err)
		}
		for _, e := range examples {
			l.Learn(e)
		}
		return l
	}
	loss := func(l *Learner) (mean float64) {
		for _, e := range examples[rows:] {
			mean -= math.Log(math.Abs(1-e.Label-l.Predict(e.Features))) / rows
		}
		return mean
	}
	inOrder := learn(examples[:rows])
	var sample, copies [][]Feature
	for _, e := range examples[:5000] {
		sample, copies = append(sample, e.Features), append(copies, slices.Repeat(e.Features[:1], width))
	}
	if apart, together := inOrder.Echo(sample, width), inOrder.Echo(copies, width); apart > 1.1 || math.Abs(together-width) > 1e-9 {
		t.Errorf("the echo of independent features is %v, and that of %d copies %v", apart, width, together)
	}
	inRound := func(partitions int) *Learner {
		merged := learn(nil)
		round := NewRound(merged, inOrder.Echo(sample, width))
		for part := range slices.Chunk(examples[:rows], rows/partitions) {
			rest, err := round.Changes(learn(part), round.Add)
			if err := errors.Join(err, round.AddRest(rest)); err != nil {
				t.Fatal(err)
			}
		}
		if err := round.Apply(); err != nil {
			t.Fatal(err)
		}
		if math.Abs(merged.Bias-inOrder.Bias) > 1e-9 {
			t.Errorf("%d partitions give the bias %v, and learning in order %v", partitions, merged.Bias, inOrder.Bias)
		}
		return merged
	}
	if one := inRound(1); math.Abs(loss(one)-loss(inOrder)) > 1e-6 || one.Threshold() != inOrder.Threshold() {
		t.Errorf("one partition gives log loss %v and threshold %v, and learning in order %v and %v", loss(one), one.Threshold(), loss(inOrder), inOrder.Threshold())
	}
	// A plain mean of the four would be little better than any one of them.
	if four, alone := loss(inRound(4)), loss(learn(examples[:rows/4])); four > (alone+loss(inOrder))/2 {
		t.Errorf("four partitions give log loss %v, one of them alone %v, and learning in order %v", four, alone, loss(inOrder))
	}
}
