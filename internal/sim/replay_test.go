package sim

import (
	"math"
	"testing"

	"github.com/adloop/adloop/internal/model"
)

func twoArmTests(n int) (tests []Test) {
	for range n {
		tests = append(tests, Test{Arms: []Arm{{"Quiet kettles", 5000, 50}, {"Bright lanterns", 5000, 150}}})
	}
	return tests
}

// Rates of 1% and 3% make rotation 2% and the oracle's lift a half. Once ε-greedy has found
// the better arm it shows it 95% of the time, which is a lift of 45%.
func TestLiftsHaveTheirClosedForms(t *testing.T) {
	replay := Replay{Tests: twoArmTests(20), Traffic: 5, Threads: 2}
	for policy, want := range map[string]float64{"uniform": 0, "epsilon-greedy:0.1": 0.45} {
		o, err := replay.Play(t.Context(), policy)
		if err != nil || math.Abs(o.Lift-want) > 0.01 || math.Abs(o.OracleLift-0.5) > 1e-9 || o.Decisions != 1_000_000 || o.LiftSE > 0.01 {
			t.Errorf("%s: %+v, %v; want a lift of %g", policy, o, err, want)
		}
	}
}

func TestAReplayDependsOnItsSeedAlone(t *testing.T) {
	play := func(seed uint64, threads int) Outcome {
		o, err := Replay{Tests: twoArmTests(3 * wave), Traffic: 0.05, Seed: seed, Threads: threads}.Play(t.Context(), "thompson")
		if err != nil {
			t.Fatal(err)
		}
		return o
	}
	if one := play(1, 1); one != play(1, 7) || one == play(2, 1) {
		t.Errorf("%+v, with 7 threads %+v, and with another seed %+v", one, play(1, 7), play(2, 1))
	}
}

func TestTrainingIsKeptApartFromWhatIsReplayed(t *testing.T) {
	training := Training{
		Tests: []Test{
			{"leaks", []Arm{{Headline: "QUIET kettles!"}, {Headline: "Other"}}}, {"leaks", []Arm{{Headline: "Its second image"}}},
			{"clean", []Arm{{Headline: "Soft pillows"}}}, {"leaks in a pair", []Arm{{Headline: "Warm scarves"}}},
		},
		Pairs: []model.ClickPair{
			{Group: "leaks in a pair", Winner: "Warm scarves", Loser: "Bright  lanterns"},
			{Group: "clean", Winner: "Soft pillows", Loser: "Hard pillows"}, {Group: "new", Winner: "Tiny radios", Loser: "Big radios"},
		},
	}
	apart, overlapping := training.Apart(twoArmTests(1))
	if overlapping != 2 || len(apart.Tests) != 1 || apart.Tests[0].ID != "clean" || len(apart.Pairs) != 1 || apart.Pairs[0].Group != "new" {
		t.Errorf("kept %+v and left out %d", apart, overlapping)
	}
}
