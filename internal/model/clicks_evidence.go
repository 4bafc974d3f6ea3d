package model

import (
	"math"
	"slices"
)

// slantShapes are the Gamma shapes, equally likely, of own effects in a context that has any.
var slantShapes = [...]float64{4, 16, 64, 256}

// ownEffects returns each member's log ratio in a context, and the log of the Bayes factor that
// there are any. They may be confined to a few groups, so each group is weighed for itself.
func (c *slantCells) ownEffects(value int) (effects []float64, evidence float64) {
	effects = make([]float64, len(c.creatives))
	var tables []slantTable
	for from, to := 0, 0; from < len(c.order); from = to {
		var table slantTable
		for ; to < len(c.order) && c.groupOf[c.order[to]] == c.groupOf[c.order[from]]; to++ {
			if in, out, both := c.split(c.order[to], value); both && in.clicks+out.clicks > 0 {
				table.members, table.cells = append(table.members, c.order[to]), append(table.cells, [2]clickCount{in, out})
			}
		}
		if len(table.members) > 1 && table.weigh() {
			tables = append(tables, table)
		}
	}
	prevalence, evidence := likeliestPrevalence(tables)
	for _, table := range tables {
		total := table.logMixture(prevalence)
		for s, shape := range slantShapes {
			chance := prevalence / float64(len(slantShapes)) * math.Exp(table.logFactors[s]-total)
			for i, member := range table.members {
				effects[member] += chance * math.Log(table.cells[i][0].ratio(shape))
			}
		}
	}
	return effects, evidence
}

// likeliestPrevalence returns the share of groups with own effects that explains the tables best,
// and the log of its Bayes factor against none.
func likeliestPrevalence(tables []slantTable) (prevalence, evidence float64) {
	for share := 0.9; share*float64(len(tables)) > 0.3; share /= 3 {
		sum := 0.0
		for i := range tables {
			sum += tables[i].logMixture(share)
		}
		if sum > evidence {
			prevalence, evidence = share, sum
		}
	}
	return prevalence, evidence
}

// A slantTable holds the counts of a group's members in a context and outside it.
type slantTable struct {
	members    []int
	cells      [][2]clickCount
	logFactors [len(slantShapes)]float64 // for own effects of each shape, against none
}

// weigh makes the expected clicks match the table's margins, so that only interaction is left,
// and sets the Bayes factors. It reports false if a side has no clicks.
func (t *slantTable) weigh() bool {
	var sides [2]clickCount
	for round := 0; round < 100; round++ {
		sides = [2]clickCount{}
		for i := range t.cells {
			cells := &t.cells[i]
			scale := (cells[0].clicks + cells[1].clicks) / (cells[0].expected + cells[1].expected)
			for side := range cells {
				cells[side].expected *= scale
				sides[side].add(cells[side].clicks, cells[side].expected)
			}
		}
		if min(sides[0].clicks, sides[1].clicks) < 1e-6 {
			return false
		}
		if math.Abs(sides[0].clicks-sides[0].expected) < 0.02*math.Sqrt(min(sides[0].clicks, sides[1].clicks)) {
			break
		}
		odds := sides[0].clicks / sides[0].expected * sides[1].expected / sides[1].clicks
		for i := range t.cells {
			t.cells[i][0].expected *= odds
		}
	}
	for _, cells := range t.cells {
		for side, cell := range cells {
			free := (1 - cell.expected/(cells[0].expected+cells[1].expected)) * (1 - cell.expected/sides[side].expected)
			for s, shape := range slantShapes {
				// The margins have used up part of the cell's freedom, which own effects need not pay for again.
				t.logFactors[s] += cell.logBayesFactor(shape) + (1-free)/2*math.Log1p(cell.expected/shape)
			}
		}
	}
	return true
}

// logBayesFactor compares a Gamma-distributed ratio of that shape with a ratio of exactly 1.
func (c clickCount) logBayesFactor(shape float64) float64 {
	sum := c.expected - (shape+c.clicks)*math.Log1p(c.expected/shape)
	if c.clicks == 0 {
		return sum
	}
	after, _ := math.Lgamma(shape + c.clicks)
	before, _ := math.Lgamma(shape)
	return sum + after - before - c.clicks*math.Log(shape)
}

// logMixture is the log Bayes factor when own effects have that chance beforehand.
func (t *slantTable) logMixture(chance float64) float64 {
	top := max(slices.Max(t.logFactors[:]), 0)
	sum := (1 - chance) * math.Exp(-top)
	for _, logFactor := range t.logFactors {
		sum += chance / float64(len(slantShapes)) * math.Exp(logFactor-top)
	}
	return top + math.Log(sum)
}
