package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/adloop/adloop/ctr"
	"github.com/adloop/adloop/internal/ad"
)

// The values of --model.
const (
	logisticModel = "logistic"
	fmModel       = "fm"
	treeModel     = "c45"
)

// ctrFlags are the flags of ctr train.
type ctrFlags struct {
	tableFlags
	model, label, positive, weight string
	ignore, categorical            []string
	test, out, report              string
	holdout                        float64 // 0 with --test

	// For logistic and fm.
	resume       string
	bits, passes int
	l2           float64

	// For c45.
	prune   string
	minRows int // 0 unless given

	spark   string
	cluster sparkFlags

	// For the server's log.
	campaign, since, until string

	given func(flag string) bool
}

// plain reports whether the model is textbook C4.5, which filters and derives no columns.
func (f *ctrFlags) plain() bool { return f.model == treeModel && f.prune != "smooth" }

func (a *app) ctrCommand() *cobra.Command {
	return group("ctr", "Predict clicks from a log, and explain who clicks on what", a.ctrTrainCommand(), a.ctrPredictCommand(), a.ctrShowCommand())
}

func (a *app) ctrTrainCommand() *cobra.Command {
	var f ctrFlags
	command := &cobra.Command{
		Use: "train [FILE]", Short: "Train a click model, and score it on the last rows", Args: arguments(0, 1),
		Long: "Train a click model, and score it on the last rows.\n\n" +
			"FILE has a row for each impression, a column click, and any others. Avazu's and Criteo's files need no flags.\n" +
			"With --db in place of FILE, it learns from the server's own log.",
		RunE: func(command *cobra.Command, args []string) error {
			f.given = command.Flags().Changed
			return a.ctrTrain(command.Context(), args, &f)
		},
	}
	f.register(command)
	f.registerDates(command)
	flags := command.Flags()
	flags.StringVar(&f.model, "model", logisticModel, "logistic, fm (a factorisation machine) or c45 (a tree)")
	flags.StringVar(&f.label, "label", "click", "the `column` to predict")
	flags.StringVar(&f.positive, "positive", "", "the `label` that counts as a click, of two that are not 0 and 1")
	flags.StringVar(&f.weight, "weight", "", "the `column` of importance weights")
	flags.StringSliceVar(&f.ignore, "ignore", nil, "leave these `columns` out")
	flags.StringSliceVar(&f.categorical, "categorical", nil, "keep these `columns` as categories, whatever they look like")
	flags.StringVar(&f.test, "test", "", "score on this `file`, and train on all of FILE")
	flags.Float64Var(&f.holdout, "holdout", 0.1, "score on this `share` of the rows, the last; 0 trains on all and scores those")
	flags.StringVar(&f.out, "out", "", "save the model in this `file`")
	flags.StringVar(&f.report, "report", "", "write a page with charts to this HTML `file`")
	flags.StringVar(&f.resume, "resume", "", "logistic and fm: go on from the model in this `file`")
	flags.IntVar(&f.bits, "bits", ctr.DefaultBits, "logistic and fm: hash the values into 2^`N` weights")
	flags.IntVar(&f.passes, "passes", 1, "logistic and fm: read the training rows `N` times")
	flags.Float64Var(&f.l2, "l2", ctr.DefaultL2, "logistic and fm: the penalty on the weights; less trusts rare values more")
	flags.StringVar(&f.prune, "prune", "smooth", "c45: smooth, classic or none")
	flags.IntVar(&f.minRows, "min-rows", 0, "c45: a test needs two branches of `N` rows")
	flags.StringVar(&f.spark, "spark", "", "logistic and c45: train on the Spark cluster of this `master`")
	flags.StringVar(&f.campaign, "campaign", "", "with --db: only the campaign with this `id`")
	flags.StringVar(&f.since, "since", "", "with --db: only decisions from this `time`, as 2027-03-01 or 2027-03-01T12:00:00Z")
	flags.StringVar(&f.until, "until", "", "with --db: only decisions before this `time` (default one reward window ago)")
	registerSparkFlags(command, &f)
	return withDB(command)
}

func (f *ctrFlags) check(args []string) error {
	switch {
	case !slices.Contains([]string{logisticModel, fmModel, treeModel}, f.model):
		return ad.Errorf(ad.Invalid, "--model must be logistic, fm or c45, not %q", f.model)
	case !slices.Contains([]string{"smooth", "classic", "none"}, f.prune):
		return ad.Errorf(ad.Invalid, "--prune must be smooth, classic or none, not %q", f.prune)
	case !(f.holdout >= 0 && f.holdout < 1):
		return ad.Errorf(ad.Invalid, "--holdout must be at least 0 and below 1, not %g", f.holdout)
	case f.test != "" && f.given("holdout"):
		return ad.Errorf(ad.Invalid, "give either --test or --holdout")
	case f.given("min-rows") && f.minRows < 1:
		return ad.Errorf(ad.Invalid, "--min-rows must be at least 1, not %d", f.minRows)
	case f.bits < ctr.MinBits || f.bits > ctr.MaxBits:
		return ad.Errorf(ad.Invalid, "--bits must be from %d to %d, not %d", ctr.MinBits, ctr.MaxBits, f.bits)
	case f.passes < 1:
		return ad.Errorf(ad.Invalid, "--passes must be at least 1, not %d", f.passes)
	case !(f.l2 >= ctr.MinL2 && f.l2 <= ctr.MaxL2):
		return ad.Errorf(ad.Invalid, "--l2 must be from %v to %v, not %g", ctr.MinL2, ctr.MaxL2, f.l2)
	case f.out == "-" || f.report == "-":
		return ad.Errorf(ad.Invalid, "--out and --report need the name of a file")
	case f.out != "" && f.out == f.report:
		return ad.Errorf(ad.Invalid, "--out and --report name the same file")
	case len(args) == 0 && !f.given("db"):
		return ad.Errorf(ad.Invalid, "name a FILE, or the server's database with --db")
	case len(args) == 1 && args[0] == "-" && f.test == "-":
		return ad.Errorf(ad.Invalid, "FILE and --test cannot both be standard input")
	}
	return cmp.Or(
		f.refuse(f.model == treeModel, "is for logistic and fm", "resume", "bits", "passes", "l2"),
		f.refuse(f.model != treeModel, "is for --model c45", "prune", "min-rows"),
		f.refuse(f.resume != "", "is settled by the model that --resume names", "bits", "ignore", "categorical", "positive", "l2"),
		f.refuse(len(args) == 1, "is for the server's log, not for a FILE", "campaign", "since", "until"),
		f.refuse(len(args) == 0, "needs a FILE", "spark", "column"),
	)
}

// refuse returns an error if wrong holds and one of the flags was given.
func (f *ctrFlags) refuse(wrong bool, why string, flags ...string) error {
	if i := slices.IndexFunc(flags, f.given); wrong && i >= 0 {
		return ad.Errorf(ad.Invalid, "--%s %s", flags[i], why)
	}
	return nil
}

func (a *app) ctrTrain(ctx context.Context, args []string, f *ctrFlags) error {
	f.model, f.prune = strings.ToLower(f.model), strings.ToLower(f.prune)
	inputs := append([]string{f.test}, args...)
	err := cmp.Or(f.check(args), a.checkOutput("--out", f.out, inputs...), a.checkOutput("--report", f.report, append(inputs, f.resume)...))
	if err != nil {
		return err
	}
	if f.test != "" {
		f.holdout = 0
	}
	train := a.trainHere
	if f.given("spark") {
		train = a.trainOnSpark
	}
	run, err := train(ctx, strings.Join(args, ""), f)
	if err != nil {
		return err
	}
	return a.finishTraining(run, f)
}

// trainHere trains and scores on this machine. An empty path stands for the server's log.
func (a *app) trainHere(ctx context.Context, path string, f *ctrFlags) (*ctrRun, error) {
	paceCollector(struct{}{}) // most of the heap is weights or rows, which the collector need not scan
	resumed, err := a.resumedModel(ctx, f)
	if err != nil {
		return nil, err
	}
	data, err := a.openCTRData(ctx, path, f, resumed)
	if err != nil {
		return nil, err
	}
	defer data.close()
	run := &ctrRun{ctrSaved: ctrSaved{Kind: f.model, Schema: data.schema}, rows: data.trainRows}
	if f.model == treeModel {
		run.model, run.Threshold, err = a.trainTree(ctx, data, f)
		run.ClassWeights = data.classWeights
	} else {
		err = a.trainHashed(ctx, data, f, resumed, run)
	}
	if err == nil {
		err = run.checkClasses(data.name)
	}
	if err == nil && run.scores == nil {
		err = data.score(ctx, run)
	}
	return run, err
}
