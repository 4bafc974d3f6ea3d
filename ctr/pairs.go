package ctr

import (
	"gonum.org/v1/gonum/blas/blas32"

	"github.com/adloop/adloop/internal/vec"
)

const (
	// evidenceForVector is what a feature's weight needs before it gets a vector. Rare values would only learn noise.
	evidenceForVector = 1

	// Vectors and strengths take steps of AdaGrad. Each has a size to start with, a rate, and a first sum of squares.
	startingFactor, factorRate, factorPrior       = 0.03, 0.2, 0.1
	startingStrength, strengthRate, strengthPrior = 0.15, 0.3, 0.1

	// The strengths are few, so they learn from one example in strengthShare, and take a step for each batchRows of those.
	strengthShare, batchRows = 4, 32
)

// pairs is the second-order part of a field-weighted factorisation machine (Pan et al., 2018):
// the sum, over pairs of fields, of the pair's strength times the inner product of the two features' vectors.
type pairs struct {
	fields int
	seed   uint64

	vectors       []vector  // by the low bits of a feature's index
	vectorSquares []float32 // 0 until the vector is first stepped

	strengths, strengthSquares []float32 // fields × fields, symmetric, with a diagonal of 0
	// The batch so far: for each field, its vectors in each example, and the same times the examples' gradients.
	batch, scaledBatch []float32
	batched            int

	latest workspace
}

// A workspace holds one example's vectors, and the sum of the others' by strength for each.
type workspace struct {
	own, others []vector
	slots       []int32 // of the vectors
}

// noSlot stands for a feature that has no vector yet.
const noSlot = -1

func newWorkspace(fields int) workspace {
	return workspace{own: make([]vector, fields), others: make([]vector, fields)}
}

func newPairs(o LearnerOptions) *pairs {
	n, slots := o.Fields, 1<<(o.Bits-3)
	p := &pairs{
		fields: n, seed: o.Seed, vectors: vec.MakeLarge[vector](slots), vectorSquares: vec.MakeLarge[float32](slots),
		strengths: make([]float32, n*n), strengthSquares: make([]float32, n*n),
		batch: make([]float32, n*batchRows*factors), scaledBatch: make([]float32, n*batchRows*factors), latest: newWorkspace(n),
	}
	for i := range p.strengths {
		if i/n != i%n {
			p.strengths[i] = startingStrength
		}
	}
	return p
}

// logit fills in the workspace, and returns the pairs' part of the log odds.
func (p *pairs) logit(w *workspace, features []Feature, evidence []float32) float64 {
	w.slots = w.slots[:0]
	for i, f := range features[:p.fields] {
		if evidence[f.Index] < evidenceForVector {
			w.own[i], w.slots = vector{}, append(w.slots, noSlot)
			continue
		}
		slot := int32(f.Index) & int32(len(p.vectors)-1)
		v := p.vectors[slot] // a copy by way of a variable needs no call
		if w.own[i], w.slots = v, append(w.slots, slot); f.Value != 1 {
			w.own[i].setScaled(&w.own[i], f.Value)
		}
	}
	return float64(mix(w.others, p.strengths, w.own)) / 2
}

// learn steps along the gradient of the example that was last put in p.latest. row is its number.
func (p *pairs) learn(features []Feature, gradient float32, row uint64) {
	w := &p.latest
	for i, slot := range w.slots {
		if slot != noSlot && p.vectorSquares[slot] == 0 {
			p.start(slot)
		}
		if value := features[i].Value; value != 1 {
			w.others[i].setScaled(&w.others[i], value)
		}
	}
	stepVectors(p.vectors, p.vectorSquares, w.slots, w.others, gradient, factorRate)
	if HashNumber(p.seed, row)%strengthShare != 0 {
		return
	}
	for i, own := range w.own {
		at := (i*batchRows + p.batched) * factors
		*(*vector)(p.batch[at:]) = own
		(*vector)(p.scaledBatch[at:]).setScaled(&own, gradient)
	}
	if p.batched++; p.batched == batchRows {
		p.stepStrengths()
	}
}

// start gives a vector small values that depend on the seed and its slot alone.
func (p *pairs) start(slot int32) {
	random := HashNumber(p.seed, uint64(slot))
	for k := range factors {
		p.vectors[slot][k] = startingFactor * (float32(random>>(8*k)&255)/127.5 - 1)
	}
	p.vectorSquares[slot] = factorPrior
}

func (p *pairs) stepStrengths() {
	const length = batchRows * factors
	n, blas := p.fields, blas32.Implementation()
	for i := range n {
		for j := range i {
			g := blas.Sdot(length, p.scaledBatch[i*length:], 1, p.batch[j*length:], 1)
			p.strengthSquares[i*n+j] += g * g
			p.strengths[i*n+j] -= strengthRate * g / sqrt32(p.strengthSquares[i*n+j]+strengthPrior)
			p.strengths[j*n+i] = p.strengths[i*n+j]
		}
	}
	p.batched = 0
}

func (p *pairs) interactions(typical []Example, evidence []float32) func([]Feature, func(i, j int, term float64)) {
	w, mean, total := newWorkspace(p.fields), newWorkspace(p.fields), 0.0
	for _, e := range typical {
		total += e.Weight
	}
	for _, e := range typical {
		p.logit(&w, e.Features, evidence)
		for i := range w.own {
			mean.own[i].addScaled(&w.own[i], float32(e.Weight/total))
		}
	}
	mix(mean.others, p.strengths, mean.own)
	return func(features []Feature, visit func(i, j int, term float64)) {
		p.logit(&w, features, evidence)
		for j := range w.own {
			w.own[j].addScaled(&mean.own[j], -1)
			visit(j, j, float64(inner(&w.own[j], &mean.others[j])))
			for i := range j {
				visit(i, j, float64(p.strengths[i*p.fields+j]*inner(&w.own[i], &w.own[j])))
			}
		}
	}
}
