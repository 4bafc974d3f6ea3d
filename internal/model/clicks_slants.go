package model

import (
	"cmp"
	"math"
	"slices"
)

const (
	// slantVariance is that of a creative's log ratio in a context that terms cannot foresee.
	slantVariance = 0.02
	// featureDoubt is the number of standard errors by which terms must predict a feature's effect.
	// It is high because many features are tried, and each that passes splits the caches.
	featureDoubt = 3.5
	// falseAlarms bounds the chance that, among all contexts, one is wrongly found to favour some creative.
	falseAlarms = 0.02
	// maxFeatureSlants is the most user features that are relevant.
	maxFeatureSlants = 32
)

// slantCells counts each member's clicks in each context of a dimension.
type slantCells struct {
	*clickTrainer
	dimension *clickDimension
	cells     []clickCount // by member, then by context
	totals    []clickCount // by member
}

// fitSlants finds the contexts that favour some creatives, and multiplies their effects into the expected clicks.
// What one dimension has explained is not there for the next: first come those that the fast part
// counts, then the strongest, so a feature that only goes along with another gets no credit.
func (t *clickTrainer) fitSlants() (slants []clickSlant) {
	free := slices.Repeat([]float64{1}, len(t.rows))
	contexts, strengths := 0, map[string]float64{}
	for i := range t.dimensions {
		d := &t.dimensions[i]
		contexts += len(d.contexts) - 1
		strengths[d.name] = math.Inf(1)
		if !countedFast(d.name) {
			strengths[d.name] = t.newSlantCells(d, free).strongest()
		}
	}
	dimensions := slices.Clone(t.dimensions)
	slices.SortStableFunc(dimensions, func(a, b clickDimension) int { return cmp.Compare(strengths[b.name], strengths[a.name]) })
	room := maxFeatureSlants
	for _, d := range dimensions {
		found := t.newSlantCells(&d, free).slants(math.Log(float64(contexts) / falseAlarms))
		if d.name != topicName {
			found = found[:min(len(found), room)]
			room -= len(found)
		}
		if len(found) > 0 {
			t.absorb(&d, found, free)
			slants = append(slants, found...)
		}
	}
	return slants
}

func (t *clickTrainer) countCells(d *clickDimension) (cells []clickCount, cellOf func(row int) *clickCount) {
	cells = make([]clickCount, len(t.creatives)*len(d.contexts))
	cellOf = func(row int) *clickCount { return &cells[int(t.member[row])*len(d.contexts)+int(d.value[row])] }
	for row, expected := range t.expected {
		cellOf(row).add(t.clicks[row], expected)
	}
	return cells, cellOf
}

// newSlantCells scales the counts down by as much as the rows within cells scatter more than chance
// allows, as weighted rows do. Free is the share of each row's noise that no fit has taken up.
func (t *clickTrainer) newSlantCells(d *clickDimension, free []float64) *slantCells {
	cells, cellOf := t.countCells(d)
	scatter, chance := 5.0, 5.0
	for row, expected := range t.expected {
		cell := cellOf(row)
		share := expected / cell.expected
		miss := t.clicks[row] - share*cell.clicks
		scatter += miss * miss / (expected + 1)
		chance += share * cell.clicks * (1 - share) * free[row] / (expected + 1)
	}
	scale := min(chance/scatter, 1)
	c := &slantCells{t, d, cells, make([]clickCount, len(t.creatives))}
	for i, cell := range cells {
		cells[i] = clickCount{scale * cell.clicks, scale * cell.expected}
		c.totals[i/len(d.contexts)].add(cells[i].clicks, cells[i].expected)
	}
	return c
}

// split returns a member's counts in a context and outside it, and whether it was shown in both.
func (c *slantCells) split(member, value int) (in, out clickCount, both bool) {
	in, total := c.cells[member*len(c.dimension.contexts)+value], c.totals[member]
	out = clickCount{max(total.clicks-in.clicks, 0), total.expected - in.expected}
	return in, out, min(in.expected, out.expected) > 1e-9*total.expected
}

func (c *slantCells) strongest() float64 {
	best := 0.0
	for value := 1; value < len(c.dimension.contexts); value++ {
		_, evidence := c.ownEffects(value)
		best = max(best, evidence)
	}
	return best
}

// slants returns the contexts in which terms predict clicks, or own effects have the needed evidence.
func (c *slantCells) slants(needed float64) (kept []clickSlant) {
	contexts := c.dimension.contexts[1:]
	fits, all, shown := make([]*wordingFit, len(contexts)), make([]clickSlant, len(contexts)), make([]bool, len(contexts))
	for i := range contexts {
		fits[i] = c.fitTerms(i + 1)
	}
	for i, slope := range c.slopes(fits) {
		// A contrast is against the other contexts, and a slant against all.
		scorer := fits[i].scorer(slope*(1-c.share(i+1)), c.terms)
		all[i] = clickSlant{contexts[i], scorer, slices.Clone(scorer.members)}
		if shown[i] = scorer.weights != nil; !shown[i] {
			_, evidence := c.ownEffects(i + 1)
			shown[i] = evidence > needed
		}
	}
	c.expect(all)
	for i, slant := range all {
		if shown[i] {
			own, _ := c.ownEffects(i + 1)
			for member := range own {
				slant.fitted[member] += float32(own[member])
			}
			kept = append(kept, slant)
		}
	}
	return kept
}

// fitTerms spends a full fit on a user feature only if a rough one shows promise, as few do.
func (c *slantCells) fitTerms(value int) *wordingFit {
	const roughSteps, promise = 2, 1.5
	// The more terms there are, the smaller the share of them that matter to any one context.
	contrasts, penalty := c.contrasts(value), 100+float64(c.termCount)/10
	if c.dimension.name != topicName {
		if rough := fitWording(contrasts, ridge{c.termCount, penalty, roughSteps}); calibratedSlope(promise, rough) == 0 {
			return &wordingFit{}
		}
	}
	return fitWording(contrasts, ridge{c.termCount, penalty, fullSteps})
}

// slopes calibrates the topics together, and each user feature by itself.
func (c *slantCells) slopes(fits []*wordingFit) []float64 {
	if c.dimension.name == topicName {
		return slices.Repeat([]float64{calibratedSlope(wordingDoubt, fits...)}, len(fits))
	}
	slopes := make([]float64, len(fits))
	for i, fit := range fits {
		if calibratedSlope(featureDoubt, fit) > 0 {
			slopes[i] = calibratedSlope(wordingDoubt, fit)
		}
	}
	return slopes
}

func (c *slantCells) share(value int) float64 {
	var in, all float64
	for member, total := range c.totals {
		in, all = in+c.cells[member*len(c.dimension.contexts)+value].expected, all+total.expected
	}
	return in / all
}

// contrasts measures each member's rate in a context against its rate elsewhere.
func (c *slantCells) contrasts(value int) (contrasts []contrast) {
	for _, member := range c.order {
		if in, out, both := c.split(member, value); both {
			here, hereVariance := in.logRatio()
			there, thereVariance := out.logRatio()
			variance := hereVariance + thereVariance
			contrasts = append(contrasts, contrast{
				member: member, fold: c.folds[member], group: c.groupOf[member], features: c.terms[member],
				value: here - there, variance: variance, weight: 1 / (slantVariance + variance),
			})
		}
	}
	return contrasts
}

// expect multiplies a slant for each context into the cells, and keeps each member's total.
func (c *slantCells) expect(slants []clickSlant) {
	for member, total := range c.totals {
		cells := c.cells[member*len(c.dimension.contexts):][:len(c.dimension.contexts)]
		sum := cells[0].expected
		for i := range slants {
			cells[i+1].expected *= math.Exp(float64(slants[i].members[member]))
			sum += cells[i+1].expected
		}
		for i := range cells {
			cells[i].expected *= total.expected / sum
		}
	}
}

// slantsByValue returns, for each context of a dimension, its slant or nil.
func slantsByValue(d *clickDimension, slants []clickSlant) []*clickSlant {
	byValue := make([]*clickSlant, len(d.contexts))
	for i := range slants {
		if value := slices.Index(d.contexts, slants[i].context); value > 0 {
			byValue[value] = &slants[i]
		}
	}
	return byValue
}

// absorb multiplies a dimension's slants into the expected clicks.
func (t *clickTrainer) absorb(d *clickDimension, slants []clickSlant, free []float64) {
	_, cellOf := t.countCells(d)
	byValue := slantsByValue(d, slants)
	for row, member := range t.member {
		if slant := byValue[d.value[row]]; slant != nil {
			cell := cellOf(row)
			free[row] *= 1 - t.expected[row]/(cell.expected+slantShapes[1])
			t.expected[row] *= math.Exp(float64(slant.fitted[member]))
		}
	}
	t.settle()
}

// allowForMix sets what Affinity gives for known creatives. The fast part pools a creative's clicks
// over user features, so it already holds the mean slant, and flatters a creative that was mostly
// shown to users who click on anything. Both are taken out.
func (t *clickTrainer) allowForMix(slants []clickSlant) {
	for i := range t.dimensions {
		d := &t.dimensions[i]
		byValue := slantsByValue(d, slants)
		if countedFast(d.name) || !slices.ContainsFunc(byValue, func(s *clickSlant) bool { return s != nil }) {
			continue
		}
		// In these, clicks are those expected with the dimension's effects, and expected those without.
		members, groups := make([]clickCount, len(t.creatives)), make([]clickCount, len(t.groups))
		for row, member := range t.member {
			group, plain := t.groupOf[member], t.expected[row]
			if slant := byValue[d.value[row]]; slant != nil {
				plain /= math.Exp(float64(slant.fitted[member]))
			}
			without := plain / t.factor(i, int(group), int(d.value[row]))
			members[member].add(t.expected[row], without)
			groups[group].add(plain, without)
		}
		for member, mix := range members {
			group := groups[t.groupOf[member]]
			mix.expected *= group.clicks / group.expected
			for _, slant := range byValue {
				if slant != nil {
					slant.members[member] = slant.fitted[member] - float32(math.Log(mix.ratio(usualOwnShape)))
				}
			}
		}
	}
}
