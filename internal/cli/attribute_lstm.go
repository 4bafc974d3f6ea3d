package cli

import "github.com/spf13/pflag"

// lstmModels adds the deep model's flags, and returns its row of the table of models.
func (a *app) lstmModels(*pflag.FlagSet) []attributionModel { return nil }
