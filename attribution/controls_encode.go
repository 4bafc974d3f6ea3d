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

// encode returns each journey's value as a Journey holds it.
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
	if saved != nil {
		for _, control := range saved.Controls {
			i := slices.IndexFunc(columns, func(c *Column) bool { return c.name == control.Name })
			if i < 0 || !columns[i].gather(js, customers) {
				return fmt.Errorf("the model needs the control %q, with one value for each journey", control.Name)
			}
			js.Controls, chosen = append(js.Controls, control), append(chosen, columns[i].encode(control))
		}
	} else if len(columns) > 0 {
		people := js.people()
		for _, c := range columns {
			if !c.gather(js, customers) {
				js.LeftOut = append(js.LeftOut, LeftOut{c.name, ReasonVaries})
			} else if control, values, reason := js.examine(c, people); reason != "" {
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
	js.controls = make([]float32, len(js.records)*len(chosen))
	for i := range js.records {
		js.records[i].controls = int32(i)
		for k, values := range chosen {
			js.controls[i*len(chosen)+k] = values[i]
		}
	}
	return nil
}
