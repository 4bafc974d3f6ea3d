package engine

import (
	"hash/maphash"
	"sync/atomic"

	"github.com/adloop/adloop/internal/ad"
)

// DefaultMinViews keeps a language model from writing for the many articles that are hardly read.
const DefaultMinViews = 3

// A viewCounter counts each campaign's views of each article in fixed memory. A slot holds a hash in
// its high half and a count in its low one. An article that loses its slot starts again.
type viewCounter [1 << 15]atomic.Uint64

var viewSeed = maphash.MakeSeed()

// seenEnough counts a view, and reports whether its article may be written for.
func (e *Engine) seenEnough(c *campaign, v *visit) bool {
	if !v.anonymous || !hasWriter(e.options.Language) {
		return true
	}
	type pair struct {
		campaign *campaign
		article  ad.ArticleID
	}
	hash := maphash.Comparable(viewSeed, pair{c, v.address.ID})
	slot := &e.views[hash%uint64(len(e.views))]
	for {
		old := slot.Load()
		seen := old
		if old>>32 != hash>>32 {
			seen = hash >> 32 << 32
		}
		if views := int(uint32(seen)) + 1; views >= e.options.MinViews || slot.CompareAndSwap(old, seen+1) {
			return views >= e.options.MinViews
		}
	}
}
