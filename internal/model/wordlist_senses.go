package model

import (
	"math/bits"

	"github.com/adloop/adloop/internal/text"
)

const (
	// A page is about each subject that one in wordsPerSubject of its words points to.
	wordsPerSubject = 60
	// literalReach is the distance in words at which a sign of real harm keeps a word literal.
	literalReach = 20
)

// hideHarmless blanks innocent phrases, and the words that have a harmless sense in the page's
// subject, as "shot" has in sport, unless a sign of real harm stands near them.
func hideHarmless(stems []text.Stem, mentions []mention) {
	var counts [64]int32
	var about uint64
	for _, m := range mentions {
		if m.subject != 0 {
			count := &counts[bits.TrailingZeros64(m.subject)]
			if *count++; int(*count)*wordsPerSubject >= len(stems) {
				about |= m.subject
			}
		}
	}
	harmNear := func(i, step int) bool {
		for j := i + step; 0 <= j && j < len(mentions) && (mentions[j].start-mentions[i].start)*step <= literalReach; j += step {
			if m := mentions[j]; m.marks&literal != 0 && m.figurative&about == 0 {
				return true
			}
		}
		return false
	}
	for i, m := range mentions {
		if m.marks&innocent != 0 || m.figurative&about != 0 && !harmNear(i, -1) && !harmNear(i, 1) {
			for j := m.start; j < m.end; j++ {
				stems[j].Hash, stems[j].Weight = 0, 0
			}
		}
	}
}
