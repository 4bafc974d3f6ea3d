package c45

import (
	"context"
	"math"

	"github.com/adloop/adloop/internal/stats"
)

// collapse makes a leaf, from the top down, of each subtree that is right no more often than a leaf.
func collapse(n *node) {
	if overLeaves(n, (*node).errors) >= n.errors()-1e-3 {
		n.makeLeaf()
	}
	for _, c := range n.children {
		collapse(c)
	}
}

func overLeaves(n *node, measure func(*node) float64) (total float64) {
	n.walk(func(n *node) {
		if n.isLeaf() {
			total += measure(n)
		}
	})
	return total
}

// expectedErrors is C4.5's pessimistic estimate of a leaf's errors on as many new rows.
func expectedErrors(n *node) float64 {
	if n.weight < tolerance {
		return 0
	}
	return errorBound(n.weight, n.errors())
}

// errorBound returns the upper confidence limit of the number of errors, at a confidence factor of 0.25.
func errorBound(rows, errors float64) float64 {
	const confidence, z = 0.25, 0.6744897501960817
	switch {
	case errors < 1:
		none := rows * (1 - math.Pow(confidence, 1/rows))
		return none + errors*(errorBound(rows, 1)-none)
	case errors+0.5 >= rows:
		return max(rows, errors)
	}
	f := (errors + 0.5) / rows
	_, high := stats.Wilson(f, f*(1-f)/rows, rows, z)
	return rows * high
}

// A pruner does error-based pruning.
type pruner struct {
	ctx context.Context
	*worker
	matrix *matrix
}

// prune replaces, from the bottom up, each subtree by a leaf or by its largest branch where that is
// expected to err no more. It returns the errors expected of what is left.
func (p pruner) prune(n *node, rows subset) (float64, error) {
	const margin = 0.1
	asLeaf := expectedErrors(n)
	if n.isLeaf() || p.ctx.Err() != nil {
		return asLeaf, p.ctx.Err()
	}
	subsets, err := p.route(n, p.matrix, rows, func(c *node) bool { return !c.isLeaf() })
	if err != nil {
		return 0, err
	}
	asTree, largest := 0.0, n.children[0]
	for i, c := range n.children {
		expected, err := p.prune(c, subsets[i])
		if err != nil {
			return 0, err
		}
		if asTree += expected; atLeast(c.weight, largest.weight) {
			largest = c
		}
	}
	raised := newNode(n.branch, n.counts)
	if err := p.refit(raised, largest, rows); err != nil {
		return 0, err
	}
	switch asRaised := overLeaves(raised, expectedErrors); {
	case atLeast(asTree+margin, asLeaf) && atLeast(asRaised+margin, asLeaf):
		n.makeLeaf()
		return asLeaf, nil
	case atLeast(asTree+margin, asRaised):
		*n = *raised
		return p.prune(n, rows)
	}
	return asTree, nil
}

// refit gives the leaf n the tests of model's subtree, with the counts of n's own rows.
func (p pruner) refit(n, model *node, rows subset) error {
	if model.isLeaf() {
		return nil
	}
	p.count(p.matrix, rows, []int{model.attribute})
	h := &p.columns[model.attribute]
	h.sort()
	p.branch(n, model.test, h)
	p.reset()
	if n.isLeaf() {
		n.makeLeaf()
		return nil
	}
	goesOn := func(c *node) bool {
		old := model.child(c.branch)
		return old != nil && !old.isLeaf()
	}
	subsets, err := p.route(n, p.matrix, rows, goesOn)
	for i := 0; i < len(subsets) && err == nil; i++ {
		if c := n.children[i]; goesOn(c) {
			err = p.refit(c, model.child(c.branch), subsets[i])
		}
	}
	return err
}
