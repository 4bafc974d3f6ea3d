package ope

import (
	"hash/maphash"
	"maps"
	"math"
	"slices"
)

// A Cell is a number or a text in eight bytes. Texts are hashed, so a Cell means nothing in another process.
type Cell uint64

// textMark makes a hash the bits of a NaN, which no number has.
const textMark = 0x7ff8 << 48

var textSeed = maphash.MakeSeed()

// Text returns the Cell of a text, which may be empty.
func Text(text []byte) Cell { return Cell(maphash.Bytes(textSeed, text) | textMark) }

// Number returns the Cell of a number.
func Number(x float64) Cell { return Cell(math.Float64bits(x + 0)) }

func (c Cell) number() (x float64, ok bool) {
	x = math.Float64frombits(uint64(c))
	return x, !math.IsNaN(x)
}

const (
	fewestInLevel = 10
	numberBins    = 16
)

// levels number a column's values. Common texts, common numbers and the codes of a column of few whole
// numbers have their own. Other numbers share bins of equal counts, and other texts share level 0.
type levels struct {
	own      map[Cell]int
	edges    []float64 // between the bins
	binned   bool
	count    int
	distinct int  // values in the sample
	whole    bool // no number has a fraction
}

func findLevels(rows []Observation, cell func(*Observation) Cell) *levels {
	l := &levels{own: map[Cell]int{}, count: 1, whole: true}
	counts := map[Cell]int{}
	for i := range rows {
		counts[cell(&rows[i])]++
	}
	for c := range maps.Keys(counts) {
		if x, ok := c.number(); ok && x != math.Trunc(x) {
			l.whole = false
		}
	}
	l.distinct = len(counts)
	codes := l.distinct <= numberBins || l.whole && l.distinct <= len(rows)/200
	var others []float64
	for i := range rows { // in the rows' order, so that the hashes decide nothing
		c := cell(&rows[i])
		x, isNumber := c.number()
		if n := counts[c]; n < fewestInLevel || isNumber && !codes && n < len(rows)/numberBins {
			if isNumber {
				others = append(others, x)
			}
		} else if l.own[c] == 0 {
			l.own[c] = l.count
			l.count++
		}
	}
	if bins := min(numberBins, len(others)/fewestInLevel); bins > 0 {
		slices.Sort(others)
		for bin := 1; bin < bins; bin++ {
			l.edges = append(l.edges, others[bin*len(others)/bins])
		}
		l.edges, l.binned = slices.Compact(l.edges), true
		l.count += len(l.edges) + 1
	}
	return l
}

func (l *levels) of(c Cell) int {
	level := l.own[c]
	if x, isNumber := c.number(); level == 0 && isNumber && l.binned {
		level = len(l.own) + 1
		for _, edge := range l.edges {
			if x >= edge {
				level++
			}
		}
	}
	return level
}
