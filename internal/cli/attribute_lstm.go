package cli

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/spf13/pflag"

	"github.com/adloop/adloop/attribution"
	"github.com/adloop/adloop/attribution/lstm"
	"github.com/adloop/adloop/internal/ad"
)

var lstmFlagNames = []string{"credit", "hidden", "epochs", "visit-gap"}

// mostLSTMTouches bounds a journey, all of whose steps the network holds in memory.
const mostLSTMTouches = 100_000

type lstmFlags struct {
	lstm.Options
	credit string
	given  func(flag string) bool
	warned sync.Once
}

// lstmModels adds the deep model's flags, and returns its row of the table of models.
func (a *app) lstmModels(flags *pflag.FlagSet) []attributionModel {
	f := &lstmFlags{given: flags.Changed}
	flags.StringVar(&f.credit, "credit", "shapley", "lstm: score touches by shapley value or by attention")
	flags.IntVar(&f.Hidden, "hidden", lstm.DefaultHidden, "lstm: the number of hidden units")
	flags.IntVar(&f.Epochs, "epochs", lstm.DefaultEpochs, "lstm: the most passes over the journeys")
	flags.DurationVar(&f.VisitGap, "visit-gap", 0, "lstm: attend to visits, whose touches are at most this far apart, such as 30m")
	return []attributionModel{{
		name: "lstm", flags: lstmFlagNames, check: f.check, learned: true, refit: true, mostTouches: mostLSTMTouches,
		fit: func(ctx context.Context, js *attribution.Journeys) (attribution.Model, error) {
			return a.fitLSTM(ctx, js, f)
		},
		load: func(schema *attribution.Schema, data []byte) (attribution.Model, error) {
			m, err := lstm.Load(schema, data)
			if err != nil {
				return nil, err
			}
			m.Threads = a.threads
			return watchedLSTM{m, a, context.Background()}, nil
		},
	}}
}

func (f *lstmFlags) check() error {
	var known bool
	f.Credit, known = map[string]lstm.Credit{"shapley": lstm.Shapley, "attention": lstm.Attention}[strings.ToLower(f.credit)]
	switch {
	case !known:
		return ad.Errorf(ad.Invalid, "--credit must be shapley or attention, not %q", f.credit)
	case f.Hidden < 1 || f.Hidden > lstm.MaxHidden:
		return ad.Errorf(ad.Invalid, "--hidden must be from 1 to %d, not %d", lstm.MaxHidden, f.Hidden)
	case f.Epochs < 1:
		return ad.Errorf(ad.Invalid, "--epochs must be at least 1, not %d", f.Epochs)
	case f.given("visit-gap") && f.VisitGap < time.Second:
		return ad.Errorf(ad.Invalid, "--visit-gap must be at least 1s, not %v", f.VisitGap)
	}
	for _, flag := range lstmFlagNames {
		if f.given(flag) && f.given("load") {
			return ad.Errorf(ad.Invalid, "--%s does not go with --load; it is fixed when the model is fitted", flag)
		}
	}
	return nil
}

func (a *app) fitLSTM(ctx context.Context, js *attribution.Journeys, f *lstmFlags) (attribution.Model, error) {
	f.warned.Do(func() {
		if n := len(js.At(0).Touches); n > 1 && js.Where(func(j *attribution.Journey) bool { return len(j.Touches) != n }).Len() == 0 {
			a.warn("Every journey has %d touches, so the data cannot show what fewer would do, and lstm's credit is one of many that fit. "+
				"The additive model gives their range.", n)
		}
	})
	progress, finish := a.progress("training lstm")
	defer finish()
	options := f.Options
	options.Seed, options.Threads, options.Progress = a.seed, a.threads, progress
	m, err := lstm.Fit(ctx, js, options)
	if errors.Is(err, lstm.ErrUntimed) {
		return nil, ad.Errorf(ad.Invalid, "--visit-gap: %v, and these journeys have none", err)
	} else if err != nil {
		return nil, err
	}
	return watchedLSTM{m, a, ctx}, nil
}

// A watchedLSTM shows a bar while it scores, and stops when ctx ends.
type watchedLSTM struct {
	*lstm.Model
	app *app
	ctx context.Context
}

// Score leaves the error of a run cut short to attribution.Attribute, which checks the same context.
func (m watchedLSTM) Score(js *attribution.Journeys) []float64 {
	progress, finish := m.app.progress("scoring touches")
	defer finish()
	scores, _ := m.ScoreContext(m.ctx, js, progress)
	return scores
}
