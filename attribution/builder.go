package attribution

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"

	"github.com/adloop/adloop/internal/vec"
)

// NoChannel stands for the channel of an event that is no touch.
const NoChannel = -1

// NoTime stands for the end of a journey that is not known.
const NoTime = math.MinInt64

// The most that a Builder takes.
const (
	MaxEvents   = math.MaxInt32 - 1 // touches and conversions
	MaxChannels = 100_000
)

// A Builder collects touches in any order. The caller numbers the customers from 0, without gaps.
//
// For an event log, call Touch and Convert: each conversion closes a journey, and what is left of a
// customer's touches is a journey that did not convert. For ready-made journeys, give each a customer of
// its own, and call Touch and Outcome. The zero value is empty.
type Builder struct {
	// Progress, if set, is the share of the input that has been added. It saves copying as memory grows.
	Progress float64

	channels  []string
	numbers   map[string]int32 // by name and by ChannelKey
	respelled string           // an example of a channel that came in two spellings

	events    []Touch           // Event holds the customer until Build
	scattered bool              // a customer came after a later one
	values    map[int32]float64 // of conversions, by event
	customers []record
	outcomes  bool
	columns   []*Column
}

// ChannelKey is equal for names that differ only in letter case, spacing or Unicode form.
func ChannelKey(name string) string {
	return strings.Join(strings.Fields(strings.ToLower(norm.NFKC.String(name))), " ")
}

// Channel returns the number by which Touch and Convert know a channel. Names with one ChannelKey
// share it, and an empty name gives NoChannel. Build numbers the channels anew.
func (b *Builder) Channel(name string) int32 {
	if name == "" {
		return NoChannel
	}
	if number, known := b.numbers[name]; known {
		return number
	} else if b.numbers == nil {
		b.numbers = map[string]int32{}
	}
	key := ChannelKey(name)
	number, known := b.numbers[key]
	if !known {
		number, b.channels = int32(len(b.channels)), append(b.channels, name)
	} else if b.respelled == "" {
		b.respelled = fmt.Sprintf("%.60q and %.60q", b.channels[number], name)
	}
	b.numbers[key], b.numbers[name] = number, number
	return number
}

// Touch records a touch, and returns its Touch.Event: the number of earlier calls of Touch and Convert.
// With NoChannel it only records that the customer exists.
func (b *Builder) Touch(customer, channel int32, time int64) (event int32) {
	event = int32(len(b.events))
	if len(b.events) == cap(b.events) {
		b.events = grown(b.events, b.Progress)
	}
	b.events, b.scattered = append(b.events, Touch{time, channel, customer}), b.scattered || int(customer)+1 < len(b.customers)
	if int(customer) >= len(b.customers) {
		b.customer(customer)
	}
	b.customers[customer].count++
	return event
}

// grown returns a copy with room for the rest of the input. Room that is never used costs no real memory.
func grown[T any](s []T, progress float64) []T {
	factor := 2.0
	if progress > 0 {
		factor = min(1.6/progress, 256)
	}
	return append(vec.MakeLarge[T](int(float64(len(s))*max(factor, 1.25)) + 64)[:0], s...)
}

// Convert records a conversion in an event log. It closes a journey with the customer's touches up to
// and including its time. If it has a channel, it is also that journey's last touch.
func (b *Builder) Convert(customer, channel int32, time int64, value float64) (event int32) {
	if b.values == nil {
		b.values = map[int32]float64{}
	}
	event = b.Touch(customer, flip(channel), time)
	b.values[event] = value
	return event
}

// flip marks a channel as that of a conversion, by moving it below NoChannel, or takes the mark off.
func flip(channel int32) int32 { return -3 - channel }

func (t Touch) converts() bool { return t.Channel < NoChannel }

// An Outcome is how a ready-made journey ended. See Journey for the fields. End may be NoTime.
type Outcome struct {
	Weight, Conversions, Value float64
	End                        int64
}

// Outcome records how a customer's only journey ended. Touches after its End are dropped.
func (b *Builder) Outcome(customer int32, o Outcome) {
	r := b.customer(customer)
	r.weight, r.conversions, r.value, r.end, b.outcomes = o.Weight, o.Conversions, o.Value, o.End, true
}

// OutcomeOf returns what Outcome has recorded. Before that, it is one person who did not convert.
func (b *Builder) OutcomeOf(customer int32) Outcome {
	r := b.customer(customer)
	return Outcome{r.weight, r.conversions, r.value, r.end}
}

func (b *Builder) customer(number int32) *record {
	for int(number) >= len(b.customers) {
		if len(b.customers) == cap(b.customers) {
			b.customers = grown(b.customers, b.Progress)
		}
		b.customers = append(b.customers, record{customer: int32(len(b.customers)), end: NoTime, weight: 1})
	}
	return &b.customers[number]
}

// Options configure Build.
type Options struct {
	// Window, unless 0, drops touches that came more than this long before the conversion,
	// or before the end of a journey that did not convert.
	Window time.Duration
	// Untimed says that the times give only the order of touches.
	Untimed bool
	// Schema, if set, is that of a saved model. Its channels keep their numbers and its controls are the only ones.
	Schema *Schema
}

// Build returns the journeys, and empties the Builder.
func (b *Builder) Build(o Options) (*Journeys, error) {
	defer func() { *b = Builder{} }()
	if err := b.check(o); err != nil {
		return nil, err
	}
	js := &Journeys{Schema: &Schema{Timed: !o.Untimed}}
	if b.respelled != "" {
		js.notef("Channels that differ only in letter case or spacing, such as %s, count as one.", b.respelled)
	}
	var numbers []int32
	js.Channels, numbers = b.renumber(o.Schema, b.dropPlaceholder(js))
	js.touches = b.byCustomer(numbers)
	if !o.Untimed && b.endDays(js.touches) {
		js.notef("The outcomes have dates and the touches times of day, so each outcome counts as at the end of its day.")
	}
	customers := len(b.customers)
	if b.outcomes {
		js.records = b.customers
	} else {
		js.records = b.cutAtConversions(js.touches)
	}
	js.trim(o.Window)
	js.settleEnds(b.outcomes)
	return js, js.chooseControls(b.columns, customers, o.Schema)
}

func (b *Builder) check(o Options) error {
	switch {
	case len(b.events) > MaxEvents:
		return fmt.Errorf("there are more events than the limit of %d", MaxEvents)
	case len(b.channels) > MaxChannels:
		return fmt.Errorf("there are %d channels, such as %.60q, and the limit is %d; group them", len(b.channels), b.channels[MaxChannels], MaxChannels)
	case b.outcomes && b.values != nil:
		return errors.New("a Builder takes either Convert or Outcome, not both")
	case o.Window < 0:
		return errors.New("the look-back window is negative")
	case o.Window > 0 && o.Untimed:
		return errors.New("a look-back window needs the times of touches")
	}
	const most = 1e18 // no sum of these overflows
	for _, r := range b.customers {
		if !(r.conversions >= 0 && r.conversions <= r.weight && r.weight <= most && r.value >= 0 && r.value <= most) {
			return fmt.Errorf("journey %d has weight %v, %v conversions and value %v; each must be from 0 to %g, and the conversions at most the weight",
				r.customer, r.weight, r.conversions, r.value, most)
		}
	}
	for event, value := range b.values {
		if !(value >= 0 && value <= most) {
			return fmt.Errorf("event %d has the value %v; it must be from 0 to %g", event, value, most)
		}
	}
	return nil
}

// renumber puts a saved schema's channels first and sorts the others, so that the order of rows does not matter.
func (b *Builder) renumber(saved *Schema, dropped string) (names []string, numbers []int32) {
	if saved != nil {
		names = slices.Clone(saved.Channels)
	}
	places := map[string]int32{}
	for i, name := range names {
		places[ChannelKey(name)] = int32(i)
	}
	numbers = make([]int32, len(b.channels))
	for _, name := range slices.Sorted(slices.Values(b.channels)) {
		place, known := places[ChannelKey(name)]
		if !known && name != dropped {
			place, names = int32(len(names)), append(names, name)
		}
		numbers[b.numbers[ChannelKey(name)]] = place
	}
	return names, numbers
}

// byCustomer returns the touches and conversions, sorted by customer and time, and points each customer at theirs.
func (b *Builder) byCustomer(numbers []int32) []Touch {
	next := int32(0)
	for i := range b.customers {
		r := &b.customers[i]
		r.first, r.count, next = next, 0, next+r.count
	}
	touches := b.events
	if b.scattered {
		touches = make([]Touch, len(b.events))
	}
	for event, t := range b.events {
		r := &b.customers[t.Event]
		if t.Event = int32(event); t.Channel == NoChannel {
			continue
		} else if t.Channel >= 0 {
			t.Channel = numbers[t.Channel]
		} else if channel := flip(t.Channel); channel != NoChannel {
			t.Channel = flip(numbers[channel])
		}
		touches[r.first+r.count] = t
		r.count++
	}
	b.events = nil
	for _, r := range b.customers {
		own := touches[r.first : r.first+r.count]
		for i := 1; i < len(own); i++ {
			if own[i].Time <= own[i-1].Time && inOrder(own[i-1], own[i]) > 0 {
				slices.SortFunc(own, inOrder)
				break
			}
		}
	}
	return touches
}

// inOrder sorts by time. Within one instant, touches come before conversions, and otherwise as they were added.
func inOrder(a, b Touch) int {
	switch {
	case a.Time != b.Time:
		return cmp.Compare(a.Time, b.Time)
	case a.converts() == b.converts():
		return cmp.Compare(a.Event, b.Event)
	case a.converts():
		return 1
	}
	return -1
}

// dropPlaceholder takes the channel off conversions if it is only their mark, such as "purchase":
// nine in ten of them have it, and no other event does. It returns that mark, or "".
func (b *Builder) dropPlaceholder(js *Journeys) string {
	if len(b.values) < 2 || len(b.channels) < 2 {
		return ""
	}
	converting, touched := make([]int, len(b.channels)), make([]bool, len(b.channels))
	for _, t := range b.events {
		if t.Channel >= 0 {
			touched[t.Channel] = true
		} else if t.converts() && flip(t.Channel) != NoChannel {
			converting[flip(t.Channel)]++
		}
	}
	mark := slices.Index(converting, slices.Max(converting))
	if touched[mark] || 10*converting[mark] < 9*len(b.values) {
		return ""
	}
	for i := range b.events {
		if b.events[i].Channel == flip(int32(mark)) {
			b.events[i].Channel = flip(NoChannel)
		}
	}
	js.notef("The channel %.60q stands only on conversions, so it counts as their mark and not as a touch.", b.channels[mark])
	return b.channels[mark]
}

// cutAtConversions writes the journeys over the customers, which first move up by one place for each conversion.
func (b *Builder) cutAtConversions(touches []Touch) []record {
	records := slices.Insert(b.customers, 0, make([]record, len(b.values))...)
	customers, records := records[len(b.values):], records[:0]
	for _, c := range customers {
		r := record{first: c.first, customer: c.customer, number: 1, end: NoTime, weight: 1}
		for i := c.first; i < c.first+c.count; i++ {
			t := &touches[i]
			if !t.converts() {
				r.count++
				continue
			}
			if t.Channel = flip(t.Channel); t.Channel != NoChannel {
				r.count++
			}
			r.end, r.conversions, r.value = t.Time, 1, b.values[t.Event]
			records = append(records, r)
			r = record{first: i + 1, customer: c.customer, number: r.number + 1, end: NoTime, weight: 1}
		}
		if r.count > 0 || r.number == 1 {
			records = append(records, r)
		}
	}
	return records
}

func (js *Journeys) notef(format string, args ...any) {
	js.Notes = append(js.Notes, fmt.Sprintf(format, args...))
}
