package engine

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/store"
)

func (r *rig) expect(url string, want ad.Reason) {
	r.t.Helper()
	if got := r.ask("shoes", url).Reason; got != want {
		r.t.Errorf("%s: the reason is %s, want %s", url, got, want)
	}
}

func shoeRig(t *testing.T) *rig {
	r := newRig(t)
	r.put("shoes", nil, "Shoes for {topic|every trail}", "Light and quick")
	return r
}

func TestJobsOutliveARestart(t *testing.T) {
	r, url := shoeRig(t), "https://news.example/a"
	r.pages[url] = marathonPage
	r.expect(url, ad.Default)
	r.expect(url, ad.Default)
	r.restart()
	r.work()
	r.expect(url, ad.Ranked)
	if r.fetches != 1 || len(r.candidates(ad.Pending)) == 0 {
		t.Errorf("%d fetches and %d candidates, want 1 and some", r.fetches, len(r.candidates(ad.Pending)))
	}
}

func TestAStoryThatTurnsUnsafeLosesItsAds(t *testing.T) {
	r := shoeRig(t)
	url := r.publish("shoes", "live", marathonPage)
	r.pages[url], r.now = grimPage, r.now.Add(rereadAfter+time.Minute)
	r.expect(url, ad.Ranked)
	r.work()
	r.expect(url, ad.UnsafeArticle)

	r.failure, r.now = ad.Errorf(ad.Invalid, "404"), r.now.Add(rereadAfter+time.Minute)
	r.ask("shoes", url)
	r.work()
	r.expect(url, ad.UnsafeArticle) // a failed fetch keeps what was known
}

func TestTextClearsAnUnsafeURL(t *testing.T) {
	r, url := shoeRig(t), "https://news.example/bomb-attack-kills-dozens"
	r.pages[url] = ad.Page{Title: breadPage.Title, Text: strings.Repeat(breadPage.Text+" ", 8)}
	r.expect(url, ad.UnsafeArticle)
	r.work()
	r.expect(url, ad.Ranked)
}

func TestUnsafeSuppliedTextBlocksItsURLBeforeTheJobRuns(t *testing.T) {
	r, url := shoeRig(t), "https://news.example/a"
	if got := must(r.Decide(t.Context(), &Request{Campaign: "shoes", URL: url, Page: grimPage, Trusted: true})).Reason; got != ad.UnsafeArticle {
		t.Errorf("the reason is %s", got)
	}
	r.expect(url, ad.UnsafeArticle)
	r.restart()
	r.expect(url, ad.UnsafeArticle)
	r.work()
	r.expect(url, ad.UnsafeArticle)
	r.expect(url+"?ref=home", ad.UnsafeArticle)
	if r.fetches != 0 || len(r.candidates("")) != 0 {
		t.Errorf("%d fetches and %d candidates, want none", r.fetches, len(r.candidates("")))
	}
}

func TestAFetchIsRetriedAndThenGivenUp(t *testing.T) {
	r := shoeRig(t)
	r.failure = ad.Errorf(ad.Unavailable, "503")
	url := r.publish("shoes", "a", marathonPage)
	r.expect(url, ad.Default)
	for range 10 {
		r.now = r.now.Add(10 * time.Second)
		r.work()
	}
	r.expect(url, ad.Ranked)
	if r.fetches != fetchAttempts || len(r.candidates("")) != 0 {
		t.Fatalf("%d fetches and %d candidates, want %d and none", r.fetches, len(r.candidates("")), fetchAttempts)
	}
	r.failure, r.now = nil, r.now.Add(retryAfter)
	for range 2 { // one request has it read, and the next has it written for
		r.ask("shoes", url)
		r.work()
	}
	if len(r.candidates(ad.Pending)) == 0 {
		t.Error("the article got no candidates once it could be read")
	}
}

func TestAnEvictedUnsafeArticleStaysBlocked(t *testing.T) {
	r := shoeRig(t)
	r.articles.maximum = 4
	url := r.publish("shoes", "first", grimPage)
	for i := range 10 {
		r.publish("shoes", fmt.Sprint(i), breadPage)
	}
	r.expect(url, ad.UnsafeArticle)
	if r.articles.len() != 4 {
		t.Errorf("%d articles are in memory, want 4", r.articles.len())
	}
}

func TestAnonymousCallersCannotQueueWithoutEnd(t *testing.T) {
	r := shoeRig(t)
	requests := make([]Request, maxQueuedFetches+500)
	for i := range requests {
		requests[i] = Request{Campaign: "shoes", URL: fmt.Sprint("https://news.example/", i)}
	}
	must(r.DecideAll(t.Context(), requests))
	if jobs := must(r.db.CountJobs(t.Context())); jobs < maxQueuedFetches || jobs > 2*maxQueuedFetches {
		t.Errorf("%d jobs are queued, want a read and at most a write for %d articles", jobs, maxQueuedFetches)
	}

	var q readQueue
	admitted := 0
	for i := range newURLsPerDay + 10 {
		v := visit{address: ad.Address{ID: ad.ArticleID(i)}, anonymous: true}
		if q.add(&v, r.now) {
			admitted++
		}
		q.forget([]ad.Job{{Article: v.address.ID}})
	}
	if admitted != newURLsPerDay || !q.add(&visit{anonymous: true}, r.now.Add(24*time.Hour)) {
		t.Errorf("%d new URLs were admitted in a day, want %d and more the next", admitted, newURLsPerDay)
	}
}

func TestAPersonsVerdictOutranksTheModel(t *testing.T) {
	r := shoeRig(t)
	grim, mild := r.publish("shoes", "grim", grimPage), r.publish("shoes", "mild", breadPage)
	reader := must(NewReader(t.Context(), r.db, r.now))
	for url, unsafe := range map[string]bool{grim: false, mild: true} {
		address := must(ad.ParseAddress(url))
		r.load(func(im *store.Importer) bool {
			return im.Article(address.ID, reader.Supplied(address, ad.Page{}, &ad.SafetyLabel{Unsafe: unsafe}), ad.Embedding{})
		})
	}
	for range 2 { // the second time, after both were fetched again
		r.now = r.now.Add(rereadAfter + time.Minute)
		r.expect(grim, ad.Ranked)
		r.expect(mild, ad.UnsafeArticle)
		r.work()
	}
}

func TestANewSafetyModelScreensStoredArticlesAgain(t *testing.T) {
	r := shoeRig(t)
	url := r.publish("shoes", "a", ad.Page{Title: "What a diet and fasting do for the figure"})
	r.expect(url, ad.Ranked)
	var labels []store.ImportRow
	for i := range 120 {
		label := &ad.SafetyLabel{Page: ad.Page{Title: fmt.Sprintf("Notes on the garden and the house, week %d", i)}}
		if label.Unsafe = i%2 == 0; label.Unsafe {
			label.Page.Title = fmt.Sprintf("Notes on a diet and fasting, week %d", i)
		}
		labels = append(labels, func(im *store.Importer) bool { return im.SafetyLabel(label) })
	}
	r.load(labels...)
	r.ok(r.Upkeep(t.Context()))
	r.work()
	r.expect(url, ad.UnsafeArticle)

	r.ok(r.db.Rollback(t.Context(), ad.SafetyLoop))
	r.restart()
	r.work()
	r.expect(url, ad.Ranked)
}

func TestAnImportedTitleNeitherReplacesTextNorStopsAFetch(t *testing.T) {
	r := shoeRig(t)
	read, unread := r.publish("shoes", "a", grimPage), "https://news.example/b"
	r.pages[unread] = grimPage
	reader := must(NewReader(t.Context(), r.db, r.now))
	for _, url := range []string{read, unread} {
		address := must(ad.ParseAddress(url))
		r.load(func(im *store.Importer) bool {
			return im.Article(address.ID, reader.Supplied(address, ad.Page{Title: "What happened on Saturday"}, nil), ad.Embedding{})
		})
	}
	r.expect(read, ad.UnsafeArticle)
	r.ask("shoes", unread)
	r.work()
	r.expect(unread, ad.UnsafeArticle)
}

func TestALoneWordInAURLMustBeUnmistakable(t *testing.T) {
	r := shoeRig(t)
	r.expect("https://news.example/missing", ad.Default)
	r.expect("https://news.example/porn", ad.UnsafeArticle)
}
