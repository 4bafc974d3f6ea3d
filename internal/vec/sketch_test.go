package vec

import (
	"math"
	"math/rand/v2"
	"testing"
)

func randomVector(rng *rand.Rand) []float32 {
	v := make([]float32, Dims)
	for i := range v {
		v[i] = float32(rng.NormFloat64())
	}
	return v
}

func exactCosine(a, b []float32) float64 {
	var ab, aa, bb float64
	for i := range a {
		x, y := float64(a[i]), float64(b[i])
		ab, aa, bb = ab+x*y, aa+x*x, bb+y*y
	}
	return ab / math.Sqrt(aa*bb)
}

func TestSketchKeepsCosines(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		u, v, likeness := randomVector(rng), randomVector(rng), float32(rng.NormFloat64())
		for i := range v {
			v[i] += likeness * u[i]
		}
		a, b := NewSketch(u), NewSketch(v)
		if got, want := a.Cosine(&b), exactCosine(u, v); math.Abs(got-want) > 0.003 {
			t.Fatalf("cosine %v, want %v", got, want)
		}
		if stored, ok := SketchFromBytes(a.Bytes()); !ok || stored != a || stored.Cosine(&a) != 1 {
			t.Fatal("the sketch changed when stored")
		}
		if c := exactCosine(a.Floats(), u); c < 0.9999 {
			t.Fatalf("Floats has cosine %v with the vector", c)
		}
	}
}

func TestVectorsWithoutDirection(t *testing.T) {
	other := NewSketch([]float32{1})
	for _, v := range [][]float32{nil, {0, 0}, {1, float32(math.NaN())}, {1, float32(math.Inf(-1))}} {
		if s := NewSketch(v); !s.IsZero() || s.Cosine(&other) != 0 {
			t.Errorf("%v has a direction", v)
		}
	}
	if _, ok := SketchFromBytes(make([]byte, Dims-1)); ok {
		t.Error("a short sketch was accepted")
	}
}

func TestDotIsExact(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for round := range 1000 {
		var a, b [Dims]int8
		var want int32
		for i := range a {
			if a[i], b[i] = math.MinInt8, math.MinInt8; round > 0 {
				a[i], b[i] = int8(rng.Int()), int8(rng.Int())
			}
			want += int32(a[i]) * int32(b[i])
		}
		if fast, portable := dot(&a, &b), dotPortable(&a, &b); fast != want || portable != want {
			t.Fatalf("got %d and %d, want %d", fast, portable, want)
		}
	}
}

func BenchmarkCosine(b *testing.B) {
	rng := rand.New(rand.NewPCG(5, 6))
	x, y := NewSketch(randomVector(rng)), NewSketch(randomVector(rng))
	for b.Loop() {
		x.Cosine(&y)
	}
}
