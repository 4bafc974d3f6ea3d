package c45

import (
	"math"
	"slices"
	"sort"
)

// A splitter chooses a node's test from its counts. Each thread has its own.
type splitter struct {
	tree    *Tree
	unit    float64
	minRows float64
	tie     float64 // how close two gains for each row are taken as equal
	rare    float64 // under Smooth, branches with fewer rows are judged as one
	// crowded marks the attributes with so many values that their gain is left out of the average.
	crowded []bool

	offers          []offer
	known, low, gap []int64 // by class
}

// An offer is the best test of one attribute. Its gain is in bits per row.
type offer struct {
	test
	gain, ratio float64
}

// xLog returns x·log2(x). The entropy of counts, times their total, is xLog of the total less that of each.
func xLog(x float64) float64 {
	if whole := int(min(x, float64(len(xLogs)-1))); float64(whole) == x {
		return xLogs[whole]
	} else if x < tolerance {
		return 0
	}
	return x * math.Log(x) / math.Ln2
}

var xLogs = func() (table [2048]float64) {
	for x := 1.0; int(x) < len(table); x++ {
		table[int(x)] = x * math.Log(x) / math.Ln2
	}
	return table
}()

func (s *splitter) rows(count int64) float64 { return float64(count) * s.unit }

func atLeast(a, b float64) bool { return b-a < tolerance }

// bits returns the entropy of counts by class, times their weight.
func (s *splitter) bits(counts []int64) float64 {
	var total int64
	var parts float64
	for _, count := range counts {
		total, parts = total+count, parts+xLog(s.rows(count))
	}
	return xLog(s.rows(total)) - parts
}

// canSplit reports whether a node is worth counting.
func (s *splitter) canSplit(n *node) bool {
	return atLeast(n.weight, 2*s.minRows) && n.errors() >= tolerance
}

// split gives n the best test of its candidates, if any is good, and returns the attributes left to its children.
func (s *splitter) split(n *node, t *tally, candidates []int) (left []int) {
	s.offers, left = s.offers[:0], make([]int, 0, len(candidates))
	for _, a := range candidates {
		h := &t.columns[a]
		h.sort()
		weigh := s.nominal
		if s.tree.attributes[a].Numeric {
			weigh = s.numeric
		}
		o, valid := weigh(a, h)
		if valid {
			s.offers = append(s.offers, o)
		}
		// A nominal test that lacks the rows here lacks them in every subtree too.
		if valid || s.tree.attributes[a].Numeric && len(h.codes) > 1 {
			left = append(left, a)
		}
	}
	best, found := s.choose()
	if !found {
		return nil
	}
	s.branch(n, best, &t.columns[best.attribute])
	return slices.DeleteFunc(left, func(a int) bool { return a == best.attribute && best.cut == 0 })
}

// choose returns the test of highest gain ratio among those with enough gain.
func (s *splitter) choose() (best test, found bool) {
	least, bestRatio := s.leastGain(), 0.0
	for _, o := range s.offers {
		if o.gain >= least && o.ratio-bestRatio > s.tie {
			best, bestRatio, found = o.test, o.ratio, true
		}
	}
	return best, found
}

// leastGain is C4.5's guard against lopsided tests, whose ratio is high because they divide little:
// the average gain. Among the many useless columns of a log that is too low, so Smooth asks for most of the best.
func (s *splitter) leastGain() float64 {
	var total, averaged, most float64
	for _, o := range s.offers {
		if !s.crowded[o.attribute] {
			total, averaged, most = total+o.gain, averaged+1, max(most, o.gain)
		}
	}
	switch {
	case s.tree.prune == Smooth:
		return 0.85 * most
	case averaged == 0:
		return math.Inf(1)
	}
	return total/averaged - 1e-3
}

// setAside fills s.known and s.gap, and returns the codes that make branches. Only under Smooth is
// a missing value one of them.
func (s *splitter) setAside(h *histogram, missingToo bool) []uint32 {
	s.known = append(s.known[:0], make([]int64, h.classes)...)
	s.low = append(s.low[:0], s.known...)
	s.gap = append(s.gap[:0], s.known...)
	codes := h.codes
	if !missingToo && len(codes) > 0 && codes[0] == missingCode {
		copy(s.gap, h.of(missingCode))
		codes = codes[1:]
	}
	for _, code := range codes {
		addTo(s.known, h.of(code))
	}
	return codes
}

func addTo(totals, counts []int64) {
	for i, count := range counts {
		totals[i] += count
	}
}

func (s *splitter) nominal(attribute int, h *histogram) (o offer, valid bool) {
	var after, sizes float64
	var branches, large int
	add := func(counts []int64, rows float64) {
		after, sizes, branches = after+s.bits(counts), sizes+xLog(rows), branches+1
		if atLeast(rows, s.minRows) {
			large++
		}
	}
	codes, others := s.setAside(h, s.tree.prune == Smooth), s.low
	for _, code := range codes {
		counts := h.of(code)
		if rows := s.rows(sum(counts)); rows < s.rare {
			addTo(others, counts)
		} else {
			add(counts, rows)
		}
	}
	if count := sum(others); count > 0 {
		add(others, s.rows(count))
	}
	saved := s.bits(s.known) - after
	return s.offer(test{attribute: attribute}, saved-s.chance(branches), sizes), large >= 2
}

// chance returns, under Smooth, the bits that a test must save to do better than noise.
func (s *splitter) chance(branches int) float64 {
	if s.tree.prune != Smooth {
		return 0
	}
	const choice = 4 // bits, for having picked the best of several tests
	return float64((branches-1)*(len(s.known)-1))/(2*math.Ln2) + choice
}

// offer scores a test by the bits that it saves, and the sum of xLog over the weights of its branches.
func (s *splitter) offer(t test, saved, sizes float64) offer {
	missing := s.rows(sum(s.gap))
	weight := s.rows(sum(s.known) + sum(s.gap))
	o := offer{test: t}
	if math.Abs(saved*(1-missing/weight)) >= tolerance {
		o.gain = saved / weight
	}
	if information := xLog(weight) - xLog(missing) - sizes; information >= tolerance {
		o.ratio = o.gain / (information / weight)
	}
	return o
}

func (s *splitter) numeric(attribute int, h *histogram) (o offer, valid bool) {
	codes, smooth := s.setAside(h, false), s.tree.prune == Smooth
	known, weight := sum(s.known), s.rows(sum(s.known)+sum(s.gap))
	least, apart := s.minRows, 0.0
	if !smooth {
		if share, most := 0.1*s.rows(known)/float64(h.classes), 25.0; !atLeast(least, share) {
			least = min(share, most)
		}
		apart = 1e-5
	}
	high := slices.Clone(s.known)
	before, cuts, bestAt := s.bits(s.known), 0, -1
	var saved, sizes float64
	var low int64
	for i := 0; i+1 < len(codes); i++ {
		for class, count := range h.of(codes[i]) {
			s.low[class], high[class], low = s.low[class]+count, high[class]-count, low+count
		}
		if s.tree.edge(attribute, codes[i])+apart < s.tree.edge(attribute, codes[i+1]) && atLeast(s.rows(low), least) && atLeast(s.rows(known-low), least) {
			cuts++
			if here := before - s.bits(s.low) - s.bits(high); (here-saved)/weight > s.tie {
				saved, sizes, bestAt = here, xLog(s.rows(low))+xLog(s.rows(known-low)), i
			}
		}
	}
	t, branches := test{attribute: attribute}, 1
	if bestAt >= 0 {
		t.cut, branches = s.threshold(attribute, codes[bestAt], codes[bestAt+1]), 2
		saved -= math.Log2(float64(cuts))
	}
	if missing := s.rows(sum(s.gap)); smooth && missing > 0 && len(codes) > 0 {
		// The missing values are a branch too, and may be all that the test tells apart.
		if bestAt < 0 || saved <= 0 {
			if !atLeast(missing, least) || !atLeast(s.rows(known), least) {
				return o, false
			}
			t.cut, branches, saved, sizes = uint32(s.tree.codes(attribute)-1), 1, 0, xLog(s.rows(known))
		}
		addTo(high, s.low)
		addTo(high, s.gap)
		saved, branches = saved+s.bits(high)-before-s.bits(s.gap), branches+1
	}
	o = s.offer(t, saved-s.chance(branches), sizes)
	return o, t.cut != 0 && o.gain > s.tie
}

// threshold returns the largest value of all training rows that is not above the middle of two.
func (s *splitter) threshold(attribute int, below, above uint32) uint32 {
	middle := s.tree.edge(attribute, below)/2 + s.tree.edge(attribute, above)/2
	return below + uint32(sort.Search(int(above-below-1), func(i int) bool {
		return !s.tree.isLow(s.tree.edge(attribute, below+uint32(i)+1), middle)
	}))
}

// branch gives n a test and its children, from the sorted counts of the test's attribute.
func (s *splitter) branch(n *node, t test, h *histogram) {
	n.test = t
	lastLow := s.tree.lastLow(t)
	codes := s.setAside(h, s.tree.prune == Smooth)
	// A node may have thousands of children, so they share their allocations.
	size := len(codes)
	if t.cut != 0 {
		size = 3
	}
	nodes, counts := make([]node, size), make([]float64, size*h.classes)
	n.children = make([]*node, 0, size)
	for _, code := range codes {
		if at, branch := len(n.children), side(code, lastLow); at == 0 || nodes[at-1].branch != branch {
			if sum(h.of(code)) == 0 {
				continue
			}
			nodes[at] = node{branch: branch, counts: counts[at*h.classes:][:h.classes:h.classes]}
			n.children = append(n.children, &nodes[at])
		}
		for class, count := range h.of(code) {
			nodes[len(n.children)-1].counts[class] += s.rows(count)
		}
	}
	known := s.rows(sum(s.known))
	for _, c := range n.children {
		if share := sum(c.counts) / known; share > tolerance {
			for class, count := range s.gap {
				c.counts[class] += share * s.rows(count)
			}
		}
		c.weight = sum(c.counts)
	}
}
