package engine

import (
	"cmp"
	"slices"
	"sync/atomic"

	"github.com/adloop/adloop/internal/ad"
)

// An audience is where a campaign has been shown lately.
type audience struct {
	requests atomic.Int64 // halved every hour
	articles [32]atomic.Int64
}

func (a *audience) add(article *ad.Article) {
	if n := a.requests.Add(1); article != nil {
		a.articles[n%int64(len(a.articles))].Store(int64(article.ID))
	}
}

func (a *audience) age() { a.requests.Add(-a.requests.Load() / 2) }

// ReviewQueue returns the pending candidates of all campaigns, those whose verdict is worth most first.
func (e *Engine) ReviewQueue() (queue []ad.Question) {
	campaigns, requests := *e.campaigns.Load(), int64(0)
	for _, c := range campaigns {
		requests += c.audience.requests.Load() + 1
	}
	var articles []ad.Article
	for _, c := range campaigns {
		snapshot := c.snapshot.Load()
		if snapshot.Pending() == 0 {
			continue
		}
		articles = articles[:0]
		for i := range c.audience.articles {
			var a ad.Article
			if found, _ := e.articles.get(ad.ArticleID(c.audience.articles[i].Load()), &a); found {
				articles = append(articles, a)
			}
		}
		queue = append(queue, snapshot.Questions(articles, float64(c.audience.requests.Load()+1)/float64(requests))...)
	}
	slices.SortFunc(queue, func(a, b ad.Question) int {
		return cmp.Or(cmp.Compare(b.Priority, a.Priority), cmp.Compare(a.CampaignID, b.CampaignID), cmp.Compare(a.Number, b.Number))
	})
	return queue
}
