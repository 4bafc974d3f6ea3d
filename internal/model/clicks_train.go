package model

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/adloop/adloop/ctr"
	"github.com/adloop/adloop/internal/ad"
)

// These were chosen by cross-validation on headline tests.
const (
	wordingPenalty = 55.0
	// A text that won all its pairs counts as this log ratio, and one that lost all as its negative.
	pairLogRatio = 0.3
	pairWeight   = 25.0
)

// unexplainedVariance is that of the log ratio which no reading of the text can foresee.
// It stops a much-shown creative from outweighing all others.
const unexplainedVariance = 0.05

// wordingDoubt is the number of standard errors below which wording is taken to predict nothing.
const wordingDoubt = 2

// A clickTrainer holds what the steps of training share.
type clickTrainer struct {
	*levelFit
	folds     []int           // by member
	order     []int           // the members, group by group
	terms     [][]ctr.Feature // by member
	termCount int
}

// TrainClicks fits a model to counts, to pairs, or to both. Equal input gives an equal model.
func TrainClicks(rows []ClickRow, pairs []ClickPair, seed uint64) (*Clicks, error) {
	table, err := newClickTable(rows)
	if err != nil {
		return nil, err
	}
	paired, contrasts := pairContrasts(pairs, table, seed)
	if len(table.rows)+len(paired) == 0 {
		return nil, ad.Errorf(ad.Invalid, "the click model has nothing to learn from: no impressions and no pairs")
	}
	table.addDimensions()
	members := len(table.creatives)
	space, all, terms := newClickSpace(slices.Concat(table.creatives, paired))
	t := &clickTrainer{levelFit: newLevelFit(table), terms: terms[:members], termCount: space.terms.Len()}
	m := &Clicks{space: space}
	for member, c := range table.creatives {
		t.folds, t.order = append(t.folds, clickFold(c.Text, seed)), append(t.order, member)
		m.keys, m.memberOf = append(m.keys, c.key()), append(m.memberOf, uint32(table.groupOf[member]))
	}
	slices.SortStableFunc(t.order, func(a, b int) int { return cmp.Compare(table.groupOf[a], table.groupOf[b]) })

	contrasts = append(contrasts, t.memberContrasts()...)
	for i := range contrasts {
		contrasts[i].features = all[contrasts[i].member]
	}
	fit := fitWording(contrasts, ridge{space.size(), wordingPenalty, fullSteps})
	slope := calibratedSlope(wordingDoubt, fit)
	m.wording = fit.scorer(slope, all[:members])
	m.slants = t.fitSlants()

	m.own = t.fitOwn(m.wording.members, fit.ownShape(slope))
	t.allowForMix(m.slants)
	m.levels = t.levels()
	m.index()
	return m, nil
}

// clickFold depends on the text alone, so that copies of a text are held out together.
func clickFold(s string, seed uint64) int {
	return int(rand.NewPCG(clickKey(s), seed).Uint64() % clickFolds)
}

func (t *clickTrainer) memberContrasts() []contrast {
	contrasts := make([]contrast, len(t.order))
	for i, member := range t.order {
		value, variance := t.own.counts[member].logRatio()
		contrasts[i] = contrast{
			member: member, fold: t.folds[member], group: t.groupOf[member],
			value: value, variance: variance, weight: 1 / (unexplainedVariance + variance),
		}
	}
	return contrasts
}

// pairContrasts returns the texts of the pairs, numbered after the table's members, and how each fared.
// It leaves out a pair whose texts both have counts, which say the same and more.
func pairContrasts(pairs []ClickPair, table *clickTable, seed uint64) (creatives []*ClickCreative, contrasts []contrast) {
	counted := make(map[string]bool, len(table.creatives))
	for _, c := range table.creatives {
		counted[c.Text] = true
	}
	type entrant struct {
		group int32
		text  string
	}
	groups, places := map[string]int32{}, map[entrant]int{}
	var played []float64
	for i, p := range pairs {
		if p.Winner == p.Loser || counted[p.Winner] && counted[p.Loser] {
			continue
		}
		group, seen := groups[p.Group]
		if !seen || p.Group == "" {
			group = int32(-1 - i) // apart from the table's groups
			groups[p.Group] = group
		}
		for side, s := range [...]string{p.Winner, p.Loser} {
			at, seen := places[entrant{group, s}]
			if !seen {
				at = len(contrasts)
				places[entrant{group, s}], played = at, append(played, 0)
				creatives = append(creatives, &ClickCreative{Creative: ad.Creative{Text: s}})
				contrasts = append(contrasts, contrast{
					member: len(table.creatives) + at, fold: clickFold(s, seed), group: group, weight: pairWeight, nominal: true,
				})
			}
			played[at]++
			contrasts[at].value += (pairLogRatio*float64(1-2*side) - contrasts[at].value) / played[at]
		}
	}
	slices.SortStableFunc(contrasts, func(a, b contrast) int { return cmp.Compare(b.group, a.group) })
	return creatives, contrasts
}

// fitOwn refits the levels around the wording's ratios, and returns the log of what is left to each member.
func (t *clickTrainer) fitOwn(wording []float32, shape float64) []float32 {
	for member, logRatio := range wording {
		t.own.factors[member] /= math.Exp(float64(logRatio))
	}
	t.own.shape = shape
	t.settle()
	own := make([]float32, len(wording))
	for member, factor := range t.own.factors {
		own[member] = float32(math.Log(factor))
	}
	return own
}
