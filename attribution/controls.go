package attribution

import (
	"math"
	"sort"
	"strconv"
)

const (
	// MaxControls is the most controls that a set of journeys may have.
	MaxControls = 200
	maxLevels   = 50      // the commonest levels of a control; the others share one
	maxTexts    = 1 << 14 // beyond this many, a column's texts are not told apart
	maxKnots    = 9
)

// A Column collects one value for each customer or, with From, for each journey of an event log. It becomes
// a control unless its values differ within a journey, are all alike, are nearly all different, or give the outcome away.
type Column struct {
	// Trusted keeps the column even if it seems to give the outcome away.
	Trusted bool
	// Categorical takes numbers as names.
	Categorical bool

	name  string
	cells []cell   // by customer, and after gather by journey
	mixed bool     // a customer has had two values
	trail []change // what From records
	texts []string
	codes map[string]int32
}

// A cell is a number, or a text's code. The zero value is missing.
type cell struct {
	number float32
	code   int32 // isNumber, or 1 + an index of texts
}

// A change gives the value of an event, and of those after it up to the next change.
type change struct {
	event int32
	cell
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

// From says that the value set next, if any, is that of an event and of those after it, until From is called
// again. Events must ascend. A customer's journeys may then differ in the column.
func (c *Column) From(event int32) {
	if n := len(c.trail); n > 1 && c.trail[n-1].cell == c.trail[n-2].cell {
		c.trail = c.trail[:n-1]
	}
	c.trail = append(c.trail, change{event: event})
}

// Varies reports whether the column is already known to differ within a journey, so that it need not be set again.
func (c *Column) Varies() bool { return c.mixed && c.trail == nil }

// SetNumber gives a customer's value. NaN is a missing one.
func (c *Column) SetNumber(customer int32, x float64) {
	if c.Categorical && !math.IsNaN(x) {
		c.SetText(customer, strconv.FormatFloat(x, 'f', -1, 64))
	} else if !math.IsNaN(x) {
		c.set(customer, cell{float32(max(-math.MaxFloat32, min(x, math.MaxFloat32))), isNumber})
	}
}

// SetText gives a customer's value. Texts with one ChannelKey are the same, and an empty one is missing.
func (c *Column) SetText(customer int32, text string) {
	if text == "" || c.Varies() {
		return
	}
	code, known := c.codes[text]
	if !known {
		if code = c.code(ChannelKey(text)); len(c.codes) < maxTexts {
			c.codes[text] = code
		}
	}
	c.set(customer, cell{code: code})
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
	if n := len(c.trail); n > 0 {
		c.trail[n-1].cell = value
	}
	if c.mixed {
		c.cells = nil
		return
	}
	c.grow(int(customer) + 1)
	c.mixed = c.cells[customer] != cell{} && c.cells[customer] != value
	c.cells[customer] = value
}

// gather gives each journey its value, and reports false if one has two.
func (c *Column) gather(js *Journeys, customers int) bool {
	if c.Varies() {
		return false
	}
	c.grow(customers)
	byCustomer, trail := c.cells, c.trail
	c.cells, c.trail = make([]cell, len(js.records)), nil
	for i, r := range js.records {
		if !c.mixed {
			c.cells[i] = byCustomer[r.customer]
			continue
		}
		for _, t := range js.touches[r.first : r.first+r.count] {
			after := sort.Search(len(trail), func(k int) bool { return trail[k].event > t.Event })
			if after == 0 || trail[after-1].cell == (cell{}) {
				continue
			} else if c.cells[i] != (cell{}) && c.cells[i] != trail[after-1].cell {
				c.cells = nil
				return false
			}
			c.cells[i] = trail[after-1].cell
		}
	}
	return true
}

func (c *Column) grow(customers int) {
	c.cells = append(c.cells, make([]cell, max(0, customers-len(c.cells)))...)
}
