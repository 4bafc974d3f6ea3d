package c45

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/adloop/adloop/internal/artifact"
	"github.com/adloop/adloop/internal/stats"
)

// The first byte says what follows. Only a finished tree is stored, and so must stay readable.
const (
	finishedTree = 1
	surveyPlan   = 'S'
	levelPlan    = 'L'
)

// MarshalBinary returns the tree in the form that docs/c45.md describes. Equal trees give equal bytes.
func (t *Tree) MarshalBinary() ([]byte, error) {
	return artifact.Tree.Seal(finishedTree, t.appendTo([]byte{finishedTree}))
}

// UnmarshalBinary reads what MarshalBinary wrote. It refuses a tree deeper than MaxDepth.
func (t *Tree) UnmarshalBinary(data []byte) error {
	data, err := artifact.Tree.OpenPart(data, finishedTree)
	if err != nil {
		return err
	}
	r := reader{data: data}
	if version := r.byte(); r.err == nil && version != finishedTree {
		return fmt.Errorf("the tree has format %d, which this release cannot read", version)
	}
	read := r.tree(false)
	if err := r.end(); err != nil {
		return fmt.Errorf("the tree is damaged: %w", err)
	}
	if *t = *read; t.prune != Smooth {
		t.finish()
	}
	return nil
}

func appendInt[T int | uint32](b []byte, n T) []byte { return binary.AppendUvarint(b, uint64(n)) }

// appendFloat reverses the bytes, so that a round number is short.
func appendFloat(b []byte, x float64) []byte {
	return binary.AppendUvarint(b, bits.ReverseBytes64(math.Float64bits(x)))
}

func appendText(b []byte, text string) []byte { return append(appendInt(b, len(text)), text...) }

func appendList[T any](b []byte, items []T, appendItem func([]byte, T) []byte) []byte {
	b = appendInt(b, len(items))
	for _, item := range items {
		b = appendItem(b, item)
	}
	return b
}

func appendAttributes(b []byte, attributes []Attribute) []byte {
	return appendList(b, attributes, func(b []byte, a Attribute) []byte {
		if a.Numeric {
			return append(appendText(b, a.Name), 1)
		}
		return append(appendText(b, a.Name), 0)
	})
}

func (t *Tree) appendTo(b []byte) []byte {
	plan := b[0] == levelPlan
	b = appendAttributes(append(b, byte(t.prune), byte(t.precision)), t.attributes)
	for i, a := range t.attributes {
		if a.Numeric {
			b = appendList(b, t.edges[i], appendFloat)
		} else {
			b = appendList(b, texts(&t.values[i]), appendText)
		}
	}
	b = appendList(b, t.Classes(), appendText)
	t.root.walk(func(n *node) {
		b = appendInt(b, n.branch)
		for _, count := range n.counts {
			b = appendFloat(b, count)
		}
		if t.prune == Smooth && !plan {
			for _, p := range n.probabilities {
				b = binary.LittleEndian.AppendUint32(b, math.Float32bits(float32(p)))
			}
		}
		if b = appendInt(b, len(n.children)); !n.isLeaf() {
			b = appendInt(appendInt(b, n.attribute), n.cut)
		} else if n.open != nil {
			b = appendList(b, n.open.columns, appendInt)
		} else if plan {
			b = appendInt(b, 0)
		}
	})
	return b
}

// A reader keeps its first fault, and returns zeros from then on.
type reader struct {
	data []byte
	err  error
}

func (r *reader) fail(why string) {
	if r.data = nil; r.err == nil {
		r.err = errors.New(why)
	}
}

func (r *reader) end() error {
	if len(r.data) > 0 {
		r.fail("bytes follow its end")
	}
	return r.err
}

func (r *reader) uint() uint64 {
	n, size := binary.Uvarint(r.data)
	if size <= 0 {
		r.fail("it is cut short")
		return 0
	}
	r.data = r.data[size:]
	return n
}

func (r *reader) below(limit int) int {
	n := r.uint()
	if n >= uint64(limit) {
		r.fail("a number is out of range")
		return 0
	}
	return int(n)
}

func (r *reader) byte() int { return r.below(128) }

// length reads the size of a list, which cannot have more items than there are bytes left.
func (r *reader) length() int {
	n := r.uint()
	if n > uint64(len(r.data)) {
		r.fail("it is cut short")
		return 0
	}
	return int(n)
}

func (r *reader) float() float64 {
	x := math.Float64frombits(bits.ReverseBytes64(r.uint()))
	if !stats.Finite(x) {
		r.fail("a number is not finite")
		return 0
	}
	return x
}

func (r *reader) probabilities(classes int) []float64 {
	if len(r.data) < 4*classes {
		r.fail("it is cut short")
		return nil
	}
	p := make([]float64, classes)
	for i := range p {
		p[i], r.data = float64(math.Float32frombits(binary.LittleEndian.Uint32(r.data))), r.data[4:]
	}
	if !(slices.Min(p) >= 0 && slices.Max(p) <= 1 && math.Abs(sum(p)-1) < tolerance) {
		r.fail("probabilities do not add up to 1")
	}
	return p
}

func (r *reader) text() (text []byte) {
	size := r.length()
	text, r.data = r.data[:size], r.data[size:]
	return text
}

func (r *reader) dictionary() (d dictionary) {
	for i, size := 1, r.length(); i <= size && r.err == nil; i++ {
		if int(d.code(r.text())) != i {
			r.fail("a value is listed twice")
		}
	}
	return d
}

func (r *reader) attributes() (attributes []Attribute) {
	for size := r.length(); len(attributes) < size && r.err == nil; {
		attributes = append(attributes, Attribute{Name: string(r.text()), Numeric: r.below(2) == 1})
	}
	return attributes
}

func (r *reader) tree(plan bool) *Tree {
	t := &Tree{prune: Pruning(r.below(int(None) + 1)), schema: &schema{precision: r.below(63), attributes: r.attributes()}}
	t.values, t.edges = make([]dictionary, len(t.attributes)), make([][]float64, len(t.attributes))
	for i, a := range t.attributes {
		if !a.Numeric {
			t.values[i] = r.dictionary()
			continue
		}
		for range r.length() {
			t.edges[i] = append(t.edges[i], r.float())
		}
		if !slices.IsSorted(t.edges[i]) {
			r.fail("thresholds are out of order")
		}
	}
	if t.classes = r.dictionary(); t.classes.len() == 0 || t.classes.len() > MaxClasses {
		r.fail("the number of classes is out of range")
	}
	if r.err == nil {
		t.root = r.node(t, plan, 0)
	}
	return t
}

func (r *reader) node(t *Tree, plan bool, depth int) *node {
	n := newNode(uint32(r.below(math.MaxInt32)), make([]float64, t.classes.len()))
	for class := range n.counts {
		if n.counts[class] = r.float(); n.counts[class] < 0 || n.counts[class] > 2*maxTotalWeight {
			r.fail("a weight is out of range")
		}
	}
	n.weight = sum(n.counts)
	if t.prune == Smooth && !plan {
		n.probabilities = r.probabilities(len(n.counts))
	}
	children := r.length()
	if children == 0 {
		if plan {
			n.open = r.growth(t)
		}
		return n
	}
	if n.attribute = r.below(len(t.attributes)); depth == MaxDepth {
		r.fail(fmt.Sprintf("it is deeper than the limit of %d levels", MaxDepth))
	}
	if r.err != nil {
		return n
	}
	numeric, branches := t.attributes[n.attribute].Numeric, uint32(t.codes(n.attribute))
	if n.cut = uint32(r.below(int(branches))); numeric && n.cut < firstCode || !numeric && n.cut != 0 {
		r.fail("a test does not fit its attribute")
	}
	if numeric {
		branches = highBranch + 1
	}
	var next uint32
	if t.prune != Smooth {
		next = firstCode
	}
	for len(n.children) < children && r.err == nil {
		c := r.node(t, plan, depth+1)
		if c.branch < next || c.branch >= branches || numeric && c.branch == otherCode {
			r.fail("a branch does not fit its test")
		}
		n.children, next = append(n.children, c), c.branch+1
	}
	if n.weight == 0 || math.Abs(n.childrenWeight()-n.weight) > n.weight/2 {
		r.fail("a node's weight is not that of its branches")
	}
	return n
}

func (r *reader) growth(t *Tree) *growth {
	var columns []int
	for range r.length() {
		columns = append(columns, r.below(t.labelColumn()+1))
	}
	if columns == nil {
		return nil
	}
	return &growth{columns: columns}
}
