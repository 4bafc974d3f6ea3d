package attribution

import (
	"math"
	"slices"
)

// Why a column is left out.
const (
	ReasonVaries     = "differs within a journey"
	ReasonConstant   = "has only one value"
	ReasonLeak       = "gives the outcome away"
	ReasonIdentifier = "has too many different values"
	ReasonLength     = "counts the touches"
)

// A person is what a journey's column is compared with. One that is the same over all of a customer's journeys,
// such as the date of the first order, can give away only whether the customer ever converted.
type person struct {
	weight, conversions float32 // the most of any of the customer's journeys
	touches             int32
}

func (js *Journeys) people() []person {
	people := make([]person, len(js.records))
	for first, end := 0, 0; first < len(people); first = end {
		var p person
		for ; end < len(people) && js.records[end].customer == js.records[first].customer; end++ {
			r := &js.records[end]
			p = person{float32(r.weight), max(p.conversions, float32(r.conversions)), p.touches + r.count}
		}
		for i := first; i < end; i++ {
			people[i] = p
		}
	}
	return people
}

// examine returns a column as a control, or the reason why it cannot be one.
func (js *Journeys) examine(c *Column, people []person) (control Control, values []float32, reason string) {
	if c.mixed {
		people = make([]person, len(js.records))
		for i, r := range js.records {
			people[i] = person{float32(r.weight), float32(r.conversions), r.count}
		}
	}
	if !slices.ContainsFunc(c.cells, func(value cell) bool { return value != c.cells[0] }) {
		return control, nil, ReasonConstant
	}
	control = c.describe()
	values = c.encode(control)

	// A group is a level or a knot, or the stretch after a knot. The last two are the rare and the missing.
	groups := make([]tally, 2*control.width())
	isLength := len(control.Knots) > 0
	for i, p := range people {
		at, part := control.locate(values[i])
		if at *= 2; part > 0 || c.cells[i] == (cell{}) {
			at++
		}
		groups[at].add(float64(p.weight), float64(p.conversions))
		isLength = isLength && values[i] == float32(p.touches)
	}
	leaks := groupsTellOutcome(groups) || len(control.Knots) > 0 && numbersTellOutcome(values, people)
	switch {
	case leaks && c.Trusted:
		js.notef("The control %q seems to give the outcome away. It is kept because it was asked for.", c.name)
	case c.Trusted:
	case leaks:
		return control, nil, ReasonLeak
	case isLength:
		return control, nil, ReasonLength
	case c.identifies(len(control.Levels)):
		return control, nil, ReasonIdentifier
	}
	return control, values, ""
}

// identifies reports whether a column's texts are so many that the commonest levels say nothing of most customers.
func (c *Column) identifies(levels int) bool {
	filled := 0
	for _, value := range c.cells {
		if value.code > 0 {
			filled++
		}
	}
	return levels > 0 && (len(c.texts) > max(filled/2, 3) || len(c.texts) > maxTexts)
}

// A tally counts people, and those of them who converted.
type tally struct{ weight, conversions float64 }

func (t *tally) add(weight, conversions float64) {
	t.weight, t.conversions = t.weight+weight, t.conversions+conversions
}

// surprise is the log loss of the tally's own rate, summed over its people.
func (t tally) surprise() (nats float64) {
	for _, n := range []float64{t.conversions, t.weight - t.conversions} {
		if n > 0 {
			nats -= n * math.Log(n/t.weight)
		}
	}
	return nats
}

// groupsTellOutcome reports whether, beyond chance, the groups explain most of the outcome, as an order's
// status does, or some hold converters only, as a coupon's code does.
func groupsTellOutcome(groups []tally) bool {
	const mostExplained, nearlyAll, unlikely = 0.75, 0.98, 1e-6
	var all tally
	left, used := 0.0, 0.0
	for _, g := range groups {
		if g.weight > 0 {
			all.add(g.weight, g.conversions)
			left, used = left+g.surprise(), used+1
		}
	}
	if explained := all.surprise() - left; explained > mostExplained*all.surprise() && explained > 1.5*used+1 {
		return true
	}
	// Groups with many names, such as order numbers, are pooled: all that are filled in, and all but the largest.
	missing, largest := groups[len(groups)-1], slices.MaxFunc(groups, func(a, b tally) int { return int(a.weight - b.weight) })
	for _, other := range []tally{missing, largest} {
		groups = append(groups, tally{all.weight - other.weight, all.conversions - other.conversions})
	}
	rate := all.conversions / all.weight
	return rate < 0.8 && slices.ContainsFunc(groups, func(g tally) bool {
		return g.conversions >= nearlyAll*g.weight && math.Pow(rate, g.conversions) < unlikely
	})
}

func numbersTellOutcome(values []float32, people []person) bool {
	const sample, separating = 20_000, 0.97
	var numbers, labels []float64
	for i := 0; i < len(people); i += len(people)/sample + 1 {
		if p := people[i]; !math.IsNaN(float64(values[i])) {
			numbers, labels = append(numbers, float64(values[i])), append(labels, float64(p.conversions/p.weight))
		}
	}
	return separates(numbers, labels, separating)
}
