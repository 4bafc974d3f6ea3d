package attribution

import (
	"math"
	"math/rand/v2"
	"slices"
)

var scenarios = map[string]struct {
	controls []string
	draw     func(*rand.Rand) madeUp
}{
	"two-touch": {[]string{"gender"}, drawTwoTouch},
	"long":      {[]string{"intent", "member"}, drawLong},
	"sequence":  {[]string{"member"}, drawSequence},
}

func flipCoin(rng *rand.Rand, chance float64) float64 { return thin(1, chance, rng) }

// drawTwoTouch follows the simulation that Greg Murray published with his implementation of Li et al.,
// with the last touches of facebook and snapchat boosted by half. About a tenth convert.
func drawTwoTouch(rng *rand.Rand) madeUp {
	const threshold = 4.8
	channels := [...]struct {
		name        string
		first, last float64
	}{{"facebook", 0.9, 1.8 * 1.5}, {"google", 1.7, 0.8}, {"snapchat", 1.4, 1.5 * 1.5}}
	first, last := channels[rng.IntN(3)], channels[(rng.IntN(4)+1)/2] // google is last twice as often
	gap, gender := 1e-5+2*(rng.ExpFloat64()+rng.ExpFloat64()), flipCoin(rng, 0.4)
	j := madeUp{touches: []madeUpTouch{{first.name, gap, first.first * math.Pow(gap, -0.1)}, {last.name, 0, last.last}}, controls: []float64{gender}}
	j.converted = j.effect()+0.4*gender+rng.NormFloat64() > threshold
	return j
}

// longChannels are those of drawLong. A channel's touches are drawn later, the higher its lateness.
var longChannels = []struct {
	name                                string
	reach, strength, halfLife, lateness float64
}{
	{"display", 24, 0.12, 5, 0.8}, {"social", 16, 0.3, 4, 1}, {"video", 12, 0.55, 12, 0.6}, {"email", 12, 0.5, 2, 1.2},
	{"search", 12, 0.95, 3, 1.5}, {"podcast", 5, 0.4, 18, 0.7}, {"affiliate", 5, 0.5, 5, 1.6}, {"creator", 4, 1.1, 9, 0.8},
	{"retargeting", 0, 0.02, 2, 3},
}

// drawLong gives up to 25 touches, whose effects halve with age and have less to add the more of a channel
// there is. Retargeting does almost nothing, but follows those who already mean to buy.
func drawLong(rng *rand.Rand) madeUp {
	intent := rng.Float64() * rng.Float64()
	member := flipCoin(rng, 0.15+0.4*intent)
	j, days := madeUp{controls: []float64{intent, member}}, 4+24*rng.Float64()
	stocks := make([]float64, len(longChannels))
	var drawn []int
	for range min(25, 1+int(rng.ExpFloat64()*(4+5*intent))) {
		at := len(longChannels) - 1
		if rng.Float64() > 0.01+0.7*intent*intent {
			at = 0
			for left := 90 * rng.Float64(); left >= longChannels[at].reach && at < len(longChannels)-2; at++ {
				left -= longChannels[at].reach
			}
		}
		c := longChannels[at]
		age := days * math.Pow(rng.Float64(), c.lateness)
		left := math.Exp2(-age / c.halfLife)
		j.touches, drawn, stocks[at] = append(j.touches, madeUpTouch{c.name, age, c.strength * left}), append(drawn, at), stocks[at]+left
	}
	for i, at := range drawn {
		j.touches[i].effect /= 1 + stocks[at]/3
	}
	j.sort()
	j.convert(-4.3+3.5*intent+0.5*member+0.3*rng.NormFloat64(), rng)
	return j
}

// drawSequence gives touches that do little alone. Search works only some time after video, and email
// only straight after social; the two touches of such a pair share its effect. A tenth see no ad.
func drawSequence(rng *rand.Rand) madeUp {
	const alone, paired = 0.25, 2.0
	channels := [...]string{"display", "email", "search", "social", "video"}
	j := madeUp{controls: []float64{flipCoin(rng, 0.3)}}
	for range rng.IntN(10) {
		age := 14 * rng.Float64()
		j.touches = append(j.touches, madeUpTouch{channels[rng.IntN(len(channels))], age, alone * math.Exp2(-age/7)})
	}
	j.sort()
	pair := func(a, b int) {
		j.touches[a].effect, j.touches[b].effect = j.touches[a].effect+paired/2, j.touches[b].effect+paired/2
	}
	first := func(channel string, from int) int {
		return slices.IndexFunc(j.touches[from:], func(t madeUpTouch) bool { return t.channel == channel })
	}
	if video := first("video", 0); video >= 0 && first("search", video) > 0 {
		pair(video, video+first("search", video))
	}
	for i := 1; i < len(j.touches); i++ {
		if j.touches[i-1].channel == "social" && j.touches[i].channel == "email" {
			pair(i-1, i)
			break
		}
	}
	j.convert(-4.2+0.6*j.controls[0], rng)
	return j
}
