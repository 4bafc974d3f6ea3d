package bandit

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mathext"

	"github.com/adloop/adloop/internal/stats"
)

// EmpiricalPriors returns a prior for each count of a table that has a row for each segment and a
// column for each ad, so that thin segments borrow from the rest.
//
// On the logit scale, a prior's centre is the segment's level plus the ad's effect in the other segments.
// Its width is how far this segment strays from that pattern. The widths are learned as a mixture,
// so a segment with tastes of its own keeps them even when all others agree.
func EmpiricalPriors(table [][]Count) [][]Prior {
	if len(table) == 0 {
		return nil
	}
	const rounds, sweeps = 4, 5
	p := newPattern(table)
	for round := range rounds {
		if round > 0 {
			p.fitStraying()
		}
		for range sweeps {
			p.fitEffects(&p.ads, &p.segments, func(a, s int) (int, int) { return s, a })
			p.fitEffects(&p.segments, &p.ads, func(s, a int) (int, int) { return s, a })
		}
	}
	priors := make([][]Prior, len(table))
	for s, row := range table {
		priors[s] = make([]Prior, len(row))
		for a := range row {
			rate, doubt := p.predict(s, a)
			priors[s][a] = priorAround(rate, p.straying[s]+doubt)
			priors[s][a].Shared = 1 / p.segments.precision[s]
		}
	}
	return priors
}

// strayings are the variances, of the logit, by which a segment may differ from the pattern.
var strayings = [...]float64{widestPrior, 1, 1.0 / 4, 1.0 / 16, 1.0 / 64, 1.0 / 256, 1.0 / 4096}

// widestPrior is worth a quarter of a click.
const widestPrior = 4

// priorAround returns the Beta with this mean whose logit has about this variance.
func priorAround(rate, variance float64) Prior {
	variance = min(variance, widestPrior)
	return Prior{Alpha: 1 / (variance * (1 - rate)), Beta: 1 / (variance * rate)}
}

// A pattern is the logistic model base + segment + ad, fitted by penalised quasi-likelihood.
// Unlike ctr.Fit it learns its penalties, and gives each effect's precision.
type pattern struct {
	table         [][]Count
	base          float64
	segments, ads effects
	straying      []float64 // for each segment
}

// effects are normal around 0, with a variance that is learned too.
type effects struct {
	value, precision []float64
	variance         float64
}

func newPattern(table [][]Count) *pattern {
	clicks, misses := 0.5, 0.5
	for _, row := range table {
		for _, c := range row {
			clicks, misses = clicks+float64(c.Clicks), misses+float64(c.Displays-c.Clicks)
		}
	}
	newEffects := func(n int) effects { return effects{make([]float64, n), make([]float64, n), 1} }
	return &pattern{
		table: table, base: math.Log(clicks / misses), segments: newEffects(len(table)), ads: newEffects(len(table[0])),
		straying: slices.Repeat([]float64{0.1}, len(table)),
	}
}

// rateAt is the logistic function, kept clear of 0 and 1.
func rateAt(logit float64) float64 { return stats.Sigmoid(min(max(logit, -30), 30)) }

// evidence returns the slope and the curvature of a count's log likelihood in its logit. The more
// a segment strays, the less its counts say of the pattern.
func (p *pattern) evidence(s, a int, logit float64) (slope, information float64) {
	c, rate := p.table[s][a], rateAt(logit)
	information = float64(c.Displays) * rate * (1 - rate)
	weight := 1 / (1 + p.straying[s]*information)
	return weight * (float64(c.Clicks) - float64(c.Displays)*rate), weight * information
}

// fitEffects takes one Newton step for each of own, with the other effects held.
func (p *pattern) fitEffects(own, other *effects, cell func(own, other int) (segment, ad int)) {
	var sum, weights float64
	for i, value := range own.value {
		slope, precision := -value/own.variance, 1/own.variance
		for j, effect := range other.value {
			if s, a := cell(i, j); p.table[s][a].Displays > 0 {
				more, information := p.evidence(s, a, p.base+value+effect)
				slope, precision = slope+more, precision+information
			}
		}
		own.value[i], own.precision[i] = value+min(max(slope/precision, -1), 1), precision
		sum, weights = sum+own.value[i], weights+1-1/(precision*own.variance)
	}
	// The mean moves into the base, and the variance follows MacKay's rule. One made-up effect steadies both.
	mean, squares := sum/(weights+1), 0.5
	for i, value := range own.value {
		own.value[i] -= mean * (1 - 1/(own.precision[i]*own.variance))
		squares += value * value
	}
	p.base += mean
	own.variance = squares / (weights + 1)
}

// predict returns the rate that the pattern expects, with the ad's effect as the other segments show it,
// and the variance of that effect.
func (p *pattern) predict(s, a int) (rate, doubt float64) {
	logit := p.base + p.segments.value[s] + p.ads.value[a]
	slope, information := p.evidence(s, a, logit)
	doubt = 1 / max(p.ads.precision[a]-information, 1/p.ads.variance)
	return rateAt(logit - min(max(doubt*slope, -2), 2)), doubt
}

// fitStraying finds by EM how common each of the strayings is, and gives each segment its expected one.
func (p *pattern) fitStraying() {
	type mixture = [len(strayings)]float64
	likelihoods := make([]mixture, len(p.table))
	for s := range likelihoods {
		likelihoods[s] = p.likelihoods(s)
	}
	var shares mixture
	floats.AddConst(1, shares[:])
	for range 100 {
		var next mixture
		floats.AddConst(0.25, next[:]) // none is ever ruled out
		for s := range likelihoods {
			chances := likelihoods[s]
			floats.Mul(chances[:], shares[:])
			total := floats.Sum(chances[:])
			floats.AddScaled(next[:], 1/total, chances[:])
			p.straying[s] = floats.Dot(chances[:], strayings[:]) / total
		}
		shares = next
	}
}

// likelihoods returns the beta-binomial likelihood of a segment's counts under each straying, over the greatest.
func (p *pattern) likelihoods(s int) (logs [len(strayings)]float64) {
	var levelInformation [len(strayings)]float64
	for a, c := range p.table[s] {
		if c.Displays == 0 {
			continue
		}
		rate, doubt := p.predict(s, a)
		// Beyond this many displays a rate is as good as known, and the logs would lose their digits.
		scale := min(1, 1e10/float64(c.Displays))
		clicks, misses := scale*float64(c.Clicks), scale*float64(c.Displays-c.Clicks)
		information := (clicks + misses) * rate * (1 - rate)
		for k, straying := range strayings {
			prior := priorAround(rate, straying+doubt)
			logs[k] += mathext.Lbeta(prior.Alpha+clicks, prior.Beta+misses) - mathext.Lbeta(prior.Alpha, prior.Beta)
			levelInformation[k] += information / (1 + (straying+doubt)*information)
		}
	}
	// The level was fitted to these very counts, which flatters the narrow priors. Laplace's term undoes that.
	for k, information := range levelInformation {
		logs[k] -= math.Log1p(p.segments.variance*information) / 2
	}
	greatest := slices.Max(logs[:])
	for k := range logs {
		logs[k] = math.Exp(logs[k] - greatest)
	}
	return logs
}
