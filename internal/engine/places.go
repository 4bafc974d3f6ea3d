package engine

import (
	"sync"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/decide"
)

// Limits for each campaign. Traffic beyond them is counted with no segment, or under the article's topic.
const (
	maxSegments       = 1000
	anonymousSegments = 250 // callers without a key cannot take up the rest
	maxOwnArticles    = 500
	watchedArticles   = 1024
	ownArticleAfter   = 100 // impressions
)

// places decides under which place a campaign counts a decision. Most articles get too few views to
// learn from, so only one that has shown real traffic gets counts of its own.
type places struct {
	mu       sync.RWMutex
	segments map[string]string // each to itself, so that slates share one copy
	articles map[ad.ArticleID]bool
	watched  map[ad.ArticleID]int32
}

func (p *places) reset(counts decide.Counts) {
	segments, articles := map[string]string{"": ""}, map[ad.ArticleID]bool{0: true}
	for place := range counts.Places {
		segments[place.Segment], articles[place.Article] = place.Segment, true
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.segments, p.articles = segments, articles
}

// adopt takes on the places that other servers count under.
func (p *places) adopt(totals []ad.Count) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, total := range totals {
		p.segments[total.Place.Segment], p.articles[total.Place.Article] = total.Place.Segment, true
	}
}

func (p *places) of(segment string, article *ad.Article, trusted bool) (place ad.Place) {
	p.mu.RLock()
	var known bool
	place.Segment, known = p.segments[segment]
	room := len(p.segments) <= anonymousSegments || trusted && len(p.segments) <= maxSegments
	if article != nil {
		if place.Topic = article.Topic; p.articles[article.ID] {
			place.Article = article.ID
		}
	}
	p.mu.RUnlock()
	if !known && room {
		p.mu.Lock()
		p.segments[segment], place.Segment = segment, segment
		p.mu.Unlock()
	}
	return place
}

// shown finds the heavy hitters among the articles in bounded memory, as Misra and Gries do.
func (p *places) shown(article ad.ArticleID) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.watched == nil {
		p.watched = map[ad.ArticleID]int32{}
	}
	p.watched[article]++
	if p.watched[article] >= ownArticleAfter && len(p.articles) <= maxOwnArticles {
		p.articles[article] = true
		delete(p.watched, article)
	}
	if len(p.watched) > watchedArticles {
		for id := range p.watched {
			if p.watched[id]--; p.watched[id] == 0 {
				delete(p.watched, id)
			}
		}
	}
}
