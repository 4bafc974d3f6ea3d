package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/spark"
)

// sparkFlags are what --spark needs besides itself.
type sparkFlags struct {
	binary       string
	conf, mounts []string
	partitions   int
	timeout      time.Duration
}

const mostPartitions = 100_000

// registerSparkFlags adds them to ctr train, and the command that workers run.
func registerSparkFlags(command *cobra.Command, f *ctrFlags) {
	flags, s := command.Flags(), &f.cluster
	flags.StringVar(&s.binary, "spark-binary", "", "with --spark: the `file` of this release built for the workers' platform (default this program)")
	flags.StringArrayVar(&s.mounts, "spark-mount", nil, "with --spark: the workers see our folder HERE as THERE, as `HERE=THERE`; may repeat")
	flags.StringArrayVar(&s.conf, "spark-conf", nil, "with --spark: a setting of Spark's, as `KEY=VALUE`; may repeat")
	flags.IntVar(&s.partitions, "spark-partitions", 0, "with --spark: divide the rows among `N` tasks (default one for each 128 MB, and at least 2)")
	flags.DurationVar(&s.timeout, "spark-timeout", 2*time.Minute, "with --spark: give up after this `time` without a worker")
	command.AddCommand(&cobra.Command{
		Use: sparkFilterCommand, Hidden: true,
		RunE: func(command *cobra.Command, args []string) error {
			return spark.Filter(command.Context(), args, os.Stdin, os.Stdout, runSparkTask)
		},
	})
	command.PreRunE = func(*cobra.Command, []string) error {
		f.given = flags.Changed
		return f.refuse(!flags.Changed("spark"), "needs --spark", "spark-binary", "spark-mount", "spark-conf", "spark-partitions", "spark-timeout")
	}
}

const sparkFilterCommand = "__filter"

func (f *ctrFlags) checkSpark() error {
	s := &f.cluster
	switch {
	case f.model == fmModel:
		return ad.Errorf(ad.Invalid, "--spark trains logistic and c45, not fm")
	case f.model == treeModel && f.prune == "classic":
		return ad.Errorf(ad.Invalid, "--prune classic needs all rows on one machine; with --spark, use smooth or none")
	case f.given("spark-partitions") && (s.partitions < 1 || s.partitions > mostPartitions):
		return ad.Errorf(ad.Invalid, "--spark-partitions must be from 1 to %d, not %d", mostPartitions, s.partitions)
	case s.timeout <= 0:
		return ad.Errorf(ad.Invalid, "--spark-timeout must be above 0, not %v", s.timeout)
	}
	for _, setting := range s.conf {
		if !strings.Contains(setting, "=") {
			return ad.Errorf(ad.Invalid, "--spark-conf %q must be written KEY=VALUE", setting)
		}
	}
	for _, mount := range s.mounts {
		if here, there, _ := strings.Cut(mount, "="); here == "" || !strings.HasPrefix(there, "/") {
			return ad.Errorf(ad.Invalid, "--spark-mount %q must be written HERE=THERE, with an absolute path for THERE", mount)
		}
	}
	if info, err := os.Stat(s.binary); s.binary != "" && (err != nil || !info.Mode().IsRegular()) {
		return ad.Errorf(ad.Invalid, "--spark-binary %s is not a file", s.binary)
	}
	return nil
}

// A sparkRun is one training on a cluster.
type sparkRun struct {
	app     *app
	flags   *ctrFlags
	session *spark.Session

	data, test *sparkData // test is nil without --test
	trainRows  int        // the first of data
}

// trainOnSpark does on a cluster what trainHere does.
func (a *app) trainOnSpark(ctx context.Context, path string, f *ctrFlags) (_ *ctrRun, err error) {
	resumed, err := a.resumedModel(ctx, f)
	if err = cmp.Or(err, f.checkSpark()); err != nil {
		return nil, err
	}
	s := &sparkRun{app: a, flags: f}
	if s.data, err = s.divide(ctx, path); err == nil && f.test != "" {
		s.test, err = s.divide(ctx, f.test)
	}
	if err != nil {
		return nil, err
	}
	options := spark.Options{
		Master: f.spark, Conf: f.cluster.conf, Patience: f.cluster.timeout,
		Binary: f.cluster.binary, Command: "ctr train " + sparkFilterCommand + " --threads 1",
	}
	if options.Binary == "" {
		if options.Binary, err = os.Executable(); err != nil {
			return nil, err
		}
	}
	if s.session, err = spark.Start(ctx, options); err != nil {
		return nil, err
	}
	defer func() {
		if closeErr := s.session.Close(); closeErr != nil {
			a.warn("Spark's temporary files could not all be removed: %v", closeErr)
		}
	}()
	return s.train(ctx, resumed)
}

func (s *sparkRun) train(ctx context.Context, resumed *ctrSaved) (run *ctrRun, err error) {
	f := s.flags
	if err = s.count(ctx, s.data); err == nil && s.test != nil {
		err = s.count(ctx, s.test)
	}
	if err == nil {
		s.trainRows, err = f.trainRows(s.data.name, s.data.rows)
	}
	if err != nil {
		return nil, err
	}
	run = &ctrRun{ctrSaved: ctrSaved{Kind: f.model}, rows: s.trainRows}
	if resumed != nil {
		run.ctrSaved, resumed.Schema.Label, resumed.Schema.Weight = *resumed, f.label, f.weight
	} else if run.Schema, err = s.survey(ctx); err != nil {
		return nil, err
	}
	train := s.trainLogistic
	if f.model == treeModel {
		train = s.trainTree
	}
	if err = train(ctx, run); err == nil {
		err = run.checkClasses(s.data.name)
	}
	if err != nil {
		return nil, err
	}
	return run, s.score(ctx, run)
}

// score is like ctrData.score.
func (s *sparkRun) score(ctx context.Context, run *ctrRun) error {
	tasks := s.data.tasks(s.trainRows, s.data.rows)
	if s.test != nil {
		tasks = s.test.tasks(0, s.test.rows)
	} else if len(tasks) == 0 {
		tasks = s.data.tasks(0, s.trainRows)
	}
	file, err := run.file()
	if run.scores = run.newTally(); err != nil || len(tasks) == 0 {
		return err
	}
	results, err := s.run(ctx, "scoring", sparkPlan{Step: scoreStep, Tasks: tasks, Model: file}, nil)
	for _, result := range results {
		err = errors.Join(err, run.scores.Import(result.Model))
	}
	return err
}

func (t *sparkTask) score(ctx context.Context) error {
	m, err := parseCTRModel(t.plan.Model)
	if err != nil {
		return err
	}
	tally, predict, probabilities := m.newTally(), m.model.predictor(), make([]float64, len(m.Schema.Classes))
	err = t.eachRow(ctx, m.Schema, func(row *ctrRow) error {
		predict(row, probabilities)
		tally.Add(probabilities, row.class, row.weight)
		return nil
	})
	if err == nil {
		t.result.Model, err = tally.Export()
	}
	return err
}
