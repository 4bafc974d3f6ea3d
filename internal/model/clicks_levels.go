package model

import (
	"math"
	"slices"
)

// Gamma shapes: the worth, in clicks, of the belief that a factor is 1.
const (
	groupShape    = 1.35 // a group's rate against the site's
	contextShape  = 4    // a context's rate against the site's
	localShape    = 25   // a context's factor in one group against its factor on the site
	usualOwnShape = 8    // a creative's rate against its group's
)

// clickLevels is the part of a click rate that all creatives of a group share.
type clickLevels struct {
	keys     []uint64 // by group
	contexts []string
	// logs holds a line for each group and a last one for any other: the log of its rate, then of each context's factor.
	logs []float32

	byKey     map[uint64]int
	byContext map[string]int // to a place in a line
}

func (l *clickLevels) index() {
	l.byKey, l.byContext = make(map[uint64]int, len(l.keys)), map[string]int{}
	for group, key := range l.keys {
		l.byKey[key] = group
	}
	for i, context := range l.contexts {
		l.byContext[context] = i + 1
	}
}

func (l *clickLevels) line(groupKey uint64) []float32 {
	group, known := l.byKey[groupKey]
	if !known {
		group = len(l.keys)
	}
	width := 1 + len(l.contexts)
	return l.logs[group*width:][:width]
}

func (l *clickLevels) logRate(line []float32, contexts []string) float64 {
	sum := line[0]
	for _, context := range contexts {
		if i, ok := l.byContext[context]; ok {
			sum += line[i]
		}
	}
	return float64(sum)
}

// A levelFit explains each row's clicks as a product of factors, with no interaction of creative
// and context. The factors are fitted together, so a creative that was mostly shown where
// everything is clicked gets no credit for it.
type levelFit struct {
	*clickTable
	expected    []float64 // by row
	rate        float64
	level, own  *factorSet
	site, local []*factorSet // by dimension
}

// A factorSet gives each row one of its factors.
type factorSet struct {
	of      []int32 // by row
	factors []float64
	counts  []clickCount // by factor; what is expected leaves the factor itself out
	shape   float64
	groupOf func(factor int) int32 // nil unless each factor lies within a group
}

func (t *clickTable) newFactorSet(size int, shape float64, of func(row int) int32, groupOf func(int) int32) *factorSet {
	s := &factorSet{make([]int32, len(t.rows)), slices.Repeat([]float64{1}, size), make([]clickCount, size), shape, groupOf}
	for row := range s.of {
		s.of[row] = of(row)
		s.counts[s.of[row]].clicks += t.clicks[row]
	}
	return s
}

func newLevelFit(t *clickTable) *levelFit {
	f := &levelFit{clickTable: t, expected: make([]float64, len(t.rows))}
	var all clickCount
	for row := range t.rows {
		all.add(t.clicks[row], t.impressions[row])
	}
	f.rate = (all.clicks + 0.5) / (all.expected + 1)
	for row, impressions := range t.impressions {
		f.expected[row] = impressions * f.rate
	}
	group := func(row int) int32 { return t.groupOf[t.member[row]] }
	f.level = t.newFactorSet(len(t.groups), groupShape, group, nil)
	f.own = t.newFactorSet(len(t.creatives), usualOwnShape, func(row int) int32 { return t.member[row] }, func(m int) int32 { return t.groupOf[m] })
	for _, d := range t.dimensions {
		width := len(d.contexts)
		f.site = append(f.site, t.newFactorSet(width, contextShape, func(row int) int32 { return int32(d.value[row]) }, nil))
		f.local = append(f.local, t.newFactorSet(len(t.groups)*width, localShape,
			func(row int) int32 { return group(row)*int32(width) + int32(d.value[row]) }, func(i int) int32 { return int32(i / width) }))
	}
	for range 2 {
		f.update(f.level)
		for _, s := range f.site {
			f.update(s)
		}
	}
	f.settle()
	return f
}

// settle refits the factors within groups until no row's expected clicks move by more than a
// small part of their noise.
func (f *levelFit) settle() {
	const maxRounds, calm = 100, 0.02
	for range maxRounds {
		moved := max(f.update(f.level), f.update(f.own))
		for _, s := range f.local {
			moved = max(moved, f.update(s))
		}
		if moved < calm {
			return
		}
	}
}

// update fits one set while the others stand. It returns the largest move, in standard errors.
func (f *levelFit) update(s *factorSet) (moved float64) {
	changes := make([]float64, len(s.factors))
	for row, i := range s.of {
		changes[i] += f.expected[row]
	}
	for i, expected := range changes {
		s.counts[i].expected = expected / s.factors[i]
		factor := s.counts[i].ratio(s.shape)
		changes[i], s.factors[i] = factor/s.factors[i], factor
		moved = max(moved, math.Abs(changes[i]-1)*math.Sqrt(expected))
	}
	for row, i := range s.of {
		f.expected[row] *= changes[i]
	}
	if s.groupOf != nil {
		f.centre(s)
	}
	return moved
}

// centre moves what a group's factors have in common to its level, as far as their priors like best.
// No row's product changes. Updates alone would take thousands of rounds to get there.
func (f *levelFit) centre(s *factorSet) {
	sums := make([]clickCount, len(f.groups))
	for i, factor := range s.factors {
		if s.counts[i].expected > 0 {
			sums[s.groupOf(i)].add(s.shape*factor, s.shape)
		}
	}
	scales := make([]float64, len(sums))
	for group, sum := range sums {
		a, b := groupShape*f.level.factors[group], sum.expected-groupShape
		scales[group] = 2 * sum.clicks / (b + math.Sqrt(b*b+4*a*sum.clicks))
		f.level.factors[group] *= scales[group]
	}
	for i := range s.factors {
		if s.counts[i].expected > 0 {
			s.factors[i] /= scales[s.groupOf(i)]
			s.counts[i].expected *= scales[s.groupOf(i)]
		}
	}
}

// factor returns that of a dimension's value in a group. The group after the last stands for any other.
func (f *levelFit) factor(dimension, group, value int) float64 {
	site := f.site[dimension].factors
	if group == len(f.groups) {
		return site[value]
	}
	return site[value] * f.local[dimension].factors[group*len(site)+value]
}

func (f *levelFit) levels() clickLevels {
	var l clickLevels
	for _, name := range f.groups {
		l.keys = append(l.keys, clickKey(name))
	}
	for _, d := range f.dimensions {
		l.contexts = append(l.contexts, d.contexts[1:]...)
	}
	for group, level := range append(slices.Clone(f.level.factors), 1) {
		first := len(l.logs)
		l.logs = append(l.logs, float32(math.Log(f.rate*level)))
		for i, d := range f.dimensions {
			other := math.Log(f.factor(i, group, 0))
			l.logs[first] += float32(other)
			for value := 1; value < len(d.contexts); value++ {
				l.logs = append(l.logs, float32(math.Log(f.factor(i, group, value))-other))
			}
		}
	}
	return l
}
