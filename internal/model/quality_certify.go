package model

import (
	"cmp"
	"hash/crc32"
	"math"
	"slices"

	"gonum.org/v1/gonum/mathext"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/text"
)

const (
	// trustedShare is the share of what Ĉ passes that reviewers must approve.
	trustedShare = 0.95
	// certifyRisk bounds the chance that Certify trusts a threshold that falls short of it.
	certifyRisk = 0.05
	// lowestThreshold keeps ads that Ĉ itself doubts from passing on the record of better ones.
	lowestThreshold = 0.8
	// fewestPassed is the size of the smallest sample that is tested.
	fewestPassed = 100
)

// A Certificate is the evidence that Certify found.
type Certificate struct {
	Labels           int // that count: one for each text that the model was not fitted to
	Passed, Approved int // of those, at the threshold; 0 if none is trusted
}

// Certify sets the threshold to the lowest at which the labels show, with 95% confidence, that at
// least 95% of what Ĉ passes is approved. If there is none, the model is not trusted.
// Embeddings are ignored, since a new draft has none. Call it before the model is shared.
//
// The thresholds tried pass the best 100, 200, 400 and so on, and all. Each gets an exact binomial
// test and a share of the risk, which a test that succeeds hands on (Wiens's fallback procedure).
func (q *Quality) Certify(heldOut []ad.Feedback) Certificate {
	if q == nil {
		return Certificate{}
	}
	verdicts := q.unseenVerdicts(heldOut)
	found := Certificate{Labels: len(verdicts)}
	q.threshold = 0
	verdicts = slices.DeleteFunc(verdicts, func(v scoredVerdict) bool { return v.score < lowestThreshold })
	if len(verdicts) < fewestPassed {
		return found
	}
	slices.SortFunc(verdicts, func(a, b scoredVerdict) int { return cmp.Compare(b.score, a.score) })
	share := certifyRisk / (1 + math.Ceil(math.Log2(float64(len(verdicts))/fewestPassed)))
	risk, passed, approved := 0.0, 0, 0
	for size := fewestPassed; passed < len(verdicts); size *= 2 {
		threshold := verdicts[min(size, len(verdicts))-1].score
		for ; passed < len(verdicts) && verdicts[passed].score >= threshold; passed++ {
			if verdicts[passed].approved {
				approved++
			}
		}
		if risk += share; approved > 0 && chanceOfLuck(approved, passed) <= risk {
			q.threshold, found.Passed, found.Approved = threshold, passed, approved
		} else {
			risk = 0
		}
	}
	return found
}

// chanceOfLuck returns the chance of so many approvals or more if the true share were just trustedShare.
func chanceOfLuck(approved, passed int) float64 {
	return mathext.RegIncBeta(float64(approved), float64(passed-approved+1), trustedShare)
}

// Threshold returns the least Ĉ that passes without review. An untrusted model passes nothing and returns 1.
func (q *Quality) Threshold() (t float64, trusted bool) {
	if q == nil || q.threshold == 0 {
		return 1, false
	}
	return q.threshold, true
}

type scoredVerdict struct {
	score    float64
	approved bool
}

// unseenVerdicts scores one label for each new text: a rejection, if it has one.
func (q *Quality) unseenVerdicts(labels []ad.Feedback) (verdicts []scoredVerdict) {
	var seen text.Index
	for _, l := range labels {
		key := textKey(l.Text)
		if q.fitted.Find(key) >= 0 || l.Judgement.Judge != q.judge && q.judge != "" {
			continue
		}
		v := scoredVerdict{q.Predict(unembedded(&l)), l.Approved}
		if at := seen.Add(key); at == len(verdicts) {
			verdicts = append(verdicts, v)
		} else if !v.approved && (verdicts[at].approved || v.score > verdicts[at].score) {
			verdicts[at] = v
		}
	}
	return verdicts
}

// textKey is equal for texts that differ only in letter case, spacing or punctuation.
func textKey(s string) uint32 { return text.Pair(0, crc32.ChecksumIEEE([]byte(text.Normalise(s)))) }
