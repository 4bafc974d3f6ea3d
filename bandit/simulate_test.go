package bandit

import "testing"

func simulate(t testing.TB, s Simulation, name string) Curve {
	t.Helper()
	spec, err := ParseSpec(name)
	if err != nil {
		t.Fatal(err)
	}
	curve, err := s.Run(t.Context(), spec)
	if err != nil {
		t.Fatal(err)
	}
	return curve
}
