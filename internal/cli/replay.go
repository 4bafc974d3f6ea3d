package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/url"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/adloop/adloop/bandit"
	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/chart"
	"github.com/adloop/adloop/internal/sim"
	"github.com/adloop/adloop/internal/stats"
)

// maxReplayDecisions would take about half an hour.
const maxReplayDecisions = 2e10

type replayFlags struct {
	tableFlags
	policies, train, urls []string
	traffic               float64
	part, report          string
	limit                 int
}

func (a *app) replayCommand() *cobra.Command {
	var f replayFlags
	command := &cobra.Command{
		Use: "replay FILE", Short: "Play past A/B tests through the decision code, and measure the gain over rotation", Args: arguments(1, 1),
		Long: "Play past A/B tests through the decision code, and measure the gain over rotation.\n\n" +
			"FILE has the columns test_id, headline, impressions and clicks. With image_id, each image is its own test.",
		RunE: func(command *cobra.Command, args []string) error { return a.replay(command.Context(), args[0], f) },
	}
	f.register(command)
	flags := command.Flags()
	flags.StringArrayVar(&f.policies, "policy", []string{ad.DefaultPolicy}, "a `policy` to play; may repeat")
	flags.Float64Var(&f.traffic, "traffic", 1, "each test gets its own impressions times this")
	flags.StringArrayVar(&f.train, "train", nil, "a `file` of earlier tests, or of winner,loser pairs, to learn from first; may repeat")
	flags.StringVar(&f.part, "part", "", "play only the rows whose part column has this `value`")
	flags.IntVar(&f.limit, "limit", 0, "play only the first `N` tests")
	flags.StringArrayVar(&f.urls, "url", nil, "play through the server at this `URL`, with the admin key in ADLOOP_KEY; it keeps the campaigns and their log; may repeat, for servers of one database")
	flags.StringVar(&f.report, "report", "", "write a page with a chart to this HTML `file`")
	return command
}

func (f *replayFlags) check() error {
	for _, policy := range f.policies {
		if _, err := bandit.Parse(policy); err != nil {
			return ad.Errorf(ad.Invalid, "--policy: %v", err)
		}
	}
	for _, server := range f.urls {
		if u, err := url.Parse(server); err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
			return ad.Errorf(ad.Invalid, "--url %q is not a URL such as http://%s", server, defaultAddress)
		}
	}
	switch {
	case !(f.traffic > 0 && f.traffic <= 1000):
		return ad.Errorf(ad.Invalid, "--traffic must be above 0 and at most 1000, not %g", f.traffic)
	case f.report == "-":
		return ad.Errorf(ad.Invalid, "--report needs the name of a file")
	case f.limit < 0:
		return ad.Errorf(ad.Invalid, "--limit cannot be negative")
	case len(f.urls) > 0 && os.Getenv("ADLOOP_KEY") == "":
		return ad.Errorf(ad.Invalid, "--url needs an admin key in the environment variable ADLOOP_KEY; adloop keys create --role admin makes one")
	}
	return nil
}

type replayResult struct {
	Tests         int           `json:"tests"`
	Traffic       float64       `json:"traffic"`
	TrainingTests int           `json:"training_tests"`
	TrainingPairs int           `json:"training_pairs"`
	Policies      []sim.Outcome `json:"policies"`
	OracleLift    float64       `json:"oracle_lift"`
}

func (a *app) replay(ctx context.Context, path string, f replayFlags) error {
	if err := cmp.Or(f.check(), a.checkOutput("--report", f.report, append([]string{path}, f.train...)...)); err != nil {
		return err
	}
	replay, result, err := a.prepareReplay(ctx, path, f)
	if err != nil {
		return err
	}
	for _, server := range f.urls {
		replay.Servers = append(replay.Servers, sim.NewClient(server, os.Getenv("ADLOOP_KEY")))
	}
	progress, finish := a.progress("replaying")
	defer finish()
	played := 0
	replay.Progress = func(tests int) {
		played += tests
		progress(float64(played) / float64(len(replay.Tests)*len(f.policies)))
	}
	for _, policy := range f.policies {
		outcome, err := replay.Play(ctx, policy)
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		result.Policies, result.OracleLift = append(result.Policies, outcome), outcome.OracleLift
	}
	finish()
	if f.report != "" {
		if err := writeFile(f.report, result.writePage); err != nil {
			return err
		}
	}
	return a.print(result, func(s sheet) {
		s.line("%s", result.summary())
		s.row("POLICY", "LIFT", "STANDARD ERROR")
		for _, o := range result.Policies {
			s.row(o.Policy, signedPercent(o.Lift), percent(o.LiftSE, 1))
		}
		s.row("best in hindsight", signedPercent(result.OracleLift), "-")
	})
}

func (a *app) prepareReplay(ctx context.Context, path string, f replayFlags) (replay sim.Replay, result replayResult, err error) {
	all, training, err := f.readTests(ctx, path)
	if err != nil {
		return replay, result, err
	}
	tests := slices.DeleteFunc(slices.Clone(all), func(t sim.Test) bool { return len(t.Arms) < 2 })
	if len(tests) == 0 {
		return replay, result, ad.Errorf(ad.Invalid, "%s: no test has two headlines with impressions, so there is nothing to choose", path)
	} else if len(tests) < len(all) {
		a.warn("Left out %s with one headline, and so nothing to choose.", count(len(all)-len(tests), "test"))
	}
	training, overlapping := training.Apart(all)
	if overlapping > 0 {
		a.warn("Left out %s with a headline that is also replayed.", count(overlapping, "training test"))
	}
	if f.limit > 0 {
		tests = tests[:min(f.limit, len(tests))]
	}
	replay = sim.Replay{Tests: tests, Traffic: f.traffic, Seed: a.seed, Threads: a.threads}
	if decisions := replay.Decisions(); decisions > maxReplayDecisions {
		return replay, result, ad.Errorf(ad.TooLarge, "%s: these tests have %.3g impressions, and a replay plays at most %.3g; lower --traffic", path, decisions, maxReplayDecisions)
	}
	training.Tests = slices.DeleteFunc(training.Tests, func(t sim.Test) bool { return len(t.Arms) < 2 })
	replay.Clicks, err = training.Train(a.seed)
	return replay, replayResult{Tests: len(tests), Traffic: f.traffic, TrainingTests: len(training.Tests), TrainingPairs: len(training.Pairs)}, err
}

func (r replayResult) summary() string {
	return fmt.Sprintf("Clicks over even rotation in %s and %s, after learning from %s and %s.",
		count(r.Tests, "test"), count(r.Policies[0].Decisions, "decision"), count(r.TrainingTests, "other test"), count(r.TrainingPairs, "pair"))
}

func (r replayResult) writePage(w io.Writer) error {
	lifts := chart.Intervals{Axis: "More clicks than rotation (%)"}
	for _, o := range r.Policies {
		lifts.Rows = append(lifts.Rows, chart.Interval{Label: o.Policy, Value: 100 * o.Lift, Low: 100 * (o.Lift - stats.Z95*o.LiftSE), High: 100 * (o.Lift + stats.Z95*o.LiftSE)})
	}
	best := 100 * r.OracleLift
	lifts.Rows = append(lifts.Rows, chart.Interval{Label: "best in hindsight", Value: best, Low: best, High: best})
	return chart.Page{Title: "Replay of past tests", Intro: r.summary(), Sections: []chart.Section{{
		Heading: "Lift by policy", Figure: lifts,
		Note: "Bars are 95% intervals. Readers click each headline at the rate that it really got. Those rates carry sampling noise, which flatters every lift a little.",
	}}}.Write(w)
}
