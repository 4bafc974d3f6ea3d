package store

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/adloop/adloop/internal/ad"
)

func randomSlate(rng *rand.Rand) *ad.Slate {
	spread := func(from, to float64) float64 { return math.Pow(10, from+(to-from)*rng.Float64()) }
	s := &ad.Slate{Level: spread(-6, 0), Weights: ad.Weights{Performance: spread(-2, 3), Quality: rng.Float64(), Duplicate: 0.5}}
	for range 1 + rng.IntN(30) {
		s.Entries = append(s.Entries, ad.Entry{
			Candidate: rng.Int32() >> rng.IntN(31), Duplicate: rng.IntN(2) == 0, Probability: []float64{0, 1, spread(-15, 0)}[rng.IntN(3)],
			Performance: spread(-9, 0), Evidence: spread(-3, 9), Quality: rng.Float64(), Novelty: rng.Float64(),
		})
	}
	return s
}

func TestSlatesReadBackWithinTheirPrecision(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	near := func(a, b, by float64) bool { return math.Abs(a-b) <= by }
	for range 2000 {
		s := randomSlate(rng)
		read, err := decodeSlate(encodeSlate(s))
		if err != nil || len(read.Entries) != len(s.Entries) || !near(read.Level/s.Level, 1, 1e-7) {
			t.Fatalf("%+v reads as %+v, %v", s, read, err)
		}
		for i, want := range s.Entries {
			got := read.Entries[i]
			if got.Candidate != want.Candidate || got.Duplicate != want.Duplicate ||
				!near(got.Probability, want.Probability, 1e-9) || (got.Probability > 0) != (want.Probability > 0) ||
				!near(got.Performance/want.Performance, 1, 3e-5) || !near(got.Evidence/want.Evidence, 1, 6e-4) ||
				!near(got.Quality, want.Quality, 6e-5) || !near(got.Novelty, want.Novelty, 6e-5) ||
				!near(read.Score(got), s.Score(want), 1e-4*(1+math.Abs(s.Score(want)))) {
				t.Fatalf("%+v reads as %+v", want, got)
			}
		}
	}
}

func TestAnySlateThatIsWrittenCanBeRead(t *testing.T) {
	for _, x := range []float64{0, -1, 1e300, math.Inf(1), math.NaN()} {
		s := &ad.Slate{Level: 0.01, Entries: []ad.Entry{{Candidate: 7, Probability: x, Performance: x, Evidence: x, Quality: x, Novelty: x}}}
		if read, err := decodeSlate(encodeSlate(s)); err != nil || read.Entries[0].Candidate != 7 {
			t.Errorf("a slate of %g reads as %+v, %v", x, read, err)
		}
	}
}

func FuzzDecodeSlate(f *testing.F) {
	lineup, odds := encodeSlate(randomSlate(rand.New(rand.NewPCG(3, 4))))
	f.Add(lineup, odds)
	f.Add(lineup, odds[:len(odds)-1])
	f.Add(append([]byte{0xff, 0xff, 0xff, 0xff}, lineup[4:]...), odds)
	f.Add([]byte("[]"), odds)
	f.Fuzz(func(t *testing.T, lineup, odds []byte) {
		s, err := decodeSlate(lineup, odds)
		if err != nil {
			return
		}
		if _, err := json.Marshal(s.Explain(&ad.Decision{Candidate: -1}, func(int32) *ad.Candidate { return &ad.Candidate{} })); err != nil {
			t.Fatalf("%+v cannot be exported: %v", s, err)
		}
		if again, err := decodeSlate(encodeSlate(s)); err != nil || !reflect.DeepEqual(again, s) {
			t.Fatalf("%+v becomes %+v, %v", s, again, err)
		}
	})
}
