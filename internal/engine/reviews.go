package engine

import (
	"context"
	"hash/maphash"
	"sync/atomic"
	"time"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/decide"
)

const reviewPeriod = 24 * time.Hour

// A reviewBudget shares out the reviewers' time.
type reviewBudget struct {
	used atomic.Pointer[reviewsUsed]
	// considered remembers, roughly, which campaigns have thought about which articles this hour.
	considered [1 << 14]atomic.Uint64
}

// reviewsUsed is what has gone to review in the last period. It is immutable.
type reviewsUsed struct {
	byCampaign map[string]int
	left       int
	share      int // the most that one campaign may have
}

func (e *Engine) countReviews(ctx context.Context) error {
	since := e.options.Now().Add(-reviewPeriod)
	byCampaign, err := e.store.QueuedSince(ctx, since)
	if err != nil {
		return err
	}
	used, wanting := &reviewsUsed{byCampaign: byCampaign, left: e.options.ReviewsPerDay}, 0
	for _, n := range byCampaign {
		used.left -= n
	}
	for _, c := range *e.campaigns.Load() {
		if c.wantedAt.Load() > since.Unix() {
			wanting++
		}
	}
	used.share = divideUp(e.options.ReviewsPerDay, max(wanting, 1))
	if old := e.reviews.used.Swap(used); old != nil && old.left > 0 && used.left <= 0 {
		e.options.Log.Info("the day's reviews are used up, so no more drafts go to review for now", "reviews-per-day", e.options.ReviewsPerDay)
	}
	return nil
}

func divideUp(a, b int) int { return (a + b - 1) / b }

// allowance returns how many of one article's drafts a campaign may send to review.
// A fifth of what is left keeps the first articles of a day from taking it all.
func (b *reviewBudget) allowance(campaignID string) int {
	used := b.used.Load()
	return max(min(divideUp(used.left, 5), used.share-used.byCampaign[campaignID]), 0)
}

// ReviewsLeft returns how many more candidates may go to review now.
func (e *Engine) ReviewsLeft() int { return max(e.reviews.used.Load().left, 0) }

// hasOutlet reports whether a campaign's drafts could go to review now, or skip it.
func (e *Engine) hasOutlet(c *campaign) bool {
	return e.reviews.allowance(c.id) > 0 || sparesReview(e.models.Load(), c.snapshot.Load().Brand)
}

var consideredSeed = maphash.MakeSeed()

// wantsDrafts reports whether a request should queue a job to write for its article. It says so
// once an hour at most, unless the pool changes.
func (e *Engine) wantsDrafts(c *campaign, article *ad.Article, now time.Time) bool {
	if article.State != ad.Read && article.State != ad.Unread {
		return false
	}
	open := e.hasOutlet(c)
	type thought struct {
		pool         *decide.Pool
		article      ad.ArticleID
		digest, hour int64
		open         bool
	}
	snapshot := c.snapshot.Load()
	mark := maphash.Comparable(consideredSeed, thought{snapshot.Pool, article.ID, article.Digest, now.Unix() / 3600, open})
	if e.reviews.considered[mark%uint64(len(e.reviews.considered))].Swap(mark) == mark {
		return false
	}
	if article.State == ad.Unread {
		if _, queued := e.reads.find(article.ID); !queued {
			return false
		}
	} else if needed, few := snapshot.NeedsDrafts(article); !needed || !few && open && !takeTurn(&c.challengedAt, now) {
		return false
	}
	c.wantedAt.Store(now.Unix())
	return open
}

// challengeEvery is how often a campaign may try to better the edits of an article that has enough of them.
// Most such tries find nothing better.
const challengeEvery = 10 * time.Minute

// takeTurn reports whether challengeEvery has passed since a Unix second, and then sets that to now.
func takeTurn(at *atomic.Int64, now time.Time) bool {
	last := at.Load()
	return now.Sub(time.Unix(last, 0)) >= challengeEvery && at.CompareAndSwap(last, now.Unix())
}
