package cli

import (
	"context"
	"slices"

	"github.com/adloop/adloop/bandit"
)

// A recommendation is the command's result.
type recommendation struct {
	*drawnAd                        // with --user
	Prior       string              `json:"prior"`
	Rows        int64               `json:"rows"`
	Unsegmented int                 `json:"users_without_segment"`
	Campaign    *loadedHistory      `json:"campaign,omitempty"`
	Pooled      segmentPosteriors   `json:"pooled"`
	Segments    []segmentPosteriors `json:"segments"`
	Users       []drawnAd           `json:"users,omitzero"` // with --users and no --out

	seed     uint64
	byNumber []*segmentPosteriors // the pooled ones, and then each segment's in the audience's order
	asked    []askedUsers
}

type segmentPosteriors struct {
	Segment string        `json:"segment,omitempty"`
	Users   int64         `json:"users"`
	BestAd  string        `json:"best_ad"`
	Ads     []adPosterior `json:"ads"`

	best    *adPosterior
	chances []float64 // each ad's PBest
	total   bandit.Count
}

type adPosterior struct {
	Ad       string  `json:"ad"`
	Displays int64   `json:"displays"`
	Clicks   int64   `json:"clicks"`
	Alpha    float64 `json:"alpha"`
	Beta     float64 `json:"beta"`
	Mean     float64 `json:"mean"`
	Low      float64 `json:"low"`
	High     float64 `json:"high"`
	PBest    float64 `json:"p_best"`
}

func (a *app) newRecommendation(ctx context.Context, u *audience, rule priorRule) *recommendation {
	segments, ads := u.segments.sorted(), u.ads.sorted()
	names, pooled := make([]string, len(ads)), make([]bandit.Count, len(ads))
	// The last row is of the users without a segment, who have a part in empirical priors.
	table := make([][]bandit.Count, len(segments)+1)
	for s, segment := range slices.Concat(segments, []int{notIndexed}) {
		table[s] = make([]bandit.Count, len(ads))
		for i, shown := range ads {
			names[i], table[s][i] = u.ads.ids[shown], u.counts[shown][segment+1]
			pooled[i].Add(table[s][i])
		}
	}
	r := &recommendation{
		Rows: u.rows, Unsegmented: u.strangers.size, Pooled: newSegmentPosteriors(names, pooled, rule([][]bandit.Count{pooled})[0]),
		Segments: make([]segmentPosteriors, len(segments)), seed: a.seed, byNumber: make([]*segmentPosteriors, len(table)),
	}
	r.Pooled.Users, r.byNumber[0] = int64(u.members.size+u.strangers.size), &r.Pooled
	priors := rule(table)
	inParallel(a.threads, len(segments), func(s int) {
		if segment, own := segments[s], &r.Segments[s]; ctx.Err() == nil {
			*own = newSegmentPosteriors(names, table[s], priors[s])
			own.Segment, own.Users, r.byNumber[segment+1] = u.segments.ids[segment], u.users[segment], own
		}
	})
	return r
}

func newSegmentPosteriors(ads []string, counts []bandit.Count, priors []bandit.Prior) segmentPosteriors {
	s := segmentPosteriors{Ads: make([]adPosterior, len(ads)), chances: make([]float64, len(ads))}
	for i, p := range bandit.Posteriors(counts, priors) {
		s.Ads[i], s.chances[i] = adPosterior{ads[i], p.Displays, p.Clicks, p.Alpha, p.Beta, p.Mean, p.Low, p.High, p.PBest}, p.PBest
		s.total.Add(p.Count)
	}
	s.best = &s.Ads[slices.Index(s.chances, slices.Max(s.chances))]
	s.BestAd = s.best.Ad
	return s
}

// untriedWinners counts the segments in which an ad with no displays beats those that have some.
func (r *recommendation) untriedWinners() (segments int) {
	for _, s := range r.Segments {
		if s.best.Displays == 0 && s.total.Displays > 0 {
			segments++
		}
	}
	return segments
}
