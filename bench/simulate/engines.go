package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

type job struct {
	Policy  string    `json:"policy"`
	Arms    []float64 `json:"arms"`
	Sims    int       `json:"sims"`
	Horizon int       `json:"horizon"`
	Seed    int       `json:"seed"`
}

func (j job) pulls() float64 { return float64(j.Sims) * float64(j.Horizon) }

type outcome struct {
	Regret                    float64 `json:"mean_regret"`
	SE                        float64 `json:"regret_se"`
	CPUSeconds                float64 `json:"cpu_seconds"`
	pulls, seconds, megabytes float64
}

func (o outcome) perCPUSecond() float64 { return o.pulls / o.CPUSeconds }
func (o outcome) perSecond() float64    { return o.pulls / o.seconds }

type engine func(job) (outcome, error)

// onThreads returns the engine that runs adloop, and measures its whole process.
func onThreads(threads int) engine {
	return func(j job) (outcome, error) {
		arms := strings.ReplaceAll(strings.Trim(fmt.Sprint(j.Arms), "[]"), " ", ",")
		cmd := exec.Command(*adloop, strings.Fields(fmt.Sprintf("simulate --json --arms %s --policy %s --sims %d --horizon %d --seed %d --threads %d",
			arms, j.Policy, j.Sims, j.Horizon, j.Seed, threads))...)
		var complaint strings.Builder
		cmd.Stderr = &complaint
		start := time.Now()
		out, err := cmd.Output()
		seconds := time.Since(start).Seconds()
		var result struct{ Policies [1]outcome }
		if err = errors.Join(err, json.Unmarshal(out, &result)); err != nil {
			return outcome{}, fmt.Errorf("adloop: %w\n%s", err, &complaint)
		}
		o, state := result.Policies[0], cmd.ProcessState
		o.pulls, o.seconds, o.CPUSeconds = j.pulls(), seconds, (state.UserTime() + state.SystemTime()).Seconds()
		o.megabytes = float64(state.SysUsage().(*syscall.Rusage).Maxrss) / 1024
		return o, nil
	}
}

// startPeer starts one Python for all jobs, so that Numba compiles once.
func startPeer() (run engine, stop func() error, err error) {
	cmd := exec.Command(*python, *script)
	cmd.Stderr = os.Stderr
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return nil, nil, err
	}
	answers := json.NewDecoder(out)
	return func(j job) (o outcome, err error) {
		if err := errors.Join(json.NewEncoder(in).Encode(j), answers.Decode(&o)); err != nil {
			return o, fmt.Errorf("the peer: %w", err)
		}
		o.pulls, o.seconds = j.pulls(), o.CPUSeconds
		return o, nil
	}, func() error { return errors.Join(in.Close(), cmd.Wait()) }, nil
}
