package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/adloop/adloop/internal/testdata"
	"github.com/adloop/adloop/ope"
)

func TestEvaluateAgreesWithOpenBanditPipeline(t *testing.T) {
	t.Parallel()
	var expected struct {
		Files map[string]struct {
			ESS float64
			Max float64 `json:"max_w"`
			OBP map[string]struct{ Value float64 }
		}
	}
	if text, err := os.ReadFile(testdata.Path(t, "expected/ope_expected.json")); err != nil {
		t.Fatal(err)
	} else if err := json.Unmarshal(text, &expected); err != nil || len(expected.Files) != 4 {
		t.Fatalf("%d files: %v", len(expected.Files), err)
	}
	for name, want := range expected.Files {
		got := map[string]float64{}
		for _, lambda := range []string{"2", "10", "100"} {
			var r ope.Result
			if err := json.Unmarshal(run(t, "", "evaluate", testdata.Path(t, "data/bandit/"+name), "--json", "--lambda", lambda), &r); err != nil {
				t.Fatal(err)
			}
			for estimator, e := range r.Estimates {
				got[string(estimator)], got[string(estimator)+"_"+lambda] = e.Value, e.Value
			}
			if (r.Verdict == ope.Unreliable) != strings.Contains(name, "bts_women") || math.Abs(r.EffectiveSampleSize/want.ESS-1) > 1e-9 || math.Abs(r.LargestWeight/want.Max-1) > 1e-9 {
				t.Errorf("%s: got %+v", name, r)
			}
		}
		gap := 0.0
		for estimator, e := range want.OBP {
			gap = max(gap, math.Abs(got[estimator]/e.Value-1))
		}
		if t.Logf("%s: the largest relative gap is %.1e", name, gap); !(gap < 1e-9) || len(want.OBP) == 0 {
			t.Errorf("%s: got %v, want %v", name, got, want.OBP)
		}
	}
}

// The log is longer than the model's sample and than several parts. The target earns 0.3 and the logging policy 0.2.
func TestEvaluateFitsAModelToALongLog(t *testing.T) {
	t.Parallel()
	log, rng := bytes.NewBufferString("request,Device Type,action,target_action,propensity,reward,c7\n"), rand.New(rand.NewPCG(1, 1))
	for range 120_000 {
		device, action, reward := rng.IntN(2), rng.IntN(2), 0
		if rate := []float64{0.05, 0.15}[device]; rng.Float64() < rate || action == device && rng.Float64() < 2*rate/(1-rate) {
			reward = 1
		}
		fmt.Fprintf(log, "r%x,%s,ad%d,ad%d,0.5,%d,%d\n", rng.Uint64(), []string{"phone", "desk"}[device], action, device, reward, 7*reward)
	}
	path := filepath.Join(t.TempDir(), "log.csv")
	if err := os.WriteFile(path, log.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
	expect(t, "", []string{"evaluate", path}, "rows=120000", "verdict=better", "headline=snips", "reward_model.source=fitted", "reward_model.rows=50000",
		"reward_model.columns.0.used=false", "reward_model.columns.1.used=true", "reward_model.columns.2.doubt=gives the reward away",
		"estimates.dm.value>0.29", "estimates.dm.value<0.31", "estimates.dr.low<0.3", "estimates.dr.high>0.3", "lift.low<0.1", "lift.high>0.1")
	expect(t, "", []string{"evaluate", path, "--features", "deviceType"}, "headline=sndr", "reward_model.columns.#=1")
	expect(t, "", []string{"evaluate", path, "--features", "device_type,c7"}, "headline=snips", "verdict=better", "reward_model.doubted=true")
	expect(t, "", []string{"evaluate", path, "--features="}, "reward_model.source=none")

	piped := command("", "evaluate", "-", "--json", "--threads", "1")
	piped.Stdin = log
	if out, err := piped.Output(); err != nil || !bytes.Equal(out, run(t, "", "evaluate", path, "--json", "--threads", "4")) {
		t.Errorf("one thread and standard input give another result (%v): %s", err, out)
	}
}
