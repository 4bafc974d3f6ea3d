package bandit

import (
	"math"
	"sync"

	"gonum.org/v1/gonum/integrate/quad"
)

// A descent works out P(best) for arms with equal bonuses, in far fewer steps than a race. On the
// logit scale every Beta density is smooth and has one peak, so Gauss's rule is precise on panels two
// deviations wide. Going down from the top, the same nodes give each arm's CDF F from its density f,
// and then its wins, ∫ f/F · ∏F.
type descent struct {
	peaks  []peak
	active []*peak
}

// A peak is a Beta posterior on the logit scale.
type peak struct {
	alpha, beta float64
	logMean     float64
	logRest     float64 // of 1 − mean
	logHeight   float64 // of the density at its mode
	high        float64 // a negligible share of the draws lie above this
	width       float64 // of the widest panel that resolves the density

	cdf, wins float64 // at the panel's top, and above it
	hazard    panel   // f/F at each node
}

const panelNodes = 8

type panel [panelNodes]float64

// gauss is Gauss's rule on [0, 1]. upTo[j] holds the weights that integrate from 0 to node j.
var gauss = func() (g struct {
	at, weight panel
	upTo       [panelNodes]panel
}) {
	quad.Legendre{}.FixedLocations(g.at[:], g.weight[:], 0, 1)
	for k, node := range g.at {
		lagrange := func(x float64) float64 {
			y := 1.0
			for _, other := range g.at {
				if other != node {
					y *= (x - other) / (node - other)
				}
			}
			return y
		}
		for j, end := range g.at {
			g.upTo[j][k] = quad.Fixed(lagrange, 0, end, panelNodes, quad.Legendre{}, 0)
		}
	}
	return g
}()

var descents = sync.Pool{New: func() any { return new(descent) }}

// descend reports false for the arms that need a race: those with different bonuses or extreme shapes.
func descend(dst []float64, arms []Arm, scale, spread float64) bool {
	if scale == 0 || len(arms) < 2 {
		return false
	}
	d := descents.Get().(*descent)
	defer descents.Put(d)
	if !d.enter(arms, finite(scale), spread) || !d.run() {
		return false
	}
	for i := range d.peaks {
		dst[i] = d.peaks[i].wins
	}
	return normalise(dst)
}

func (d *descent) enter(arms []Arm, scale, spread float64) bool {
	crowd := math.Log(float64(len(arms)))
	tail, deviations := precise.tail+crowd, 2/math.Sqrt(max(1, crowd/3)) // the best of many is narrower than each
	d.peaks = resize(d.peaks, len(arms))
	for i, a := range arms {
		alpha, beta := a.sampled(scale, spread)
		if a.Bonus != arms[0].Bonus || alpha < 0.01 || beta < 0.2 || min(alpha, beta) > 1e8 {
			return false
		}
		n, sharp := alpha+beta, alpha*beta/(alpha+beta)
		p := &d.peaks[i]
		*p = peak{alpha: alpha, beta: beta, cdf: 1, width: deviations / math.Sqrt(sharp+2)}
		p.logHeight = math.Log(sharp/(2*math.Pi))/2 + stirlingError(n) - stirlingError(alpha) - stirlingError(beta)
		mode := math.Log(alpha / beta)
		p.logMean, p.logRest = logRates(mode)
		// The log density is concave, so Newton's steps end beyond the point where it has fallen by tail.
		p.high = mode + min(math.Sqrt(2*tail/sharp), math.Log1p(2*tail/sharp)+1)
		for range 2 {
			logRate, logRest := logRates(p.high)
			p.high += (p.fall(logRate, logRest) + tail) / (beta*math.Exp(logRate) - alpha*math.Exp(logRest))
		}
	}
	return true
}

// fall returns the log of the density at a rate over that at the mode.
func (p *peak) fall(logRate, logRest float64) float64 {
	return p.alpha*(logRate-p.logMean) + p.beta*(logRest-p.logRest)
}

// logRates returns the logs of the rate with this logit and of 1 minus it.
func logRates(logit float64) (rate, rest float64) {
	if logit < 0 {
		rest = -math.Log1p(math.Exp(logit))
		return rest + logit, rest
	}
	rate = -math.Log1p(math.Exp(-logit))
	return rate, rate - logit
}

// stirlingError returns ln Γ(x) less Stirling's formula for it.
func stirlingError(x float64) float64 {
	if x > 10 {
		v := 1 / (x * x)
		return (1.0/12 - v*(1.0/360-v/1260)) / x
	}
	logGamma, _ := math.Lgamma(x)
	return logGamma - (x-0.5)*math.Log(x) + x - math.Log(2*math.Pi)/2
}

// run reports whether the wins add up to 1, which checks the whole integral.
func (d *descent) run() bool {
	const mostPanels, negligible = 2000, 1e-7
	top := math.Inf(-1)
	for i := range d.peaks {
		top = max(top, d.peaks[i].high)
	}
	for range mostPanels {
		width := math.Inf(1)
		for i := range d.peaks {
			p := &d.peaks[i]
			width = min(width, max(p.width, top-p.high))
		}
		below := d.integrate(top, width)
		if top -= width; below < negligible {
			sum := 0.0
			for i := range d.peaks {
				sum += d.peaks[i].wins
			}
			return math.Abs(sum-1) < 3e-6
		}
	}
	return false
}

// integrate adds the wins on one panel, and returns the chance that every draw is below it.
func (d *descent) integrate(top, width float64) (below float64) {
	var logRate, logRest panel
	for j, at := range gauss.at {
		logRate[j], logRest[j] = logRates(top - width*at)
	}
	all, below := gauss.weight, 1.0
	d.active = d.active[:0]
	for i := range d.peaks {
		p := &d.peaks[i]
		if top-p.high >= width {
			continue
		}
		d.active = append(d.active, p)
		var f panel
		for j := range f {
			f[j] = width * math.Exp(p.logHeight+p.fall(logRate[j], logRest[j]))
		}
		for j := range f {
			cdf := p.cdf - f.dot(&gauss.upTo[j])
			if cdf < 1e-30 { // rounding, where the arm has no draws left
				cdf = 1e-30
			}
			p.hazard[j] = f[j] / cdf
			all[j] *= cdf
		}
		p.cdf -= f.dot(&gauss.weight)
		below *= max(p.cdf, 0)
	}
	for _, p := range d.active {
		p.wins += p.hazard.dot(&all)
	}
	return below
}

func (a *panel) dot(b *panel) float64 {
	return (a[0]*b[0] + a[1]*b[1] + a[2]*b[2] + a[3]*b[3]) + (a[4]*b[4] + a[5]*b[5] + a[6]*b[6] + a[7]*b[7])
}
