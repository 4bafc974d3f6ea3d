package model

import (
	"math"

	"github.com/adloop/adloop/ctr"
	"github.com/adloop/adloop/internal/stats"
)

// CompareClicks returns two models' log losses per impression on rows that neither was trained on.
// A nil model gives each group one rate. Z is the challenger's gain in standard errors, over the live
// model or over those constant rates, whichever is less: being the less noisy of two is no signal.
// Each model is first moved to each group's rate in these rows, since the fast part follows that:
// being newer earns nothing either. Without valid rows to compare on, all three are 0.
func CompareClicks(challenger, live *Clicks, rows []ClickRow) (challengerLoss, liveLoss, z float64) {
	t, err := newClickTable(rows)
	if err != nil || len(t.rows) == 0 {
		return 0, 0, 0
	}
	p := t.predictions(challenger)
	challengerLoss, liveLoss, z = t.compare(p, t.predictions(live))
	if live != nil && z > 0 {
		_, _, overConstant := t.compare(p, t.predictions(nil))
		z = min(z, overConstant)
	}
	return challengerLoss, liveLoss, z
}

func (t *clickTable) compare(p, q []float64) (pLoss, qLoss, z float64) {
	rates := make([]float64, len(t.rows))
	var shown, byChance, byRow, byMember float64
	misses := make([]float64, len(t.creatives))
	for row, n := range t.impressions {
		rates[row], shown = t.clicks[row]/n, shown+n
		bet := stats.Logit(p[row]) - stats.Logit(q[row])
		miss := bet * (t.clicks[row] - n*p[row])
		byChance += bet * bet * n * q[row] * (1 - q[row])
		byRow += miss * miss
		misses[t.member[row]] += miss
	}
	for _, miss := range misses {
		byMember += miss * miss
	}
	pLoss, _ = ctr.LogLoss(p, rates, t.impressions) // the table has checked the rows
	qLoss, _ = ctr.LogLoss(q, rates, t.impressions)
	// Weighted rows, and creatives that drift, scatter more than chance.
	variance := max(byChance, byRow, byMember)
	if variance < 1e-6 {
		return pLoss, qLoss, 0
	}
	return pLoss, qLoss, (qLoss - pLoss) * shown / math.Sqrt(variance)
}

// predictions returns a model's for each row, scaled to add up to each group's clicks.
func (t *clickTable) predictions(m *Clicks) []float64 {
	predictors := make([]func(*ClickRow) float64, len(t.creatives))
	for member, c := range t.creatives {
		predictors[member] = func(*ClickRow) float64 { return 1 }
		if m != nil {
			predictors[member] = m.predictor(t.groups[t.groupOf[member]], c)
		}
	}
	p, groups := make([]float64, len(t.rows)), make([]clickCount, len(t.groups))
	for row, member := range t.member {
		p[row] = predictors[member](t.rows[row])
		groups[t.groupOf[member]].add(t.clicks[row], p[row]*t.impressions[row])
	}
	for row, member := range t.member {
		group := groups[t.groupOf[member]]
		p[row] = boundClickRate(p[row] * group.clicks / group.expected)
	}
	return p
}
