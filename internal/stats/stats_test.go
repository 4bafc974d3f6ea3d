package stats

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"
)

func TestExpAndSigmoidAgreeWithTheLibrary(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 100_000 {
		x := ExpRange * (2*rng.Float64() - 1) * math.Pow(rng.Float64(), 4)
		if got := Exp(x); !(math.Abs(got/math.Exp(x)-1) < 2e-13) {
			t.Fatalf("Exp(%v) = %v", x, got)
		}
		if got := Sigmoid(x); !(math.Abs(got*(1+math.Exp(-x))-1) < 2e-13 && math.Abs(Softplus(-x)+math.Log(got)) < 1e-12) || x < 10 && math.Abs(Logit(got)-x) > 1e-10 {
			t.Fatalf("Sigmoid(%v) = %v", x, got)
		}
	}
	if low := Sigmoid(math.Inf(-1)); !(low > 0 && low < 1e-300) || Sigmoid(math.Inf(1)) != 1 || Sigmoid(0) != 0.5 || !math.IsNaN(Sigmoid(math.NaN())) {
		t.Error("the ends or the middle of Sigmoid are wrong")
	}
}

// The interval is from Newcombe's "Two-sided confidence intervals for the single proportion", table II.
func TestWilson(t *testing.T) {
	const n, share = 263, 81.0 / 263
	low, high := Wilson(share, share*(1-share)/n, n, Z95)
	if !floats.EqualApprox([]float64{low, high}, []float64{0.2553, 0.3662}, 1e-4) || math.Abs(distuv.UnitNormal.CDF(Z95)-0.975) > 1e-15 {
		t.Errorf("got %v to %v", low, high)
	}
}

// One positive among two negatives has the AUC 0, 0.5 or 1, each as likely.
func TestChanceAUC(t *testing.T) {
	if got := ChanceAUC(1, 2); math.Abs(got*got-1.0/6) > 1e-15 {
		t.Errorf("got %v", got)
	}
}

func TestConjugateGradientsNeedOneStepForEachUnknown(t *testing.T) {
	for _, scale := range [][]float64{nil, {0.25, 0.3}} {
		c := ConjugateGradients{Times: func(product, v []float64) { product[0], product[1] = 4*v[0]+v[1], v[0]+3*v[1] }, Scale: scale, Steps: 2}
		if got := c.Solve([]float64{1, 2}); !floats.EqualApprox(got, []float64{1.0 / 11, 7.0 / 11}, 1e-14) {
			t.Errorf("got %v", got)
		}
	}
}
