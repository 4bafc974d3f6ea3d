package bandit

import (
	"math"
	"math/rand/v2"
)

// A line is an arm's score as a function of a clock x that never goes back. No slope is negative.
type line struct{ base, slope float64 }

func (l line) at(x float64) float64 { return l.base + l.slope*x }

// absent is below every score.
var absent = line{base: -huge}

// A leaderboard finds the arms whose lines are highest, in time logarithmic in their number. It is a
// knockout tournament in which each match knows when its loser will catch up. A sole leader is held
// outside it, so that pulling the leader again and again costs one comparison each time.
type leaderboard struct {
	leader int // or -1
	held   line
	x      float64
	// Match i is between the winners of 2i and 2i+1. The second half stands for the arms.
	matches []match
}

type match struct {
	line              // the winner's
	expiry    float64 // the result, and those that led to it, hold until this x
	arm, ties int32   // a winner, and how many there are
}

func newLeaderboard(tallies []tally, score func(*tally) line, x float64) leaderboard {
	b := leaderboard{leader: -1, held: absent, x: x, matches: make([]match, 2*len(tallies))}
	for arm := range tallies {
		b.matches[len(tallies)+arm] = match{score(&tallies[arm]), math.Inf(1), int32(arm), 1}
	}
	for i := len(tallies) - 1; i > 0; i-- {
		b.play(i)
	}
	return b
}

// holds reports whether the leader is certain to be alone on top for any x from low to high.
func (b *leaderboard) holds(low, high float64) bool {
	own, rival := b.held.at(low), &b.matches[1]
	return own-rival.at(high) > tieTolerance*math.Abs(own) && high <= rival.expiry
}

// top returns one of the arms that are highest at x, each with the same chance.
func (b *leaderboard) top(x float64, rng *rand.Rand) int {
	final := &b.matches[1]
	if b.x = x; final.expiry < x {
		b.replay(1)
	}
	if b.holds(x, x) {
		return b.leader
	} else if b.leader >= 0 {
		b.enter(b.leader, b.held)
		b.leader, b.held = -1, absent
	}
	if final.ties > 1 {
		return b.tiedArm(int32(rng.IntN(int(final.ties))))
	}
	b.leader, b.held = int(final.arm), final.line
	b.enter(b.leader, absent)
	return b.leader
}

// set changes an arm's line.
func (b *leaderboard) set(arm int, l line) {
	if arm == b.leader {
		b.held = l
	} else {
		b.enter(arm, l)
	}
}

func (b *leaderboard) enter(arm int, l line) {
	i := len(b.matches)/2 + arm
	if b.matches[i].line == l {
		return
	}
	for b.matches[i].line = l; i > 1; {
		i /= 2
		b.play(i)
	}
}

// replay plays again the matches up to i whose results have expired.
func (b *leaderboard) replay(i int) {
	for side := 2 * i; side <= 2*i+1; side++ {
		if b.matches[side].expiry < b.x {
			b.replay(side)
		}
	}
	b.play(i)
}

func (b *leaderboard) play(i int) {
	sides := (*[2]match)(b.matches[2*i:])
	won := bit(sides[1].at(b.x) > sides[0].at(b.x))
	winner, loser := &sides[won], &sides[1-won]
	high, low := winner.at(b.x), loser.at(b.x)
	ties, expiry := winner.ties, b.x+(high-low)/positivePart(loser.slope-winner.slope)
	if tied(low, high) {
		if ties, expiry = ties+loser.ties, b.x; winner.slope == loser.slope {
			expiry = math.Inf(1)
		}
	}
	m := &b.matches[i]
	m.line, m.arm, m.ties = winner.line, winner.arm, ties
	m.expiry = lesser(expiry, lesser(winner.expiry, loser.expiry))
}

// tiedArm returns the n-th of the arms that are tied on top.
func (b *leaderboard) tiedArm(n int32) int {
	i := 1
	for b.matches[i].ties > 1 {
		m, left, right := &b.matches[i], &b.matches[2*i], &b.matches[2*i+1]
		inLeft := left.ties * int32(bit(m.ties == left.ties+right.ties)|bit(m.arm == left.arm))
		side := bit(n >= inLeft)
		i, n = 2*i+side, n-inLeft*int32(side)
	}
	return int(b.matches[i].arm)
}

// bit, positivePart and lesser need no branch, which on random data would often be mispredicted.

func bit(b bool) int {
	if b {
		return 1
	}
	return 0
}

func positivePart(x float64) float64 {
	return math.Float64frombits(uint64(max(int64(math.Float64bits(x)), 0)))
}

// lesser is min for numbers that are not negative.
func lesser(a, b float64) float64 {
	return math.Float64frombits(min(math.Float64bits(a), math.Float64bits(b)))
}
