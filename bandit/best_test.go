package bandit

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/adloop/adloop/internal/testdata"
)

func gap(a, b []float64) (worst float64) {
	for i := range a {
		worst = max(worst, math.Abs(a[i]-b[i]))
	}
	return worst
}

func logUniform(rng *rand.Rand, low, high float64) float64 {
	return low * math.Pow(high/low, rng.Float64())
}

// campaign returns n distinct arms that are all in play, as a server sees them, and their scale.
// Their widths differ up to 100-fold.
func campaign(rng *rand.Rand, n int) ([]Arm, float64) {
	level := logUniform(rng, 0.0005, 0.2)
	arms := make([]Arm, n)
	for i := range arms {
		alpha := logUniform(rng, 10, 1e5)
		rate := level * math.Exp(rng.NormFloat64()/math.Sqrt(alpha)/2)
		arms[i] = Arm{Alpha: alpha, Beta: alpha/rate - alpha, Bonus: 0.01 * rng.Float64(), Pulls: alpha / rate}
	}
	return arms, 1 / level
}

func TestBestProbabilitiesMatchQuadrature(t *testing.T) {
	data, err := os.ReadFile(testdata.Path(t, "expected/pbest_expected.json"))
	if err != nil {
		t.Fatal(err)
	}
	var file struct {
		Cases []struct {
			Name        string
			Alpha, Beta []float64
			Best        []float64 `json:"p_best"`
		}
	}
	if err := json.Unmarshal(data, &file); err != nil || len(file.Cases) == 0 {
		t.Fatalf("no cases: %v", err)
	}
	for _, c := range file.Cases {
		arms, got := make([]Arm, len(c.Alpha)), make([]float64, len(c.Alpha))
		for i := range arms {
			arms[i] = Arm{Alpha: c.Alpha[i], Beta: c.Beta[i]}
		}
		BestProbabilities(got, arms, 1)
		exact := gap(got, c.Best)
		thompson{1}.Probabilities(got, arms, Options{Scale: 1})
		served := gap(got, c.Best)
		t.Logf("%s: off by %.1e, and by %.1e when serving", c.Name, exact, served)
		if !(exact <= 1e-5 && served <= 1e-3) {
			t.Errorf("%s is too far off", c.Name)
		}
	}
}

// slowBest integrates density times CDFs by the midpoint rule. It needs Alpha and Beta of 2 or more.
func slowBest(arms []Arm, scale float64) []float64 {
	const steps = 1500
	best := make([]float64, len(arms))
	for i, a := range arms {
		own := distuv.Beta{Alpha: a.Alpha, Beta: a.Beta}
		low, high := max(own.Mean()-7*own.StdDev(), 0), min(own.Mean()+12*own.StdDev(), 1)
		step := (high - low) / steps
		for x := low + step/2; x < high; x += step {
			p := own.Prob(x) * step
			for j, b := range arms {
				if j != i && p > 1e-13 {
					p *= distuv.Beta{Alpha: b.Alpha, Beta: b.Beta}.CDF(x + (a.Bonus-b.Bonus)/scale)
				}
			}
			best[i] += p
		}
	}
	return best
}

func TestBestProbabilitiesMatchSlowVersion(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 4))
	for range 60 {
		arms, scale := campaign(rng, 2+rng.IntN(5))
		for i, a := range arms { // Keep the widths within what the slow version's steps resolve.
			shrink := 1 / math.Pow(a.Alpha, 0.35)
			arms[i].Alpha, arms[i].Beta = a.Alpha*shrink, a.Beta*shrink
		}
		got := make([]float64, len(arms))
		BestProbabilities(got, arms, scale)
		if want := slowBest(arms, scale); !(gap(got, want) < 1e-5) {
			t.Errorf("%v gives %v, want %v", arms, got, want)
		}
	}
}

func TestBestProbabilitiesMatchClosedForms(t *testing.T) {
	for _, c := range []struct {
		arms  []Arm
		scale float64
		want  []float64
	}{
		// Among Beta(α, 1) draws, each wins in proportion to its α.
		{[]Arm{{Alpha: .02, Beta: 1}, {Alpha: .03, Beta: 1}, {Alpha: .05, Beta: 1}}, 1, []float64{.2, .3, .5}},
		{[]Arm{{Alpha: 1e9, Beta: 1}, {Alpha: 3e9, Beta: 1}}, 1, []float64{.25, .75}},
		{[]Arm{{Alpha: 1, Beta: .3}, {Alpha: 1, Beta: .9}}, 1, []float64{.75, .25}},
		{[]Arm{{Alpha: 1, Beta: 1e20}, {Alpha: 1, Beta: 3e20}}, 1, []float64{.75, .25}},
		{[]Arm{{Alpha: 1, Beta: 100}, {Alpha: 1, Beta: 300}}, -1, []float64{.25, .75}},
		{[]Arm{{Alpha: 1, Beta: 1, Bonus: 1}, {Alpha: 1, Beta: 1}}, 2, []float64{.875, .125}},
		{[]Arm{{Alpha: 3e100, Beta: 7e100}, {Alpha: 1, Beta: 1}}, 1, []float64{.3, .7}},
		{[]Arm{{Alpha: 3e100, Beta: 7e100}, {Alpha: 4e100, Beta: 6e100}}, 1, []float64{0, 1}},
	} {
		got := make([]float64, len(c.arms))
		if BestProbabilities(got, c.arms, c.scale); !(gap(got, c.want) < 1e-5) {
			t.Errorf("%v gives %v, want %v", c.arms, got, c.want)
		}
	}
}

func TestThompsonMatchesMonteCarlo(t *testing.T) {
	const draws = 60_000
	rng := rand.New(rand.NewPCG(5, 5))
	for round := range 20 {
		arms, scale := campaign(rng, 2+round/2)
		spread := []float64{1, 0.4}[round%2]
		for i := range arms {
			if round%4 < 2 {
				scale, arms[i] = 2, Arm{Alpha: logUniform(rng, .2, 20), Beta: logUniform(rng, .3, 20), Bonus: rng.Float64()}
			}
		}
		arms = append(arms, arms[0], arms[0])
		laws := make([]distuv.Beta, len(arms))
		for i, a := range arms { // by the method of moments
			law := distuv.Beta{Alpha: a.Alpha, Beta: a.Beta}
			n := law.Mean()*(1-law.Mean())/(law.Variance()*spread*spread) - 1
			laws[i] = distuv.Beta{Alpha: n * law.Mean(), Beta: n * (1 - law.Mean()), Src: rng}
		}
		wins, scores := make([]float64, len(arms)), make([]float64, len(arms))
		for range draws {
			for i, law := range laws {
				scores[i] = scale*law.Rand() + arms[i].Bonus
			}
			wins[slices.Index(scores, slices.Max(scores))] += 1.0 / draws
		}
		for i, p := range probabilities(thompson{spread}, arms, Options{Scale: scale}) {
			if !(math.Abs(p-wins[i]) < 1e-3+4*math.Sqrt(p*(1-p)/draws)) {
				t.Errorf("arm %d of %v has probability %v but won %v", i, arms, p, wins[i])
			}
		}
	}
}

// mixedArms returns arms of many kinds: as served, of like widths, and with hardly any data.
func mixedArms(rng *rand.Rand) ([]Arm, float64) {
	arms, scale := campaign(rng, int(logUniform(rng, 2, 60)))
	kind, size := rng.IntN(4), logUniform(rng, 3, 1e4)
	for i := range arms {
		switch alpha := size * logUniform(rng, 1, 3); kind {
		case 0:
			arms[i].Bonus *= 20
		case 1:
			arms[i] = Arm{Alpha: alpha, Beta: alpha * (scale - 1) * math.Exp(rng.NormFloat64()/math.Sqrt(size))}
		case 2:
			arms[i] = Arm{Alpha: logUniform(rng, .1, 50), Beta: logUniform(rng, .3, 50), Bonus: rng.Float64() * scale * float64(i%2) / 4}
		}
	}
	for range rng.IntN(2) * rng.IntN(30) {
		arms = append(arms, arms[0])
	}
	return arms, scale
}

func TestPrecisionsKeepTheirPromises(t *testing.T) {
	finest := precision{tail: 22, cellError: 1e-10, peizerFrom: 3000, cubicFrom: math.Inf(1)}
	rng := rand.New(rand.NewPCG(6, 6))
	var exact, served, servedThin float64
	for round := range 250 {
		arms, scale := mixedArms(rng)
		if round == 0 {
			arms, scale = campaign(rng, 500)
		}
		got, want := make([]float64, len(arms)), make([]float64, len(arms))
		bestProbabilities(want, arms, scale, 1, &finest)
		BestProbabilities(got, arms, scale)
		exact = max(exact, gap(got, want))
		off := gap(probabilities(thompson{1}, arms, Options{Scale: scale}), want)
		if slices.ContainsFunc(arms, func(a Arm) bool { return min(a.Alpha, a.Beta) < 3 }) {
			servedThin = max(servedThin, off)
		} else {
			served = max(served, off)
		}
	}
	t.Logf("the worst error is %.1e, and when serving %.1e, or %.1e with hardly any data", exact, served, servedThin)
	if !(exact < 1e-5 && served < 1e-3 && servedThin < 5e-3) {
		t.Fail()
	}
}

func benchmarkCampaigns(b *testing.B, n int, run func(dst []float64, arms []Arm, scale float64)) {
	rng := rand.New(rand.NewPCG(7, uint64(n)))
	var sets [256][]Arm
	var scales [256]float64
	for i := range sets {
		sets[i], scales[i] = campaign(rng, n)
	}
	dst := make([]float64, n)
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		run(dst, sets[i%len(sets)], scales[i%len(sets)])
	}
}

func BenchmarkBestProbabilities(b *testing.B) {
	for _, n := range []int{4, 10, 50, 500} {
		b.Run(fmt.Sprint(n), func(b *testing.B) { benchmarkCampaigns(b, n, BestProbabilities) })
	}
}

func BenchmarkRules(b *testing.B) {
	for _, spec := range []string{"thompson", "thompson:0.4", "epsilon-greedy", "softmax", "ucb1"} {
		rule := mustParse(b, spec)
		for _, n := range []int{4, 20, 40, 500} {
			b.Run(fmt.Sprintf("%s/%d", rule, n), func(b *testing.B) {
				benchmarkCampaigns(b, n, func(dst []float64, arms []Arm, scale float64) {
					rule.Probabilities(dst, arms, Options{Scale: scale, TopK: 5, Floor: 0.02})
				})
			})
		}
	}
}

// segment returns n arms with equal bonuses, as a report of displays and clicks gives them.
func segment(rng *rand.Rand, n int) []Arm {
	arms, kind := make([]Arm, n), rng.IntN(4)
	level, prior, size := logUniform(rng, 1e-4, 0.95), logUniform(rng, 0.2, 5), logUniform(rng, 1, 1e7)
	for i := range arms {
		displays := size * logUniform(rng, 1, 3)
		if kind >= 2 {
			displays = logUniform(rng, 1, 1e7) - 1
		}
		rate := level * math.Exp(rng.NormFloat64()*[]float64{0.3, 1 / math.Sqrt(1+level*displays)}[kind%2])
		clicks := math.Floor(min(rate, 1) * displays)
		arms[i] = Arm{Alpha: prior + clicks, Beta: prior + displays - clicks}
	}
	return arms
}

func TestDescentMatchesRace(t *testing.T) {
	finest := precision{tail: 20, cellError: 1e-9, peizerFrom: 3000, cubicFrom: math.Inf(1)}
	rng := rand.New(rand.NewPCG(9, 9))
	const rounds = 400
	worst, declined := 0.0, 0
	for round := range rounds {
		arms := segment(rng, int(logUniform(rng, 2, 40)))
		if round < 2 {
			arms = segment(rng, 500)
		}
		scale, spread := []float64{1, 1, -1}[round%3], []float64{1, 1, 1, 0.4}[round%4]
		got, want := make([]float64, len(arms)), make([]float64, len(arms))
		if !descend(got, arms, scale, spread) {
			declined++
			continue
		}
		bestProbabilities(want, arms, scale, spread, &finest)
		if !(gap(got, want) < 1e-5) {
			t.Errorf("%v gives %v, want %v", arms, got, want)
		}
		worst = max(worst, gap(got, want))
	}
	if t.Logf("the worst error is %.1e, and %d of %d were left to the race", worst, declined, rounds); declined > rounds/100 {
		t.Fail()
	}
}

func BenchmarkBestProbabilitiesWithoutBonuses(b *testing.B) {
	for _, n := range []int{2, 10, 50, 1000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			rng, sets, dst := rand.New(rand.NewPCG(10, 10)), make([][]Arm, 256), make([]float64, n)
			for i := range sets {
				sets[i] = segment(rng, n)
			}
			for i := 0; b.Loop(); i++ {
				BestProbabilities(dst, sets[i%len(sets)], 1)
			}
		})
	}
}
