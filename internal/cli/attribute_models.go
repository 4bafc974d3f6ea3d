package cli

import (
	"context"
	"slices"

	"github.com/spf13/pflag"

	"github.com/adloop/adloop/attribution"
	"github.com/adloop/adloop/internal/ad"
)

// An attributionModel is one value of attribute's --model.
type attributionModel struct {
	name string
	// flags are those that only this model reads. Giving one with another model is an error.
	flags []string
	// check, if set, refuses bad values of the flags before any input is read.
	check func() error
	// A learned model needs both outcomes. It is fitted to 70% of the journeys and judged on the rest.
	learned bool
	// refit fits a learned model again, to all journeys, before it gives credit.
	refit bool
	// mostTouches, unless 0, is the limit on one journey.
	mostTouches int

	fit  func(ctx context.Context, js *attribution.Journeys) (attribution.Model, error)
	load func(schema *attribution.Schema, data []byte) (attribution.Model, error) // reverses MarshalBinary
}

// attributionModels lists the models, the default first, and adds their flags.
func (a *app) attributionModels(flags *pflag.FlagSet) []attributionModel {
	return slices.Concat(
		[]attributionModel{{name: "additive", learned: true, refit: true, fit: asModel(attribution.FitAdditive), load: asModel(attribution.LoadAdditive)}},
		a.lstmModels(flags),
		[]attributionModel{
			{name: "logistic", learned: true, refit: true, fit: asModel(attribution.FitLogistic), load: asModel(attribution.LoadLogistic)},
			markovModel(flags),
		},
		ruleModels(flags))
}

// asModel lets a function that returns one kind of model stand in the table.
func asModel[A, B any, M attribution.Model](get func(A, B) (M, error)) func(A, B) (attribution.Model, error) {
	return func(a A, b B) (attribution.Model, error) { return get(a, b) }
}

func markovModel(flags *pflag.FlagSet) attributionModel {
	order := flags.Int("order", 1, "markov: the number of touches in a state")
	return attributionModel{
		name: "markov", flags: []string{"order"}, load: asModel(attribution.LoadMarkov),
		check: func() error {
			if *order < 1 || *order > attribution.MaxOrder {
				return ad.Errorf(ad.Invalid, "--order must be from 1 to %d, not %d", attribution.MaxOrder, *order)
			}
			return nil
		},
		fit: func(ctx context.Context, js *attribution.Journeys) (attribution.Model, error) {
			return attribution.FitMarkov(ctx, js, *order)
		},
	}
}

func ruleModels(flags *pflag.FlagSet) (models []attributionModel) {
	halfLife := days(attribution.DefaultHalfLife)
	flags.Var(&halfLife, "half-life", "time-decay: the age at which a touch counts half")
	for _, kind := range attribution.RuleKinds {
		m := attributionModel{
			name: string(kind),
			fit: func(context.Context, *attribution.Journeys) (attribution.Model, error) {
				return attribution.Rule{Kind: kind, HalfLife: float64(halfLife)}, nil
			},
			load: func(_ *attribution.Schema, data []byte) (attribution.Model, error) { return attribution.LoadRule(data) },
		}
		if kind == attribution.TimeDecay {
			m.flags = []string{"half-life"}
		}
		models = append(models, m)
	}
	return models
}
