package sample

import (
	"math"
	"math/rand/v2"
	"slices"
	"time"
)

const customers = 15_000

// channels add their effect to the log odds of converting. Retargeting adds next to nothing, but follows
// returning customers, who buy anyway. So last touch overrates it, and a model with the control does not.
var channels = []struct {
	name          string
	effect, spend float64
}{{"search", 1.1, 9000}, {"email", 0.7, 1500}, {"video", 0.5, 8000}, {"social", 0.3, 5000}, {"retargeting", 0.05, 6000}}

type touch struct {
	at      time.Time
	channel string
}

type journey struct {
	touches              []touch
	end                  time.Time
	returning, converted bool
	value                float64
}

func drawJourney(rng *rand.Rand) journey {
	const length, halfLife = period / 2, period / 4
	during := func(d time.Duration) time.Duration { return time.Duration(rng.Int64N(int64(d))) }
	j := journey{end: start.Add(length + during(period-length)), returning: happens(rng, 0.25)}
	logOdds := -3.6 + 1.6*oneIf(j.returning)
	for range 1 + rng.IntN(5) {
		channel, age := pick(rng, channels...), during(length)
		if j.returning && happens(rng, 0.4) {
			channel, age = channels[len(channels)-1], age/4
		}
		logOdds += channel.effect * math.Exp2(-float64(age)/float64(halfLife))
		j.touches = append(j.touches, touch{j.end.Add(-age), channel.name})
	}
	slices.SortFunc(j.touches, func(a, b touch) int { return a.at.Compare(b.at) })
	j.converted = happens(rng, logistic(logOdds))
	j.value = orderValue(rng, j.converted)
	return j
}

func logistic(logOdds float64) float64 { return 1 / (1 + math.Exp(-logOdds)) }

func orderValue(rng *rand.Rand, bought bool) float64 { return oneIf(bought) * float64(40+rng.IntN(80)) }

func journeys(rng *rand.Rand, add addRow) {
	for customer := range customers {
		j := drawJourney(rng)
		for _, t := range j.touches {
			add(userID(customer), t.at, t.channel, j.converted, j.value, j.end, j.returning)
		}
	}
}

func events(rng *rand.Rand, add addRow) {
	for customer := range customers {
		j := drawJourney(rng)
		for _, t := range j.touches {
			add(userID(customer), t.at, t.channel, false, 0.0, j.returning)
		}
		if j.converted {
			add(userID(customer), j.end, "", true, j.value, j.returning)
		}
	}
}

func spend(_ *rand.Rand, add addRow) {
	for _, channel := range channels {
		add(channel.name, channel.spend)
	}
}
