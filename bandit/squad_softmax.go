package bandit

import (
	"math"

	"github.com/adloop/adloop/internal/stats"
)

// A softmaxSquad plays as softmaxPolicy does. A row's base is the arm's weight, exp((mean − top) / temperature).
type softmaxSquad struct {
	rows      []row
	sharpness float64
	top       [lanes]float64 // the best mean when the lane was last weighed afresh
	luck      [lanes]float64
	drawn     [lanes]int64
	moved     row // the pulled arm of each lane
}

// weightRange bounds the log of a lane's greatest weight, on both sides.
const weightRange = 300

func newSoftmaxSquad(blank []row, temperature float64) squad {
	s := &softmaxSquad{rows: blank, sharpness: finite(1 / temperature)}
	for lane := range lanes {
		s.weigh(lane)
	}
	return s
}

func (s *softmaxSquad) weigh(lane int) {
	mean := func(i int) float64 { return (&tally{Pulls: s.rows[i].pulls[lane], Sum: s.rows[i].sum[lane]}).mean() }
	s.top[lane] = math.Inf(-1)
	for i := range s.rows {
		s.top[lane] = max(s.top[lane], mean(i))
	}
	for i := range s.rows {
		s.rows[i].base[lane] = stats.Exp(max((mean(i)-s.top[lane])*s.sharpness, -2*weightRange))
	}
}

func (s *softmaxSquad) selectArms(arms []int, random *stream) {
	state := *random
	for lane := range s.luck[:len(arms)] {
		var number uint64
		state, number = state.step()
		s.luck[lane] = unitFloat(number)
	}
	*random = state
	drawArms(&s.drawn, s.rows, &s.luck)
	for lane, arm := range s.drawn[:len(arms)] {
		arms[lane] = int(arm)
	}
}

// drawArmsPortable draws an arm in each lane, in proportion to the rows' bases.
func drawArmsPortable(drawn *[lanes]int64, rows []row, luck *[lanes]float64) {
	for lane := 0; lane < lanes; lane += 4 { // four at a time, so that none waits for its own last step
		var a, b, c, d float64
		for i := range rows {
			w := (*[4]float64)(rows[i].base[lane:])
			a, b, c, d = a+w[0], b+w[1], c+w[2], d+w[3]
		}
		markA, markB, markC, markD := a*luck[lane], b*luck[lane+1], c*luck[lane+2], d*luck[lane+3]
		a, b, c, d = 0, 0, 0, 0
		var e, f, g, h int
		for i := range rows {
			w := (*[4]float64)(rows[i].base[lane:])
			a, b, c, d = a+w[0], b+w[1], c+w[2], d+w[3]
			e, f, g, h = e+bit(a <= markA), f+bit(b <= markB), g+bit(c <= markC), h+bit(d <= markD)
		}
		*(*[4]int64)(drawn[lane:]) = [4]int64{int64(e), int64(f), int64(g), int64(h)}
	}
}

func (s *softmaxSquad) update(arms []int, rewards []float64) {
	rows, moved, strayed := s.rows, &s.moved, 0
	moved.record(rows, arms, rewards)
	for lane := range min(len(arms), lanes) {
		moved.base[lane] = (moved.sum[lane]/moved.pulls[lane] - s.top[lane]) * s.sharpness
	}
	for lane := range min(len(arms), lanes) {
		// A lane's greatest weight leaves the range only when some weight is set outside it.
		if x := moved.base[lane]; x*x < weightRange*weightRange {
			rows[arms[lane]].base[lane] = stats.Exp(x)
		} else {
			strayed |= 1 << lane
		}
	}
	for lane := 0; strayed>>lane != 0; lane++ {
		if strayed>>lane&1 == 1 {
			s.weigh(lane)
		}
	}
}
