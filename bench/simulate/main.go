// Simulate measures `adloop simulate` beside Numba: pulls a CPU second, the gain from a second thread, and
// memory. Given the reference files, it also checks regrets and P(best). Run it from the project's root, on Linux.
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

var (
	adloop   = flag.String("adloop", "", "the adloop binary (default built afresh)")
	python   = flag.String("python", "python3", "a Python with Numba")
	script   = flag.String("peer", "bench/peers/bandit_peers.py", "the peer's script")
	expected = flag.String("expected", "", "a folder with regret_expected.json and pbest_expected.json; if empty, those checks are left out")
	rounds   = flag.Int("rounds", 3, "rounds of each measurement, taken in turn")
	seconds  = flag.Float64("seconds", 0.6, "about how long a round takes")
)

var (
	policies = []string{"epsilon-greedy:0.1", "softmax:0.05", "ucb1", "thompson"}
	ads10    = []float64{0.1703, 0.1295, 0.0728, 0.1196, 0.2695, 0.0126, 0.1112, 0.2091, 0.0952, 0.0489}
)

const horizon = 10_000

func main() {
	flag.Parse()
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() (err error) {
	if *adloop == "" {
		dir, dirErr := os.MkdirTemp("", "adloop-bench-")
		if dirErr != nil {
			return dirErr
		}
		defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
		*adloop = filepath.Join(dir, "adloop")
		if out, err := exec.Command("go", "build", "-o", *adloop, "./cmd/adloop").CombinedOutput(); err != nil {
			return fmt.Errorf("building adloop: %w\n%s", err, out)
		}
	}
	for _, part := range []func() error{compareWithNumba, compareThreads, compareMemory, checkExpected} {
		if err := part(); err != nil {
			return err
		}
	}
	return nil
}

func compareWithNumba() (err error) {
	numba, stop, err := startPeer()
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, stop()) }()
	rng, many := rand.New(rand.NewPCG(1, 1)), make([]float64, 1000)
	for i := range many {
		many[i] = math.Round(3000*rng.Float64()) / 1e4
	}
	fmt.Printf("Million pulls a CPU second on one thread, in the median round (adloop's include its start)\n")
	fmt.Printf("%5s  %-20s %8s %8s %7s   %s\n", "arms", "policy", "adloop", "Numba", "times", "regrets")
	for _, arms := range [][]float64{ads10, ads10[:2], many} {
		for _, policy := range policies {
			ours, theirs, err := inTurn(job{Policy: policy, Arms: arms, Horizon: horizon}, onThreads(1), numba, outcome.perCPUSecond)
			if err != nil {
				return err
			}
			fmt.Printf("%5d  %-20s %8.3g %8.3g %7.2f   %.1f ± %.1f and %.1f ± %.1f\n", len(arms), policy, ours.perCPUSecond()/1e6, theirs.perCPUSecond()/1e6,
				ours.perCPUSecond()/theirs.perCPUSecond(), ours.Regret, ours.SE, theirs.Regret, theirs.SE)
		}
	}
	return nil
}

func compareThreads() error {
	fmt.Printf("\nMillion pulls a second on 10 arms\n%-20s %8s %8s %7s   %s\n", "policy", "1 thread", "2", "times", "cores got")
	for _, policy := range policies {
		two, one, err := inTurn(job{Policy: policy, Arms: ads10, Horizon: horizon}, onThreads(2), onThreads(1), outcome.perSecond)
		if err != nil {
			return err
		}
		fmt.Printf("%-20s %8.3g %8.3g %7.2f   %.2f and %.2f\n", policy, one.perSecond()/1e6, two.perSecond()/1e6, two.perSecond()/one.perSecond(),
			one.CPUSeconds/one.seconds, two.CPUSeconds/two.seconds)
	}
	return nil
}

func compareMemory() error {
	fmt.Printf("\nPeak memory of ucb1 on 10 arms\n")
	for _, size := range [][2]int{{100_000, 20}, {10_000_000, 20}, {16, 5_000_000}} {
		o, err := onThreads(2)(job{Policy: "ucb1", Arms: ads10, Sims: size[0], Horizon: size[1]})
		if err != nil {
			return err
		}
		fmt.Printf("%9d simulations of %7d pulls  %3.0f MB\n", size[0], size[1], o.megabytes)
	}
	return nil
}

// inTurn runs two engines in turn, each on as many simulations as fill a round. It returns the round in
// which the ratio of their speeds was the median.
func inTurn(j job, first, second engine, speed func(outcome) float64) (a, b outcome, err error) {
	results := make([][2]outcome, *rounds)
	var jobs [2]job
	engines := [2]engine{first, second}
	for i, run := range engines {
		if jobs[i], err = fillRound(j, run); err != nil {
			return a, b, err
		}
	}
	for round := range results {
		for i, run := range engines {
			jobs[i].Seed++
			if results[round][i], err = run(jobs[i]); err != nil {
				return a, b, err
			}
		}
	}
	slices.SortFunc(results, func(x, y [2]outcome) int { return cmp.Compare(speed(x[0])/speed(x[1]), speed(y[0])/speed(y[1])) })
	return results[*rounds/2][0], results[*rounds/2][1], nil
}

func fillRound(j job, run engine) (job, error) {
	for j.Sims = 2; ; j.Sims *= 8 {
		if o, err := run(j); err != nil || o.seconds > *seconds/5 {
			j.Sims = max(2, int(float64(j.Sims)**seconds/o.seconds))
			return j, err
		}
	}
}
