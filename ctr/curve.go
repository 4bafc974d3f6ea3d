package ctr

import (
	"math"

	"github.com/adloop/adloop/internal/stats"
)

// A Curve counts positives and negatives by their predicted probability, in a fixed amount of memory.
// Probabilities whose odds are within 0.1% of each other may tie. The zero value is ready to use.
type Curve struct {
	bins   []bin
	coarse bool // ties reach 3%, for a model of very many classes
}

type bin struct{ positives, negatives float64 }

// A bin is the leading bits of a float32's odds, from 2^-24 to 2^24.
const (
	lowestOdds  = (127 - 24) << 23
	highestOdds = (127 + 24) << 23
)

func (c *Curve) shift() int {
	if c.coarse {
		return 18
	}
	return 13
}

func (c *Curve) allocate() {
	if c.bins == nil {
		c.bins = make([]bin, (highestOdds-lowestOdds)>>c.shift()+1)
	}
}

// Add counts the weights of positives and negatives that were given a probability.
func (c *Curve) Add(probability, positives, negatives float64) {
	c.allocate()
	odds := math.Float32bits(float32(probability / max(1-probability, 1e-30)))
	b := &c.bins[(min(max(odds, lowestOdds), highestOdds)-lowestOdds)>>c.shift()]
	b.positives += positives
	b.negatives += negatives
}

func (c *Curve) addScaled(other *Curve, factor float64) {
	c.allocate()
	for i, b := range other.bins {
		c.bins[i] = bin{max(c.bins[i].positives+factor*b.positives, 0), max(c.bins[i].negatives+factor*b.negatives, 0)}
	}
}

// A storedBin is one of the bins in use.
type storedBin struct {
	Index                uint32
	Positives, Negatives float64
}

func (c *Curve) stored() (bins []storedBin) {
	c.descend(func(i int, b, _ bin) { bins = append(bins, storedBin{uint32(i), b.positives, b.negatives}) })
	return bins
}

// addStored reports false at a bin that makes no sense.
func (c *Curve) addStored(bins []storedBin) bool {
	for _, b := range bins {
		if c.allocate(); int64(b.Index) >= int64(len(c.bins)) || !(min(b.Positives, b.Negatives) >= 0) || !stats.Finite(b.Positives+b.Negatives) {
			return false
		}
		c.bins[b.Index].positives += b.Positives
		c.bins[b.Index].negatives += b.Negatives
	}
	return true
}

// probability returns that of a place among the bins: i is the start of bin i, and i+0.5 its middle.
func (c *Curve) probability(place float64) float64 {
	odds := float64(math.Float32frombits(lowestOdds + uint32(place*float64(int(1)<<c.shift()))))
	return odds / (1 + odds)
}

// descend visits the bins in use from the top, with the totals so far, and returns the totals of all.
func (c *Curve) descend(visit func(i int, b, above bin)) (total bin) {
	for i := len(c.bins) - 1; i >= 0; i-- {
		if b := c.bins[i]; b != (bin{}) {
			total = bin{total.positives + b.positives, total.negatives + b.negatives}
			visit(i, b, total)
		}
	}
	return total
}

func (c *Curve) total() bin { return c.descend(func(int, bin, bin) {}) }

// AUC is as the function of that name, but NaN without both positives and negatives.
func (c *Curve) AUC() float64 {
	var roc rocArea
	c.descend(func(_ int, b, _ bin) { roc.add(b) })
	return roc.share()
}

// BestThreshold returns the probability from which calling rows positive gives the highest F-measure.
// It lies midway between the last probability that is called and the first that is not.
func (c *Curve) BestThreshold() float64 {
	positives, best := c.total().positives, 0.0
	threshold, justImproved := 0.5, false
	c.descend(func(i int, _, above bin) {
		if justImproved {
			threshold = (threshold + c.probability(float64(i+1))) / 2
		}
		f1 := 2 * above.positives / (above.positives + above.negatives + positives)
		if justImproved = f1 > best; justImproved {
			best, threshold = f1, c.probability(float64(i))
		}
	})
	if justImproved {
		return threshold / 2
	}
	return threshold
}

// ROC returns the shares of negatives and of positives that are called positive as the threshold falls.
func (c *Curve) ROC() (falsePositives, truePositives []float64) {
	total := c.total()
	falsePositives, truePositives = []float64{0}, []float64{0}
	c.descend(func(_ int, _, above bin) {
		falsePositives = append(falsePositives, above.negatives/total.negatives)
		truePositives = append(truePositives, above.positives/total.positives)
	})
	return falsePositives, truePositives
}

// A Group is rows of similar predictions.
type Group struct {
	Weight    float64 `json:"weight"`
	Predicted float64 `json:"predicted"` // the mean probability
	Observed  float64 `json:"observed"`  // the share of positives
}

// Calibration divides the rows into at most n groups of about equal weight, from the likeliest down.
func (c *Curve) Calibration(n int) (groups []Group) {
	total, last := c.total(), -1
	c.descend(func(i int, b, above bin) {
		weight := b.positives + b.negatives
		if place := min(int(float64(n)*(above.positives+above.negatives-weight/2)/(total.positives+total.negatives)), n-1); place != last {
			groups, last = append(groups, Group{}), place
		}
		g := &groups[len(groups)-1]
		*g = Group{g.Weight + weight, g.Predicted + weight*c.probability(float64(i)+0.5), g.Observed + b.positives}
	})
	for i, g := range groups {
		groups[i] = Group{g.Weight, g.Predicted / g.Weight, g.Observed / g.Weight}
	}
	return groups
}
