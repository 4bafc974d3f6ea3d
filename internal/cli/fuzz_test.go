package cli

import (
	"bytes"
	"math"
	"testing"
)

// FuzzTypedValues wants the lists that people type in flags and cells to be refused, or read as values that can be used.
func FuzzTypedValues(f *testing.F) {
	for _, seed := range []string{"1%,0.2,10:2", "1,0.5,0.1,0", "2,98", "90d", "a -> b", `['a', "b"]`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		arms, _ := parseArms(text)
		for _, arm := range arms {
			if !(math.Abs(arm.Mean) <= 1e12) || arm.SD == nil && (arm.Mean < 0 || arm.Mean > 1) {
				t.Errorf("an arm has the mean %g", arm.Mean)
			}
		}
		if weights, err := parseWeights(text); err == nil && weights != nil && weights.Check() != nil {
			t.Errorf("the weights are %v", weights)
		}
		var length age
		if length.Set(text) == nil && length < 0 {
			t.Errorf("the age is %d", length)
		}
		if path := plainPath([]byte(text)); !bytes.ContainsAny([]byte(text), "[>→") && path != nil && string(path) != text {
			t.Errorf("the one channel became %q", path)
		}
	})
}
