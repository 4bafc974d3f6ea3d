package bandit

import (
	"math"
	"math/bits"
	"slices"
	"sync"
)

// BestProbabilities fills dst[:len(arms)] with the probability, within 1e-5, that each arm has the
// greatest scale × rate + Bonus when every rate is drawn from its posterior. Draws that a float64
// cannot tell apart count as ties, which matters only for an Alpha below 0.01 or a Beta below 0.2.
// It is many times faster when all bonuses are equal.
func BestProbabilities(dst []float64, arms []Arm, scale float64) {
	preciseBest(dst[:len(arms)], arms, scale, 1)
}

func preciseBest(dst []float64, arms []Arm, scale, spread float64) {
	if !descend(dst, arms, scale, spread) {
		bestProbabilities(dst, arms, scale, spread, &precise)
	}
}

// A precision trades accuracy for speed.
type precision struct {
	tail      float64 // each posterior is cut where at most exp(−tail) of it is left
	cellError float64 // a cell of the integral is split while its estimated error is greater

	peizerFrom, cubicFrom float64 // the least Alpha and Beta for which each transform will do
}

// The serving precision is within 1e-3, or 5e-3 when an Alpha or Beta is below 3. Its error never
// reaches a propensity, because the draw is made from the vector as computed.
var (
	precise = precision{tail: 12, cellError: 1e-7, peizerFrom: 60, cubicFrom: 5000}
	serving = precision{tail: 5, cellError: 5e-3, peizerFrom: 4, cubicFrom: 100}
)

// A contender stands for one or more identical arms that may be best.
type contender struct {
	posterior
	copies int
}

// A race works out P(best). With F the CDF of a contender's best draw and H the product of the
// others' CDFs, it wins with probability ∫ H dF. The integral needs no densities, so it is sound
// for posteriors that have poles or differ in width by any factor.
type race struct {
	*precision
	contenders []contender
	contender  []int     // for each arm, its contender or -1
	wins       []float64 // for each contender
	cell       []float64 // the contenders' wins in the cell at hand
	nodes      []*node   // a stack
	arms       []posterior
}

var races = sync.Pool{New: func() any { return new(race) }}

func bestProbabilities(dst []float64, arms []Arm, scale, spread float64, p *precision) {
	if scale != 0 && len(arms) > 1 {
		r := races.Get().(*race)
		r.precision = p
		low, high := r.enter(arms, finite(scale), spread)
		decided := r.decide(dst, low, high)
		races.Put(r)
		if decided {
			return
		}
	}
	// The rates do not count, or are known to the last digit.
	meanScores(dst, arms, scale)
	greedy(dst)
}

// enter sets the posteriors and returns the range of the winning draw. Draws are in units of the
// rate, measured from the greatest bonus: that keeps the digits of very small rates.
func (r *race) enter(arms []Arm, scale, spread float64) (low, high float64) {
	top := -huge
	for _, a := range arms {
		if b := finite(a.Bonus); b > top {
			top = b
		}
	}
	tail := r.tailAmong(len(arms))
	r.arms = resize(r.arms, len(arms))
	for i, a := range arms {
		p := &r.arms[i]
		if i > 0 && a == arms[i-1] {
			*p = r.arms[i-1]
			continue
		}
		p.method = exact
		p.alpha, p.beta = a.sampled(scale, spread)
		p.shift = (finite(a.Bonus) - top) / math.Abs(scale)
		p.low, p.high = bounds(p.alpha, p.beta, tail)
		p.low, p.high = p.low+p.shift, p.high+p.shift
		low, high = max(low, p.low), max(high, p.high)
	}
	return low, high
}

// tailAmong returns the tail at which to cut each of n posteriors.
func (p *precision) tailAmong(n int) float64 { return p.tail + math.Ln2*float64(bits.Len(uint(n))) }

// decide fills dst with each posterior's wins, given the range of the winning draw. It reports false
// if the posteriors are too narrow to integrate.
func (r *race) decide(dst []float64, low, high float64) bool {
	r.contenders, r.contender = r.contenders[:0], resize(r.contender, len(r.arms))
	for i := range r.arms {
		r.contender[i] = -1
		if p := &r.arms[i]; p.high >= low {
			r.contender[i] = r.admit(p)
		}
	}
	r.run(low, high)
	for i, c := range r.contender {
		dst[i] = 0
		if c >= 0 {
			dst[i] = r.wins[c] / float64(r.contenders[c].copies)
		}
	}
	return normalise(dst)
}

// admit returns the index of the contender that stands for p.
func (r *race) admit(p *posterior) int {
	for i := range r.contenders {
		if c := &r.contenders[i]; c.beta == p.beta && c.alpha == p.alpha && c.shift == p.shift {
			c.copies++
			return i
		}
	}
	p.prepare(r.precision)
	r.contenders = append(r.contenders, contender{*p, 1})
	return len(r.contenders) - 1
}

func resize[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

// A node holds the CDFs at one point.
type node struct {
	x   float64
	all float64 // the product of every contender's
	at  []pair
}

type pair struct{ own, others float64 }

func (r *race) run(low, high float64) {
	r.wins, r.cell = resize(r.wins, len(r.contenders)), resize(r.cell, len(r.contenders))
	clear(r.wins)
	if len(r.contenders) == 1 {
		r.wins[0] = 1
		return
	}
	// Starting just below low takes in a posterior that is a single point.
	r.integrate(r.evaluate(0, math.Nextafter(low, math.Inf(-1))), r.evaluate(1, high), 2, 1)
}

// evaluate returns the node at x, stored in the given slot of the stack.
func (r *race) evaluate(slot int, x float64) *node {
	if slot == len(r.nodes) {
		r.nodes = append(r.nodes, new(node))
	}
	n := r.nodes[slot]
	if len(n.at) != len(r.contenders) {
		n.at = resize(n.at, len(r.contenders))
	}
	at := n.at
	before := 1.0
	for i := range at {
		c := &r.contenders[i]
		own := c.cdf(x)
		if c.copies > 1 {
			own = power(own, c.copies)
		}
		at[i] = pair{own, before}
		before *= own
	}
	after := 1.0
	for i := len(at) - 1; i >= 0; i-- {
		at[i].others *= after
		after *= at[i].own
	}
	n.x, n.all = x, before
	return n
}

func power(x float64, n int) float64 {
	result := 1.0
	for ; n > 0; n >>= 1 {
		if n&1 == 1 {
			result *= x
		}
		x *= x
	}
	return result
}

// integrate adds the wins between two nodes, by Simpson's rule for ∫ H dF on halved cells.
func (r *race) integrate(left, right *node, slot int, parentRisk float64) {
	if !(right.all > left.all) { // the winning draw cannot fall here
		return
	}
	x := (left.x + right.x) / 2
	middle := r.evaluate(slot, x)
	risk := cellRisk(left, middle, right, parentRisk)
	if !(left.x < x && x < right.x) { // too narrow to halve
		r.share(left, middle, right)
	} else if risk > r.cellError || !r.share(left, middle, right) {
		r.integrate(left, middle, slot+1, risk)
		r.integrate(middle, right, slot+1, risk)
	}
}

// cellRisk estimates the error of Simpson's rule on a cell. F and H only rise, so ΔF·ΔH bounds it.
// Where they are nearly straight it is far less.
func cellRisk(left, middle, right *node, parentRisk float64) float64 {
	overall := roughness(middle.all-left.all, right.all-middle.all)
	var bound, risk float64
	ms, bs := middle.at[:len(left.at)], right.at[:len(left.at)]
	for i, a := range left.at {
		f1, f2 := ms[i].own-a.own, bs[i].own-ms[i].own
		rough, box := greater(roughness(f1, f2), overall), (f1+f2)*(bs[i].others-a.others)
		bound += box
		risk += box * rough * (rough * rough)
	}
	// Three points of a bent curve can be in line by chance, so the risk is believed to fall no
	// faster than it does on a smooth one: with the fifth power of the width.
	return max(risk, min(parentRisk/32, bound))
}

// share divides a cell's mass among the contenders. It reports false if the rule gives none of them any.
func (r *race) share(left, middle, right *node) bool {
	sum := 0.0
	cell, ms, bs := r.cell[:len(left.at)], middle.at[:len(left.at)], right.at[:len(left.at)]
	for i, a := range left.at {
		m, b := ms[i], bs[i]
		f1, f2, h1, h2 := m.own-a.own, b.own-m.own, m.others-a.others, b.others-m.others
		win := (f1+f2)*(a.others+b.others)/2 + (h1*f2-h2*f1)*(2.0/3)
		if win < 0 {
			win = 0
		}
		cell[i] = win
		sum += win
	}
	if !(sum > 0) {
		return false
	}
	mass, wins := right.all-left.all, r.wins[:len(cell)]
	for i, win := range cell {
		wins[i] += win / sum * mass
	}
	return true
}

// roughness is near 0 for a CDF that rises a little and evenly over the halves of a cell, and near 1
// for one that rises all the way or in one half only.
func roughness(first, second float64) float64 {
	rise := math.Abs(first + second)
	return greater(math.Abs(second-first)/(rise+1e-15), rise)
}

// greater is max for numbers that are not negative. Comparing their bits needs no branch and no care for NaN.
func greater(a, b float64) float64 {
	return math.Float64frombits(max(math.Float64bits(a), math.Float64bits(b)))
}
