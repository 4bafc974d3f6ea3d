package learn

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/adloop/adloop/ctr"
	"github.com/adloop/adloop/internal/ad"
)

// under returns the probabilities that the click's policy would have had with other weights.
func (c click) under(w ad.Weights) []float64 {
	policy := c.campaign.policy
	policy.Weights = w
	return policy.Probabilities(c.slate)
}

// qualityGain returns how much higher mean Ĉ is under other probabilities.
func (c click) qualityGain(probabilities []float64) (gain float64) {
	for i, e := range c.slate.Entries {
		gain += (probabilities[i] - e.Probability) * e.Quality
	}
	return gain
}

// parts returns what each entry's score is made of, less the mean of the ads that were shown. The first part is log P̂.
func (c click) parts() [][]ctr.Feature {
	values, means := make([][4]float64, len(c.slate.Entries)), [4]float64{}
	for i, e := range c.slate.Entries {
		values[i] = [4]float64{math.Log(e.Performance), e.Quality, e.Novelty, oneIf(e.Duplicate)}
		for j, v := range values[i] {
			means[j] += e.Probability * v
		}
	}
	parts := make([][]ctr.Feature, len(values))
	for i := range values {
		for j, v := range values[i] {
			parts[i] = append(parts[i], ctr.Feature{Index: uint32(j), Value: float32(v - means[j])})
		}
	}
	return parts
}

// fitAppeal learns how far each part of the score really predicts clicks. It sets the ad that was clicked against
// those that might have been shown in its place, and starts from the belief that P̂ alone does.
// With four numbers to fit it is far steadier than importance weights, and the test on later clicks does not trust it.
func fitAppeal(clicks []click) (*ctr.Logistic, error) {
	const controls = 100 // with so many for each case, odds are rates
	var examples []ctr.Example
	for _, c := range clicks {
		for i, parts := range c.parts() {
			e := ctr.Example{Features: parts, Offset: float64(parts[0].Value) - math.Log(controls), Weight: controls * c.slate.Entries[i].Probability}
			if e.Weight > 0 {
				examples = append(examples, e)
			}
			if e.Label, e.Weight = 1, 1; i == c.entry {
				examples = append(examples, e)
			}
		}
	}
	fit, err := ctr.Fit(examples, ctr.Options{Size: 4, L2: 4})
	if err == nil {
		fit.Weights[0]++
	}
	return fit, err
}

// weightGrid returns the weights to try, those most like the defaults first. Only their ratios matter, so wp is 1.
func weightGrid() (grid []ad.Weights) {
	for _, quality := range []float64{0.5, 0.25, 1, 0.1, 2, 0, 4, 8} {
		for _, novelty := range []float64{0.1, 0, 0.3, 1} {
			for _, duplicate := range []float64{0.5, 0, 2} {
				grid = append(grid, ad.Weights{Performance: 1, Quality: quality, Novelty: novelty, Duplicate: duplicate})
			}
		}
	}
	distance := func(w ad.Weights) float64 {
		d := ad.DefaultWeights
		return math.Abs(w.Quality-d.Quality) + math.Abs(w.Novelty-d.Novelty) + math.Abs(w.Duplicate-d.Duplicate)
	}
	slices.SortStableFunc(grid, func(a, b ad.Weights) int { return cmp.Compare(distance(a), distance(b)) })
	return grid
}

// A finding is the best weights of a search.
type finding struct {
	weights  ad.Weights
	lift     float64                 // that they promise
	replaces map[*tunedCampaign]bool // those whose own weights they beat
}

const (
	slatesSearched = 800
	leastLift      = 0.002 // that is worth moving further from the defaults for
)

// searchWeights returns the weights that promise most clicks and hold mean Ĉ, or nil if none beat the present ones.
func searchWeights(ctx context.Context, clicks []click) (best *finding, err error) {
	appeal, err := fitAppeal(clicks)
	if err != nil {
		return nil, err
	}
	var sample []appraisedClick
	for i := range min(len(clicks), slatesSearched) {
		sample = append(sample, appraise(clicks[i*len(clicks)/min(len(clicks), slatesSearched)], appeal))
	}
	hasDuplicates := slices.ContainsFunc(sample, func(c appraisedClick) bool {
		return slices.ContainsFunc(c.slate.Entries, func(e ad.Entry) bool { return e.Duplicate })
	})
	bar := 0.0
	for _, w := range weightGrid() {
		if !hasDuplicates && w.Duplicate != ad.DefaultWeights.Duplicate {
			continue
		} else if f := promise(w, sample); f.lift > bar+leastLift {
			best, bar = f, f.lift
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
	}
	return best, nil
}

// An appraisedClick has each entry's expected click rate, relative to that of the ads that were shown.
type appraisedClick struct {
	click
	rates []float64
}

func appraise(c click, appeal *ctr.Logistic) appraisedClick {
	a, mean := appraisedClick{click: c}, 0.0
	for i, parts := range c.parts() {
		a.rates = append(a.rates, math.Exp(appeal.Logit(parts)))
		mean += c.slate.Entries[i].Probability * a.rates[i]
	}
	for i := range a.rates {
		a.rates[i] /= mean
	}
	return a
}

// promise predicts the lift of weights. Mean Ĉ must hold over the campaigns that the live weights govern,
// or there is none. A campaign with weights of its own joins only if it gains and its own mean Ĉ holds.
func promise(w ad.Weights, sample []appraisedClick) *finding {
	type change struct{ clicks, quality, slates float64 }
	var order []*tunedCampaign
	changes := map[*tunedCampaign]*change{}
	for _, c := range sample {
		group := c.campaign
		if group.governed {
			group = nil
		}
		if changes[group] == nil {
			changes[group], order = &change{}, append(order, group)
		}
		target, sum := c.under(w), changes[group]
		for i, p := range target {
			sum.clicks += (p - c.slate.Entries[i].Probability) * c.rates[i]
		}
		sum.quality, sum.slates = sum.quality+c.qualityGain(target), sum.slates+1
	}
	const rounding = 1e-4 // of Ĉ in the log
	f := &finding{weights: w, replaces: map[*tunedCampaign]bool{}}
	for _, group := range order {
		sum := changes[group]
		switch holds := sum.quality >= -rounding*sum.slates; {
		case group == nil && !holds:
			return &finding{}
		case group != nil && (!holds || sum.clicks < leastLift*sum.slates):
			continue
		case group != nil:
			f.replaces[group] = true
		}
		f.lift += sum.clicks / float64(len(sample))
	}
	return f
}
