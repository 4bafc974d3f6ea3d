package ope

// An Estimator is a way to estimate the target's value. The formulas use the weight w, the reward r,
// the prediction q and the target prediction v. Without predictions, q and v are the log's mean reward.
type Estimator string

// The estimators. The last four trade bias for less noise.
const (
	IPS        Estimator = "ips"       // mean(w r)
	SNIPS      Estimator = "snips"     // sum(w r) / sum(w)
	DR         Estimator = "dr"        // mean(v + w (r − q))
	SNDR       Estimator = "sndr"      // mean(v) + sum(w (r − q)) / sum(w)
	ClippedIPS Estimator = "ips_clip"  // mean(min(w, λ) r)
	DM         Estimator = "dm"        // mean(v)
	SwitchDR   Estimator = "switch_dr" // mean(v + [w ≤ λ] w (r − q))
	ShrunkDR   Estimator = "dr_shrink" // mean(v + λw / (w² + λ) (r − q))
)

// Estimators lists them all, the biased ones last.
func Estimators() []Estimator {
	return []Estimator{IPS, SNIPS, DR, SNDR, ClippedIPS, DM, SwitchDR, ShrunkDR}
}

// Biased reports whether the estimator can stay off however long the log is. Its interval then shows
// noise alone, and need not hold the truth.
func (e Estimator) Biased() bool { return e == ClippedIPS || e == DM || e == SwitchDR || e == ShrunkDR }

// UsesPredictions reports whether the estimator reads predicted rewards.
func (e Estimator) UsesPredictions() bool { return e != IPS && e != SNIPS && e != ClippedIPS }

// An Interval is a value within its 95% bounds, which hold for one look at the data.
type Interval struct {
	Value float64 `json:"value"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
}

// An Estimate is of the target's mean reward for a row. Its Value is never clipped.
type Estimate struct {
	Interval
	Impossible bool `json:"impossible"` // the value lies outside the rewards' range
	Biased     bool `json:"biased"`
}

// A Result is what a log says about a target policy. All its numbers are finite.
type Result struct {
	Rows        int64   `json:"rows"`
	Verdict     Verdict `json:"verdict"`
	Explanation string  `json:"explanation"` // the verdict in plain words
	// Headline is the estimator to quote: SNIPS or SNDR. Its value lies within the rewards' range.
	Headline  Estimator              `json:"headline"`
	Estimates map[Estimator]Estimate `json:"estimates"`
	Logging   Interval               `json:"logging"` // the logging policy's own mean reward
	Lift      Interval               `json:"lift"`    // the headline minus Logging
	// RelativeLift is Lift.Value over Logging.Value, or nil unless that is positive.
	RelativeLift *float64 `json:"relative_lift"`

	EffectiveSampleSize float64 `json:"effective_sample_size"` // sum(w)² / sum(w²)
	LargestWeight       float64 `json:"largest_weight"`
	MeanWeight          float64 `json:"mean_weight"`
	// UnsupportedShare is the share of the target's choices that the log cannot speak for. The intervals
	// of the unbiased estimators and of the lift allow them any reward.
	UnsupportedShare float64 `json:"unsupported_share"`
	Weights          []Bin   `json:"weights"`

	RewardRange [2]float64 `json:"reward_range"` // 0 to 1 for clicks, and otherwise as seen
	Lambda      float64    `json:"lambda"`
	Predicted   bool       `json:"predicted"` // the rows had predicted rewards
}

// Result estimates from the rows so far. More may be added afterwards.
func (a *Accumulator) Result() Result {
	s := newSummary(a)
	r := Result{
		Rows: int64(a.rows), Headline: SNIPS, Estimates: map[Estimator]Estimate{},
		EffectiveSampleSize: s.effectiveRows(), LargestWeight: a.largestWeight, MeanWeight: s.meanWeight,
		UnsupportedShare: s.unsupported, Weights: a.histogram.bins(a.largestWeight, s.plain.first[termW]),
		RewardRange: s.seen.ends(), Lambda: a.Options.lambda(), Predicted: a.predicted,
	}
	for _, e := range Estimators() {
		interval := s.interval(s.estimator(e), s.possible)
		r.Estimates[e] = Estimate{Interval: interval, Impossible: s.outsideRange(interval.Value), Biased: e.Biased()}
	}
	snips, sndr := r.Estimates[SNIPS], r.Estimates[SNDR]
	if a.predicted && !a.Options.DoubtPredictions && s.inRange(sndr.Value) == sndr.Value && sndr.High-sndr.Low < snips.High-snips.Low {
		r.Headline = SNDR
	}

	r.Logging = s.interval(linear{sums: &s.plain, value: s.meanReward, factors: vector{termR: 1}}, s.possible)
	lift := s.estimator(r.Headline)
	lift.value -= s.meanReward
	lift.factors[termR]--
	r.Lift = s.interval(lift, span{low: s.possible.low - r.Logging.High, high: s.possible.high - r.Logging.Low})
	if s.meanReward > 1/MaxReward {
		r.RelativeLift = new(r.Lift.Value / s.meanReward)
	}
	lift.unsupportedGain = 0
	r.Verdict, r.Explanation = s.judge(&r, s.interval(lift, span{low: r.Lift.Low, high: r.Lift.High}))
	return r
}
