package ctr

import (
	"gonum.org/v1/gonum/blas/blas32"
)

var (
	// A feature has a vector only once its weight's squared gradients reach this. Rare values would only learn noise.
	evidenceForVector float32 = 1
	startingFactor    float32 = 0.1
	factorRate        float32 = 1
	factorPrior       float32 = 0.01
	factorDecay       float32 = 0
	startingStrength  float32 = 0.2
	strengthRate      float32 = 1
	strengthEvery     float32 = 1
	strengthPrior     float32 = 0.01
)

// batchRows is how many examples' gradients make one step of the strengths.
const batchRows = 32

// pairs is the second-order part of a field-weighted factorisation machine (Pan et al., 2018):
// the sum, over pairs of fields, of the pair's strength times the inner product of the two features' vectors.
type pairs struct {
	fields int
	rate   float32
	seed   uint64

	vectors       []vector  // by the low bits of a feature's index
	vectorSquares []float32 // 0 until the vector is first stepped

	strengths, strengthSquares []float32 // fields × fields, symmetric, with a diagonal of 0
	// The batch so far: for each field, its vectors in each example, and the same times the examples' gradients.
	batch, scaledBatch []float32
	tick               int
	batched            int

	latest workspace
}

// A workspace holds one example's vectors, and the sum of the others' by strength for each.
type workspace struct {
	own, others []vector
	active      []int
	slots       []int32
}

func newWorkspace(fields int) workspace {
	return workspace{own: make([]vector, fields), others: make([]vector, fields)}
}

func newPairs(o LearnerOptions) *pairs {
	n, slots := o.Fields, 1<<(o.Bits-3)
	p := &pairs{
		fields: n, rate: 0.1, seed: o.Seed, vectors: makeTable[vector](slots), vectorSquares: makeTable[float32](slots),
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

func (p *pairs) slot(f Feature) int { return int(f.Index) & (len(p.vectors) - 1) }

// logit fills in the workspace, and returns the pairs' part of the log odds.
func (p *pairs) logit(w *workspace, features []Feature, evidence []float32) float64 {
	w.active = w.active[:0]
	for i, f := range features[:p.fields] {
		if evidence[f.Index] < evidenceForVector {
			w.own[i] = vector{}
			continue
		}
		w.own[i], w.active = p.vectors[p.slot(f)], append(w.active, i)
		if f.Value != 1 {
			w.own[i].scale(f.Value)
		}
	}
	return float64(mix(w.others, p.strengths, w.own)) / 2
}

// learn steps along the gradient of the example that was last put in p.latest.
func (p *pairs) learn(features []Feature, gradient float32) {
	w := &p.latest
	w.slots = w.slots[:0]
	for n, i := range w.active {
		slot := p.slot(features[i])
		if w.slots = append(w.slots, int32(slot)); p.vectorSquares[slot] == 0 {
			p.start(slot)
		}
		if w.others[n] = w.others[i]; features[i].Value != 1 {
			w.others[n].scale(features[i].Value)
		}
	}
	stepVectors(p.vectors, p.vectorSquares, w.slots, w.others, gradient, factorRate*p.rate)
	if p.tick++; p.tick%int(strengthEvery) != 0 {
		return
	}
	for i := range w.own {
		at := (i*batchRows + p.batched) * factors
		*(*vector)(p.batch[at:]) = w.own[i]
		*(*vector)(p.scaledBatch[at:]) = w.own[i]
		(*vector)(p.scaledBatch[at:]).scale(gradient)
	}
	if p.batched++; p.batched == batchRows {
		p.stepStrengths()
	}
}

// start gives a vector small values that depend on the seed and its slot alone.
func (p *pairs) start(slot int) {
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
			p.strengths[i*n+j] -= strengthRate * p.rate * g / sqrt32(p.strengthSquares[i*n+j]+strengthPrior)
			p.strengths[j*n+i] = p.strengths[i*n+j]
		}
	}
	p.batched = 0
}

func (p *pairs) terms(features []Feature, evidence []float32, visit func(i, j int, term float64)) {
	w := &p.latest
	p.logit(w, features, evidence)
	for n, i := range w.active {
		for _, j := range w.active[n+1:] {
			visit(i, j, float64(p.strengths[i*p.fields+j]*inner(&w.own[i], &w.own[j])))
		}
	}
}
