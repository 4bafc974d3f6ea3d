package engine

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/adloop/adloop/internal/ad"
)

// A HoldoutResult compares the click rate of ranked decisions with the holdout's.
type HoldoutResult struct {
	Verdict           string   `json:"verdict" enum:"better,worse,too_early"`
	Lift              *float64 `json:"lift" doc:"Click rate over the holdout's, minus 1. Null until both have clicks."`
	Low               *float64 `json:"low" doc:"With high, a 95% interval that stays valid however often it is looked at."`
	High              *float64 `json:"high"`
	Impressions       int64    `json:"impressions"`
	Clicks            int64    `json:"clicks"`
	Conversions       *int64   `json:"conversions,omitempty" doc:"In conversion_holdout, whose lift is that of converted decisions for each impression."`
	ImpressionsNeeded *int64   `json:"impressions_needed" doc:"With too_early: about how many more a verdict takes, on both sides together. Null before the first impression with a holdout."`
}

const (
	holdoutRisk    = 0.05
	widestLogRatio = 12
)

// The log rate ratios that the interval is quickest to tell from 0: mostly modest ones, and some that are large.
var liftPriors = []struct{ weight, deviation float64 }{{0.8, 0.15}, {0.2, 0.7}}

// A stratum is a campaign's two sides while its holdout had one share. Strata differ in rate and in share, so their counts are never added up.
type stratum struct {
	cells           []ad.HoldoutCell
	ranked, holdout ad.Tally
}

func stratify(cells []ad.HoldoutCell) (strata []stratum) {
	for i, c := range cells {
		if i == 0 || c.CampaignID != cells[i-1].CampaignID || c.Share != cells[i-1].Share {
			strata = append(strata, stratum{cells: cells[i:i]})
		}
		s := &strata[len(strata)-1]
		s.cells = s.cells[:len(s.cells)+1]
		s.side(c).Add(ad.Tally{Impressions: c.Impressions, Clicks: c.Clicks})
	}
	return strata
}

func (s *stratum) side(c ad.HoldoutCell) *ad.Tally {
	if c.HeldOut {
		return &s.holdout
	}
	return &s.ranked
}

// JudgeHoldout takes cells by campaign and share, and asks of each click which side it fell on. Given the impressions,
// that depends on the ratio of the rates alone. The interval holds the ratios that a mixture over all ratios has not
// beaten 20 to 1, so by Ville's inequality it covers the truth at all times at once.
func JudgeHoldout(cells []ad.HoldoutCell) HoldoutResult { return judgeHoldout(cells, 1) }

// JudgeConversions is JudgeHoldout with converted decisions in place of clicks. Those are not counted by group,
// so they are taken to vary by user as much as clicks do. It returns nil if there are none.
func JudgeConversions(cells []ad.HoldoutCell) *HoldoutResult {
	var converted []ad.HoldoutCell
	var clicks int64
	found := false
	for _, c := range cells {
		if found = found || c.Converted > 0; c.HeldOut {
			clicks += c.Clicks
		}
		c.Group, c.Clicks = 0, c.Converted
		converted = append(converted, c)
	}
	if !found {
		return nil
	}
	spread := dispersion(slices.DeleteFunc(stratify(cells), func(s stratum) bool { return s.ranked.Impressions == 0 || s.holdout.Impressions == 0 }))
	if math.IsNaN(spread) { // there are no clicks
		spread = 1
	}
	result := judgeHoldout(converted, spread)
	result.Conversions, result.Clicks = new(result.Clicks), clicks
	return &result
}

func judgeHoldout(cells []ad.HoldoutCell, leastSpread float64) HoldoutResult {
	result, all := HoldoutResult{Verdict: "too_early"}, stratify(cells)
	var strata []stratum
	var rankedClicks, holdoutClicks float64
	for _, s := range all {
		result.Impressions, result.Clicks = result.Impressions+s.holdout.Impressions, result.Clicks+s.holdout.Clicks
		if s.ranked.Impressions > 0 && s.holdout.Impressions > 0 {
			strata = append(strata, s)
			rankedClicks, holdoutClicks = rankedClicks+float64(s.ranked.Clicks), holdoutClicks+float64(s.holdout.Clicks)
		}
	}
	if rankedClicks+holdoutClicks == 0 {
		result.ImpressionsNeeded = impressionsNeeded(all, 1, 0)
		return result
	}

	spread := max(dispersion(strata), leastSpread)
	logLikelihood := func(logRatio float64) (sum float64) {
		ratio := math.Exp(logRatio)
		for _, s := range strata {
			odds := float64(s.ranked.Impressions) / float64(s.holdout.Impressions)
			sum += float64(s.ranked.Clicks)*logRatio - float64(s.ranked.Clicks+s.holdout.Clicks)*math.Log1p(ratio*odds)
		}
		return sum / spread
	}
	best := bisect(-widestLogRatio, widestLogRatio, func(x float64) bool { return logLikelihood(x+1e-6) > logLikelihood(x) })
	bar := logMixture(logLikelihood, best, math.Sqrt(spread/(rankedClicks+0.5)+spread/(holdoutClicks+0.5))) + math.Log(holdoutRisk)
	low := math.Expm1(bisect(-widestLogRatio, best, func(x float64) bool { return logLikelihood(x) < bar }))
	high := math.Expm1(bisect(best, widestLogRatio, func(x float64) bool { return logLikelihood(x) >= bar }))
	switch {
	case low > 0:
		result.Verdict = "better"
	case high < 0:
		result.Verdict = "worse"
	default:
		result.ImpressionsNeeded = impressionsNeeded(all, spread, min(max(best, -1), 1))
	}
	if rankedClicks > 0 && holdoutClicks > 0 {
		result.Lift, result.Low, result.High = new(math.Expm1(best)), &low, &high
	}
	return result
}

// dispersion returns how many clicks are worth one independent click, and at least 1. A known user stays on one side,
// so a few keen ones could pass for a lift; they show as groups that differ by more than chance. It takes the greater
// of two estimates: as if any group might have been on either side, and as the sides fell.
func dispersion(strata []stratum) float64 {
	var either, eitherByChance, fell, fellByChance float64
	for _, s := range strata {
		both := s.ranked
		both.Add(s.holdout)
		share := float64(s.holdout.Impressions) / float64(both.Impressions)
		for _, c := range s.cells {
			weight := share * share
			if c.HeldOut {
				weight = (1 - share) * (1 - share)
			}
			clicks := float64(c.Clicks)
			fromBoth, fromSide := clicks, clicks
			if c.Group != 0 {
				fromBoth, fromSide = math.Pow(clicks-both.Rate()*float64(c.Impressions), 2), math.Pow(clicks-s.side(c).Rate()*float64(c.Impressions), 2)
			}
			either, eitherByChance = either+share*(1-share)*fromBoth, eitherByChance+share*(1-share)*clicks
			fell, fellByChance = fell+weight*fromSide, fellByChance+weight*clicks
		}
	}
	return max(1, either/eitherByChance, fell/fellByChance)
}

// logMixture integrates the likelihood over liftPriors. Whatever the grid leaves out lowers the result, which only widens the interval.
func logMixture(logLikelihood func(float64) float64, peak, deviation float64) float64 {
	const points = 241
	from, to := max(min(peak-8*deviation, -0.5), peak-50*deviation), min(max(peak+8*deviation, 0.5), peak+50*deviation)
	terms := floats.Span(make([]float64, points), from, to)
	for i, x := range terms {
		terms[i] = logLikelihood(x) + math.Log(liftDensity(x, 0))
	}
	return floats.LogSumExp(terms) + math.Log((to-from)/(points-1))
}

// liftDensity is that of liftPriors, with a variance added.
func liftDensity(logRatio, noise float64) (density float64) {
	for _, p := range liftPriors {
		variance := p.deviation*p.deviation + noise
		density += p.weight * math.Exp(-logRatio*logRatio/(2*variance)) / math.Sqrt(2*math.Pi*variance)
	}
	return density
}

// impressionsNeeded assumes that the lift is as large as the clicks so far and the priors together suggest,
// and that the click rate and the shares stay. Before the first click, that rate is what would give one soon.
func impressionsNeeded(strata []stratum, spread, logRatio float64) *int64 {
	var impressions, clicks, balance, information float64
	for _, s := range strata {
		shown, clicked, share := float64(s.ranked.Impressions+s.holdout.Impressions), float64(s.ranked.Clicks+s.holdout.Clicks), s.cells[0].Share
		impressions, clicks, balance = impressions+shown, clicks+clicked, balance+shown*share*(1-share)
		information += clicked * share * (1 - share) / spread
	}
	if impressions == 0 {
		return nil
	}
	const usualImpressionsPerClick = 200
	perImpression := (clicks + 1) / (impressions + usualImpressionsPerClick) * balance / impressions / spread

	var square, total float64
	for _, p := range liftPriors {
		prior := p.deviation * p.deviation
		kept := prior * information / (1 + prior*information)
		weight := p.weight * math.Sqrt(1-kept) * math.Exp(logRatio*logRatio*information*(kept-1)/2)
		square, total = square+weight*math.Log(kept*kept*logRatio*logRatio+prior*(1-kept)), total+weight
	}
	square = math.Exp(square / total)
	enough := math.Exp(bisect(0, 40, func(logInformation float64) bool {
		noise := math.Exp(-logInformation)
		return math.Log(liftDensity(math.Sqrt(square), noise))+square/(2*noise)+math.Log(2*math.Pi*noise)/2 < -math.Log(holdoutRisk)
	}))
	needed := max((enough-information)/perImpression, impressions/10, 10)
	unit := math.Pow(10, math.Floor(math.Log10(needed))-1)
	return new(int64(min(math.Ceil(needed/unit)*unit, 1e15)))
}

// bisect returns the point from which below stops being true.
func bisect(from, to float64, below func(float64) bool) float64 {
	for range 40 {
		if middle := (from + to) / 2; below(middle) {
			from = middle
		} else {
			to = middle
		}
	}
	return from
}
