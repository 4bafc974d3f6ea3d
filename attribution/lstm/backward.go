package lstm

import (
	"github.com/adloop/adloop/ctr"
	"github.com/adloop/adloop/internal/vec"
)

// backward adds the gradient of the last forward pass's loss to g.
func (p *pass) backward(g *weights) {
	n := p.net
	slope := func(logOdds, label, weight float32) float32 {
		return weight * (float32(ctr.Sigmoid(float64(logOdds))) - label)
	}
	p.dLogOdds = p.dLogOdds[:0]
	for i, s := range p.samples {
		p.dLogOdds = append(p.dLogOdds, slope(p.logOdds[i], s.label, s.weight))
	}
	p.journeys.clearGradients()
	p.visits.clearGradients()
	p.scores(func(e *encoder, row, sample int, weight float32) {
		e.dScore[row] = slope(e.score[row], p.samples[sample].label, weight)
	})
	p.dBranch.Reset(len(p.samples), branchSize)

	d := vec.RowMatrix(p.dLogOdds)
	vec.MulAdd(g.fromJourney, d, p.journeys.output)
	vec.MulAddT(p.journeys.dOutput, d, n.fromJourney)
	vec.MulAdd(g.fromBranch, d, p.branch)
	vec.MulAddT(p.dBranch, d, n.fromBranch)
	p.journeysBackward(g)
	if n.visitGap > 0 {
		p.visitsBackward(g)
	}
	p.controlsBackward(g)
}

func (p *pass) journeysBackward(g *weights) {
	e := &p.journeys
	e.backward(&p.net.journey, &p.net.journeyT, &g.journey)
	for i := range p.samples {
		p.fillBackward(e, e.row(i, 0), i, nil)
	}
	for i, part := range p.parts {
		dVector := g.embedding.Row(int(part.touches[0].embedding))
		if p.net.visitGap > 0 {
			dVector = p.visits.dOutput.Row(i)
		}
		p.fillBackward(e, e.row(part.sample, part.step), part.sample, dVector)
	}
}

func (p *pass) visitsBackward(g *weights) {
	e := &p.visits
	e.backward(&p.net.visit, &p.net.visitT, &g.visit)
	for i, part := range p.parts {
		for step, t := range part.touches {
			p.fillBackward(e, e.row(i, step), part.sample, g.embedding.Row(int(t.embedding)))
		}
	}
}

// fillBackward hands the gradient at a row's input to its vector and to the branch.
func (p *pass) fillBackward(e *encoder, row, sample int, dVector []float32) {
	d := e.dInput.Row(row)
	vec.AddScaled(dVector, d, 1)
	if p.net.scored {
		vec.AddScaled(p.dBranch.Row(sample), d[len(d)-branchSize:], 1)
	}
}

func (p *pass) controlsBackward(g *weights) {
	for i, s := range p.samples {
		d := p.dBranch.Row(i)
		vec.TanhBackward(d, p.branch.Row(i))
		vec.AddScaled(g.branchBias.Row(0), d, 1)
		g.bias.Data[0] += p.dLogOdds[i]
		for _, f := range s.controls {
			vec.AddScaled(g.branch.Row(int(f.Index)), d, f.Value)
			g.fromControls.Data[f.Index] += p.dLogOdds[i] * f.Value
		}
	}
}
