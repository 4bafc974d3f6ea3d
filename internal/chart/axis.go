package chart

import (
	"math"
	"strconv"
)

// An extent is the range of some finite numbers.
type extent struct {
	low, high float64
	seen      bool
}

func (e *extent) include(values ...float64) {
	for _, v := range values {
		if !isFinite(v) {
			continue
		}
		if !e.seen {
			*e = extent{v, v, true}
		}
		e.low, e.high = min(e.low, v), max(e.high, v)
	}
}

func isFinite(v float64) bool { return math.Abs(v) <= math.MaxFloat64 }

// An axis maps numbers to the pixels between From and To.
type axis struct {
	Title     string
	From, To  float64
	Ticks     []tick
	low, high float64
}

type tick struct {
	At    float64
	Label string
}

// newAxis widens an extent to round numbers, with ticks 1, 2 or 5 times a power of ten apart.
func newAxis(title string, e extent, from, to float64) axis {
	const largest = 1e300 // leaves room to subtract and round without overflow
	e.low, e.high = min(max(e.low, -largest), largest), min(max(e.high, -largest), largest)
	if size := max(-e.low, e.high); size < 1/largest {
		e.low, e.high = 0, 1
	} else if e.high-e.low < size*1e-9 {
		e.low, e.high = e.low-size/10, e.high+size/10
	}
	rough := (e.high - e.low) / 7
	power := int(math.Floor(math.Log10(rough)))
	step := math.Pow10(power)
	for _, factor := range []float64{1, 2, 5, 10} {
		if step*factor >= rough {
			step *= factor
			break
		}
	}
	const slack = 1e-6 // keeps 0.3/0.1 from costing a further step
	first, last := math.Floor(e.low/step+slack), math.Ceil(e.high/step-slack)
	a := axis{Title: title, From: from, To: to, low: first * step, high: last * step}
	for i := first; i <= last; i++ {
		a.Ticks = append(a.Ticks, tick{a.place(i * step), label(i*step, 12)})
	}
	return a
}

// place returns a number's pixel, to a tenth. Numbers beyond the axis stop at its ends.
func (a axis) place(v float64) float64 {
	share := min(max((v-a.low)/(a.high-a.low), 0), 1)
	return math.Round(10*(a.From+share*(a.To-a.From))) / 10
}

// Middle returns the pixel on which the title is centred.
func (a axis) Middle() float64 { return (a.From + a.To) / 2 }

// label rounds a number to some significant digits, and uses an exponent only for extreme ones.
func label(v float64, digits int) string {
	if math.IsNaN(v) {
		return "n/a"
	}
	if v == 0 {
		return "0"
	}
	text := strconv.FormatFloat(v, 'g', digits, 64)
	if rounded, err := strconv.ParseFloat(text, 64); err == nil && math.Abs(v) >= 1 && math.Abs(v) < 1e9 {
		return strconv.FormatFloat(rounded, 'f', -1, 64)
	} else if err == nil {
		return strconv.FormatFloat(rounded, 'g', -1, 64)
	}
	return text
}
