package attribution

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

const (
	// MaxControls is the most controls that a set of journeys may have.
	MaxControls = 200
	maxLevels   = 50      // the commonest levels of a control; the others share one
	maxTexts    = 1 << 14 // beyond this many, a column's texts are not told apart
	maxKnots    = 9
)

// A Column collects one value for each customer. It becomes a control unless its values differ within
// a customer, are all alike, are nearly all different, or give the outcome away.
type Column struct {
	// Trusted keeps the column even if it seems to give the outcome away.
	Trusted bool
	// Categorical takes numbers as names.
	Categorical bool
	// Varies says that a customer had two values. The Column sets it, and so may a caller who knows.
	Varies bool

	name  string
	cells []cell // by customer
	texts []string
	codes map[string]int32
}

// A cell is a number, or a text's code. The zero value is missing.
type cell struct {
	number float32
	code   int32 // isNumber, or 1 + an index of texts
}

const isNumber = -1

// A LeftOut is a column that is no control.
type LeftOut struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

// Column adds a possible control.
func (b *Builder) Column(name string) *Column {
	b.columns = append(b.columns, &Column{name: name, codes: map[string]int32{}})
	return b.columns[len(b.columns)-1]
}

// SetNumber gives a customer's value. NaN is a missing one.
func (c *Column) SetNumber(customer int32, x float64) {
	if c.Categorical && !math.IsNaN(x) {
		c.SetText(customer, strconv.FormatFloat(x, 'f', -1, 64))
	} else if !math.IsNaN(x) {
		c.set(customer, cell{float32(max(-math.MaxFloat32, min(x, math.MaxFloat32))), isNumber})
	}
}

// SetText gives a customer's value. Letter case does not matter, and an empty text is a missing one.
func (c *Column) SetText(customer int32, text string) {
	if text != "" && !c.Varies {
		c.set(customer, cell{code: c.code(strings.ToLower(text))})
	}
}

func (c *Column) code(text string) int32 {
	if _, known := c.codes[text]; !known && len(c.texts) >= maxTexts {
		text = ""
	}
	if c.codes[text] == 0 {
		c.texts = append(c.texts, text)
		c.codes[text] = int32(len(c.texts))
	}
	return c.codes[text]
}

func (c *Column) set(customer int32, value cell) {
	if c.Varies {
		c.cells = nil
		return
	}
	c.grow(int(customer) + 1)
	c.Varies = c.cells[customer] != cell{} && c.cells[customer] != value
	c.cells[customer] = value
}

func (c *Column) grow(customers int) {
	c.cells = append(c.cells, make([]cell, max(0, customers-len(c.cells)))...)
}

// spellNumbers turns the numbers of a column into texts.
func (c *Column) spellNumbers() {
	for i, value := range c.cells {
		if value.code == isNumber {
			c.cells[i] = cell{code: c.code(strconv.FormatFloat(float64(value.number), 'f', -1, 32))}
		}
	}
}

// describe finds the column's levels or knots.
func (c *Column) describe() Control {
	if len(c.texts) == 0 {
		return Control{Name: c.name, Knots: c.knots()}
	}
	c.spellNumbers()
	counts := map[string]int{}
	for _, value := range c.cells {
		if value.code > 0 {
			counts[c.texts[value.code-1]]++
		}
	}
	delete(counts, "")
	levels := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], strings.Compare(a, b)) })
	return Control{Name: c.name, Levels: levels[:min(len(levels), maxLevels)]}
}

// knots returns a column's distinct numbers if they are few, and otherwise their quantiles.
func (c *Column) knots() []float32 {
	const sample = 1 << 17
	var numbers []float32
	for _, value := range c.cells {
		if value.code == isNumber {
			numbers = append(numbers, value.number)
		}
	}
	if len(numbers) == 0 {
		return nil
	}
	sorted := []float32{slices.Min(numbers), slices.Max(numbers)}
	for i := 0; i < len(numbers); i += len(numbers)/sample + 1 {
		sorted = append(sorted, numbers[i])
	}
	slices.Sort(sorted)
	if distinct := slices.Compact(slices.Clone(sorted)); len(distinct) <= maxKnots+1 {
		return distinct
	}
	knots := make([]float32, maxKnots)
	for i := range knots {
		knots[i] = sorted[i*(len(sorted)-1)/(maxKnots-1)]
	}
	return slices.Compact(knots)
}

// encode returns each customer's value as a Journey holds it.
func (c *Column) encode(control Control) []float32 {
	missing := float32(math.NaN())
	if len(control.Levels) > 0 {
		c.spellNumbers()
	}
	levels := slices.Repeat([]float32{missing}, len(c.texts)+1)
	for i, level := range control.Levels {
		if code := c.codes[level]; code > 0 {
			levels[code] = float32(i)
		}
	}
	values := make([]float32, len(c.cells))
	for i, value := range c.cells {
		if values[i] = value.number; value.code != isNumber {
			values[i] = levels[value.code]
		}
	}
	return values
}

// chooseControls sets the controls to those of a saved schema, or else to the columns that can serve.
func (js *Journeys) chooseControls(columns []*Column, customers int, saved *Schema) error {
	var chosen [][]float32
	for _, c := range columns {
		c.grow(customers)
	}
	if saved != nil {
		for _, control := range saved.Controls {
			i := slices.IndexFunc(columns, func(c *Column) bool { return c.name == control.Name })
			if i < 0 || columns[i].Varies {
				return fmt.Errorf("the model needs the control %q, with one value for each journey", control.Name)
			}
			js.Controls, chosen = append(js.Controls, control), append(chosen, columns[i].encode(control))
		}
	} else if len(columns) > 0 {
		people := js.people(customers)
		for _, c := range columns {
			if control, values, reason := js.examine(c, people); reason != "" {
				js.LeftOut = append(js.LeftOut, LeftOut{c.name, reason})
			} else {
				js.Controls, chosen = append(js.Controls, control), append(chosen, values)
			}
			c.cells = nil
		}
	}
	if len(chosen) > MaxControls {
		return fmt.Errorf("%d columns would be controls, and the limit is %d; name the ones to use", len(chosen), MaxControls)
	}
	js.controls = make([]float32, customers*len(chosen))
	for k, values := range chosen {
		for customer, value := range values {
			js.controls[customer*len(chosen)+k] = value
		}
	}
	return nil
}
