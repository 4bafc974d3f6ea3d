package cli

import (
	"cmp"
	"context"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/adloop/adloop/bandit"
	"github.com/adloop/adloop/internal/ad"
)

const (
	maxSimulatedPulls    = 1e12 // about an hour of the fastest policy on one thread
	maxSimulatedPolicies = 200
	maxCurveRows         = 2_000_000
	chartedPoints        = 200
)

type simulateFlags struct {
	arms, campaign, driftTo string
	policies                policyList
	sims, horizon, delay    int
	driftAt, points         int
	curves, report          string
}

func (a *app) simulateCommand() *cobra.Command {
	var f simulateFlags
	command := &cobra.Command{
		Use: "simulate", Short: "Compare bandit policies on arms whose true rates are known",
		Long: `Compare bandit policies on arms whose true rates are known.

A policy is uniform, epsilon-greedy:0.1, softmax:0.05, ucb1, thompson, thompson:0.4,
annealed-epsilon-greedy:1, annealed-softmax:1, ucb2:0.1, exp3:0.1, hedge:0.1, gaussian-thompson or
discounted-thompson:0.999. Each is the textbook one, over all arms and with no floor.`,
		Args: f.policies.takeArguments,
		RunE: func(command *cobra.Command, _ []string) error { return a.simulate(command.Context(), &f) },
	}
	flags := command.Flags()
	f.policies.flags = flags
	flags.StringVar(&f.arms, "arms", "", "the arms, as a `list` of rates (0.1,0.9) or of Gaussian MEAN:SD (10:2,11:2)")
	flags.StringVar(&f.campaign, "campaign", "", "take the arms from the ads of the campaign with this `id`")
	flags.Var(&f.policies, "policy", "a `policy`, or a sweep such as softmax:0.02,0.05,0.1; may repeat (default those that serve campaigns)")
	flags.IntVar(&f.sims, "sims", 1000, "run `N` simulations of each policy")
	flags.IntVar(&f.horizon, "horizon", 10_000, "make `N` pulls in each simulation")
	flags.IntVar(&f.delay, "delay", 0, "hold each reward back for `N` pulls")
	flags.StringVar(&f.driftTo, "drift-to", "", "move the arms' means evenly to this `list` over the horizon")
	flags.IntVar(&f.driftAt, "drift-at", 0, "make the means jump to --drift-to after `N` pulls instead")
	flags.StringVar(&f.curves, "curves", "", "write the results step by step to this CSV `file`")
	flags.IntVar(&f.points, "points", 10_000, "write at most `N` evenly spaced steps to --curves")
	flags.StringVar(&f.report, "report", "", "write a page with charts to this HTML `file`")
	return withDB(command)
}

func (f *simulateFlags) check(policies int) error {
	within := func(flag string, n, least, most int) error {
		if n < least || n > most {
			return ad.Errorf(ad.Invalid, "%s must be from %d to %d, not %d", flag, least, most, n)
		}
		return nil
	}
	err := cmp.Or(within("--sims", f.sims, 1, bandit.MaxSims), within("--horizon", f.horizon, 1, bandit.MaxHorizon),
		within("--delay", f.delay, 0, bandit.MaxDelay), within("--points", f.points, 1, bandit.MaxPoints), within("--drift-at", f.driftAt, 0, f.horizon-1))
	switch pulls := float64(policies) * float64(f.sims) * float64(f.horizon); {
	case err != nil:
		return err
	case f.arms == "" && f.campaign == "":
		return ad.Errorf(ad.Invalid, "name the arms, as in --arms 0.1,0.1,0.9, or take them from a campaign with --campaign ID")
	case f.arms != "" && f.campaign != "":
		return ad.Errorf(ad.Invalid, "give --arms or --campaign, not both")
	case f.driftAt > 0 && f.driftTo == "":
		return ad.Errorf(ad.Invalid, "--drift-at needs --drift-to, the means to jump to")
	case f.report == "-":
		return ad.Errorf(ad.Invalid, "--report needs the name of a file")
	case f.report != "" && filepath.Clean(f.report) == filepath.Clean(f.curves):
		return ad.Errorf(ad.Invalid, "--curves and --report name the same file")
	case policies > maxSimulatedPolicies:
		return ad.Errorf(ad.TooLarge, "--policy names %d policies, and one run compares at most %d", policies, maxSimulatedPolicies)
	case pulls > maxSimulatedPulls:
		return ad.Errorf(ad.TooLarge, "this would make %.3g pulls, and one run makes at most %.3g; lower --sims or --horizon", pulls, maxSimulatedPulls)
	case f.curves != "" && policies*min(f.points, f.horizon) > maxCurveRows:
		return ad.Errorf(ad.TooLarge, "--curves would have %d rows, and may have %d; lower --points", policies*min(f.points, f.horizon), maxCurveRows)
	}
	return nil
}

func (a *app) simulate(ctx context.Context, f *simulateFlags) error {
	specs, err := f.policies.specs()
	if err = cmp.Or(err, f.check(len(specs)), a.checkOutput("--curves", f.curves), a.checkOutput("--report", f.report)); err != nil {
		return err
	}
	arms, err := a.simulatedArms(ctx, f)
	if err != nil {
		return err
	}
	simulation := a.newSimulation(f, arms)
	if err := simulation.Check(specs...); err != nil {
		return ad.Errorf(ad.Invalid, "%v", err)
	} else if f.delay >= f.horizon {
		a.warn("No reward arrives within the horizon, so no policy can learn.")
	}
	result := simulationResult{Arms: arms, Sims: f.sims, Horizon: f.horizon, Delay: f.delay, DriftAt: f.driftAt, Seed: a.seed}
	progress, finish := a.progress("simulating")
	defer finish()
	for i, spec := range specs {
		simulation.Progress = func(share float64) { progress((float64(i) + share) / float64(len(specs))) }
		curve, err := simulation.Run(ctx, spec)
		if err != nil {
			return err
		}
		result.Policies = append(result.Policies, newSimulatedPolicy(spec, curve))
	}
	finish()
	return a.showSimulation(result, f)
}

func (a *app) newSimulation(f *simulateFlags, arms []simulatedArm) bandit.Simulation {
	s := bandit.Simulation{Sims: f.sims, Horizon: f.horizon, Delay: f.delay, DriftAt: f.driftAt, Seed: a.seed, Threads: a.threads}
	for _, arm := range arms {
		if s.Arms = append(s.Arms, arm.payout()); arm.DriftTo != nil {
			s.DriftTo = append(s.DriftTo, *arm.DriftTo)
		}
	}
	if f.curves != "" {
		s.Points = f.points
	} else if f.report != "" {
		s.Points = chartedPoints
	}
	return s
}
