package cli

import (
	"context"

	"github.com/spf13/pflag"

	"github.com/adloop/adloop/attribution"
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

	fit  func(ctx context.Context, js *attribution.Journeys) (attribution.Model, error)
	load func(schema *attribution.Schema, data []byte) (attribution.Model, error) // reverses MarshalBinary
}

// attributionModels lists the models, the default first, and adds their flags.
func (a *app) attributionModels(flags *pflag.FlagSet) []attributionModel {
	return a.lstmModels(flags)
}
