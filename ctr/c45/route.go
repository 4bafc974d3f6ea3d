package c45

import (
	"fmt"
	"math"
	"slices"
)

// maxSpread bounds the copies of rows that missing values may add at one level, at 12 bytes each.
const maxSpread = 1 << 28

var errSpread = fmt.Errorf("rows with missing values go down every branch, and here make more than the limit of %d copies; "+
	"use smooth pruning, or leave out columns that have both many values and many gaps", maxSpread)

// A router divides a node's rows among its children. Each thread has its own.
type router struct {
	tree    *Tree
	childOf []int32 // by branch: the child's index plus 1, or 0
	targets []int32
}

// route returns the rows of each child that is wanted. Except under Smooth, a row whose value is
// missing goes to every child, with the child's share of its weight.
func (r *router) route(n *node, m *matrix, s subset, wanted func(*node) bool) ([]subset, error) {
	spread := int32(len(n.children)) // the target of a missing value
	sizes := r.aim(n, m, s, spread)
	missing := sizes[spread]
	total, copies := 0, 0
	for i, c := range n.children {
		if !wanted(c) {
			sizes[i] = 0
		} else if c.weight/n.weight > tolerance {
			sizes[i], copies = sizes[i]+missing, copies+missing
		}
		total += sizes[i]
	}
	if copies > maxSpread {
		return nil, errSpread
	}

	// All rows are laid out child after child, with the missing ones at the end.
	all := subset{rows: make([]uint32, total+missing)}
	if s.weights != nil || missing > 0 {
		all.weights = make([]int64, total+missing)
	}
	next, subsets := make([]int, len(sizes)), make([]subset, len(sizes))
	for i, start := 0, 0; i < len(sizes); i, start = i+1, start+sizes[i] {
		if next[i], subsets[i] = start, all.slice(start, start+sizes[i]); sizes[i] == 0 {
			next[i] = -1
		}
	}
	for i, target := range r.targets {
		if at := next[target]; at >= 0 {
			all.rows[at] = s.rows[i]
			if s.weights != nil {
				all.weights[at] = s.weights[i]
			} else if missing > 0 {
				all.weights[at] = 1 << r.tree.precision
			}
			next[target]++
		}
	}
	for i, c := range n.children {
		if share := c.weight / n.weight; next[i] >= 0 && share > tolerance {
			copy(all.rows[next[i]:], subsets[spread].rows)
			for j, w := range subsets[spread].weights {
				all.weights[next[i]+j] = int64(math.Round(float64(w) * share))
			}
		}
	}
	return subsets[:spread], nil
}

// aim sets each row's target, the index of its child, and returns the number of rows of each target.
func (r *router) aim(n *node, m *matrix, s subset, spread int32) []int {
	if codes := max(r.tree.codes(n.attribute), highBranch+1); len(r.childOf) < codes {
		r.childOf = make([]int32, codes)
	}
	for i, c := range n.children {
		r.childOf[c.branch] = int32(i + 1)
	}
	if r.tree.prune != Smooth {
		r.childOf[missingCode] = spread + 1
	}
	f, lastLow, sizes := m.fields[n.attribute], r.tree.lastLow(n.test), make([]int, spread+1)
	targets := slices.Grow(r.targets[:0], len(s.rows))[:len(s.rows)]
	for i, row := range s.rows { // a loop of its own, so that the cache misses overlap
		targets[i] = int32(f.read(m.data, int(row)*m.stride))
	}
	for i, code := range targets {
		// A row without a branch weighs nothing, and may go anywhere.
		targets[i] = max(r.childOf[side(uint32(code), lastLow)], 1) - 1
		sizes[targets[i]]++
	}
	for _, c := range n.children {
		r.childOf[c.branch] = 0
	}
	r.targets = targets
	return sizes
}
