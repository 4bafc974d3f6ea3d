package bandit

import (
	"encoding/hex"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/adloop/adloop/internal/artifact"
)

func saved(t rapid.TB, l *Learner) []byte {
	t.Helper()
	data, err := l.MarshalBinary()
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func restored(t rapid.TB, l *Learner) *Learner {
	t.Helper()
	twin := new(Learner)
	if err := twin.UnmarshalBinary(saved(t, l)); err != nil {
		t.Fatal(err)
	}
	return twin
}

func trained(t rapid.TB, spec Spec, rng *rand.Rand) *Learner {
	l := mustNew(t, spec.String(), 4)
	for range 201 {
		arm := l.SelectArm(rng)
		l.Update(arm, click(arm, rng))
	}
	if err := l.RetireArm(0); err != nil {
		t.Fatal(err)
	}
	return l
}

func TestRestoredPolicyGoesOnAlike(t *testing.T) {
	forEachPolicy(t, func(t *testing.T, spec Spec) {
		rng := rand.New(rand.NewPCG(19, 19))
		l := trained(t, spec, rng)
		twin := restored(t, l)
		for step := range uint64(20) {
			if twin.String() != spec.String() || twin.Arms() != 4 || !(gap(chances(l), chances(twin)) < 1e-9) {
				t.Fatalf("%s has %v, and %s has %v", l, chances(l), twin, chances(twin))
			}
			arm := l.SelectArm(rand.New(rand.NewPCG(step, 0)))
			twin.SelectArm(rand.New(rand.NewPCG(step, 0)))
			reward := click(arm, rng)
			l.Update(arm, reward)
			twin.Update(arm, reward)
		}
	})
}

// Never change this: it is what the first release wrote.
const format1 = "61646c6f6f704250" + "01000000" + "02000000" + "0300000000000000" + "0000000000001440" + "0000000000000000" + "0000000000000000" +
	"0000000000000000" + "0000000000000040" + "000000000000f03f" + "0000000000000000" + // arm 0: 1 click in 2 pulls
	"0200000000000000" + "0000000000000840" + "0000000000000040" + "0000000000000000" + // arm 2: 2 in 3
	"657073696c6f6e2d6772656564793a302e32" + "222673f1"

func TestFormat1StillOpens(t *testing.T) {
	data, err := hex.DecodeString(format1)
	if err != nil {
		t.Fatal(err)
	}
	var l Learner
	if err := l.UnmarshalBinary(data); err != nil {
		t.Fatal(err)
	} else if l.String() != "epsilon-greedy:0.2" || !(gap(chances(&l), []float64{0.1, 0, 0.9}) < 1e-15) {
		t.Errorf("%s has %v", &l, chances(&l))
	}
}

func sealed(t *testing.T, version uint16, payload []byte) []byte {
	data, err := artifact.Policy.Seal(version, payload)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestDamagedStateIsRefused(t *testing.T) {
	l := trained(t, mustSpec(t, "ucb1"), rand.New(rand.NewPCG(20, 20)))
	data := saved(t, l)
	first, _ := hex.DecodeString(format1)
	for _, data := range [][]byte{data, first} {
		for i := range data {
			flipped := slices.Clone(data)
			if flipped[i] ^= 1 << (i % 8); l.UnmarshalBinary(flipped) == nil || l.UnmarshalBinary(data[:i]) == nil {
				t.Errorf("damage at byte %d was not noticed", i)
			}
		}
	}
	if err := l.UnmarshalBinary(sealed(t, 2, artifact.Payload(data))); err == nil || !strings.Contains(err.Error(), "format 2") {
		t.Errorf("a later format gives the error %v", err)
	}
	if !slices.Equal(saved(t, l), data) {
		t.Error("refused data changed the policy")
	}
}

// FuzzUnmarshalBinary seals its data, since the checksum would stop all of it.
func FuzzUnmarshalBinary(f *testing.F) {
	for _, spec := range policySpecs(f) {
		data := saved(f, trained(f, spec, rand.New(rand.NewPCG(21, 21))))
		f.Add(artifact.Payload(data))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		var l Learner
		if l.UnmarshalBinary(sealed(t, stateVersion, body)) != nil || l.Arms() > 1000 {
			return
		}
		rng := rand.New(rand.NewPCG(22, 22))
		for range 5 {
			l.Update(l.SelectArm(rng), rng.Float64())
		}
		if !isDistribution(chances(&l)) {
			t.Fatalf("%s gives %v", &l, chances(&l))
		}
	})
}
