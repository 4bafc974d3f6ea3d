package engine

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/adloop/adloop/internal/ad"
)

// A HoldoutResult compares the click rate of ranked decisions with the holdout's.
type HoldoutResult struct {
	Verdict     string   `json:"verdict" enum:"better,worse,too_early"`
	Lift        *float64 `json:"lift" doc:"Click rate over the holdout's, minus 1. Null until both have clicks."`
	Low         *float64 `json:"low" doc:"With high, a 95% interval that stays valid however often it is looked at."`
	High        *float64 `json:"high"`
	Impressions int64    `json:"impressions"`
	Clicks      int64    `json:"clicks"`
}

// A stratum is one campaign's two arms. Campaigns differ in rate and in holdout share, so their counts are never added up.
type stratum struct{ ranked, holdout ad.Tally }

const (
	holdoutRisk    = 0.05
	liftDeviation  = 0.3 // of the log rate ratios that the interval is quickest to tell from 0
	widestLogRatio = 12
)

// judgeHoldout asks of each click which arm it fell in. Given the impressions, that depends on the
// ratio of the rates alone. The interval holds the ratios that a mixture over all ratios has not
// beaten 20 to 1, so by Ville's inequality it covers the truth at all times at once.
func judgeHoldout(totals []ad.Total) HoldoutResult {
	result := HoldoutResult{Verdict: "too_early"}
	var strata []stratum
	var rankedClicks, holdoutClicks float64
	var current stratum
	for i, t := range totals { // they come campaign by campaign
		switch t.Reason { // the others were not drawn at random
		case ad.Ranked:
			current.ranked = t.Tally
		case ad.Holdout:
			current.holdout = t.Tally
			result.Impressions, result.Clicks = result.Impressions+t.Impressions, result.Clicks+t.Clicks
		}
		if i+1 == len(totals) || totals[i+1].CampaignID != t.CampaignID {
			if current.ranked.Impressions > 0 && current.holdout.Impressions > 0 {
				strata = append(strata, current)
				rankedClicks, holdoutClicks = rankedClicks+float64(current.ranked.Clicks), holdoutClicks+float64(current.holdout.Clicks)
			}
			current = stratum{}
		}
	}
	if rankedClicks+holdoutClicks == 0 {
		return result
	}

	logLikelihood := func(logRatio float64) (sum float64) {
		for _, s := range strata {
			odds := math.Exp(logRatio) * float64(s.ranked.Impressions) / float64(s.holdout.Impressions)
			sum += float64(s.ranked.Clicks)*math.Log(odds) - float64(s.ranked.Clicks+s.holdout.Clicks)*math.Log1p(odds)
		}
		return sum
	}
	best := bisect(-widestLogRatio, widestLogRatio, func(x float64) bool { return logLikelihood(x+1e-6) > logLikelihood(x) })
	bar := logMixture(logLikelihood, best, math.Sqrt(1/(rankedClicks+0.5)+1/(holdoutClicks+0.5))) + math.Log(holdoutRisk)
	low := math.Expm1(bisect(-widestLogRatio, best, func(x float64) bool { return logLikelihood(x) < bar }))
	high := math.Expm1(bisect(best, widestLogRatio, func(x float64) bool { return logLikelihood(x) >= bar }))
	switch {
	case low > 0:
		result.Verdict = "better"
	case high < 0:
		result.Verdict = "worse"
	}
	if rankedClicks > 0 && holdoutClicks > 0 {
		result.Lift, result.Low, result.High = new(math.Expm1(best)), &low, &high
	}
	return result
}

// logMixture integrates the likelihood over a normal distribution of log ratios. Whatever the grid
// leaves out lowers the result, which only widens the interval.
func logMixture(logLikelihood func(float64) float64, peak, deviation float64) float64 {
	const points = 801
	from, to := max(min(peak-8*deviation, 0), peak-200*deviation), min(max(peak+8*deviation, 0), peak+200*deviation)
	terms := floats.Span(make([]float64, points), from, to)
	for i, x := range terms {
		terms[i] = logLikelihood(x) - x*x/(2*liftDeviation*liftDeviation)
	}
	return floats.LogSumExp(terms) + math.Log((to-from)/(points-1)/(liftDeviation*math.Sqrt(2*math.Pi)))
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
