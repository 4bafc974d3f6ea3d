package attribution

import (
	"math"

	"github.com/adloop/adloop/ctr"
)

// A design is journeys as the additive model sees them. Touches that are alike are of one kind, so
// a pass over the journeys only looks up and adds, and the exponentials are taken once for each kind.
type design struct {
	kinds    []touchKind
	touches  []int32 // indexes of kinds
	features []ctr.Feature
	rows     []designRow // one more than the journeys
}

type touchKind struct {
	channel, bin int32
	logCount     float32 // of the journey's touches in the channel
}

type designRow struct {
	firstTouch, firstFeature int
	weight, conversions      float64
}

func newDesign(js *Journeys) *design {
	d := &design{touches: make([]int32, 0, js.Totals().Touches), rows: make([]designRow, 0, js.Len()+1)}
	perJourney := len(js.Controls)
	for _, c := range js.Controls {
		if len(c.Knots) > 2 {
			perJourney++
		}
	}
	d.features = make([]ctr.Feature, 0, perJourney*js.Len())
	counts := make([]int32, len(js.Channels))
	numbers := make([][]*[ageBins]int32, len(js.Channels)) // of kinds, plus 1, by channel, count and bin
	for _, j := range js.All() {
		d.rows = append(d.rows, designRow{len(d.touches), len(d.features), j.Weight, j.Conversions})
		d.features = js.Features(d.features, j.Controls)
		for _, t := range j.Touches {
			counts[t.Channel]++
		}
		for _, t := range j.Touches {
			count, bin, byCount := int(counts[t.Channel]), ageBin(j.Age(t)), &numbers[t.Channel]
			if count >= len(*byCount) {
				*byCount = append(*byCount, make([]*[ageBins]int32, count+1-len(*byCount))...)
			}
			if (*byCount)[count] == nil {
				(*byCount)[count] = new([ageBins]int32)
			}
			number := &(*byCount)[count][bin]
			if *number == 0 {
				d.kinds = append(d.kinds, touchKind{t.Channel, int32(bin), float32(math.Log(float64(count)))})
				*number = int32(len(d.kinds))
			}
			d.touches = append(d.touches, *number-1)
		}
		for _, t := range j.Touches {
			counts[t.Channel] = 0
		}
	}
	d.rows = append(d.rows, designRow{firstTouch: len(d.touches), firstFeature: len(d.features)})
	return d
}

func (d *design) journeys() int { return len(d.rows) - 1 }

func (d *design) row(i int) (touches []int32, features []ctr.Feature) {
	r, next := &d.rows[i], &d.rows[i+1]
	return d.touches[r.firstTouch:next.firstTouch], d.features[r.firstFeature:next.firstFeature]
}
