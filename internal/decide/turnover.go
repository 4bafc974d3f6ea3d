package decide

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/model"
)

const (
	enoughFitting = 3 // with fewer edits that fit, an article gets new ones
	trialClicks   = 3 // an edit has had its trial once this many clicks were expected of it
	idleAfter     = 21 * 24 * time.Hour
	graceDays     = 2 * 24 * time.Hour
	sparePlaces   = 4 // kept free in a pool, so that newcomers always have room
)

// coverage is how well the pool's edits, pending or approved, serve an article.
type coverage struct {
	few       bool // too few fit it
	mentioned bool // one speaks of what it is about, or was written for it
	untried   bool // one that fits has yet to have its trial
}

func (s *Snapshot) coverage(article *ad.Article) (c coverage) {
	fitting := 0
	count := func(m *member, tried bool) {
		if m.fits(article) {
			fitting++
			c.mentioned = c.mentioned || m.mentionedIn(article) || m.Origin.Sketch == article.Sketch
			c.untried = c.untried || !tried
		}
	}
	for i := range s.pending {
		count(&s.pending[i], false)
	}
	for m := s.anchors; m < len(s.members); m++ {
		count(&s.members[m], s.beliefs.campaign[m].expected >= trialClicks)
	}
	c.few = fitting < min(enoughFitting, *s.Campaign.Generate)
	return c
}

// NeedsDrafts reports whether a safe article should get new candidates, and whether that is because too few fit it.
// Otherwise none speaks of what it is about, or all that fit have had their trial.
func (s *Snapshot) NeedsDrafts(article *ad.Article) (needed, few bool) {
	if article.State != ad.Read || *s.Campaign.Generate == 0 || s.Edits() >= MaxEdits {
		return false, false
	}
	c := s.coverage(article)
	return c.few || !c.mentioned || !c.untried, c.few
}

// estimate returns a member's click rate over all places, relative to the campaign's.
func (s *Snapshot) estimate(m int) (mean, deviation float64) {
	e := s.beliefs.overall(m)
	mean = math.Exp(s.members[m].logRatio(0)-s.centre) * e.mean()
	return mean, mean / math.Sqrt(e.clicks)
}

// AnchorsToEdit returns the editable anchors that may be the best of those, the most similar to the article first.
func (s *Snapshot) AnchorsToEdit(article *ad.Article, editable func(ad.Anchor) bool) (anchors []*ad.Candidate) {
	var contenders []int
	best := 0.0
	for m := range s.anchors {
		if anchor, _ := s.Campaign.Anchor(s.members[m].AnchorID); editable(anchor) {
			mean, _ := s.estimate(m)
			contenders, best = append(contenders, m), max(best, mean)
		}
	}
	slices.SortStableFunc(contenders, func(a, b int) int {
		return cmp.Compare(s.members[b].similarity(article), s.members[a].similarity(article))
	})
	for _, m := range contenders {
		if mean, deviation := s.estimate(m); mean+deviation >= best {
			anchors = append(anchors, s.members[m].Candidate)
		}
	}
	return anchors
}

// Promise returns wp·P̂ + wc·Ĉ of a draft on an article, going by its wording and by how its anchor does.
func (s *Snapshot) Promise(draft *ad.Candidate, quality float64, article *ad.Article) float64 {
	prior := s.clicks.Prior(model.ClickCreativeOf(draft))
	parent, _ := s.find(draft.Parent)
	rate := math.Exp(prior.LogRatio(article.Topic)-s.centre) * s.beliefs.overall(parent).mean()
	return s.policy.Weights.Performance*rate + s.policy.Weights.Quality*quality
}

// Bar returns the Promise that a draft must have to be worth a reviewer's time, when enough edits fit
// the article already: that of the best of them.
func (s *Snapshot) Bar(article *ad.Article) (bar float64) {
	for m := s.anchors; m < len(s.members); m++ {
		if member := &s.members[m]; member.fits(article) {
			rate := math.Exp(member.logRatio(article.Topic)-s.centre) * s.beliefs.overall(m).mean()
			bar = max(bar, s.policy.Weights.Performance*rate+s.policy.Weights.Quality*member.quality)
		}
	}
	return bar
}

func retire(c *ad.Candidate, reason string) ad.Candidate {
	retired := *c
	retired.Status, retired.Reason = ad.Retired, reason
	return retired
}

// Retirements returns the edits that lose clearly to the best anchor, those that no article
// has called for in weeks, and the weakest when approved edits nearly fill the pool. Drafts that wait for review push out nothing.
func (s *Snapshot) Retirements(now time.Time) []ad.Candidate {
	bestAnchor, lastShown := 0.0, uint32(0)
	for m := range s.members {
		lastShown = max(lastShown, s.beliefs.shownAt[m])
		if mean, _ := s.estimate(m); m < s.anchors {
			bestAnchor = max(bestAnchor, mean)
		}
	}
	var retired []ad.Candidate
	weakest, weakestMean := -1, math.Inf(1)
	for m := s.anchors; m < len(s.members); m++ {
		c := s.members[m].Candidate
		mean, deviation := s.estimate(m)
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
	if weakest >= 0 && len(s.members)-s.anchors-len(retired) > MaxEdits-sparePlaces {
		retired = append(retired, retire(s.members[weakest].Candidate, "it was the weakest in a full pool"))
	}
	return retired
}
