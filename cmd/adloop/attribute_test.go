package main

import (
	"encoding/json"
	"math"
	"os"
	"testing"

	"github.com/adloop/adloop/internal/testdata"
)

func TestAttributeAgreesWithExactValues(t *testing.T) {
	t.Parallel()
	type credit struct {
		Channel            string
		Conversions, Value float64
		RemovalEffect      float64 `json:"removal_effect"`
	}
	var expected struct {
		Data map[string]struct {
			Exact struct {
				First, Last, Linear map[string]credit
				Markov              map[string]struct{ Channels map[string]credit }
			}
		}
	}
	if text, err := os.ReadFile(testdata.Path(t, "expected/attribution_expected.json")); err != nil {
		t.Fatal(err)
	} else if err := json.Unmarshal(text, &expected); err != nil || len(expected.Data) != 2 {
		t.Fatalf("%d files: %v", len(expected.Data), err)
	}
	// The second table of paths was made from this event log.
	expected.Data["touches_july2018.csv.gz"] = expected.Data["touches_july2018_paths.csv.gz"]
	near := func(got, want float64) bool { return math.Abs(got-want) <= 1e-9*want }
	for name, file := range expected.Data {
		check := func(want map[string]credit, flags ...string) {
			var got struct{ Channels []credit }
			out := run(t, "", append([]string{"attribute", testdata.Path(t, "data/attribution/"+name), "--json", "--model"}, flags...)...)
			if err := json.Unmarshal(out, &got); err != nil || len(got.Channels) != len(want) {
				t.Fatalf("%s %v: %d channels, want %d: %v", name, flags, len(got.Channels), len(want), err)
			}
			for _, c := range got.Channels {
				if w := want[c.Channel]; !near(c.Conversions, w.Conversions) || !near(c.Value, w.Value) || !near(c.RemovalEffect, w.RemovalEffect) {
					t.Errorf("%s %v: got %+v, want %+v", name, flags, c, w)
				}
			}
		}
		check(file.Exact.First, "first")
		check(file.Exact.Last, "last")
		check(file.Exact.Linear, "linear")
		for _, order := range []string{"1", "2", "3"} {
			check(file.Exact.Markov[order].Channels, "markov", "--order", order)
		}
	}
}
