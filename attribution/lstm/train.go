package lstm

import (
	"context"
	"math"
	"math/rand/v2"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/adloop/adloop/attribution"
	"github.com/adloop/adloop/internal/vec"
)

const (
	learningRate = 0.003
	weightDecay  = 0.1
	maxGradient  = 1 // the norm at which a batch's mean gradient is clipped
	patience     = 5 // epochs without gain before training stops

	minBatch, maxBatch = 8, 256
	minBatches         = 128     // in an epoch; few journeys make smaller batches
	perThread          = 32      // the least part of a batch that is worth a goroutine
	minDraws           = 1 << 14 // in an epoch of a table of paths, if that many people took them
)

// A draw is one appearance of a journey in an epoch.
type draw struct {
	journey int32
	weight  float32 // 1 on average
}

// drawsOf lists an epoch. A path that many people took is drawn many times, each with a part of its
// weight, so that no batch is ruled by one row and a short table still makes an epoch of useful length.
func drawsOf(js *attribution.Journeys) []draw {
	total := js.Totals().Weight
	most := max(1, total/float64(max(js.Len(), minDraws)))
	draws := make([]draw, 0, js.Len())
	for i, j := range js.All() {
		n := math.Ceil(j.Weight / most)
		for range int(n) {
			draws = append(draws, draw{int32(i), float32(j.Weight / n / total)})
		}
	}
	for i := range draws {
		draws[i].weight *= float32(len(draws))
	}
	return draws
}

// A trainer moves its own copy of the network, and keeps a running average of that copy in the model.
// The average is what is judged and kept, since it is free of the noise of the last few batches.
type trainer struct {
	model     *Model
	journeys  *attribution.Journeys
	rng       *rand.Rand
	draws     []draw
	batchSize int
	net       network
	adam      adam
	workers   []worker
}

type worker struct {
	pass
	batch    batch
	gradient *weights
}

func newTrainer(m *Model, js *attribution.Journeys, rng *rand.Rand) *trainer {
	s, totals := m.net.shape, js.Totals()
	t := &trainer{model: m, journeys: js, rng: rng, draws: drawsOf(js), adam: adam{mean: s.zeros(), square: s.zeros()}}
	t.net = network{shape: s, weights: s.random(rng, math.Log(totals.Conversions/(totals.Weight-totals.Conversions)))}
	m.net.weights = s.zeros()
	t.batchSize = min(max(len(t.draws)/minBatches, minBatch), maxBatch)
	t.workers = make([]worker, max(1, min(m.Threads, t.batchSize/perThread)))
	for i := range t.workers {
		t.workers[i].net, t.workers[i].gradient = &t.net, s.zeros()
	}
	return t
}

// run trains until the loss on check stops falling. That loss is noisy, and credit goes on improving after
// it looks flat, so the model keeps the latest weights that are not clearly worse than the best.
func (t *trainer) run(ctx context.Context, check *attribution.Journeys, o Options) error {
	m, run := t.model, &t.model.Training
	kept := make([]float32, len(t.net.all))
	var best []float64
	for idle := 0; run.Epochs < o.Epochs && idle < patience; idle++ {
		t.epoch(ctx, func(share float64) {
			if o.Progress != nil {
				o.Progress((float64(run.Epochs) + share) / float64(o.Epochs))
			}
		})
		run.Epochs, run.Journeys = run.Epochs+1, run.Journeys+len(t.draws)
		losses, err := m.losses(ctx, check)
		if err != nil {
			return err
		}
		if best == nil || floats.Sum(losses) < floats.Sum(best) {
			best, idle = losses, -1
		}
		// The distance is about the standard error of the difference between the sums.
		if floats.Sum(losses)-floats.Sum(best) <= floats.Distance(losses, best, 2) {
			run.KeptEpoch = run.Epochs
			copy(kept, m.net.all)
		}
	}
	copy(m.net.all, kept)
	return nil
}

func (t *trainer) epoch(ctx context.Context, progress func(share float64)) {
	t.rng.Shuffle(len(t.draws), func(i, j int) { t.draws[i], t.draws[j] = t.draws[j], t.draws[i] })
	for done := 0; done < len(t.draws) && ctx.Err() == nil; done += t.batchSize {
		progress(float64(done) / float64(len(t.draws)))
		t.step(t.draws[done:min(done+t.batchSize, len(t.draws))])
	}
}

// step learns from one batch. Each worker takes a fixed part and the parts are added in order,
// so the result does not depend on which finishes first.
func (t *trainer) step(draws []draw) {
	t.net.transpose()
	work := func(i int) {
		t.workers[i].learn(t, draws[i*len(draws)/len(t.workers):(i+1)*len(draws)/len(t.workers)])
	}
	var others sync.WaitGroup
	for i := 1; i < len(t.workers); i++ {
		others.Go(func() { work(i) })
	}
	work(0)
	others.Wait()
	g := t.workers[0].gradient
	for i := 1; i < len(t.workers); i++ {
		vec.AddScaled(g.all, t.workers[i].gradient.all, 1)
	}
	if norm := math.Sqrt(float64(vec.Dot(g.all, g.all))); norm > maxGradient {
		vec.AddScaled(g.all, g.all, float32(maxGradient/norm-1))
	}
	t.adam.step(t.net.weights, g, learningRate, weightDecay)

	// The average reaches back about one epoch, and less at first.
	average := t.model.net.all
	share := float32(max(float64(t.batchSize)/float64(len(t.draws)), 4/float64(t.adam.steps+3)))
	vec.AddScaled(average, average, -share)
	vec.AddScaled(average, t.net.all, share)
}

// learn sets the worker's gradient to its draws' part of the batch's mean.
func (w *worker) learn(t *trainer, draws []draw) {
	clear(w.gradient.all)
	for i, d := range draws {
		w.batch.add(&t.model.inputs, t.journeys, int(d.journey)).weight = d.weight / float32(t.batchSize)
		if w.batch.full() || i == len(draws)-1 {
			w.forward(w.batch.samples)
			w.backward(w.gradient)
			w.batch.reset()
		}
	}
}
