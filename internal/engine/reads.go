package engine

import (
	"maps"
	"sync"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

// Limits on reading. An article that finds the queue full gets the default ad, and is queued by a later request.
const (
	maxQueuedFetches = 10_000
	maxQueuedReads   = 200_000
	newURLsPerDay    = 20_000 // that callers without a key can have fetched
)

// A readQueue mirrors the stored jobs that read articles, so that requests queue each only once.
type readQueue struct {
	mu      sync.RWMutex
	queued  map[ad.ArticleID]queuedRead
	day     int64
	newURLs int
}

// A queuedRead has the digest and the risk of supplied text, which are zero for a fetch.
type queuedRead struct {
	digest int64
	risk   ad.Risk
	at     int64 // Unix seconds
}

func (q *readQueue) find(id ad.ArticleID) (queuedRead, bool) {
	q.mu.RLock()
	defer q.mu.RUnlock()
	read, ok := q.queued[id]
	return read, ok
}

// add reports whether the visit's article needs a job and there is room for one.
func (q *readQueue) add(v *visit, now time.Time) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.queued == nil {
		q.queued = map[ad.ArticleID]queuedRead{}
	}
	old, queued := q.queued[v.address.ID]
	if v.supplied != nil {
		if queued && old.digest == v.article.Digest || len(q.queued) >= maxQueuedReads {
			return false
		}
		q.queued[v.address.ID] = queuedRead{v.article.Digest, v.article.Risk, now.Unix()}
		return true
	}
	if queued || len(q.queued) >= maxQueuedFetches {
		return false
	}
	if v.anonymous && !v.stored {
		if day := now.Unix() / 86_400; day != q.day {
			q.day, q.newURLs = day, 0
		}
		if q.newURLs++; q.newURLs > newURLsPerDay {
			return false
		}
	}
	q.queued[v.address.ID] = queuedRead{at: now.Unix()}
	return true
}

// forget drops jobs that have ended or were never stored, unless newer text has taken their place.
func (q *readQueue) forget(jobs []ad.Job) {
	for _, job := range jobs {
		var digest int64
		if job.Page != nil {
			digest = job.Page.Digest()
		}
		q.mu.Lock()
		if job.CampaignID == "" && q.queued[job.Article].digest == digest {
			delete(q.queued, job.Article)
		}
		q.mu.Unlock()
	}
}

// settle drops the job that an article has come from, which another server may have done.
func (q *readQueue) settle(a *ad.Article) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if read, queued := q.queued[a.ID]; queued && (read.digest == a.Digest || read.digest == 0 && a.ReadAt != 0) {
		delete(q.queued, a.ID)
	}
}

// expire drops the jobs from before a time. One that another server ends without a change is never heard of again.
func (q *readQueue) expire(before time.Time) {
	q.mu.Lock()
	defer q.mu.Unlock()
	maps.DeleteFunc(q.queued, func(_ ad.ArticleID, read queuedRead) bool { return read.at < before.Unix() })
}
