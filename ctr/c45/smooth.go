package c45

import "slices"

// priorRows, divided by the impurity, is the rows that a prior usually counts as: 70 at a click
// rate of 17%, and 1,000 at 1%. That leaves branches about a third apart in their odds.
const priorRows = 20

// impurity is the chance that two rows differ in class. It is never quite 0.
func impurity(probabilities []float64) float64 {
	same := 0.0
	for _, p := range probabilities {
		same += p * p
	}
	return max(1-same, 1e-9)
}

// finish gives every node its probabilities.
func (t *Tree) finish() {
	classes := t.classes.len()
	even := slices.Repeat([]float64{1 / float64(classes)}, classes)
	if t.prune != Smooth {
		frequencies(t.root, even)
		return
	}
	t.root.probabilities = even
	t.root.shrink(1)
	s := smoother{tree: t}
	s.smooth(t.root, t.root.probabilities)
	s.measureEffects()
	s.smooth(t.root, t.root.probabilities)
	t.root.walk(func(n *node) {
		for class, p := range n.probabilities {
			n.probabilities[class] = float64(float32(p)) // as they are saved
		}
	})
}

// frequencies gives each node its own rows' shares or, if it has no rows, its parent's.
func frequencies(n *node, parents []float64) {
	if n.probabilities = slices.Clone(parents); n.weight >= tolerance {
		n.shrink(0)
	}
	for _, c := range n.children {
		frequencies(c, n.probabilities)
	}
}

// shrink turns a node's probabilities from its prior, which counts as so many rows, into its posterior.
func (n *node) shrink(rows float64) {
	for class, prior := range n.probabilities {
		n.probabilities[class] = (n.counts[class] + rows*prior) / (n.weight + rows)
	}
}

// A smoother draws each node towards a prior: its parent's probabilities, times the effect that its
// value has in the rest of the tree. So a campaign that does well on most sites is expected to do
// well on a site where it has few rows.
type smoother struct {
	tree *Tree
	// By attribute, code and class: the rows in all that value's branches, and as their parents expected.
	observed, expected [][]float64
}

func (s *smoother) measureEffects() {
	classes := s.tree.classes.len()
	s.observed, s.expected = make([][]float64, len(s.tree.attributes)), make([][]float64, len(s.tree.attributes))
	s.tree.root.walk(func(n *node) {
		if n.isLeaf() || n.cut != 0 {
			return
		}
		if a := n.attribute; s.observed[a] == nil {
			s.observed[a], s.expected[a] = make([]float64, s.tree.codes(a)*classes), make([]float64, s.tree.codes(a)*classes)
		}
		for _, c := range n.children {
			for class, p := range n.probabilities {
				s.observed[n.attribute][int(c.branch)*classes+class] += c.counts[class]
				s.expected[n.attribute][int(c.branch)*classes+class] += c.weight * p
			}
		}
	})
}

// smooth sets the probabilities below n, whose own were measured when the effects were.
func (s *smoother) smooth(n *node, measured []float64) {
	classes, usual := len(measured), priorRows/impurity(n.probabilities)
	earlier, priors := make([][]float64, len(n.children)), slices.Repeat(n.probabilities, len(n.children))
	for i, c := range n.children {
		earlier[i], c.probabilities = c.probabilities, priors[i*classes:][:classes:classes]
		if s.observed == nil || n.cut != 0 {
			earlier[i] = c.probabilities
			continue
		}
		at := int(c.branch) * classes
		observed, expected := s.observed[n.attribute][at:], s.expected[n.attribute][at:]
		for class, p := range measured { // the child's own rows are left out, or they would count twice
			doubt := usual*p + 1e-9
			c.probabilities[class] *= (max(observed[class]-c.counts[class], 0) + doubt) / (max(expected[class]-c.weight*p, 0) + doubt)
		}
		total := sum(c.probabilities)
		for class := range c.probabilities {
			c.probabilities[class] /= total
		}
	}
	rows := priorWeight(n.children, usual)
	for i, c := range n.children {
		if c.shrink(rows); !c.isLeaf() {
			s.smooth(c, earlier[i])
		}
	}
}

// priorWeight returns the rows that the priors of a test's branches should count as: the fewer, the further
// the branches stray from them. It is the moment estimate for a Dirichlet prior, itself drawn towards usual.
func priorWeight(branches []*node, usual float64) float64 {
	const usualBranches, rounds = 4, 8
	// A branch's chi-square for each degree of freedom is expected to be 1 + (rows - 1)·spread.
	excess := make([]float64, len(branches))
	for i, c := range branches {
		for class, p := range c.probabilities {
			off := c.counts[class] - c.weight*p
			excess[i] += off * off / max(c.weight*p, tolerance)
		}
		excess[i] = excess[i]/float64(len(c.counts)-1) - 1
	}
	spread := 1 / (1 + usual)
	for range rounds {
		weights := usualBranches / (spread * spread)
		total := weights / (1 + usual)
		for i, c := range branches {
			rows := max(c.weight-1, 0)
			w := rows / ((1 + rows*spread) * (1 + rows*spread))
			total, weights = total+w*excess[i], weights+w*rows
		}
		spread = min(max(total/weights, 1/(1+16*usual)), 0.5)
	}
	return 1/spread - 1
}
