package attribution

import (
	"iter"
	"slices"
)

// fewDated is how many outcomes must be at midnight for that to be no chance.
const fewDated = 5

// endDays moves outcomes that have only a date to the end of their day, if touches of that day would otherwise
// come too late to count. It takes the touches from byCustomer, and reports whether it moved any.
func (b *Builder) endDays(touches []Touch) bool {
	dated, cutsOff := 0, false
	for at, later := range b.endings(touches) {
		if *at%Day != 0 {
			return false
		}
		dated++
		cutsOff = cutsOff || slices.ContainsFunc(later, func(t Touch) bool { return *at < t.Time && t.Time < *at+Day })
	}
	if dated < fewDated || !cutsOff {
		return false
	}
	for at := range b.endings(touches) {
		*at += Day - 1
	}
	for _, c := range b.customers {
		slices.SortFunc(touches[c.first:c.first+c.count], inOrder)
	}
	return true
}

// endings yields the time of each conversion or end of a journey, with the touches among which is the next after it.
func (b *Builder) endings(touches []Touch) iter.Seq2[*int64, []Touch] {
	return func(yield func(*int64, []Touch) bool) {
		for i := range b.customers {
			c := &b.customers[i]
			own := touches[c.first : c.first+c.count]
			if c.end != NoTime && !yield(&c.end, own) {
				return
			}
			for k := 0; k < len(own) && !b.outcomes; k++ {
				if own[k].converts() && !yield(&own[k].Time, own[k+1:min(k+2, len(own))]) {
					return
				}
			}
		}
	}
}
