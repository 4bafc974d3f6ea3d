package bandit

import (
	"math"

	"github.com/adloop/adloop/internal/stats"
)

// A Count is how often an ad was displayed to a segment of users, and clicked. Clicks lie from 0 to Displays.
type Count struct{ Displays, Clicks int64 }

// Add adds another count to c.
func (c *Count) Add(other Count) {
	c.Displays += other.Displays
	c.Clicks += other.Clicks
}

// A Prior is the Beta belief about a rate before its own count is seen. The zero value is Beta(1, 1).
type Prior struct {
	Alpha, Beta float64
	// Shared is a further variance of the rate's logit, which moves all ads of the segment alike.
	// It widens the interval, and has no bearing on which ad is best.
	Shared float64
}

// A Posterior is what is believed of one ad's rate in one segment.
type Posterior struct {
	Count
	Alpha, Beta float64
	Mean        float64
	Low, High   float64 // the central 95% credible interval
	PBest       float64 // the probability, within 1e-5, that no other ad's rate is greater
}

// Posteriors returns the belief about each ad of a segment, given a count and a prior for each.
// To [Draw] from their PBest is Thompson sampling, and the PBest of the drawn ad is its propensity.
func Posteriors(counts []Count, priors []Prior) []Posterior {
	posteriors, arms, best := make([]Posterior, len(counts)), make([]Arm, len(counts)), make([]float64, len(counts))
	for i, c := range counts {
		priorAlpha, priorBeta := Arm{Alpha: priors[i].Alpha, Beta: priors[i].Beta}.shape()
		alpha, beta := priorAlpha+float64(c.Clicks), priorBeta+float64(c.Displays-c.Clicks)
		p := Posterior{Count: c, Alpha: alpha, Beta: beta, Mean: alpha / (alpha + beta)}
		// The mean follows the prior's by the prior's share of the weight.
		follows := (priorAlpha + priorBeta) / (alpha + beta)
		widening := 1 + follows*follows*priors[i].Shared/(1/alpha+1/beta)
		p.Low, p.High = credibleInterval(alpha/widening, beta/widening)
		posteriors[i], arms[i] = p, Arm{Alpha: alpha, Beta: beta}
	}
	BestProbabilities(best, arms, 1)
	for i, p := range best {
		posteriors[i].PBest = p
	}
	return posteriors
}

func credibleInterval(alpha, beta float64) (low, high float64) {
	logLow, _ := logRates(lowerLogit(alpha, beta))
	_, logHigh := logRates(lowerLogit(beta, alpha))
	return math.Exp(logLow), math.Exp(logHigh)
}

// lowerLogit returns the logit of a Beta's 2.5% quantile. On that scale the log of the CDF is concave,
// so Newton's method cannot stray. From Cornish and Fisher's start it takes one or two steps.
func lowerLogit(alpha, beta float64) float64 {
	const tail, deviations, skew = 0.025, stats.Z95, 0.9736
	rate, rest := posterior{alpha: alpha, beta: beta, high: 1}, posterior{alpha: beta, beta: alpha, high: 1}
	rate.prepare(&precise)
	rest.prepare(&precise)
	mode, variance := math.Log(alpha/beta), 1/alpha+1/beta
	density := peak{alpha: alpha, beta: beta}
	density.logMean, density.logRest = logRates(mode)
	logHeight := stirlingError(alpha+beta) - stirlingError(alpha) - stirlingError(beta) - math.Log(2*math.Pi*variance)/2

	logit := mode - 1
	if variance < 2 {
		logit = mode - deviations*math.Sqrt(variance) + skew*(1/beta-1/alpha)
	}
	for range 50 {
		logRate, logRest := logRates(logit)
		var cdf float64
		if logit < 0 { // whichever is smaller keeps its digits
			cdf = rate.cdf(math.Exp(logRate))
		} else {
			cdf = 1 - rest.cdf(math.Exp(logRest))
		}
		if cdf <= 0 { // the quantile is too near 0 for a float64
			break
		}
		step := math.Log(cdf/tail) * cdf / math.Exp(logHeight+density.fall(logRate, logRest))
		if logit -= step; step*step < 1e-6*min(variance, 1) {
			break
		}
	}
	return logit
}
