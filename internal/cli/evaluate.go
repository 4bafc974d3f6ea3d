package cli

import (
	"cmp"
	"math"

	"github.com/spf13/cobra"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/ope"
)

type evaluateFlags struct {
	tableFlags
	lambda   float64
	features []string // nil unless the flag is given
	report   string
	target   targetFlags
}

func (a *app) evaluateCommand() *cobra.Command {
	var f evaluateFlags
	command := &cobra.Command{
		Use: "evaluate [FILE]", Short: "Estimate from a log what another policy would have earned", Args: arguments(0, 1),
		Long: "Estimate from a log what another policy, the target, would have earned.\n\n" +
			"FILE has the columns reward, propensity and target_propensity, or action and target_action in place of\n" +
			"the last. It may have predicted_reward and target_predicted_reward. If it has action and other columns\n" +
			"instead, a reward model is fitted to those.\n\n" +
			"Without FILE, it replays the server's own log under another policy, other weights or another model version.",
		RunE: func(command *cobra.Command, args []string) error { return a.evaluate(command, args, &f) },
	}
	f.register(command)
	flags := command.Flags()
	flags.Float64Var(&f.lambda, "lambda", ope.DefaultLambda, "the weight at which ips_clip clips and switch_dr switches, and the λ of dr_shrink")
	flags.StringSliceVar(&f.features, "features", nil, "fit the reward model to these `columns`, all known before the decision; --features= fits none")
	flags.StringVar(&f.report, "report", "", "write a page with charts to this HTML `file`")
	f.target.register(flags)
	return withDB(command)
}

func (f *evaluateFlags) check() error {
	switch {
	case !(f.lambda > 0) || math.IsInf(f.lambda, 0):
		return ad.Errorf(ad.Invalid, "--lambda must be a number above 0, not %g", f.lambda)
	case f.report == "-":
		return ad.Errorf(ad.Invalid, "--report needs the name of a file")
	}
	return nil
}

func (a *app) evaluate(command *cobra.Command, args []string, f *evaluateFlags) (err error) {
	if err := cmp.Or(f.check(), a.checkOutput("--report", f.report, args...)); err != nil {
		return err
	}
	var result evaluation
	switch {
	case len(args) == 1 && f.target.given() != "":
		return ad.Errorf(ad.Invalid, "--%s is for the server's log; a file names its target in the column target_propensity or target_action", f.target.given())
	case len(args) == 1 && command.Flags().Changed("db") && !a.dbFromEnvironment():
		return ad.Errorf(ad.Invalid, "give either a FILE or --db")
	case len(args) == 1:
		result, err = a.evaluateFile(command.Context(), args[0], *f)
	case f.features != nil || f.columns != nil:
		return ad.Errorf(ad.Invalid, "--features and --column need a FILE")
	case f.target.given() == "" && !command.Flags().Changed("db"):
		return ad.Errorf(ad.Invalid, "name a FILE, or a target for the server's log with --policy, --weights or --model")
	default:
		result, err = a.evaluateLog(command.Context(), f)
	}
	if err != nil {
		return err
	}
	return a.showEvaluation(result, f.report)
}
