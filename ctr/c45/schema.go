package c45

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"math/bits"
	"slices"
)

// The codes of an attribute's values, which also name a node's branches.
const (
	missingCode = 0
	otherCode   = 1 // a nominal value that is rare or unseen
	firstCode   = 2

	lowBranch, highBranch = firstCode, firstCode + 1 // of a numeric test
)

// smoothBins bounds the thresholds of a numeric attribute under Smooth.
const smoothBins = 254

// A survey is the first pass: the values of each column and their rows. A weight is rounded up to whole rows.
type survey struct {
	columns []dictionary // of each attribute, and last of the label
	rows    [][]int64    // by column and code
	total   int64
}

func newSurvey(attributes int) *survey {
	s := &survey{columns: make([]dictionary, attributes+1), rows: make([][]int64, attributes+1)}
	for i := range s.rows {
		s.rows[i] = []int64{missingCode: 0}
	}
	return s
}

func (s *survey) code(column int, text []byte) uint32 {
	code := s.columns[column].code(text)
	if int(code) == len(s.rows[column]) {
		s.rows[column] = append(s.rows[column], 0)
	}
	return code
}

// add counts a batch, and returns the survey's code for each of the batch's.
func (s *survey) add(b *Batch) ([][]uint32, error) {
	recode := recoding(b.columns, s.code)
	// Counting under the batch's own codes stays in the cache.
	width, counts := len(recode), make([][]int64, len(recode))
	for i := range counts {
		counts[i] = make([]int64, len(recode[i]))
	}
	for row, weight := range b.weights {
		rows := int64(math.Ceil(weight))
		for i, code := range b.codes[row*width:][:len(counts)] {
			counts[i][code] += rows
		}
		if s.total += rows; s.total > maxTotalWeight {
			break
		}
	}
	for i := range counts {
		for code, rows := range counts[i] {
			s.rows[i][recode[i][code]] += rows
		}
	}
	return recode, s.checkLimits()
}

func (s *survey) checkLimits() error {
	if s.total > maxTotalWeight {
		return fmt.Errorf("the weights add up to more than the limit of %.0e", float64(maxTotalWeight))
	}
	if s.columns[len(s.columns)-1].len() > MaxClasses {
		return fmt.Errorf("the label has more values than the limit of %d", MaxClasses)
	}
	return nil
}

// recoding lists, by column and code, what code returns for each value of the columns.
func recoding(columns []dictionary, code func(column int, text []byte) uint32) [][]uint32 {
	recode := make([][]uint32, len(columns))
	for i := range columns {
		recode[i] = make([]uint32, columns[i].len()+1)
		for own := 1; own < len(recode[i]); own++ {
			recode[i][own] = code(i, columns[i].at(uint32(own)))
		}
	}
	return recode
}

// A schema turns cells into codes. It depends only on the survey's sums, not on the order of the rows,
// except that Classic keeps values in order of appearance, which decides a tie for the largest branch.
type schema struct {
	attributes []Attribute
	values     []dictionary // of the nominal attributes
	edges      [][]float64  // of the numeric ones: the largest value under each code, ascending
	classes    dictionary
	// Weights are counted in whole units of 2^-precision rows, the finest in which all fit an int64.
	precision int
}

func newSchema(attributes []Attribute, s *survey, o Options) (*schema, error) {
	if s.total == 0 {
		return nil, ErrNoRows
	}
	c := &schema{
		attributes: slices.Clone(attributes), values: make([]dictionary, len(attributes)), edges: make([][]float64, len(attributes)),
		precision: 62 - bits.Len64(uint64(s.total)),
	}
	for i, a := range attributes {
		if a.Numeric {
			c.edges[i] = s.edges(i, o)
		} else {
			for _, code := range s.nominal(i, o) {
				c.values[i].add(s.columns[i].at(code))
			}
		}
	}
	for _, class := range o.Classes {
		c.classes.code([]byte(class))
	}
	labels := &s.columns[len(attributes)]
	byText := func(a, b uint32) int { return bytes.Compare(labels.at(a), labels.at(b)) }
	for _, code := range slices.SortedFunc(slices.Values(s.seen(len(attributes), 1)), byText) {
		c.classes.code(labels.at(code))
	}
	if c.classes.len() > MaxClasses {
		return nil, fmt.Errorf("there are more classes than the limit of %d", MaxClasses)
	}
	return c, nil
}

// seen returns the codes of a column's values that have at least the given rows.
func (s *survey) seen(column int, rows float64) (codes []uint32) {
	for code := 1; code < len(s.rows[column]); code++ {
		if float64(s.rows[column][code]) >= rows {
			codes = append(codes, uint32(code))
		}
	}
	return codes
}

// rare returns the rows below which a value tells little: about half a row of all but the commonest class.
func (s *survey) rare() float64 {
	rows := slices.Sorted(slices.Values(s.rows[len(s.rows)-1])) // so that the sum has one order
	shares := make([]float64, len(rows))
	for i := range rows {
		shares[i] = float64(rows[i]) / float64(s.total)
	}
	return 1 / impurity(shares)
}

// nominal returns the values that may have a branch of their own, in the branches' order.
func (s *survey) nominal(column int, o Options) []uint32 {
	if o.Prune == Classic {
		return s.seen(column, 1)
	}
	least := 1.0
	if o.Prune == Smooth {
		least = s.rare()
	}
	codes, rows, values := s.seen(column, least), s.rows[column], &s.columns[column]
	slices.SortFunc(codes, func(a, b uint32) int {
		if rows[a] != rows[b] {
			return cmp.Compare(rows[b], rows[a])
		}
		return bytes.Compare(values.at(a), values.at(b))
	})
	return codes
}

// edges returns a numeric column's values or, under Smooth, its quantiles.
func (s *survey) edges(column int, o Options) (edges []float64) {
	type value struct {
		x    float64
		rows int64
	}
	var values []value
	var left int64
	for _, code := range s.seen(column, 1) {
		values = append(values, value{numberOf(s.columns[column].at(code)), s.rows[column][code]})
		left += s.rows[column][code]
	}
	slices.SortFunc(values, func(a, b value) int { return cmp.Compare(a.x, b.x) })
	var bin int64
	for i, v := range values {
		bin += v.rows
		if free := smoothBins - len(edges); o.Prune != Smooth || len(values)-i <= free || bin*int64(free) >= left {
			edges, left, bin = append(edges, v.x), left-bin, 0
		}
	}
	return edges
}

func (c *schema) unit() float64 { return math.Ldexp(1, -c.precision) }

// labelColumn is the index of the label among a row's codes.
func (c *schema) labelColumn() int { return len(c.attributes) }

// codes returns how many codes a column has.
func (c *schema) codes(column int) int {
	if column == c.labelColumn() {
		return c.classes.len()
	}
	return firstCode + c.values[column].len() + len(c.edges[column])
}

// code returns the code of a value, spelled as in a Batch. That of a label is the index of its class.
func (c *schema) code(column int, text []byte) uint32 {
	switch {
	case column == c.labelColumn():
		return max(c.classes.find(text), 1) - 1
	case c.attributes[column].Numeric:
		at, _ := slices.BinarySearch(c.edges[column], numberOf(text))
		return uint32(firstCode + min(at, len(c.edges[column])-1))
	}
	return otherCode + c.values[column].find(text)
}

func (c *schema) value(attribute int, code uint32) string {
	return string(c.values[attribute].at(code - otherCode))
}

func (c *schema) edge(attribute int, code uint32) float64 { return c.edges[attribute][code-firstCode] }
