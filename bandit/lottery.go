package bandit

import (
	"math"
	"math/bits"
)

// A lottery draws an arm in proportion to exp(sharpness × score), in time logarithmic in the number of
// arms. Each arm holds whole tickets worth a little more than its weight, and a drawn ticket counts
// with the chance weight / worth. The draw is thus exact, no sum drifts, and a score that moves a
// little needs neither an exponential nor new tickets.
type lottery struct {
	entrants  []entrant
	tickets   []uint64 // a tree of sums: node i holds 2i and 2i+1, and the second half stands for the arms
	sharpness float64  // it may rise, since that lowers every weight
	top       float64  // no score is greater; a weight is exp(sharpness × (score − top))
	unit      float64  // the tickets that a weight of 1 is worth
}

type entrant struct {
	score    float64
	logWorth float64
	slack    float64 // how far the worth is set above the weight, in logs
}

const (
	headroom  = 8    // how far the best log weight may rise before all tickets are issued again
	mostSlack = 0.25 // bounds the share of drawn tickets that do not count
)

func newLottery(tallies []tally, score func(*tally) float64, sharpness float64) lottery {
	leaves := 1 << bits.Len(uint(len(tallies)-1))
	l := lottery{entrants: make([]entrant, len(tallies)), tickets: make([]uint64, 2*leaves), sharpness: finite(sharpness), unit: (1 << 62) / float64(leaves)}
	for i := range tallies {
		l.entrants[i].score = score(&tallies[i])
	}
	l.issueAll()
	return l
}

func (l *lottery) logWeight(e *entrant) float64 { return l.sharpness * (e.score - l.top) }

func (l *lottery) draw(random uint64) int {
	for s := stream(random); ; random = s.Uint64() {
		tickets := l.tickets
		ticket, _ := bits.Mul64(random, tickets[1])
		i := 1
		for 2*i < len(tickets) {
			left := tickets[2*i]
			rest, borrow := bits.Sub64(ticket, left, 0)
			i, ticket = 2*i+1-int(borrow), rest+left&-borrow
		}
		arm := i - len(tickets)/2
		e := &l.entrants[arm]
		excess, u := e.logWorth-l.logWeight(e), s.float()
		if u >= excess || l.counts(arm, excess, u) { // the excess is at least 1 − exp(−excess)
			return arm
		}
	}
}

// counts decides a ticket that is in doubt, and takes back those that are far too many.
func (l *lottery) counts(arm int, excess, u float64) bool {
	if excess > 2*l.entrants[arm].slack {
		l.issue(arm)
	}
	return u >= excess*(1-excess/2) && 1-u <= math.Exp(-excess)
}

// set changes an arm's score.
func (l *lottery) set(arm int, score float64) {
	e := &l.entrants[arm]
	before := e.score
	if e.score = score; l.logWeight(e) > e.logWorth || score > l.top {
		l.outgrow(arm, score-before)
	}
}

// outgrow gives an arm more tickets. More slack wastes draws, and less has them issued more often; for
// a score that moves at random, the best lies near the square root of its step.
func (l *lottery) outgrow(arm int, step float64) {
	l.entrants[arm].slack = min(math.Sqrt(math.Abs(step)*l.sharpness)*slackFactor, mostSlack)
	l.issue(arm)
}

const slackFactor = 0.4

// setExactly changes an arm's score and gives it tickets with no slack.
func (l *lottery) setExactly(arm int, score float64) {
	l.entrants[arm].score = score
	l.issue(arm)
}

func (l *lottery) issue(arm int) {
	if l.entrants[arm].score > l.top {
		l.issueAll()
		return
	}
	i := len(l.tickets)/2 + arm
	for change := l.count(&l.entrants[arm]) - l.tickets[i]; i > 0; i /= 2 {
		l.tickets[i] += change
	}
	if l.tickets[1] < 8*uint64(len(l.tickets)) { // rounding up to whole tickets has begun to matter
		l.issueAll()
	}
}

func (l *lottery) issueAll() {
	best := math.Inf(-1)
	for _, e := range l.entrants {
		best = max(best, e.score)
	}
	l.top = best + finite(headroom/l.sharpness)
	leaves := len(l.tickets) / 2
	for arm := range l.entrants {
		l.tickets[leaves+arm] = l.count(&l.entrants[arm])
	}
	for i := leaves - 1; i > 0; i-- {
		l.tickets[i] = l.tickets[2*i] + l.tickets[2*i+1]
	}
}

// count returns the tickets that an entrant is due, and notes their worth.
func (l *lottery) count(e *entrant) uint64 {
	tickets := math.Floor(l.unit*math.Exp(l.logWeight(e)+e.slack)) + 1
	e.logWorth = math.Log(tickets / l.unit)
	return uint64(int64(tickets))
}

// share returns an arm's part of the tickets. That is its probability if scores are only raised, by setExactly.
func (l *lottery) share(arm int) float64 {
	return float64(l.tickets[len(l.tickets)/2+arm]) / float64(l.tickets[1])
}
