package engine

import (
	"slices"
	"sync"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/vec"
)

const (
	articleChunk = 1024
	maxArticles  = 256 * articleChunk // about 110 MB
)

// An articleCache holds the articles that were read last, in chunks that the garbage collector does not scan.
type articleCache struct {
	mu         sync.RWMutex
	slots      map[ad.ArticleID]int32
	chunks     []*[articleChunk]ad.Article
	added      int
	stale      []ad.ArticleID // screened by another version of the safety model, oldest first
	space      vec.Space      // of the embedder
	unembedded []ad.ArticleID // read, but with a vector of another space; oldest first
	maximum    int            // 0 means maxArticles
}

func (c *articleCache) at(slot int32) *ad.Article {
	return &c.chunks[slot/articleChunk][slot%articleChunk]
}

// get copies an article out. complete is false once any article has been evicted.
func (c *articleCache) get(id ad.ArticleID, into *ad.Article) (found, complete bool) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	slot, found := c.slots[id]
	if found {
		*into = *c.at(slot)
	}
	return found, c.added == len(c.slots)
}

// put adds or replaces an article. When the cache is full, the one added first makes way.
func (c *articleCache) put(a *ad.Article, safetyVersion int32) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.slots == nil {
		c.slots = map[ad.ArticleID]int32{}
	}
	if c.maximum == 0 {
		c.maximum = maxArticles
	}
	slot, found := c.slots[a.ID]
	if !found {
		slot = int32(c.added % c.maximum)
		if int(slot/articleChunk) == len(c.chunks) {
			c.chunks = append(c.chunks, new([articleChunk]ad.Article))
		}
		delete(c.slots, c.at(slot).ID)
		c.slots[a.ID] = slot
		c.added++
	}
	if old := c.at(slot); c.lacksVector(a) && (!found || !c.lacksVector(old) || old.Digest != a.Digest) {
		c.unembedded = append(c.unembedded, a.ID)
	}
	if *c.at(slot) = *a; a.SafetyVersion != safetyVersion {
		c.stale = append(c.stale, a.ID)
	}
}

func (c *articleCache) len() int {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return len(c.slots)
}

// markStale lists the articles that a new safety model has yet to screen.
func (c *articleCache) markStale(safetyVersion int32) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stale = nil
	for i := c.added - len(c.slots); i < c.added; i++ {
		if a := c.at(int32(i % c.maximum)); a.SafetyVersion != safetyVersion {
			c.stale = append(c.stale, a.ID)
		}
	}
}

// takeStale removes and returns the newest of the stale articles.
func (c *articleCache) takeStale(n int) []ad.ArticleID { return c.takeLast(&c.stale, n) }

func (c *articleCache) takeLast(list *[]ad.ArticleID, n int) []ad.ArticleID {
	c.mu.Lock()
	defer c.mu.Unlock()
	keep := max(len(*list)-n, 0)
	taken := slices.Clone((*list)[keep:])
	*list = (*list)[:keep]
	return taken
}

func (c *articleCache) lacksVector(a *ad.Article) bool {
	return a.State == ad.Read && a.Sketch.Space() != c.space
}

// takeUnembedded removes and returns the newest of the articles that wait for the embedder.
func (c *articleCache) takeUnembedded(n int) []ad.ArticleID { return c.takeLast(&c.unembedded, n) }

// returnUnembedded puts articles back, behind all the others.
func (c *articleCache) returnUnembedded(ids []ad.ArticleID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.unembedded = slices.Concat(ids, c.unembedded)
}

func (c *articleCache) backlog() int {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return len(c.unembedded)
}

// prune drops from the lists the articles that another server has seen to.
func (c *articleCache) prune(safetyVersion int32) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stale = slices.DeleteFunc(c.stale, func(id ad.ArticleID) bool {
		slot, found := c.slots[id]
		return !found || c.at(slot).SafetyVersion == safetyVersion
	})
	c.unembedded = slices.DeleteFunc(c.unembedded, func(id ad.ArticleID) bool {
		slot, found := c.slots[id]
		return !found || !c.lacksVector(c.at(slot))
	})
}
