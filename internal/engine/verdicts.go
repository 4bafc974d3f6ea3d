package engine

import (
	"context"
	"hash/maphash"
	"slices"
	"strings"
	"sync"

	"github.com/adloop/adloop/internal/ad"
)

// verdicts carries a person's verdict on an article over to its other addresses: to those with the same text and,
// if it is unsafe, to the variants of its URL.
type verdicts struct {
	mu        sync.RWMutex
	byArticle map[ad.ArticleID]verdict
	byKey     map[uint64]votes // a key is a digest or a variantKey
	revision  int64            // of the last article that was looked at
}

type verdict struct {
	digest, variant uint64 // 0 if it has none
	category        ad.Category
	unsafe          bool
}

type votes struct {
	unsafe [ad.NumCategories]int32
	safe   int32
}

var variantSeed = maphash.MakeSeed()

// variantKey is the same for canonical URLs that differ in their scheme, in www., m. or amp. before the host, or in / or /amp after the path.
// Plain is that of the URL without its query, unless that leaves only the host.
func variantKey(url string) (key, plain uint64) {
	_, rest, _ := strings.Cut(url, "://")
	for _, prefix := range [...]string{"www.", "m.", "amp."} {
		rest = strings.TrimPrefix(rest, prefix)
	}
	page, query, _ := strings.Cut(rest, "?")
	page = strings.TrimSuffix(strings.TrimSuffix(page, "/"), "/amp")
	if key = maphash.Comparable(variantSeed, [2]string{page, query}); query == "" || !strings.Contains(page, "/") {
		return key, key
	}
	return key, maphash.Comparable(variantSeed, [2]string{page})
}

// load looks at the articles up to a revision. Its callers take turns.
func (v *verdicts) load(ctx context.Context, store Articles, revision int64) (err error) {
	if revision == v.revision {
		return nil
	}
	if err = store.ArticleVerdicts(ctx, v.revision, v.put); err == nil {
		v.revision = revision
	}
	return err
}

func (v *verdicts) put(d *ad.Document) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if old, had := v.byArticle[d.ID]; had {
		v.count(old, -1)
		delete(v.byArticle, d.ID)
	}
	if d.Label == nil {
		return
	}
	if v.byArticle == nil {
		v.byArticle, v.byKey = map[ad.ArticleID]verdict{}, map[uint64]votes{}
	}
	given := verdict{digest: uint64(d.Digest), unsafe: d.Label.Unsafe}
	if given.unsafe {
		risk := d.Label.Overrule(ad.Risk{})
		if given.category = ad.Category(slices.Index(risk[:], 1)); d.URL != "" {
			given.variant, _ = variantKey(d.URL)
		}
	}
	v.byArticle[d.ID] = given
	v.count(given, 1)
}

func (v *verdicts) count(given verdict, n int32) {
	for _, key := range [...]uint64{given.digest, given.variant} {
		sum := v.byKey[key]
		if given.unsafe {
			sum.unsafe[given.category] += n
		} else {
			sum.safe += n
		}
		if v.byKey[key] = sum; key == 0 || sum == (votes{}) {
			delete(v.byKey, key)
		}
	}
}

// apply sets the risk of an article that has no verdict of its own. Where verdicts disagree, it is unsafe.
func (v *verdicts) apply(url string, a *ad.Article) {
	v.mu.RLock()
	defer v.mu.RUnlock()
	if _, own := v.byArticle[a.ID]; own || len(v.byKey) == 0 {
		return
	}
	variant, plain := variantKey(url)
	for _, key := range [...]uint64{uint64(a.Digest), variant, plain} {
		sum, found := v.byKey[key]
		if !found {
			continue
		}
		label := ad.SafetyLabel{}
		if i := slices.IndexFunc(sum.unsafe[:], func(n int32) bool { return n > 0 }); i >= 0 {
			label = ad.SafetyLabel{Unsafe: true, Category: ad.Category(i).String()}
		}
		if a.Risk = label.Overrule(a.Risk); label.Unsafe {
			return
		}
	}
}
