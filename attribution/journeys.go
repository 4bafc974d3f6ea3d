// Package attribution divides conversions among the touches that came before them.
//
// A [Builder] turns touches or events into [Journeys]. A [Model], such as that of [FitAdditive], scores each
// touch. [Credits] turns the scores into parts of a conversion, and [Attribute] adds them up by channel.
package attribution

import (
	"iter"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/stat/distuv"
)

// Day is a day in microseconds. All times are Unix microseconds.
const Day = 86_400_000_000

// A Touch is one contact with a channel.
type Touch struct {
	Time    int64
	Channel int32 // an index of Schema.Channels
	Event   int32 // what the Builder returned for it
}

// A Journey is the touches that led to one outcome. Its slices belong to the Journeys.
type Journey struct {
	Touches  []Touch   // in order of time; there may be none
	Controls []float32 // one for each of Schema.Controls; see Schema.Features
	End      int64     // from when ages are counted; no touch is later

	// Weight is the number of people who took the journey, which is 1 except in a table of paths.
	// Conversions is how many of them converted, and Value is the worth of all those conversions.
	Weight, Conversions, Value float64

	Customer int32 // as given to the Builder
	Number   int32 // in an event log, counts the customer's journeys from 1; otherwise 0
}

// Age returns the days from a touch to the journey's end. Without times, each later touch counts as a day.
func (j *Journey) Age(t Touch) float64 { return float64(j.End-t.Time) / Day }

// A record is a Journey without pointers.
type record struct {
	first, count, customer, number int32
	controls                       int32 // its row of Journeys.controls
	end                            int64
	weight, conversions, value     float64
}

// Journeys is an immutable set of journeys, in the order of their customers. Subsets share its memory.
type Journeys struct {
	*Schema
	// LeftOut lists the columns that did not become controls.
	LeftOut []LeftOut
	// Notes say, in sentences for a user, what was dropped or assumed in building the set.
	Notes []string

	touches  []Touch
	controls []float32 // a row for each journey
	records  []record
	members  []int32 // the records of a subset; nil for all of them
}

// Len returns the number of journeys, whatever their weights.
func (js *Journeys) Len() int {
	if js.members != nil {
		return len(js.members)
	}
	return len(js.records)
}

func (js *Journeys) place(i int) int32 {
	if js.members != nil {
		return js.members[i]
	}
	return int32(i)
}

func (js *Journeys) load(i int, j *Journey) {
	r, width := &js.records[js.place(i)], len(js.Controls)
	j.Touches = js.touches[r.first : r.first+r.count : r.first+r.count]
	j.Controls = js.controls[int(r.controls)*width:][:width:width]
	j.End, j.Weight, j.Conversions, j.Value, j.Customer, j.Number = r.end, r.weight, r.conversions, r.value, r.customer, r.number
}

// At returns a journey, counted from 0.
func (js *Journeys) At(i int) (j Journey) {
	js.load(i, &j)
	return j
}

// All yields each journey with its index. The Journey is overwritten at each step.
func (js *Journeys) All() iter.Seq2[int, *Journey] {
	return func(yield func(int, *Journey) bool) {
		var j Journey
		for i := range js.Len() {
			if js.load(i, &j); !yield(i, &j) {
				return
			}
		}
	}
}

// Where returns the journeys that keep accepts.
func (js *Journeys) Where(keep func(*Journey) bool) *Journeys {
	subset := *js
	subset.members = []int32{}
	for i, j := range js.All() {
		if keep(j) {
			subset.members = append(subset.members, js.place(i))
		}
	}
	return &subset
}

// Converted returns the journeys that have a conversion to give credit for.
func (js *Journeys) Converted() *Journeys {
	return js.Where(func(j *Journey) bool { return j.Conversions > 0 })
}

// packed returns a copy whose journeys lie side by side, for passing over a sparse subset many times.
func (js *Journeys) packed() *Journeys {
	c := *js
	c.members, c.records, c.touches = nil, make([]record, js.Len()), make([]Touch, 0, js.Totals().Touches)
	for i, j := range js.All() {
		c.records[i] = js.records[js.place(i)]
		c.records[i].first, c.touches = int32(len(c.touches)), append(c.touches, j.Touches...)
	}
	return &c
}

// Totals are sums over journeys. Touches, unlike the others, ignores the weights.
type Totals struct {
	Weight, Conversions, Value float64
	Touches                    int
}

// Totals adds up the journeys.
func (js *Journeys) Totals() Totals { return js.sum(math.MaxInt32) }

// untouched adds up the journeys that have no touch.
func (js *Journeys) untouched() Totals { return js.sum(0) }

func (js *Journeys) sum(mostTouches int32) (t Totals) {
	for i := range js.Len() {
		if r := &js.records[js.place(i)]; r.count <= mostTouches {
			t = Totals{t.Weight + r.weight, t.Conversions + r.conversions, t.Value + r.value, t.Touches + int(r.count)}
		}
	}
	return t
}

// HasBothOutcomes reports whether some converted and some did not, which a learned model needs.
func (js *Journeys) HasBothOutcomes() bool {
	t := js.Totals()
	return t.Conversions > 0 && t.Conversions < t.Weight
}

// Learnable returns the journeys that a model may learn from, and how many conversions that leaves out.
// Most logs see a person without touches only when that person converts. If such journeys convert
// always, or far more often than the others, they would teach that ads do harm, and are left out.
func (js *Journeys) Learnable() (learnable *Journeys, leftOut float64) {
	all, bare := js.Totals(), js.untouched()
	rate := all.Conversions / all.Weight
	if bare.Conversions == 0 || bare.Conversions < bare.Weight && bare.Conversions-rate*bare.Weight <= 3*math.Sqrt(bare.Weight*rate*(1-rate)) {
		return js, 0
	}
	return js.Where(func(j *Journey) bool { return len(j.Touches) > 0 }), bare.Conversions
}

// HeldOut is the usual share of journeys to test a model on.
const HeldOut = 0.3

// Split draws a share of the customers for testing, and leaves the rest for training.
// In a table of paths it draws the people of each row, so a path may be on both sides.
func (js *Journeys) Split(share float64, seed uint64) (train, test *Journeys) {
	rng := rand.New(rand.NewPCG(seed, 0x5b117))
	sides := [2]Journeys{*js, *js}
	if js.weighted() {
		sides[0].records, sides[0].members, sides[1].records, sides[1].members = nil, nil, nil, nil
		for i := range js.Len() {
			r := js.records[js.place(i)]
			won, lost := thin(r.conversions, share, rng), thin(r.weight-r.conversions, share, rng)
			for side, counts := range [2][2]float64{{r.conversions - won, r.weight - r.conversions - lost}, {won, lost}} {
				part := r
				if part.weight, part.conversions, part.value = counts[0]+counts[1], counts[0], 0; part.conversions > 0 {
					part.value = r.value * part.conversions / r.conversions
				}
				if part.weight > 0 {
					sides[side].records = append(sides[side].records, part)
				}
			}
		}
		return &sides[0], &sides[1]
	}
	sides[0].members, sides[1].members = []int32{}, []int32{}
	customer, side := int32(-1), 0
	for i, j := range js.All() {
		if j.Customer != customer {
			customer, side = j.Customer, int(thin(1, share, rng))
		}
		sides[side].members = append(sides[side].members, js.place(i))
	}
	return &sides[0], &sides[1]
}

func (js *Journeys) weighted() bool {
	for i := range js.Len() {
		if js.records[js.place(i)].weight != 1 {
			return true
		}
	}
	return false
}

// thin draws how many of n people are chosen, each with the same chance. A fraction of one goes whole.
func thin(n, chance float64, rng *rand.Rand) (chosen float64) {
	if n > 32 {
		chosen = distuv.Binomial{N: math.Floor(n), P: chance, Src: rng}.Rand()
		n -= math.Floor(n)
	}
	for ; n > 0; n-- {
		if rng.Float64() < chance {
			chosen += min(n, 1)
		}
	}
	return chosen
}
