package lstm

import (
	"math"

	"github.com/adloop/adloop/ctr"
	"github.com/adloop/adloop/internal/stats"
	"github.com/adloop/adloop/internal/vec"
)

// A touch is a step as the network reads it.
type touch struct {
	embedding int32
	age       float32 // in units of the mean age
}

// A sample is a journey as the network reads it.
type sample struct {
	touches       []touch
	controls      []ctr.Feature
	label, weight float32
}

// A network is a shape and its weights. Passes only read it.
type network struct {
	shape
	*weights
	visitT, journeyT transposes
}

// transpose readies the present weights for backward passes.
func (n *network) transpose() {
	n.journeyT.update(&n.journey)
	if n.visitGap > 0 {
		n.visitT.update(&n.visit)
	}
}

// A pass takes a few samples through a network, and keeps its memory for the next few.
// Each journey's sequence is the start token and then its touches, or its visits.
type pass struct {
	net              *network
	samples          []sample
	visits, journeys encoder
	parts            []part // each step after a start token, journey by journey
	branch           vec.Matrix
	logOdds          []float32

	dLogOdds []float32
	dBranch  vec.Matrix
}

// A part is a visit, or one touch in a network without visits.
type part struct {
	sample, step int
	touches      []touch
}

// full reports whether a pass has enough to do. With more, its memory would fall out of the cache.
func full(samples, touches int) bool { return samples+touches >= 256 }

// forward returns the log odds that each sample converts. They last until the next call.
func (p *pass) forward(samples []sample) []float32 {
	n := p.net
	p.samples = samples
	p.readControls()
	p.divide()
	if n.visitGap > 0 {
		p.readVisits()
	}
	p.readJourneys()
	for i := range samples {
		p.logOdds[i] += vec.Dot(p.journeys.output.Row(i), n.fromJourney.Data)
	}
	return p.logOdds
}

// readControls runs the branch, and starts the log odds with the part that owes nothing to touches.
func (p *pass) readControls() {
	n := p.net
	p.branch.Resize(len(p.samples), branchSize)
	p.logOdds = p.logOdds[:0]
	for i, s := range p.samples {
		units, logOdds := p.branch.Row(i), n.bias.Data[0]
		copy(units, n.branchBias.Data)
		for _, f := range s.controls {
			vec.AddScaled(units, n.branch.Row(int(f.Index)), f.Value)
			logOdds += f.Value * n.fromControls.Data[f.Index]
		}
		vec.Tanh(units)
		p.logOdds = append(p.logOdds, logOdds+vec.Dot(units, n.fromBranch.Data))
	}
}

// divide cuts the samples into parts.
func (p *pass) divide() {
	gap := float32(p.net.visitGap)
	p.parts, p.journeys.lengths = p.parts[:0], p.journeys.lengths[:0]
	for i, s := range p.samples {
		step := 1
		for rest := s.touches; len(rest) > 0; step++ {
			n := 1
			for gap > 0 && n < len(rest) && rest[n-1].age-rest[n].age <= gap {
				n++
			}
			p.parts, rest = append(p.parts, part{i, step, rest[:n]}), rest[n:]
		}
		p.journeys.lengths = append(p.journeys.lengths, step)
	}
}

func (p *pass) readVisits() {
	e := &p.visits
	e.lengths = e.lengths[:0]
	for _, part := range p.parts {
		e.lengths = append(e.lengths, len(part.touches))
	}
	e.arrange(p.net.visit.input.Rows)
	for i, part := range p.parts {
		for step, t := range part.touches {
			p.fill(e, e.row(i, step), part.sample, p.net.embedding.Row(int(t.embedding)), t.age)
		}
	}
	e.forward(&p.net.visit)
}

func (p *pass) readJourneys() {
	e := &p.journeys
	e.arrange(p.net.journey.input.Rows)
	for i := range p.samples {
		p.fill(e, e.row(i, 0), i, nil, 0)
	}
	for i, part := range p.parts {
		last := part.touches[len(part.touches)-1]
		vector := p.net.embedding.Row(int(last.embedding))
		if p.net.visitGap > 0 {
			vector = p.visits.output.Row(i)
		}
		p.fill(e, e.row(part.sample, part.step), part.sample, vector, last.age)
	}
	e.forward(&p.net.journey)
}

// fill writes one row of an encoder's input. A nil vector stands for the start token.
func (p *pass) fill(e *encoder, row, sample int, vector []float32, age float32) {
	input := e.input.Row(row)
	learned, fixed := input[:len(input)-stepInputs], input[len(input)-stepInputs:]
	copy(learned, vector)
	copy(learned[len(learned)-p.net.branchSeen():], p.branch.Row(sample))
	fixed[inputBias], e.age[row] = 1, age
	if vector == nil {
		fixed[inputStart] = 1
		return
	}
	fixed[inputAge] = float32(math.Log(1+4*float64(age)) - 1.3) // about 0 on average
	fixed[inputFresh] = 1 / (1 + 100*age)                       // tells minutes from hours
}

// scores visits each attention score that the extra loss trains, with its sample and its weight in the loss.
// At each level, a journey's scores together weigh as much as its prediction.
func (p *pass) scores(visit func(e *encoder, row, sample int, weight float32)) {
	if !p.net.scored {
		return
	}
	for i, part := range p.parts {
		s := &p.samples[part.sample]
		visit(&p.journeys, p.journeys.row(part.sample, part.step), part.sample, s.weight/float32(p.journeys.lengths[part.sample]-1))
		if p.net.visitGap > 0 {
			for step := range part.touches {
				visit(&p.visits, p.visits.row(i, step), part.sample, s.weight/float32(len(s.touches)))
			}
		}
	}
}

// addLosses adds each sample's weighted loss in the last forward pass to losses.
func (p *pass) addLosses(losses []float64) {
	add := func(sample int, logOdds, weight float32) {
		losses[sample] += float64(weight) * (stats.Softplus(float64(logOdds)) - float64(p.samples[sample].label*logOdds))
	}
	for i, s := range p.samples {
		add(i, p.logOdds[i], s.weight)
	}
	p.scores(func(e *encoder, row, sample int, weight float32) { add(sample, e.score[row], weight) })
}
