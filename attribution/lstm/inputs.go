package lstm

import (
	"cmp"
	"slices"

	"github.com/adloop/adloop/attribution"
	"github.com/adloop/adloop/ctr"
)

const (
	// A channel needs this many touches for an embedding of its own. Rarer and unseen ones share number 0.
	minTouches    = 10
	maxEmbeddings = 1 << 14
)

// inputs says how journeys become samples.
type inputs struct {
	embeddingOf []int32 // by channel
	meanAge     float64 // in days
	clock       clock
}

// A clock says how the ages of a set of journeys were counted.
type clock uint8

const (
	fromEnd       clock = iota // from a time that the touches have no say in
	fromLastTouch              // as in an event log
	inSteps                    // without times
)

// reset gives some touches of a whole journey the ages that they would have had by themselves.
// Otherwise the network would be asked about a kind of journey that it has never seen.
func (c clock) reset(some, whole []touch) {
	for i := range some {
		switch c {
		case fromLastTouch:
			some[i].age -= some[len(some)-1].age
		case inSteps:
			some[i].age = whole[len(whole)-len(some)+i].age
		}
	}
}

func clockOf(js *attribution.Journeys) clock {
	if !js.Timed {
		return inSteps
	}
	for _, j := range js.All() {
		if n := len(j.Touches); n > 0 && j.Touches[n-1].Time != j.End {
			return fromEnd
		}
	}
	return fromLastTouch
}

func newInputs(js *attribution.Journeys) inputs {
	counts, ages, touches := make([]float64, len(js.Channels)), 0.0, 0.0
	for _, j := range js.All() {
		for _, t := range j.Touches {
			counts[t.Channel] += max(j.Weight, 1)
			ages, touches = ages+j.Weight*j.Age(t), touches+j.Weight
		}
	}
	in := inputs{embeddingOf: make([]int32, len(counts)), meanAge: 1, clock: clockOf(js)}
	if ages > 0 {
		in.meanAge = max(ages/touches, minMeanAge)
	}
	var common []int
	for channel, count := range counts {
		if count >= minTouches {
			common = append(common, channel)
		}
	}
	slices.SortStableFunc(common, func(a, b int) int { return cmp.Compare(counts[b], counts[a]) })
	for i, channel := range common[:min(len(common), maxEmbeddings-1)] {
		in.embeddingOf[channel] = int32(i + 1)
	}
	return in
}

// minMeanAge, about a second, keeps every age in its units well within a float32.
const minMeanAge = 1e-5

func (in *inputs) embeddings() int {
	var last int32
	for _, embedding := range in.embeddingOf {
		last = max(last, embedding)
	}
	return int(last) + 1
}

// A batch collects the samples of one pass.
type batch struct {
	samples  []sample
	touches  []touch
	controls []ctr.Feature
}

func (b *batch) full() bool { return full(len(b.samples), len(b.touches)) }

func (b *batch) reset() {
	b.samples, b.touches, b.controls = b.samples[:0], b.touches[:0], b.controls[:0]
}

// add appends journey i of js, and returns its sample.
func (b *batch) add(in *inputs, js *attribution.Journeys, i int) *sample {
	j, touches, controls := js.At(i), len(b.touches), len(b.controls)
	for _, t := range j.Touches {
		next := touch{age: float32(j.Age(t) / in.meanAge)}
		if int(t.Channel) < len(in.embeddingOf) {
			next.embedding = in.embeddingOf[t.Channel]
		}
		b.touches = append(b.touches, next)
	}
	b.controls = js.Features(b.controls, j.Controls)
	b.samples = append(b.samples, sample{b.touches[touches:], b.controls[controls:], float32(j.Conversions / j.Weight), float32(j.Weight)})
	return &b.samples[len(b.samples)-1]
}
