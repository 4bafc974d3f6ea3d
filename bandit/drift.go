package bandit

import "math"

// meanAt returns an arm's mean when step pulls have been made.
func (s *Simulation) meanAt(arm, step int) float64 {
	if s.DriftTo == nil {
		return s.Arms[arm].Mean
	}
	moved := float64(step) / float64(max(s.Horizon-1, 1))
	if s.DriftAt > 0 {
		moved = float64(bit(step >= s.DriftAt))
	}
	return (1-moved)*s.Arms[arm].Mean + moved*s.DriftTo[arm]
}

func (s *Simulation) bestAt(step int) (best int) {
	high := math.Inf(-1)
	for arm := range s.Arms {
		if mean := s.meanAt(arm, step); mean > high {
			best, high = arm, mean
		}
	}
	return best
}

// A reign is a run of steps, up to and including last, in which one arm is best.
type reign struct{ arm, last int }

// findReigns appends the reigns after step first, whose best arm is given, up to step last. Means move
// in straight lines or jump once, so an arm that is best at two steps is best between them.
func (s *Simulation) findReigns(reigns []reign, first, arm, last int) []reign {
	if later := s.bestAt(last); last-first <= 1 || tied(s.meanAt(arm, last), s.meanAt(later, last)) {
		if last-first <= 1 {
			arm = later
		}
		if previous := &reigns[len(reigns)-1]; previous.arm == arm {
			previous.last = last
			return reigns
		}
		return append(reigns, reign{arm, last})
	}
	middle := first + (last-first)/2
	reigns = s.findReigns(reigns, first, arm, middle)
	return s.findReigns(reigns, middle, reigns[len(reigns)-1].arm, last)
}
