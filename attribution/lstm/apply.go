package lstm

import (
	"context"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/adloop/adloop/attribution"
	"github.com/adloop/adloop/ctr"
)

// A chunk is the journeys of one pass.
type chunk struct{ first, end, firstTouch int }

// chunksOf cuts js in a way that does not depend on the number of threads.
func chunksOf(js *attribution.Journeys) (chunks []chunk) {
	next, touches := chunk{}, 0
	for i, j := range js.All() {
		next.end, touches = i+1, touches+len(j.Touches)
		if full(next.end-next.first, touches-next.firstTouch) || next.end == js.Len() {
			chunks = append(chunks, next)
			next = chunk{first: next.end, firstTouch: touches}
		}
	}
	return chunks
}

// each calls do with the samples of each chunk, on several goroutines that each have a pass of their own.
func (m *Model) each(ctx context.Context, js *attribution.Journeys, progress func(float64), do func(*pass, chunk, []sample)) error {
	chunks, queue := chunksOf(js), make(chan chunk)
	var workers sync.WaitGroup
	for range max(1, min(m.Threads, len(chunks))) {
		workers.Go(func() {
			p, b := &pass{net: &m.net}, new(batch)
			for c := range queue {
				b.reset()
				for i := c.first; i < c.end; i++ {
					b.add(&m.inputs, js, i)
				}
				do(p, c, b.samples)
			}
		})
	}
	for i := 0; i < len(chunks) && ctx.Err() == nil; i++ {
		if queue <- chunks[i]; progress != nil {
			progress(float64(i) / float64(len(chunks)))
		}
	}
	close(queue)
	workers.Wait()
	return ctx.Err()
}

// losses returns the loss of each journey.
func (m *Model) losses(ctx context.Context, js *attribution.Journeys) ([]float64, error) {
	losses := make([]float64, js.Len())
	err := m.each(ctx, js, nil, func(p *pass, c chunk, samples []sample) {
		p.forward(samples)
		p.addLosses(losses[c.first:])
	})
	return losses, err
}

// Predict returns each journey's probability of converting.
func (m *Model) Predict(js *attribution.Journeys) []float64 {
	probabilities := make([]float64, js.Len())
	_ = m.each(context.Background(), js, nil, func(p *pass, c chunk, samples []sample) {
		for i, logOdds := range p.forward(samples) {
			probabilities[c.first+i] = ctr.Sigmoid(float64(logOdds))
		}
	})
	return probabilities
}

// Score returns a number for each touch of each journey, for attribution.Credits. With Shapley credit it is
// in log odds, may be negative, and adds up over a journey to what all its touches add.
func (m *Model) Score(js *attribution.Journeys) []float64 {
	scores, _ := m.ScoreContext(context.Background(), js, nil)
	return scores
}

// ScoreContext is Score for long runs. It tells progress, if set, the share done, and stops soon after ctx ends.
func (m *Model) ScoreContext(ctx context.Context, js *attribution.Journeys, progress func(share float64)) ([]float64, error) {
	scores := make([]float64, js.Totals().Touches)
	err := m.each(ctx, js, progress, func(p *pass, c chunk, samples []sample) {
		rest := scores[c.firstTouch:]
		if m.net.scored {
			p.attentionScores(samples, rest)
			return
		}
		g := game{pass: p, seed: m.seed, clock: m.inputs.clock}
		for _, s := range samples {
			g.shapley(ctx, s, rest[:len(s.touches)])
			offset(s.touches, rest)
			rest = rest[len(s.touches):]
		}
	})
	return scores, err
}

// attentionScores writes each touch's score as a probability, which is what the extra loss made of it.
// The touches of a visit divide its score in proportion to their own.
func (p *pass) attentionScores(samples []sample, scores []float64) {
	p.forward(samples)
	for i, part := range p.parts {
		own := scores[:len(part.touches)]
		for step := range own {
			if own[step] = 1; p.net.visitGap > 0 {
				own[step] = ctr.Sigmoid(float64(p.visits.score[p.visits.row(i, step)]))
			}
		}
		floats.Scale(ctr.Sigmoid(float64(p.journeys.score[p.journeys.row(part.sample, part.step)]))/floats.Sum(own), own)
		scores = scores[len(own):]
	}
}
