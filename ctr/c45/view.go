package c45

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// A Segment is a node as a reader sees it: the rows that meet its condition and its ancestors'.
// Its slices belong to the tree.
type Segment struct {
	Condition     Condition // zero at the root
	Rows          float64   // by training weight
	Counts        []float64 // Rows, by class
	Probabilities []float64

	tree *Tree
	node *node
}

// A Condition is what sends a row down a branch.
type Condition struct {
	Attribute string
	Relation  Relation
	Value     string  // for Is
	Threshold float64 // for AtMost and Above
}

// A Relation is the kind of a condition.
type Relation string

// The relations. The last two occur only under Smooth.
const (
	Is        Relation = "="
	AtMost    Relation = "<="
	Above     Relation = ">"
	IsMissing Relation = "is missing"
	IsOther   Relation = "is rare or new" // in the training rows as a whole
)

func (c Condition) String() string {
	switch c.Relation {
	case Is:
		return c.Attribute + " = " + c.Value
	case AtMost, Above:
		return c.Attribute + " " + string(c.Relation) + " " + FormatNumber(c.Threshold)
	}
	return strings.TrimSpace(c.Attribute + " " + string(c.Relation))
}

// FormatNumber spells a threshold exactly, with an exponent only if it is extreme.
func FormatNumber(x float64) string {
	if size := math.Abs(x); size >= 1e15 || size < 1e-6 {
		return strconv.FormatFloat(x, 'g', -1, 64)
	}
	return strconv.FormatFloat(x, 'f', -1, 64)
}

// Root returns the segment of all rows.
func (t *Tree) Root() Segment { return t.segment(t.root, Condition{}) }

func (t *Tree) segment(n *node, c Condition) Segment {
	return Segment{c, n.weight, n.counts, n.probabilities, t, n}
}

// Branches returns the parts of a segment, as Size counts them. A leaf has none.
func (s Segment) Branches() (branches []Segment) {
	t, n := s.tree, s.node
	if n.isLeaf() || n.cut != 0 || t.prune == Smooth {
		for _, c := range n.children {
			branches = append(branches, t.segment(c, t.condition(n.test, c.branch)))
		}
		if len(branches) > 1 && n.children[0].branch < firstCode { // the missing and the others read best last
			at := 1
			if n.children[1].branch < firstCode {
				at = 2
			}
			branches = append(branches[at:], branches[:at]...)
		}
		return branches
	}
	empty := &node{counts: make([]float64, len(n.counts)), probabilities: n.probabilities}
	for code := uint32(firstCode); int(code) < t.codes(n.attribute); code++ {
		c := n.child(code)
		if c == nil {
			c = empty
		}
		branches = append(branches, t.segment(c, t.condition(n.test, code)))
	}
	return branches
}

func (t *Tree) condition(s test, branch uint32) Condition {
	c := Condition{Attribute: t.attributes[s.attribute].Name}
	switch {
	case branch == missingCode:
		c.Relation = IsMissing
	case branch == otherCode:
		c.Relation = IsOther
	case s.cut == 0:
		c.Relation, c.Value = Is, t.value(s.attribute, branch)
	case branch == lowBranch:
		c.Relation, c.Threshold = AtMost, t.edge(s.attribute, s.cut)
	default:
		c.Relation, c.Threshold = Above, t.edge(s.attribute, s.cut)
	}
	return c
}

// Leaves calls visit with the training weights by class, and the probabilities, of each leaf that has rows.
func (t *Tree) Leaves(visit func(counts, probabilities []float64)) {
	t.root.walk(func(n *node) {
		if n.isLeaf() {
			visit(n.counts, n.probabilities)
		}
	})
}

// String draws the whole tree. Each leaf has its likeliest class, its rows and, if any, its errors.
func (t *Tree) String() string {
	var text strings.Builder
	classes := t.Classes()
	var draw func(s Segment, depth int)
	draw = func(s Segment, depth int) {
		branches := s.Branches()
		if len(branches) == 0 {
			class := Likeliest(s.Probabilities)
			fmt.Fprintf(&text, ": %s (%s", classes[class], FormatNumber(math.Round(100*s.Rows)/100))
			if wrong := s.Rows - s.Counts[class]; wrong > tolerance {
				text.WriteString("/" + FormatNumber(math.Round(100*wrong)/100))
			}
			text.WriteString(")")
		}
		for _, b := range branches {
			text.WriteString("\n" + strings.Repeat("|   ", depth) + b.Condition.String())
			draw(b, depth+1)
		}
	}
	draw(t.Root(), 0)
	return strings.TrimPrefix(text.String(), "\n")
}
