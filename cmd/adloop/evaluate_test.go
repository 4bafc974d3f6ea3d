package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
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

func TestAnExportedLogIsEvaluatedAsTheServersOwn(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.api("PUT", "/v1/campaigns/c", `{"brand": "B", "destination": "https://example.com/", "policy": "softmax:0.5", "weights": {"novelty": 0.3},
		"anchors": [{"text": "Hats"}, {"text": "Warm socks"}, {"text": "Warm wool socks"}]}`)
	for i := range 600 {
		reply := s.api("POST", "/v1/decisions", `{"campaign": "c"}`)
		id, _ := lookUp(reply, "request_id")
		kind := "impression"
		if i%10 == 0 || i%4 == 0 && holds(reply, []string{"ad.text=Hats"}) == nil {
			kind = "click"
		}
		s.api("POST", "/v1/events", `{"events": [{"request_id": "`+id+`", "type": "`+kind+`"}]}`)
	}
	run(t, s.dir, "export", "decisions", "--with", "candidates", "--out", "log.csv")
	run(t, s.dir, "import", "decisions", "log.csv", "--db", "copy.db")
	for _, policy := range []string{"softmax:0.5", "softmax:0.2", "uniform"} {
		var values [2]float64
		for i, db := range []string{"adloop.db", "copy.db"} {
			value, _ := lookUp(string(run(t, s.dir, "evaluate", "--db", db, "--policy", policy, "--weights", "1,0.5,0.3,0.5", "--json")), "estimates.dr.value")
			values[i], _ = strconv.ParseFloat(value, 64)
		}
		if values[0] < 0.1 || math.Abs(values[0]-values[1]) > 1e-4 {
			t.Errorf("%s: %v", policy, values)
		}
	}
}
