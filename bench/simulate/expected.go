package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/adloop/adloop/bandit"
)

func checkExpected() error {
	if *expected == "" {
		return nil
	}
	return errors.Join(checkRegrets(), checkBest())
}

func readExpected(name string, into any) error {
	data, err := os.ReadFile(filepath.Join(*expected, name))
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

// checkRegrets runs as many simulations as the reference did.
func checkRegrets() (err error) {
	var file struct {
		Setups map[string]struct {
			job
			Epsilon, Temperature float64
			Results              map[string]struct {
				Sims   int
				Regret float64 `json:"mean_regret"`
				SE     float64
			}
		}
	}
	if err := readExpected("regret_expected.json", &file); err != nil {
		return err
	}
	fmt.Printf("\nRegrets\n%-8s %-20s %9s %9s   %s\n", "set-up", "policy", "adloop", "expected", "standard errors apart")
	for _, name := range slices.Sorted(maps.Keys(file.Setups)) {
		setup := file.Setups[name]
		spelled := map[string]string{"epsilon_greedy": fmt.Sprint("epsilon-greedy:", setup.Epsilon), "softmax": fmt.Sprint("softmax:", setup.Temperature), "ucb1": "ucb1", "thompson": "thompson"}
		for _, policy := range slices.Sorted(maps.Keys(setup.Results)) {
			want := setup.Results[policy]
			setup.Policy, setup.Sims, setup.Seed = spelled[policy], want.Sims, 1
			got, runErr := onThreads(2)(setup.job)
			if runErr != nil {
				return runErr
			}
			z := (got.Regret - want.Regret) / (math.Sqrt2 * want.SE)
			if fmt.Printf("%-8s %-20s %9.3f %9.3f   %+.1f\n", name, setup.Policy, got.Regret, want.Regret, z); !(math.Abs(z) <= 4) {
				err = errors.New("a regret is more than four standard errors off")
			}
		}
	}
	return err
}

func checkBest() (err error) {
	var file struct {
		Cases []struct {
			Name        string
			Alpha, Beta []float64
			Best        []float64 `json:"p_best"`
		}
	}
	if err := readExpected("pbest_expected.json", &file); err != nil {
		return err
	}
	fmt.Printf("\nP(best)\n%-22s %4s %8s %6s\n", "case", "arms", "error", "µs")
	for _, c := range file.Cases {
		arms, got, worst := make([]bandit.Arm, len(c.Alpha)), make([]float64, len(c.Alpha)), 0.0
		for i := range arms {
			arms[i] = bandit.Arm{Alpha: c.Alpha[i], Beta: c.Beta[i]}
		}
		const repeats = 5000
		start := time.Now()
		for range repeats {
			bandit.BestProbabilities(got, arms, 1)
		}
		micros := time.Since(start).Seconds() * 1e6 / repeats
		for i := range got {
			worst = max(worst, math.Abs(got[i]-c.Best[i]))
		}
		if fmt.Printf("%-22s %4d %8.1e %6.1f\n", c.Name, len(arms), worst, micros); !(worst <= 1e-5) {
			err = errors.New("a P(best) is more than 1e-5 off")
		}
	}
	return err
}
