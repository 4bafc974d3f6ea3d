package engine

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/decide"
)

const (
	rereadAfter = 6 * time.Hour   // stories change, so those with traffic are fetched again
	retryAfter  = 5 * time.Minute // and so are those that could not be
)

// A visit is what is known of a request's article.
type visit struct {
	address      ad.Address
	article      ad.Article
	stored       bool // the store has its content, and so its URL
	needsReading bool
	anonymous    bool
	supplied     *ad.Page // text that is to be read

	target            decide.Slot
	matched, eligible decide.Set // keep their room from one request to the next
}

var visits = sync.Pool{New: func() any { return new(visit) }}

// visit fills in v, and returns its article, or nil if the request names none.
func (e *Engine) visit(ctx context.Context, r *Request, now time.Time, v *visit) (article *ad.Article, err error) {
	*v = visit{matched: v.matched, eligible: v.eligible}
	var page ad.Page
	if r.Page != page {
		page = r.Page.Clip()
	}
	switch hasText := page != (ad.Page{}); {
	case hasText && !r.Trusted:
		return nil, ad.Errorf(ad.Forbidden, "only a caller with a key may supply an article's title or text; send its url alone")
	case r.URL != "":
		if v.address, err = ad.ParseAddress(r.URL); err != nil {
			return nil, err
		}
	case hasText:
		v.address = ad.TextAddress(page)
	default:
		return nil, nil
	}
	access := e.access.Load()
	fetchable := access.sites[v.address.Host]
	if v.anonymous = !r.Trusted; v.anonymous && !fetchable {
		return nil, ad.Errorf(ad.Forbidden, "the article is on %s, which is not a registered site", v.address.Host)
	}

	a := &v.article
	known := e.findArticle(ctx, v.address.ID, a)
	v.stored = known && a.State != ad.Unreadable
	// A title alone is no reason to forgo the whole text, stored or to be fetched.
	if page.Text != "" || page.Title != "" && !fetchable && !v.stored {
		if digest := page.Digest(); !v.stored || digest != a.Digest {
			v.supplied, v.needsReading = new(page), true
			e.screenSupplied(v, digest)
		}
		return a, nil
	}
	age := now.Sub(time.UnixMilli(a.ReadAt))
	switch {
	case !known:
		a.Risk, v.needsReading = e.urlRisk(v.address.URL), true
	case a.State == ad.Unreadable:
		v.needsReading = fetchable && (age > retryAfter || a.ReadAt < access.registeredAt)
	default:
		v.needsReading = fetchable && !a.Supplied && age > rereadAfter
	}
	if page.Title != "" && !v.stored {
		a.Risk = greater(a.Risk, e.models.Load().Safety.Risk(page))
	}
	if read, ok := e.reads.find(a.ID); ok {
		a.Risk = greater(a.Risk, read.risk)
	}
	return a, nil
}

// urlRisk judges an unread article by the words of its URL, and by the page that has that URL without its query.
func (e *Engine) urlRisk(url string) ad.Risk {
	risk := e.models.Load().Safety.URLRisk(url)
	if plain, _, hasQuery := strings.Cut(url, "?"); hasQuery {
		address, _ := ad.ParseAddress(plain) // it is part of one that was parsed
		var twin ad.Article
		if found, _ := e.articles.get(address.ID, &twin); found {
			return greater(risk, twin.Risk)
		}
	}
	return risk
}

// screenSupplied judges new text at once, so that an unsafe article does not get even its first ad.
func (e *Engine) screenSupplied(v *visit, digest int64) {
	a := &v.article
	read, ok := e.reads.find(a.ID)
	if !ok || read.digest != digest {
		safety := e.models.Load().Safety
		if read.risk = safety.Risk(*v.supplied); !v.stored {
			read.risk = greater(read.risk, safety.URLRisk(v.address.URL))
		}
	}
	if a.Risk, a.Digest = greater(a.Risk, read.risk), digest; !v.stored {
		a.State = ad.Unread
	}
}

// greater combines two opinions of one article. Taking the greater of each category would count one danger twice.
func greater(a, b ad.Risk) ad.Risk {
	if screen := ad.DefaultScreen(); screen.Judge(b).Probability > screen.Judge(a).Probability {
		a, b = b, a
	}
	a[ad.CategoryPolitics] = max(a[ad.CategoryPolitics], b[ad.CategoryPolitics])
	return a
}

// findArticle reports whether an article has been read, and fills in a. Only a site with more articles
// than memory holds ever asks the store, lest an unsafe one that was evicted pass as new.
func (e *Engine) findArticle(ctx context.Context, id ad.ArticleID, a *ad.Article) bool {
	found, complete := e.articles.get(id, a)
	if found {
		return true
	}
	if !complete {
		if d := e.lookUpArticle(ctx, id); d != nil {
			*a = d.Article
			e.articles.put(a, int32(e.models.Load().SafetyVersion))
			return true
		}
	}
	*a = ad.Article{ID: id}
	return false
}
