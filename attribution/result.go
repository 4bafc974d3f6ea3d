package attribution

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/adloop/adloop/internal/stats"
)

// NoTouch is the channel under which a Result lists the conversions that had no touch.
const NoTouch = "(no touch)"

// A Result is each channel's part of the conversions and their value. The channels add up to the totals.
type Result struct {
	Conversions float64         `json:"conversions"`
	Value       float64         `json:"value"`
	Channels    []ChannelCredit `json:"channels"` // the largest share first
	Intervals   IntervalKind    `json:"intervals"`
	// Incremental is set by the models that have a baseline.
	Incremental *Incremental `json:"incremental,omitempty"`
	// Doubts are the ways in which other answers fit the journeys just as well. Only the additive model looks for them.
	Doubts []Doubt `json:"doubts,omitempty"`
	// Pair, if set, names two channels whose effects do not add up when the second comes straight after the first.
	// The additive model is then wrong in a way that its intervals do not allow for.
	Pair []string `json:"pair,omitempty"`
	// Credits returns Credits(model, js.Converted()), without working it out twice.
	Credits func() []float64 `json:"-"`
}

// An IntervalKind says what doubt the intervals of a Result cover.
type IntervalKind string

// The kinds of interval.
const (
	ModelIntervals    IntervalKind = "model"    // that of the fitted model, and of which journeys came
	SamplingIntervals IntervalKind = "sampling" // only of which journeys came; the model is taken as given
	NoIntervals       IntervalKind = "none"
)

// A Share is a part of all conversions, with its 95% interval.
type Share struct {
	Share float64 `json:"share"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
	// Range is set if the Result has doubts. The share and its interval then rest on the doubts'
	// conventions, and this is how low and high the share may be without them.
	Range *[2]float64 `json:"range,omitempty"`
}

// A ChannelCredit is one channel's part.
type ChannelCredit struct {
	Channel     string  `json:"channel"`
	Conversions float64 `json:"conversions"`
	Value       float64 `json:"value"`
	Share
	// The part of the credit that would not have happened without any ads, if the model has a baseline.
	IncrementalConversions *float64 `json:"incremental_conversions,omitempty"`
	IncrementalValue       *float64 `json:"incremental_value,omitempty"`
	// RemovalEffect is the part of all conversions that a Markov chain loses without the channel.
	RemovalEffect *float64 `json:"removal_effect,omitempty"`

	variance, shift float64 // of the share, as settle takes them
}

// Incremental is what would not have happened without any ads.
type Incremental struct {
	Conversions float64 `json:"conversions"`
	Value       float64 `json:"value"`
	Share
	// Extrapolated says that the figure does not rest on journeys that went without ads. Low and High are then no
	// 95% interval: they assume that the model's odds of converting without ads are right to about a fifth.
	Extrapolated bool `json:"extrapolated"`
}

// A Doubt is something that the journeys cannot show, and the convention that settles it.
type Doubt struct {
	Cause      string `json:"cause"`
	Convention string `json:"convention"` // its name
	Meaning    string `json:"meaning"`
}

// A refiner is a model that can say more of a Result, whose channels are still in the schema's order.
type refiner interface {
	refine(ctx context.Context, r *Result, js *Journeys, rng *rand.Rand) error
}

// Attribute adds up a model's credits by channel. The seed drives the draws behind the intervals.
func Attribute(ctx context.Context, m Model, js *Journeys, seed uint64) (*Result, error) {
	converted := js.Converted()
	if converted.Len() == 0 {
		return nil, errors.New("there is no conversion to give credit for")
	}
	r := newResult(converted, sync.OnceValue(func() []float64 { return Credits(m, converted) }))
	if markov, ok := m.(*Markov); !ok || markov.fittedTo != js { // a chain has its own sums
		r.addUp(converted)
	}
	if m, ok := m.(refiner); ok {
		if err := m.refine(ctx, r, js, rand.New(rand.NewPCG(seed, 0xd4a35))); err != nil {
			return nil, err
		}
	}
	r.finish()
	return r, ctx.Err()
}

// finish sets the shares and puts the channels in order.
func (r *Result) finish() {
	for i := range r.Channels {
		c := &r.Channels[i]
		if c.settle(c.Conversions, r.Conversions, c.variance, c.shift); r.Intervals == NoIntervals {
			c.Low, c.High = 0, 1
		}
	}
	if bare := len(r.Channels) - 1; r.Channels[bare].Conversions == 0 {
		r.Channels = r.Channels[:bare]
	}
	slices.SortStableFunc(r.Channels, func(a, b ChannelCredit) int { return cmp.Compare(b.Conversions, a.Conversions) })
}

// Channel returns the credit of the channel of that name, which is empty if there is none.
func (r *Result) Channel(name string) ChannelCredit {
	if i := slices.IndexFunc(r.Channels, func(c ChannelCredit) bool { return c.Channel == name }); i >= 0 {
		return r.Channels[i]
	}
	return ChannelCredit{Channel: name}
}

// newResult has a row for each channel of the schema, and then one for NoTouch, which it fills in.
func newResult(converted *Journeys, credits func() []float64) *Result {
	all, bare := converted.Totals(), converted.untouched()
	r := &Result{Conversions: all.Conversions, Value: all.Value, Intervals: SamplingIntervals, Credits: credits}
	for _, name := range converted.Channels {
		r.Channels = append(r.Channels, ChannelCredit{Channel: name})
	}
	r.Channels = append(r.Channels, ChannelCredit{
		Channel: NoTouch, Conversions: bare.Conversions, Value: bare.Value, variance: r.samplingVariance(bare.Conversions, bare.Conversions),
	})
	return r
}

// samplingVariance is that of a share over samples of journeys, given the sums of its parts and of their squares.
func (r *Result) samplingVariance(sum, squares float64) float64 {
	return max(0, squares-sum*sum/r.Conversions) / r.Conversions / r.Conversions
}

// addUp adds the credits to their channels.
func (r *Result) addUp(converted *Journeys) {
	parts, squares, rest := make([]float64, len(converted.Channels)), make([]float64, len(converted.Channels)), r.Credits()
	for _, j := range converted.All() {
		for i, t := range j.Touches {
			parts[t.Channel] += rest[i]
		}
		for _, t := range j.Touches {
			c, part := &r.Channels[t.Channel], parts[t.Channel]
			c.Conversions, c.Value = c.Conversions+part*j.Conversions, c.Value+part*j.Value
			squares[t.Channel], parts[t.Channel] = squares[t.Channel]+part*part*j.Conversions, 0
		}
		rest = rest[len(j.Touches):]
	}
	for i, sum := range squares {
		r.Channels[i].variance = r.samplingVariance(r.Channels[i].Conversions, sum)
	}
}

// settle sets the share and its interval, and widens any range by as much. The interval is Wilson's
// with the share's own variance, so that a handful of conversions never gives a narrow one.
// It also holds the interval of a wider model, whose share differs by shift.
func (s *Share) settle(part, whole, variance, shift float64) {
	s.Share = min(part/whole, 1)
	low, high := stats.Wilson(s.Share, variance, whole, stats.Z95)
	s.Low, s.High = max(0, min(s.Share, low)+min(shift, 0)), min(1, max(s.Share, high)+max(shift, 0))
	if s.Range != nil {
		s.Range = &[2]float64{max(0, min(s.Range[0], s.Share)-(s.Share-s.Low)), min(1, max(s.Range[1], s.Share)+(s.High-s.Share))}
	}
}

// admit widens the range to hold a share.
func (s *Share) admit(share float64) {
	if s.Range == nil {
		s.Range = &[2]float64{share, share}
	}
	s.Range[0], s.Range[1] = min(s.Range[0], share), max(s.Range[1], share)
}
