// Package c45 grows C4.5 decision trees level by level, as map-reduce.
//
// For each level, map sends the rows down the tree so far and counts their weight by node, attribute,
// value and label; reduce adds the counts up; and the driver splits each node on gain ratio.
// [Table.Grow] does all of it on threads. [Grow] is the driver alone, for rows that lie elsewhere: it asks
// a [Counter], which runs a [Mapper] on each partition. Counts are integers, so the tree is the same,
// byte for byte, however the rows are divided. docs/c45.md has the rules.
package c45

import (
	"errors"
	"fmt"
	"math"
	"strconv"
)

// Limits on a tree and its rows.
const (
	MaxDepth   = 1000 // a node at this depth is a leaf
	MaxClasses = 1000
	MaxWeight  = 1e12 // of one row

	maxTotalWeight = 1 << 53
)

// An Attribute is a column that a tree may test.
type Attribute struct {
	Name    string
	Numeric bool // tested against a threshold; otherwise it is nominal, with a branch for each value
}

// A Row is one example. Nothing keeps its slices.
type Row struct {
	// Cells has the text of each attribute. An empty cell or "?" is missing.
	Cells [][]byte
	// Numbers, if not nil, stands for the Cells of numeric attributes, at the same indexes. NaN is missing.
	Numbers []float64
	Label   []byte
	// Weight is the number of rows that this one counts as: 1 for a plain row, 0 to leave it out.
	Weight float64
}

func isMissing(cell []byte) bool { return len(cell) == 0 || len(cell) == 1 && cell[0] == '?' }

func (r *Row) checkWidth(attributes int) error {
	if len(r.Cells) != attributes || r.Numbers != nil && len(r.Numbers) != attributes {
		return fmt.Errorf("the row has %d cells and %d numbers for %d attributes", len(r.Cells), len(r.Numbers), attributes)
	}
	return nil
}

// number returns the value of a numeric attribute, or NaN if it is missing.
func (r *Row) number(index int, name string) (float64, error) {
	if r.Numbers != nil {
		if math.IsInf(r.Numbers[index], 0) {
			return 0, fmt.Errorf("%s is not a finite number", name)
		}
		return r.Numbers[index], nil
	}
	if isMissing(r.Cells[index]) {
		return math.NaN(), nil
	}
	x, err := strconv.ParseFloat(string(r.Cells[index]), 64)
	if err != nil || math.IsNaN(x) || math.IsInf(x, 0) {
		return 0, fmt.Errorf("%s %.60q is not a finite number", name, r.Cells[index])
	}
	return x, nil
}

// Pruning is how a tree is kept from fitting noise.
type Pruning uint8

const (
	// Smooth suits rare outcomes such as clicks: it draws each node's probabilities towards its parent's.
	Smooth Pruning = iota
	// Classic is C4.5's error-based pruning with subtree raising. It needs the rows, so only a Table can do it.
	Classic
	// None is C4.5 unpruned.
	None
)

var pruningNames = [...]string{Smooth: "smooth", Classic: "classic", None: "none"}

func (p Pruning) String() string {
	if p > None {
		return strconv.Itoa(int(p))
	}
	return pruningNames[p]
}

// ParsePruning is the inverse of String.
func ParsePruning(name string) (Pruning, error) {
	for p, known := range pruningNames {
		if name == known {
			return Pruning(p), nil
		}
	}
	return 0, fmt.Errorf("%q is not smooth, classic or none", name)
}

// Options say how to grow a tree.
type Options struct {
	Prune Pruning
	// MinRows is the weight that at least two branches of a test must have. 0 means 2 or,
	// under Smooth, the larger of 50 and one in 50,000 rows.
	MinRows float64
	// Classes are the first classes of the tree, in order. Other labels follow, sorted.
	// The order matters only to a tie, which the earlier class wins.
	Classes []string
	// Threads changes only the speed. 0 means all.
	Threads int
	// Progress, if set, is called before each level with the share of the weight that has reached a leaf.
	Progress func(share float64)
}

// ErrNoRows is the error of growing a tree on nothing.
var ErrNoRows = errors.New("no row has a weight above 0")

func (o Options) validate() error {
	if o.Prune > None {
		return fmt.Errorf("there is no pruning number %d", o.Prune)
	}
	if !(o.MinRows >= 0 && o.MinRows <= maxTotalWeight) {
		return fmt.Errorf("the least number of rows is %v; it must be finite and not negative", o.MinRows)
	}
	return nil
}
