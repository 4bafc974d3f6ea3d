package engine

import (
	"cmp"
	"context"
	"time"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/learn"
	"github.com/adloop/adloop/internal/model"
	"github.com/adloop/adloop/internal/text"
	"github.com/adloop/adloop/internal/vec"
)

// A Reader turns pages into stored articles: screened, embedded and sorted into a topic.
type Reader struct {
	safety  *model.Safety
	version int
	topics  *topics
	now     time.Time
}

// NewReader returns a Reader for use without an Engine, as an import needs.
func NewReader(ctx context.Context, store Store, now time.Time) (*Reader, error) {
	r := &Reader{topics: &topics{}, now: now}
	return r, cmp.Or(loadModel(ctx, store, ad.SafetyLoop, learn.Safety, &r.safety, &r.version), r.topics.load(ctx, store))
}

func (e *Engine) reader() *Reader {
	models := e.models.Load()
	return &Reader{models.Safety, models.SafetyVersion, e.topics, e.options.Now()}
}

// Supplied returns the update for text that a trusted caller gave, with a person's verdict if label is not nil.
// The page may be empty, to label an article by its address alone.
func (r *Reader) Supplied(address ad.Address, page ad.Page, label *ad.SafetyLabel) ad.ArticleUpdate {
	var read *ad.Document
	if page != (ad.Page{}) {
		if read = r.analyse(address, page, page.Text != ""); !read.Supplied {
			read.ReadAt = 0 // a title alone stands in until the first request has the page fetched
		}
	}
	return func(stored *ad.Document) *ad.Document {
		sameText := stored != nil && (read == nil || stored.Supplied == read.Supplied && stored.Digest == read.Digest ||
			!read.Supplied && stored.Page.Text != "")
		switch {
		case read == nil && label == nil:
			return nil
		case sameText && (label == nil || stored.Label != nil && stored.Label.Unsafe == label.Unsafe && stored.Label.Category == label.Category):
			return nil
		case sameText:
			stored.Label = label
			return r.screen(stored)
		case read == nil:
			return r.screen(&ad.Document{Article: ad.Article{ID: address.ID, State: ad.Unreadable}, URL: address.URL, Label: label})
		}
		read.Label = label
		return r.replace(stored, read)
	}
}

// fetched returns the update for the outcome of a fetch. A failure keeps what was read before.
func (r *Reader) fetched(address ad.Address, page ad.Page, failure error) ad.ArticleUpdate {
	var read *ad.Document
	if failure == nil {
		read = r.analyse(address, page, false)
	}
	return func(stored *ad.Document) *ad.Document {
		switch {
		case stored != nil && stored.Supplied:
			return nil
		case failure == nil:
			return r.replace(stored, read)
		case stored == nil:
			stored = r.screen(&ad.Document{Article: ad.Article{ID: address.ID, State: ad.Unreadable}, URL: address.URL})
		}
		stored.ReadAt, stored.Problem = r.now.UnixMilli(), failure.Error()
		return stored
	}
}

// analyse does the slow work, which must not hold up the store's writer.
func (r *Reader) analyse(address ad.Address, page ad.Page, supplied bool) *ad.Document {
	page = page.Clip()
	d := &ad.Document{
		Article: ad.Article{ID: address.ID, ReadAt: r.now.UnixMilli(), Digest: page.Digest(), State: ad.Unjudged, Supplied: supplied},
		URL:     address.URL, Page: page, Embedder: text.EmbedderName,
	}
	if text.IsEnglish(page.Title + "\n" + page.Text) {
		d.State, d.Sketch = ad.Read, vec.NewSketch(text.Embed(page.Title, page.Text))
	}
	copy(d.Terms[:], text.TopTerms(page.Title, page.Text, ad.ArticleTerms)) // keywords match in any language
	return r.screen(d)
}

// screen sets a document's risk. The URL's words count until there is text that the model can judge.
func (r *Reader) screen(d *ad.Document) *ad.Document {
	d.Risk, d.SafetyVersion = r.safety.Risk(d.Page), int32(r.version)
	if d.State != ad.Read || !d.Supplied && len(d.Page.Text) < ad.StubBytes {
		d.Risk = greater(d.Risk, r.safety.URLRisk(d.URL))
	}
	if d.Label != nil {
		d.Risk = d.Label.Overrule(d.Risk)
	}
	return d
}

// replace carries a person's verdict and the topic over to an article's new text.
func (r *Reader) replace(stored, read *ad.Document) *ad.Document {
	if stored != nil {
		read.Label, read.Topic = cmp.Or(read.Label, stored.Label), stored.Topic
	}
	if read.Label != nil {
		read.Risk = read.Label.Overrule(read.Risk)
	}
	// Topics go by the built-in embedding whatever the embedder, so that a change of embedder loses no counts.
	if read.Topic == 0 && !read.Sketch.IsZero() {
		read.Centre = r.topics.join(&read.Sketch)
		read.Topic = read.Centre.Topic
	} else if stored != nil && stored.State == read.State && stored.Digest == read.Digest {
		read.Embedder, read.Sketch = stored.Embedder, stored.Sketch
	}
	return read
}
