package c45

import (
	"cmp"
	"math"
	"slices"
)

// A Tree predicts classes. It is safe for concurrent use.
type Tree struct {
	*schema
	prune Pruning
	root  *node
}

type node struct {
	counts   []float64 // the training weight of each class
	weight   float64
	children []*node // in order of branch; a branch without rows has none
	branch   uint32  // in the parent's test
	test
	open          *growth   // set while the node waits for its counts
	probabilities []float64 // set when the tree is finished
}

// A test sends a row down a branch.
type test struct {
	attribute int
	cut       uint32 // of a numeric attribute: the code of the threshold
}

// tolerance is how close two weights, gains or values must be for C4.5 to take them as equal.
const tolerance = 1e-6

func newNode(branch uint32, counts []float64) *node {
	return &node{branch: branch, counts: counts, weight: sum(counts)}
}

func sum[T int64 | float64](values []T) (total T) {
	for _, v := range values {
		total += v
	}
	return total
}

func (n *node) isLeaf() bool { return len(n.children) == 0 }

func (n *node) childrenWeight() (total float64) {
	for _, c := range n.children {
		total += c.weight
	}
	return total
}

func (n *node) makeLeaf() { n.children, n.test = nil, test{} }

// errors returns the weight outside the largest class.
func (n *node) errors() float64 { return n.weight - n.counts[Likeliest(n.counts)] }

func (n *node) child(branch uint32) *node {
	// Nominal values are coded from the commonest down, so the first branches often have no gaps.
	if at := int(branch) - int(n.children[0].branch); at >= 0 && at < len(n.children) && n.children[at].branch == branch {
		return n.children[at]
	}
	if at, found := slices.BinarySearchFunc(n.children, branch, func(c *node, b uint32) int { return cmp.Compare(c.branch, b) }); found {
		return n.children[at]
	}
	return nil
}

// walk visits a node and then its subtrees.
func (n *node) walk(visit func(*node)) {
	visit(n)
	for _, c := range n.children {
		c.walk(visit)
	}
}

// Likeliest returns the index of the largest probability. The first wins a tie.
func Likeliest(probabilities []float64) (best int) {
	for i, p := range probabilities {
		if p-probabilities[best] > tolerance {
			best = i
		}
	}
	return best
}

// isLow reports whether a number takes the lower branch of a threshold.
func (t *Tree) isLow(x, threshold float64) bool {
	return x <= threshold || t.prune != Smooth && x-threshold < tolerance
}

// Attributes returns the attributes, in the order of a Row's cells.
func (t *Tree) Attributes() []Attribute { return slices.Clone(t.attributes) }

// Classes returns the labels, in the order of the probabilities.
func (t *Tree) Classes() []string { return texts(&t.classes) }

func texts(d *dictionary) []string {
	all := make([]string, d.len())
	for i := range all {
		all[i] = string(d.at(uint32(i + 1)))
	}
	return all
}

// Pruning returns how the tree was grown.
func (t *Tree) Pruning() Pruning { return t.prune }

// Predict returns the probability of each class, in the space of dst. It reads neither the label nor the weight.
func (t *Tree) Predict(dst []float64, row Row) ([]float64, error) {
	if err := row.checkWidth(len(t.attributes)); err != nil {
		return nil, err
	}
	dst = append(dst[:0], make([]float64, t.classes.len())...)
	return dst, t.descend(t.root, &row, 1, t.prune == Smooth, dst)
}

// descend adds to dst the probabilities of a share of a row. Where its value has no branch it stops or, if
// it may, consults the other branches.
func (t *Tree) descend(n *node, row *Row, share float64, mayConsult bool, dst []float64) error {
	for !n.isLeaf() {
		branch, err := t.branchOf(n.test, row)
		if err != nil {
			return err
		}
		if branch == missingCode && t.prune != Smooth {
			known := n.childrenWeight()
			for _, c := range n.children {
				if err := t.descend(c, row, share*(c.weight/known), false, dst); err != nil {
					return err
				}
			}
			return nil
		}
		next := n.child(branch)
		if next == nil && mayConsult && n.cut == 0 {
			return t.consult(n, row, dst)
		} else if next == nil {
			break
		}
		n = next
	}
	for class, p := range n.probabilities {
		dst[class] += share * p
	}
	return nil
}

// consult sets dst for a row whose value has no branch at n: to n's probabilities, times what the row's
// other values do to those of the commonest branches. So a new campaign is still judged by its site.
func (t *Tree) consult(n *node, row *Row, dst []float64) error {
	const mostBranches = 32
	branches := n.children[:min(len(n.children), mostBranches)]
	for _, c := range branches {
		if err := t.descend(c, row, c.weight, false, dst); err != nil {
			return err
		}
	}
	for class, p := range n.probabilities {
		usual := 0.0
		for _, c := range branches {
			usual += c.weight * c.probabilities[class]
		}
		dst[class] = p * (dst[class] + 1e-12) / (usual + 1e-12)
	}
	total := sum(dst)
	for class := range dst {
		dst[class] /= total
	}
	return nil
}

func (t *Tree) branchOf(s test, row *Row) (uint32, error) {
	a := t.attributes[s.attribute]
	if !a.Numeric {
		if isMissing(row.Cells[s.attribute]) {
			return missingCode, nil
		}
		return t.code(s.attribute, row.Cells[s.attribute]), nil
	}
	x, err := row.number(s.attribute, a.Name)
	switch {
	case err != nil || math.IsNaN(x):
		return missingCode, err
	case t.isLow(x, t.edge(s.attribute, s.cut)):
		return lowBranch, nil
	}
	return highBranch, nil
}

// lastLow returns the largest code that takes the lower branch of a test, or 0 if the test is nominal.
func (t *Tree) lastLow(s test) uint32 {
	code := s.cut
	for code != 0 && int(code)+1 < t.codes(s.attribute) && t.isLow(t.edge(s.attribute, code+1), t.edge(s.attribute, s.cut)) {
		code++
	}
	return code
}

// side returns the branch of a code, given the test's lastLow.
func side(code, lastLow uint32) uint32 {
	switch {
	case lastLow == 0 || code == missingCode:
		return code
	case code <= lastLow:
		return lowBranch
	}
	return highBranch
}

// Size counts the leaves, and all nodes. As in C4.5, a value without rows is a leaf too, except under Smooth.
func (t *Tree) Size() (leaves, nodes int) {
	t.root.walk(func(n *node) {
		empty := 0
		if n.isLeaf() {
			leaves++
		} else if t.prune != Smooth && n.cut == 0 {
			empty = t.values[n.attribute].len() - len(n.children)
		}
		leaves, nodes = leaves+empty, nodes+1+empty
	})
	return leaves, nodes
}

// Importance returns each attribute's share of the log loss that the tests save on the training rows.
func (t *Tree) Importance() []float64 {
	saved := make([]float64, len(t.attributes))
	t.root.walk(func(n *node) {
		for _, c := range n.children {
			for class, p := range c.probabilities {
				if before := n.probabilities[class]; p > 0 && before > 0 {
					saved[n.attribute] += c.counts[class] * (math.Log(p) - math.Log(before))
				}
			}
		}
	})
	for i := range saved {
		saved[i] = max(saved[i], 0)
	}
	if total := sum(saved); total > 0 {
		for i := range saved {
			saved[i] /= total
		}
	}
	return saved
}
