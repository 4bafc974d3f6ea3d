package cli

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/adloop/adloop/ctr"
	"github.com/adloop/adloop/internal/chart"
)

// A hashedDigest explains a hashed model. Hashes cannot be read back, so it is made from a sample of the training rows.
type hashedDigest struct {
	// Importance is the standard deviation of what each column adds to the log odds.
	Importance []float64    `json:"importance"`
	Features   []namedValue `json:"features"` // strongest first
	Pairs      []namedPair  `json:"pairs"`
}

// A namedValue is a category, or a band of numbers.
type namedValue struct {
	Column string `json:"column"`
	Value  string `json:"value"` // empty if missing
	// Share is that of the rows which have the value, and Rate their mean predicted probability.
	Share float64 `json:"share"`
	Rate  float64 `json:"rate"`
	// Effect is what the value adds to the log odds, compared with the column's average.
	Effect float64 `json:"effect"`
}

// A namedPair is two columns, and the standard deviation of what their interaction adds to the log odds.
type namedPair struct {
	Columns  [2]string `json:"columns"`
	Strength float64   `json:"strength"`
}

const (
	mostExampleRows  = 5000
	mostExampleCells = 500_000
	mostNamed        = 200
	// fewestToName keeps chance, and values that could point to one person, out of the digest.
	fewestToName = 5
)

// An exampleRow is a copy of a training row.
type exampleRow struct {
	place    int // in its part
	weight   float64
	features []ctr.Feature
	cells    string // each ended by a byte that UTF-8 does not have
	numbers  []float64
}

const cellEnd = "\xff"

func (m *hashedModel) exampleShare(trainRows int) float64 {
	return float64(min(mostExampleRows, mostExampleCells/m.width)) / float64(trainRows)
}

func (m *hashedModel) newExample(row *ctrRow, place int) exampleRow {
	e := exampleRow{place: place, weight: row.weight, features: make([]ctr.Feature, m.width)}
	if m.encode(row, e.features); m.width > len(row.cells) {
		e.numbers = slices.Clone(row.numbers)
	}
	cells := make([]byte, 0, 256)
	for _, cell := range row.cells {
		cells = append(append(cells, cell[:min(len(cell), 200)]...), cellEnd...)
	}
	e.cells = string(cells)
	return e
}

// owners returns the column of each of a row's features.
func (m *hashedModel) owners() []int {
	var first, codes, slopes []int
	for i, c := range m.schema.Columns {
		if first = append(first, i); c.Kind == numberKind {
			if slopes = append(slopes, i); c.Codes {
				codes = append(codes, i)
			}
		}
	}
	return slices.Concat(first, codes, slopes)
}

// explain makes the digest.
func (m *hashedModel) explain(examples []exampleRow) {
	if len(examples) == 0 {
		return
	}
	columns, owners := m.schema.Columns, m.owners()
	// By example: its weight and probability, and what each column adds to its log odds.
	var weights, rates []float64
	added := make([][]float64, len(columns))
	for i := range added {
		added[i] = make([]float64, len(examples))
	}
	typical := make([]ctr.Example, len(examples))
	for i, e := range examples {
		typical[i] = ctr.Example{Features: e.features, Weight: e.weight}
	}
	pairs, interactions := newPairSums(m.learner.Options().Fields), m.learner.Interactions(typical)
	for row, e := range examples {
		weights, rates = append(weights, e.weight), append(rates, m.learner.Predict(e.features))
		for i, f := range e.features {
			added[owners[i]][row] += float64(m.learner.Weights[f.Index] * f.Value)
		}
		interactions(e.features, func(i, j int, term float64) {
			added[owners[i]][row] += term / 2
			added[owners[j]][row] += term / 2
			pairs.add(i, j, term, e.weight)
		})
	}
	total := floats.Sum(weights)
	m.digest = hashedDigest{Importance: make([]float64, len(columns)), Features: []namedValue{}, Pairs: pairs.strongest(columns, owners, total)}
	for i, c := range columns {
		mean, variance := stat.PopMeanVariance(added[i], weights)
		m.digest.Importance[i] = math.Sqrt(max(variance, 0))
		groups := groupByValue(examples, i)
		for _, rows := range groups {
			if len(rows) < fewestToName || len(groups) == 1 {
				continue
			}
			v := namedValue{Column: c.Name, Value: strings.ToValidUTF8(strings.SplitN(examples[rows[0]].cells, cellEnd, i+2)[i], "")}
			if c.Kind == numberKind {
				v.Value = bandName(examples, rows, i)
			}
			for _, row := range rows {
				share := weights[row] / total
				v.Share, v.Rate, v.Effect = v.Share+share, v.Rate+share*rates[row], v.Effect+share*(added[i][row]-mean)
			}
			if v.Share > 0 {
				v.Rate, v.Effect = v.Rate/v.Share, v.Effect/v.Share
				m.digest.Features = append(m.digest.Features, v)
			}
		}
	}
	slices.SortFunc(m.digest.Features, func(a, b namedValue) int {
		return cmp.Or(cmp.Compare(b.strength(), a.strength()), strings.Compare(a.Column, b.Column), strings.Compare(a.Value, b.Value))
	})
	m.digest.Features = firstOf(m.digest.Features, mostNamed)
}

// groupByValue returns the examples that have each of a column's values.
func groupByValue(examples []exampleRow, column int) [][]int {
	var values idIndex
	var sizes []int
	groupOf := make([]int32, len(examples))
	for row := range examples {
		group, added := values.add(idSlot{key: uint64(examples[row].features[column].Index), check: 1}, int32(len(sizes)))
		if groupOf[row] = group; added {
			sizes = append(sizes, 0)
		}
		sizes[group]++
	}
	groups, room := make([][]int, len(sizes)), make([]int, len(examples))
	for group, size := range sizes {
		groups[group], room = room[:0], room[size:]
	}
	for row, group := range groupOf {
		groups[group] = append(groups[group], row)
	}
	return groups
}

// strength is the value's part of its column's variance.
func (v namedValue) strength() float64 { return v.Share * v.Effect * v.Effect }

// bandName returns the range of a column's numbers in some rows.
func bandName(examples []exampleRow, rows []int, column int) string {
	low, high := math.Inf(1), math.Inf(-1)
	for _, row := range rows {
		low, high = min(low, examples[row].numbers[column]), max(high, examples[row].numbers[column])
	}
	if math.IsNaN(low) {
		return ""
	} else if low == high {
		return fmt.Sprintf("%.10g", low)
	}
	return fmt.Sprintf("%.10g to %.10g", low, high)
}

// pairSums has the weighted sums of each pair of fields' terms, and of their squares.
type pairSums struct {
	fields        int
	sums, squares []float64
}

func newPairSums(fields int) pairSums {
	return pairSums{fields, make([]float64, fields*fields), make([]float64, fields*fields)}
}

func (p pairSums) add(i, j int, term, weight float64) {
	p.sums[i*p.fields+j] += weight * term
	p.squares[i*p.fields+j] += weight * term * term
}

func (p pairSums) strongest(columns []ctrColumn, owners []int, weight float64) []namedPair {
	const faintest = 0.005 // less would be shown as 0%
	pairs := []namedPair{}
	for at, sum := range p.sums {
		a, b := owners[at/p.fields], owners[at%p.fields]
		if variance := p.squares[at]/weight - (sum/weight)*(sum/weight); variance > faintest*faintest && a != b {
			pairs = append(pairs, namedPair{[2]string{columns[min(a, b)].Name, columns[max(a, b)].Name}, math.Sqrt(variance)})
		}
	}
	slices.SortStableFunc(pairs, func(a, b namedPair) int { return cmp.Compare(b.Strength, a.Strength) })
	seen := map[[2]string]bool{} // a column of whole numbers has two fields
	return firstOf(slices.DeleteFunc(pairs, func(pair namedPair) bool {
		repeated := seen[pair.Columns]
		seen[pair.Columns] = true
		return repeated
	}), 10)
}

// firstOf returns up to n items, or all for 0.
func firstOf[T any](items []T, n int) []T {
	if n == 0 {
		return items
	}
	return items[:min(len(items), n)]
}

func (m *hashedModel) importance() []float64 { return m.digest.Importance }

func (m *hashedModel) details() map[string]any {
	return map[string]any{"bits": m.learner.Options().Bits}
}

func (m *hashedModel) explanation(top int) map[string]any {
	return map[string]any{"features": firstOf(m.digest.Features, top), "pairs": firstOf(m.digest.Pairs, top)}
}

func (m *hashedModel) sections() []chart.Section { return m.tables(20) }

func (m *hashedModel) show(s sheet, top int) { s.tables(m.tables(top)) }

func (m *hashedModel) tables(top int) []chart.Section {
	features := chart.Table{Header: []string{"When", "Odds", "Of the rows", "Predicted rate"}}
	for _, v := range firstOf(m.digest.Features, top) {
		when := v.Column + " is " + cmp.Or(v.Value, "missing")
		features.Rows = append(features.Rows, []string{when, fmt.Sprintf("%+.0f%%", 100*math.Expm1(v.Effect)), percent(v.Share, 1), percent(v.Rate, 2)})
	}
	sections := []chart.Section{{
		Heading: "Strongest features", Figure: features,
		Note: "How each changes the odds of " + m.schema.outcome() + ", with all else equal. The rate also shows what usually comes with it.",
	}}
	pairs := chart.Table{Header: []string{"Columns", "Usual change in the odds"}}
	for _, p := range firstOf(m.digest.Pairs, top) {
		pairs.Rows = append(pairs.Rows, []string{p.Columns[0] + " with " + p.Columns[1], "±" + percent(math.Expm1(p.Strength), 0)})
	}
	if pairs.Rows != nil {
		sections = append(sections, chart.Section{Heading: "Strongest pairs", Note: "The columns whose combination matters most.", Figure: pairs})
	}
	return sections
}
