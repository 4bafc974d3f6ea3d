package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/adloop/adloop/internal/testdata"
)

func TestSimulatedRegretsMatchNumba(t *testing.T) {
	t.Parallel()
	data, err := os.ReadFile(testdata.Path(t, "expected/regret_expected.json"))
	if err != nil {
		t.Fatal(err)
	}
	var file struct {
		Setups map[string]struct {
			Arms                 json.RawMessage
			Horizon              int
			Epsilon, Temperature float64
			Results              map[string]struct {
				Regret float64 `json:"mean_regret"`
				SD, SE float64
			}
		}
	}
	if err := json.Unmarshal(data, &file); err != nil || len(file.Setups) == 0 {
		t.Fatalf("no set-ups: %v", err)
	}
	for name, setup := range file.Setups {
		sims := 4_000_000 / setup.Horizon
		args := strings.Fields(fmt.Sprintf("simulate --sims %d --horizon %d --policy epsilon-greedy:%g softmax:%g ucb1 thompson --arms", sims, setup.Horizon, setup.Epsilon, setup.Temperature))
		var conditions []string
		for i, policy := range []string{"epsilon_greedy", "softmax", "ucb1", "thompson"} {
			want := setup.Results[policy]
			margin := 4 * math.Hypot(want.SE, want.SD/math.Sqrt(float64(sims)))
			conditions = append(conditions, fmt.Sprintf("policies.%d.mean_regret>%g", i, want.Regret-margin), fmt.Sprintf("policies.%d.mean_regret<%g", i, want.Regret+margin))
		}
		t.Run(name, func(t *testing.T) {
			expect(t, t.TempDir(), append(args, strings.Trim(string(setup.Arms), "[]")), conditions...)
		})
	}
}

func TestASignalEndsASimulation(t *testing.T) {
	needSignals(t)
	t.Parallel()
	dir := t.TempDir()
	// The warning about the delay shows that the run has begun.
	cmd := command(dir, strings.Fields("simulate --arms 0.1,0.2 --policy thompson --sims 10000000 --horizon 10000 --delay 10000 --curves c.csv")...)
	var stdout bytes.Buffer
	cmd.Stdout = &stdout
	stderr, err := cmd.StderrPipe()
	if err = errors.Join(err, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	defer time.AfterFunc(20*time.Second, func() { _ = cmd.Process.Kill() }).Stop()
	var said bytes.Buffer
	_, err = stderr.Read(make([]byte, 1))
	err = errors.Join(err, cmd.Process.Signal(syscall.SIGINT))
	_, readErr := said.ReadFrom(stderr)
	_ = cmd.Wait()
	left, _ := filepath.Glob(filepath.Join(dir, "*"))
	if errors.Join(err, readErr) != nil || cmd.ProcessState.ExitCode() != 1 || !strings.HasSuffix(said.String(), "\ninterrupted\n") || stdout.Len() > 0 || len(left) > 0 {
		t.Errorf("it ended with %v (%v, %v), said %q and left %v", cmd.ProcessState, err, readErr, &said, left)
	}
}
