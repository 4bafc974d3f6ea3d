package attribution

import (
	"math"
	"slices"

	"github.com/adloop/adloop/ctr"
)

// A Schema names what the numbers in a Journey stand for. Store it beside a model, and pass it to
// Builder.Build, so that new journeys are numbered as the model expects.
type Schema struct {
	Channels []string  `json:"channels"`
	Controls []Control `json:"controls"`
	// Timed is false when only the order of touches is known.
	Timed bool `json:"timed"`
}

// A Control is something known of a customer that may explain conversions without any ad. Its value in a
// Journey is an index of Levels, or a number if it has Knots. NaN is a missing value or a rare level.
type Control struct {
	Name   string    `json:"name"`
	Levels []string  `json:"levels,omitempty"`
	Knots  []float32 `json:"knots,omitempty"` // ascending; a number's effect is a line that bends at these
}

func (c *Control) width() int { return len(c.Levels) + len(c.Knots) + 1 }

// Width returns the number of features that the controls make.
func (s *Schema) Width() (width int) {
	for i := range s.Controls {
		width += s.Controls[i].width()
	}
	return width
}

// Features appends a journey's controls as a sparse vector, with indexes below Width. Each control gives
// one or two entries that add up to 1: its level, or the knots on either side of its number.
func (s *Schema) Features(dst []ctr.Feature, controls []float32) []ctr.Feature {
	first := 0
	for i := range s.Controls {
		c, x := &s.Controls[i], controls[i]
		at, part := c.locate(x)
		if dst = append(dst, ctr.Feature{Index: uint32(first + at), Value: 1 - part}); part > 0 {
			dst = append(dst, ctr.Feature{Index: uint32(first + at + 1), Value: part})
		}
		first += c.width()
	}
	return dst
}

// locate returns the feature of a value, and how far the value lies towards the next.
func (c *Control) locate(x float32) (at int, part float32) {
	switch {
	case math.IsNaN(float64(x)):
		return c.width() - 1, 0
	case len(c.Knots) == 0:
		return int(x), 0
	}
	return between(c.Knots, x)
}

// between returns the last knot that is not above x, and how far x lies towards the next. Beyond the ends it stays put.
func between[T float32 | float64](knots []T, x T) (at int, part T) {
	for at+1 < len(knots) && knots[at+1] <= x {
		at++
	}
	if at+1 == len(knots) || x <= knots[at] {
		return at, 0
	}
	return at, T((float64(x) - float64(knots[at])) / (float64(knots[at+1]) - float64(knots[at])))
}

// Validate checks a schema that was read from a file.
func (s *Schema) Validate() error {
	names := map[string]bool{}
	for _, name := range s.Channels {
		names[ChannelKey(name)] = true
	}
	if len(names) < len(s.Channels) || slices.ContainsFunc(s.Controls, func(c Control) bool {
		return (len(c.Levels) == 0) == (len(c.Knots) == 0) || !slices.IsSorted(c.Knots)
	}) {
		return errDamaged
	}
	return nil
}
