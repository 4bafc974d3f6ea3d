package ope

import (
	"math"
	"math/bits"
)

// A summary holds what the estimators share.
type summary struct {
	log                    *Accumulator
	plain                  moments
	meanWeight, meanReward float64
	seen, possible         span    // the rewards' range, and that of the rewards which may yet come
	possibleWeight         float64 // the largest that one more row may have
	unsupported            float64 // as a share of the rows
	weightsTooLarge        bool    // their mean is clearly above 1
}

// The mean weight is 1 less the unsupported share. Rounded propensities can move it by this much.
const shortfallTolerance, excessTolerance = 0.03, 0.1

func newSummary(a *Accumulator) *summary {
	s := &summary{log: a, plain: *a.withLight(&a.heavy), seen: span{0, 1, true}, possibleWeight: a.largestWeight}
	s.meanWeight, s.meanReward = s.mean(&s.plain, termW), s.mean(&s.plain, termR)
	if s.possible = s.seen; a.notBinary {
		s.setRewardRange()
	}
	if a.rows == 0 {
		return s
	}
	s.unsupported = min(a.unsupported/a.rows, 1)
	weights := s.plain.spreadOf(vector{termW: 1}, a.rows)
	shortfall := 1 - s.unsupported - s.meanWeight
	switch {
	case a.matched == 0 || shortfall > max(shortfallTolerance, weights.margin(z9999, max(a.largestWeight, a.choices/a.rows))):
		s.unsupported = 1 - s.meanWeight
	case shortfall > max(shortfallTolerance, weights.margin(z975, a.largestWeight)): // the missing weight may be in rows too rare to have come yet
		s.possibleWeight = max(a.largestWeight, min(shortfall*a.rows, 1/a.propensities.low))
	}
	// The skew of a few large weights must not make their excess look certain.
	s.weightsTooLarge = s.meanWeight-z9999*math.Sqrt(weights.squares)/a.rows > 1+excessTolerance
	return s
}

func (s *summary) setRewardRange() {
	if s.seen = s.log.rewards; s.seen.low == s.seen.high {
		s.seen.include(0)
	}
	// The fewer rewards there have been, the further beyond them the next may lie.
	stretch := 1 + 8/math.Sqrt(s.log.rewarded)
	s.possible = span{s.meanReward + stretch*(s.seen.low-s.meanReward), s.meanReward + stretch*(s.seen.high-s.meanReward), true}
	if s.seen.low >= 0 {
		s.possible.low = max(s.possible.low, 0)
	} else if s.seen.high <= 0 {
		s.possible.high = min(s.possible.high, 0)
	}
}

func (a *Accumulator) withLight(heavy *moments) *moments {
	all := a.light
	all.merge(heavy)
	return &all
}

func (s *summary) mean(m *moments, term int) float64 { return ratio(m.first[term], s.log.rows) }

func (s *summary) effectiveRows() float64 {
	return ratio(s.plain.first[termW]*s.plain.first[termW], s.plain.second[termW][termW])
}

func (s *summary) inRange(value float64) float64 { return min(max(value, s.seen.low), s.seen.high) }

// outsideRange forgives the rounding of sums.
func (s *summary) outsideRange(value float64) bool {
	return math.Abs(value-s.inRange(value)) > 1e-9*math.Abs(value)
}

// A linear is an estimator whose error is that of the mean of a combination of terms.
type linear struct {
	sums          *moments
	value         float64
	factors       vector
	largestWeight float64
	// unsupportedGain times the effect of a unit of weight is that of a unit of unsupported share.
	// It is 0 where the interval is to show noise alone.
	unsupportedGain float64
}

func (s *summary) estimator(e Estimator) linear {
	a, lambda := s.log, s.log.Options.lambda()
	l := linear{sums: &s.plain, largestWeight: s.possibleWeight, unsupportedGain: 1}
	switch e {
	case SNIPS, SNDR:
		return s.selfNormalised(e == SNDR && a.predicted)
	case DM:
		term := termV
		if !a.predicted {
			term = termR
		}
		l = linear{sums: &s.plain, value: s.mean(&s.plain, term)}
		l.factors[term] = 1
		return l
	case ClippedIPS:
		l = linear{sums: a.withLight(&a.heavyClipped), largestWeight: min(a.largestWeight, lambda)}
	case SwitchDR:
		l = linear{sums: a.withLight(&a.heavySwitched), largestWeight: min(a.largestWeight, lambda)}
	case ShrunkDR:
		l = linear{sums: &a.shrunk, largestWeight: min(a.largestWeight, math.Sqrt(lambda)/2)}
	}
	weight := s.mean(l.sums, termW)
	l.value, l.factors[termWR] = s.mean(l.sums, termWR), 1
	switch {
	case !e.UsesPredictions():
	case a.predicted:
		l.value += s.mean(l.sums, termV) - s.mean(l.sums, termWQ)
		l.factors[termV], l.factors[termWQ] = 1, -1
	default:
		l.value += s.meanReward * (1 - weight)
		l.factors[termR], l.factors[termW] = 1-weight, -s.meanReward
	}
	return l
}

// selfNormalised is SNIPS or SNDR. If no row has any weight, they fall back on the mean reward and the mean prediction.
func (s *summary) selfNormalised(predicted bool) linear {
	l := linear{sums: &s.plain, largestWeight: s.possibleWeight, unsupportedGain: s.meanWeight}
	perWeight := ratio(1, s.meanWeight)
	residual := s.mean(l.sums, termWR) * perWeight
	switch {
	case predicted:
		residual -= s.mean(l.sums, termWQ) * perWeight
		l.value, l.factors[termV], l.factors[termWQ] = s.mean(l.sums, termV)+residual, 1, -perWeight
	case s.meanWeight == 0:
		l.value = s.inRange(s.meanReward)
	default:
		l.value = s.inRange(residual) // a weighted mean leaves the range only by rounding
	}
	l.factors[termWR], l.factors[termW] = perWeight, -residual*perWeight
	return l
}

// Propensities of more values than this may be those of Thompson sampling or softmax, which follow every click.
const mostFixedPropensities = 8

// interval bounds an estimator. The bounds go no further beyond what is possible than the value does.
func (s *summary) interval(l linear, possible span) Interval {
	widest := Interval{Value: l.value, Low: min(possible.low, l.value), High: max(possible.high, l.value)}
	aboutTarget := l.factors[termWR] != 0 || l.factors[termR] != 1
	if s.log.rows == 0 || s.log.matched == 0 && aboutTarget {
		return widest
	}
	// Find the extremes of one more row, and of what the unsupported choices might have earned.
	var unseen span
	unsupported := span{set: true}
	v := s.mean(&s.plain, termV)
	for _, r := range s.possible.ends() {
		for _, q := range s.log.predictions.ends() {
			unseen.include(l.factors.dot(termsOf(0, r, q, v)))
			unseen.include(l.factors.dot(termsOf(l.largestWeight, r, q, v)))
			unsupported.include(s.unsupported * l.unsupportedGain * l.factors.dot(vector{termWR: r, termWQ: q, termW: 1}))
		}
	}
	below := l.sums.spreadOf(l.factors, s.log.rows)
	above := below
	if bits.OnesCount64(s.log.propensityMarks) > mostFixedPropensities {
		below, above = below.wary(-z975), above.wary(z975)
	}
	return Interval{
		Value: l.value,
		Low:   max(l.value+below.margin(-z975, unseen.low)+unsupported.low, widest.Low),
		High:  min(l.value+above.margin(z975, unseen.high)+unsupported.high, widest.High),
	}
}
