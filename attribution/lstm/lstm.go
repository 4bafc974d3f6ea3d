// Package lstm is the deep attribution model of Li et al. (arXiv:1809.02230). An LSTM reads a journey's
// channels, attention that decays with age sums up its states, and a branch accounts for the controls.
// Unlike an additive model, it can learn that the order and the company of a touch matter.
package lstm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/adloop/adloop/attribution"
)

// The defaults and limits of Options.
const (
	DefaultHidden = 32
	DefaultEpochs = 30
	MaxHidden     = 512
)

// A Credit is a way of scoring touches. A model is trained for one of them.
type Credit uint8

const (
	// Shapley scores a touch by what it adds to the log odds, averaged over subsets of the other touches.
	Shapley Credit = iota
	// Attention takes the touch's attention score. It is quicker to compute and less accurate.
	Attention
)

// Options configure Fit. The zero value gives the defaults.
type Options struct {
	Hidden int // units of the LSTM
	Epochs int // the most passes over the journeys; training stops when more do not help
	Credit Credit
	// VisitGap, unless 0, turns on hierarchical attention: touches at most this far apart form a visit.
	VisitGap time.Duration
	// The same journeys, Seed and Threads give the same model on the same kind of processor.
	Seed    uint64
	Threads int
	// Progress, if set, is told the share of the Epochs that is done.
	Progress func(share float64)
}

func (o *Options) check(js *attribution.Journeys) error {
	switch {
	case o.Hidden < 0 || o.Hidden > MaxHidden:
		return fmt.Errorf("lstm: %d hidden units; there may be from 1 to %d", o.Hidden, MaxHidden)
	case o.Epochs < 0 || o.VisitGap < 0:
		return errors.New("lstm: the epochs and the gap between visits must not be negative")
	case o.Credit > Attention:
		return fmt.Errorf("lstm: there is no credit %d", o.Credit)
	case o.VisitGap > 0 && !js.Timed:
		return ErrUntimed
	case !js.HasBothOutcomes():
		return attribution.ErrOneOutcome
	}
	return nil
}

// ErrUntimed is the error of asking for visits where only the order of touches is known.
var ErrUntimed = errors.New("visits need the times of touches")

// A Model is a trained network. It is an attribution.Model, and safe for concurrent use.
type Model struct {
	// Threads is how many goroutines predict and score. It does not change their results.
	Threads int
	// Training describes the run of Fit. It is not saved.
	Training Training

	net    network
	inputs inputs
	seed   uint64
}

// Training describes a run of Fit.
type Training struct {
	Epochs    int // run
	KeptEpoch int // whose weights were kept, counted from 1
	Journeys  int // that went forward and backward, over all epochs
}

// Fit trains a model. It sets a tenth of the journeys aside to tell when to stop; to judge the model,
// hold others out first, with Journeys.Split. It returns ctx's error soon after ctx ends.
func Fit(ctx context.Context, js *attribution.Journeys, o Options) (*Model, error) {
	if err := o.check(js); err != nil {
		return nil, err
	}
	o.Hidden, o.Epochs = cmp.Or(o.Hidden, DefaultHidden), cmp.Or(o.Epochs, DefaultEpochs)
	rng := rand.New(rand.NewPCG(o.Seed, 0x157))
	train, check := js.Split(0.1, rng.Uint64())
	if !train.HasBothOutcomes() || !check.HasBothOutcomes() {
		train, check = js, js
	}
	m := &Model{Threads: o.Threads, inputs: newInputs(train), seed: o.Seed}
	m.net.shape = shape{
		embeddings: m.inputs.embeddings(), controls: js.Width(), hidden: o.Hidden,
		scored: o.Credit == Attention, visitGap: o.VisitGap.Hours() / 24 / m.inputs.meanAge,
	}
	if err := newTrainer(m, train, rng).run(ctx, check, o); err != nil {
		return nil, err
	}
	return m, nil
}

// Credit returns the way of scoring that the model was trained for.
func (m *Model) Credit() Credit {
	if m.net.scored {
		return Attention
	}
	return Shapley
}
