package decide

import (
	"math"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

const (
	enoughFitting = 3  // with fewer edits that fit, an article gets new ones
	mostFitting   = 10 // with this many, it gets none
	trialClicks   = 3  // an edit has had its trial once this many clicks were expected of it
	idleAfter     = 21 * 24 * time.Hour
	graceDays     = 2 * 24 * time.Hour
	sparePlaces   = 4 // kept free in a pool, so that newcomers always have room
)

// NeedsDrafts reports whether a safe article should get new candidates: few fit it, none speaks
// of what it is about, or all that fit have had their trial.
func (s *Snapshot) NeedsDrafts(article *ad.Article) bool {
	if article.State != ad.Read || *s.Campaign.Generate == 0 || s.Edits() >= MaxEdits {
		return false
	}
	fitting, mentioned, untried := 0, false, false
	count := func(m *member, tried bool) {
		if m.fits(article) {
			fitting++
			mentioned = mentioned || m.mentionedIn(article) || m.Origin.Sketch == article.Sketch
			untried = untried || !tried
		}
	}
	for i := range s.pending {
		count(&s.pending[i], false)
	}
	for m := s.anchors; m < len(s.members); m++ {
		count(&s.members[m], s.beliefs.campaign[m].expected >= trialClicks)
	}
	return fitting < min(enoughFitting, *s.Campaign.Generate) || fitting < mostFitting && (!mentioned || !untried)
}

func retire(c *ad.Candidate, reason string) ad.Candidate {
	retired := *c
	retired.Status, retired.Reason = ad.Retired, reason
	return retired
}

// Retirements returns the edits that lose clearly to the best anchor, those that no article
// has called for in weeks, and the weakest when the pool is nearly full.
func (s *Snapshot) Retirements(now time.Time) []ad.Candidate {
	ratios := s.ratios(0)
	estimate := func(m int) (mean, deviation float64) {
		e := evidence{candidateClicks, candidateClicks}
		e.add(s.beliefs.campaign[m], 1)
		return ratios[m] * e.clicks / e.expected, ratios[m] * math.Sqrt(e.clicks) / e.expected
	}
	bestAnchor, lastShown := 0.0, uint32(0)
	for m := range s.members {
		lastShown = max(lastShown, s.beliefs.shownAt[m])
		if mean, _ := estimate(m); m < s.anchors {
			bestAnchor = max(bestAnchor, mean)
		}
	}
	var retired []ad.Candidate
	weakest, weakestMean := -1, math.Inf(1)
	for m := s.anchors; m < len(s.members); m++ {
		c := s.members[m].Candidate
		mean, deviation := estimate(m)
		// Idleness is measured against the campaign's own last impression, so a pause retires nothing.
		idle := time.Unix(int64(lastShown), 0).Sub(time.Unix(max(int64(s.beliefs.shownAt[m]), c.CreatedAt.Unix()), 0))
		switch {
		case s.beliefs.campaign[m].expected >= trialClicks && mean+2*deviation < bestAnchor:
			retired = append(retired, retire(c, "it lost clearly to an anchor"))
		case idle > idleAfter && mean < bestAnchor:
			retired = append(retired, retire(c, "no article has called for it in three weeks"))
		case mean < weakestMean && now.Sub(c.CreatedAt) > graceDays:
			weakest, weakestMean = m, mean
		}
	}
	if weakest >= 0 && s.Edits()-len(retired) > MaxEdits-sparePlaces {
		retired = append(retired, retire(s.members[weakest].Candidate, "it was the weakest in a full pool"))
	}
	return retired
}
