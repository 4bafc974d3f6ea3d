package attribution

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// unbounded stands for an effect as large as one likes.
const unbounded = 1e9

// A doubter finds what the journeys cannot show, and widens the ranges of a Result to the answers that fit as well.
type doubter struct {
	*Result
	js *Journeys
	// sharesWith returns the channels' shares, and then the incremental one, under other effects.
	sharesWith func(rewrite) []float64
}

func (m *Additive) doubt(r *Result, js *Journeys, sharesWith func(rewrite) []float64) {
	d := doubter{r, js, sharesWith}
	if m.Anchor != nil {
		d.equalLengths(m.Anchor)
	} else if m.lastMix != nil {
		d.lastTouch(slices.Min(m.lastMix.meanEffects(m.effects(nil, m.Parameters, m.fittedKinds))))
	}
	d.inseparableChannels(m.Anchor)
	if len(r.Doubts) > 0 {
		d.admit(m.Anchor.rewrite)
	}
}

func (d doubter) admit(change rewrite) {
	shares := d.sharesWith(change)
	for i := range d.js.Channels {
		d.Channels[i].admit(shares[i])
	}
	d.Incremental.admit(shares[len(d.js.Channels)])
}

func anchoredDoubt(length int) Doubt {
	return Doubt{
		Cause:      fmt.Sprintf("Every journey has the same number of touches (%d) and none went without ads, so the baseline cannot be told from the touches.", length),
		Convention: "anchored",
		Meaning:    "at each position, the weakest channel gets the mean of all the differences between channels",
	}
}

// equalLengths tries the weakest channel of every position at 0, and then raises one position or all.
func (d doubter) equalLengths(a *anchor) {
	const mostPositions = 20
	d.Doubts = append(d.Doubts, anchoredDoubt(len(a.Weakest)))
	d.admit((&anchor{a.Weakest, 0}).rewrite)
	d.admit((&anchor{a.Weakest, unbounded}).rewrite)
	for k := range min(len(a.Weakest), mostPositions) {
		position := k * (len(a.Weakest) - 1) / max(min(len(a.Weakest), mostPositions)-1, 1)
		for _, raise := range []float64{a.Floor, 4 * a.Floor, unbounded} {
			raised := &anchor{Weakest: slices.Clone(a.Weakest)}
			raised.Weakest[position] -= raise
			d.admit(raised.rewrite)
		}
	}
}

// endsOnATouch reports whether all journeys, but for too few, have a touch at their very end.
func endsOnATouch(js *Journeys) bool {
	others := 0.0
	for _, j := range js.All() {
		if n := len(j.Touches); n == 0 || ageBin(j.Age(j.Touches[n-1])) > 0 {
			others += j.Weight
		}
	}
	return tooFew(others, js.Totals())
}

// lastTouch tries the last touch of the weakest channel at 0, and the last touch as all that matters.
func (d doubter) lastTouch(weakest float64) {
	d.Doubts = append(d.Doubts, Doubt{
		Cause:      "Every journey ends on a touch and none went without ads, so the baseline cannot be told from the last touch.",
		Convention: "smooth decay",
		Meaning:    "a last touch is worth what the decay of earlier touches points to",
	})
	for _, raise := range []float64{-weakest, unbounded} {
		d.admit(func(_ []Touch, effects []float64) {
			if last := len(effects) - 1; last >= 0 {
				effects[last] += raise
			}
		})
	}
}

// inseparableChannels finds the channels that every journey has equally often, and those that only come together.
func (d doubter) inseparableChannels(a *anchor) {
	const fewestJourneys, mostNamed = 20, 5
	// Each journey gets a random number, so channels with the same counts in every journey get the same sum.
	rng, everyJourney := rand.New(rand.NewPCG(1, 2)), uint64(0)
	sums, weights, touches := make([]uint64, len(d.js.Channels)), make([]float64, len(d.js.Channels)), make([]uint64, len(d.js.Channels))
	for _, j := range d.js.All() {
		mark := rng.Uint64()
		everyJourney += mark
		for _, t := range j.Touches {
			sums[t.Channel], weights[t.Channel], touches[t.Channel] = sums[t.Channel]+mark, weights[t.Channel]+j.Weight, touches[t.Channel]+1
		}
	}
	groups := map[uint64][]int32{}
	for channel, sum := range sums {
		if weights[channel] >= fewestJourneys {
			groups[sum] = append(groups[sum], int32(channel))
		}
	}
	named := 0
	for channel, sum := range sums {
		group := groups[sum]
		if len(group) == 0 || group[0] != int32(channel) {
			continue
		}
		var cause string
		if each := touches[channel] / uint64(d.js.Len()); each > 0 && sum == each*everyJourney && len(d.js.Channels) > 1 {
			cause = "Every journey has " + d.names(group) + " equally often, which cannot be told from the baseline."
			d.tryExtremes(group, a)
		} else if len(group) > 1 {
			cause = "The channels " + d.names(group) + " only come together, so they cannot be told apart."
		} else {
			continue
		}
		if len(group) > 1 {
			d.tryAllToOne(group)
		}
		if named++; named <= mostNamed {
			d.Doubts = append(d.Doubts, Doubt{cause, "like the others", "such a channel is drawn towards the average channel"})
		}
	}
}

func (d doubter) tryExtremes(group []int32, a *anchor) {
	for _, effect := range []float64{0, unbounded} {
		d.admit(func(touches []Touch, effects []float64) {
			a.apply(effects)
			for i, t := range touches {
				if slices.Contains(group, t.Channel) {
					effects[i] = effect
				}
			}
		})
	}
}

func (d doubter) tryAllToOne(group []int32) {
	together := 0.0
	for _, channel := range group {
		c := &d.Channels[channel]
		c.admit(c.Conversions / d.Conversions)
		together += c.Range[1]
	}
	for _, channel := range group {
		d.Channels[channel].Range = &[2]float64{0, min(together, 1)}
	}
}

func (d doubter) names(channels []int32) string {
	const most = 4
	var names []string
	for _, channel := range channels[:min(len(channels), most)] {
		names = append(names, fmt.Sprintf("%.60q", d.js.Channels[channel]))
	}
	if len(channels) > most {
		names = append(names, fmt.Sprintf("%d more", len(channels)-most))
	}
	return strings.Join(names, " and ")
}
