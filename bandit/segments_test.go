package bandit

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat/distuv"
)

func ExamplePosteriors() {
	counts := []Count{{Displays: 1000, Clicks: 20}, {Displays: 1000, Clicks: 30}}
	for _, p := range Posteriors(counts, make([]Prior, len(counts))) {
		fmt.Printf("%.3f (%.3f to %.3f), best with probability %.2f\n", p.Mean, p.Low, p.High, p.PBest)
	}
	// Output:
	// 0.021 (0.013 to 0.031), best with probability 0.08
	// 0.031 (0.021 to 0.043), best with probability 0.92
}

func TestCredibleIntervalsCutOffTheirTails(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 20_000 {
		alpha, beta := 0.01*math.Pow(1e8, rng.Float64()), 0.01*math.Pow(1e9, rng.Float64())
		low, high := credibleInterval(alpha, beta)
		for tail, x := range map[float64]float64{0.025: low, 0.975: high} {
			// Near 1 the floats are too coarse to hit the quantile, so it need only lie between neighbours.
			below, above := mathext.RegIncBeta(alpha, beta, x*(1-1e-15)), mathext.RegIncBeta(alpha, beta, min(x*(1+1e-15), 1))
			if !(below < tail+1e-5 && above > tail-1e-5) {
				t.Fatalf("Beta(%g, %g) has %g of its mass below %g, not %g", alpha, beta, below, x, tail)
			}
		}
	}
	for _, n := range []float64{1, 1e9, 1e15} {
		if low, high := credibleInterval(1, n); math.Abs(low/-math.Expm1(math.Log(0.975)/n)-1) > 1e-5 || math.Abs(high/-math.Expm1(math.Log(0.025)/n)-1) > 1e-5 {
			t.Errorf("Beta(1, %g): %g to %g", n, low, high)
		}
		if low, high := credibleInterval(1e14, 1e14+n); math.Abs((high-low)/(2*1.959964*math.Sqrt(1e14*(1e14+n)/(2e14+n))/(2e14+n))-1) > 1e-3 {
			t.Errorf("Beta(1e14, 1e14 + %g): %g to %g", n, low, high)
		}
	}
}

// An audience is a kind of simulated table. Logits are the rate's, plus normal effects with these deviations.
type audience struct {
	name           string
	segments, ads  int
	rate, displays float64 // displays is the median for an ad in a segment
	adEffect       float64
	taste          float64 // of a segment for an ad
	odd            float64 // the share of segments whose tastes have the deviation 1 instead
	most           float64 // regret under empirical priors, over that under flat ones
}

func (w audience) draw(rng *rand.Rand) (table [][]Count, rates [][]float64) {
	ads := make([]float64, w.ads)
	for a := range ads {
		ads[a] = math.Log(w.rate/(1-w.rate)) + w.adEffect*rng.NormFloat64()
	}
	for s := range w.segments {
		level, size, taste := 0.4*rng.NormFloat64(), w.displays*math.Exp(rng.NormFloat64()), w.taste
		if float64(s) < w.odd*float64(w.segments) {
			taste = 1
		}
		table, rates = append(table, make([]Count, w.ads)), append(rates, make([]float64, w.ads))
		for a := range ads {
			rates[s][a] = 1 / (1 + math.Exp(-ads[a]-level-taste*rng.NormFloat64()))
			if displays := math.Round(size * (0.5 + rng.Float64())); displays > 0 {
				table[s][a] = Count{int64(displays), int64(distuv.Binomial{N: displays, P: rates[s][a], Src: rng}.Rand())}
			}
		}
	}
	return table, rates
}

// A segmentOutcome sums what a kind of prior makes of some segments.
type segmentOutcome struct{ ideal, best, drawn, covered, cells float64 }

func (o *segmentOutcome) add(posteriors []Posterior, rates []float64) {
	best, ideal := 0, 0.0
	for a, p := range posteriors {
		if p.PBest > posteriors[best].PBest {
			best = a
		}
		if o.cells++; p.Low <= rates[a] && rates[a] <= p.High {
			o.covered++
		}
		ideal, o.drawn = max(ideal, rates[a]), o.drawn+p.PBest*rates[a]
	}
	o.ideal, o.best = o.ideal+ideal, o.best+rates[best]
}

func TestEmpiricalPriorsAgainstFlatOnes(t *testing.T) {
	for _, w := range []audience{
		{"thin, alike", 200, 10, 0.02, 100, 0.3, 0, 0, 0.1},
		{"thin, a little different", 200, 10, 0.02, 100, 0.3, 0.2, 0, 0.6},
		{"thin, a few segments", 5, 10, 0.02, 100, 0.3, 0.2, 0, 0.9},
		{"thin, two ads", 200, 2, 0.02, 100, 0.3, 0.2, 0, 0.8},
		{"thin, high rates", 200, 10, 0.4, 5, 0.5, 0.2, 0, 0.5},
		{"thin, unrelated", 200, 10, 0.02, 100, 0, 1, 0, 1.03},
		{"thick, unrelated", 200, 10, 0.02, 3000, 0, 1, 0, 1.05},
		{"unrelated, a few segments", 3, 10, 0.02, 1000, 0, 1, 0, 1.05},
		{"unrelated, two ads", 200, 2, 0.02, 1000, 0, 1, 0, 1.05},
		// Only the odd segments are scored. They pay for the others' gain until their own counts set them apart.
		{"the odd 2%, thin", 200, 10, 0.02, 100, 0.3, 0, 0.02, 2},
		{"the odd 2%, thick", 200, 10, 0.02, 3000, 0.3, 0, 0.02, 1.05},
	} {
		rng := rand.New(rand.NewPCG(1, 2))
		var flat, borrowed segmentOutcome
		for range max(2000/w.segments, int(w.odd*4000)) {
			table, rates := w.draw(rng)
			for s, priors := range EmpiricalPriors(table) {
				if w.odd == 0 || float64(s) < w.odd*float64(w.segments) {
					flat.add(Posteriors(table[s], make([]Prior, w.ads)), rates[s])
					borrowed.add(Posteriors(table[s], priors), rates[s])
				}
			}
		}
		lost := func(clicks float64) float64 { return 100 * (1 - clicks/flat.ideal) }
		t.Logf("%-28s clicks lost by the best ad %5.2f%% → %5.2f%%, by draws %5.2f%% → %5.2f%%; intervals cover %.3f → %.3f", w.name,
			lost(flat.best), lost(borrowed.best), lost(flat.drawn), lost(borrowed.drawn), flat.covered/flat.cells, borrowed.covered/borrowed.cells)
		if !(lost(borrowed.best) < w.most*lost(flat.best)+0.2 && lost(borrowed.drawn) < w.most*lost(flat.drawn)+0.2 && (w.most > 1.5 || borrowed.covered > 0.92*borrowed.cells)) {
			t.Errorf("%s: the loss must be at most %g times the flat prior's, and intervals must hold", w.name, w.most)
		}
	}
}

func TestAnyTableGivesPosteriors(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 3))
	for range 1500 {
		table, ads := make([][]Count, 1+rng.IntN(4)), 1+rng.IntN(4)
		for s := range table {
			for range ads {
				displays := int64(math.Pow(1e13, rng.Float64())) * rng.Int64N(2)
				table[s] = append(table[s], Count{displays, []int64{0, displays, rng.Int64N(displays + 1), displays / 1000}[rng.IntN(4)]})
			}
		}
		for s, priors := range EmpiricalPriors(table) {
			sum := 0.0
			for _, p := range Posteriors(table[s], priors) {
				own := float64(p.Clicks) / float64(p.Displays)
				if sum += p.PBest; !(0 <= p.Low && p.Low <= p.High && p.High <= 1 && p.Alpha > 0 && p.Beta > 0) || p.Clicks > 1e6 && math.Abs(p.Mean/own-1) > 0.01 {
					t.Fatalf("%v: segment %d has %+v", table, s, p)
				}
			}
			if !(math.Abs(sum-1) < 1e-9) {
				t.Fatalf("%v: P(best) of segment %d adds up to %g", table, s, sum)
			}
		}
	}
}
