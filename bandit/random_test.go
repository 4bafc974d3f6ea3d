package bandit

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"
)

// checkLaw counts draws between quantiles that reach far into both tails.
func checkLaw(t *testing.T, draws int, draw func() float64, quantile func(float64) float64) {
	t.Helper()
	shares := []float64{1e-5, 1e-4, 1e-3, 0.01, 0.05, 0.15, 0.3, 0.45, 0.5, 0.55, 0.7, 0.85, 0.95, 0.99, 1 - 1e-3, 1 - 1e-4, 1 - 1e-5}
	edges, counts := make([]float64, len(shares)), make([]float64, len(shares)+1)
	for i, share := range shares {
		edges[i] = quantile(share)
	}
	for range draws {
		i, _ := slices.BinarySearch(edges, draw())
		counts[i]++
	}
	under, n := 0.0, float64(draws)
	for i, share := range shares {
		if under += counts[i]; math.Abs(under-n*share) > 1+4*math.Sqrt(n*share*(1-share)) {
			t.Errorf("%v of %d draws are below the %v quantile", under, draws, share)
		}
	}
}

func TestNormalDraws(t *testing.T) {
	s := stream(23)
	checkLaw(t, 3_000_000, s.normal, distuv.UnitNormal.Quantile)
	beyond := distuv.UnitNormal.Survival(tailStart)
	checkLaw(t, 100_000, s.normalTail, func(p float64) float64 { return -distuv.UnitNormal.Quantile((1 - p) * beyond) })
	top := layers[layerCount-1].width
	if base := tailStart*bell(tailStart) + beyond*math.Sqrt(2*math.Pi); math.Abs(base/layerArea-1) > 1e-9 || math.Abs(top*(1-bell(top))/layerArea-1) > 1e-9 {
		t.Errorf("the lowest layer's area is %v and the highest's %v, want %v", base, top*(1-bell(top)), layerArea)
	}
}

func TestGammaDraws(t *testing.T) {
	for _, shape := range []float64{0.2, 1, 2.5, 40, 3000} {
		s, laws, drawn := stream(24), []gammaLaw{newGammaLaw(shape)}, make([]float64, 1)
		law := distuv.Gamma{Alpha: shape, Beta: 1}
		checkLaw(t, 300_000, func() float64 { s.gammas(drawn, laws); return law.CDF(drawn[0]) }, func(p float64) float64 { return p })
	}
}

func TestStudentCDF(t *testing.T) {
	for _, freedom := range []float64{20, 21, 50, 1e4} {
		for x := -12.0; x < 12; x += 0.1 {
			if got, want := studentCDF(freedom, x), (distuv.StudentsT{Sigma: 1, Nu: freedom}).CDF(x); !(math.Abs(got-want) < 2e-7) {
				t.Fatalf("with %v degrees of freedom the CDF at %v is %v, want %v", freedom, x, got, want)
			}
		}
	}
}

func TestKernelsMatchPortableOnes(t *testing.T) {
	rng := rand.New(rand.NewPCG(25, 25))
	for count := 1; count <= maxSquadArms; count++ {
		rows := make([]row, count)
		var luck [lanes]float64
		for i := range rows {
			for lane := range lanes {
				rows[i].pulls[lane], rows[i].sum[lane], luck[lane] = float64(1+rng.IntN(3)), float64(rng.IntN(3)-lane%2*9)*(1+1e-14*rng.Float64()), rng.Float64()
			}
			want := rows[i]
			ucb1LinesPortable(&want)
			if ucb1Lines(&rows[i]); rows[i] != want {
				t.Fatalf("the lines are %v, want %v", rows[i], want)
			}
		}
		var top, wantTop [lanes]uint64
		topArms(&top, rows, 1.7)
		topArmsPortable(&wantTop, rows, 1.7)
		for i := range rows {
			rows[i].base = rows[i].slope
		}
		var drawn, wantDrawn [lanes]int64
		drawArms(&drawn, rows, &luck)
		drawArmsPortable(&wantDrawn, rows, &luck)
		if top != wantTop || drawn != wantDrawn {
			t.Fatalf("%d rows give %b and %v, want %b and %v", count, top, drawn, wantTop, wantDrawn)
		}
	}
}
