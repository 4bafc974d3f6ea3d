package cli

import (
	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/engine"
	"github.com/adloop/adloop/internal/store"
	"github.com/adloop/adloop/internal/table"
)

var articleImport = importKind{
	name: "articles", short: "Add articles, and verdicts on their safety", embeddings: true,
	long: "FILE has the columns url, title, text, unsafe, category and embedding, each of them optional.\n" +
		"A row with a url and text is read ahead of its first request. A row with unsafe and text is a label\n" +
		"for the safety model. A row with unsafe and a url overrules the model for that article.",
	columns: []table.Column{
		optional("url", "article_url"), optional("title", "headline"), optional("text", "body", "content"),
		optional("unsafe"), optional("category"), optional("embedding", "article_embedding"),
	},
	read: readArticles,
}

type articleRow struct {
	address   ad.Address
	page      ad.Page
	label     *ad.SafetyLabel
	embedding ad.Embedding
}

func readArticles(run *importRun, r *table.Reader, yield func(store.ImportRow) bool) (err error) {
	var reader *engine.Reader
	if run.db != nil {
		if reader, err = engine.NewReader(run.ctx, run.db, run.now); err != nil {
			return err
		}
	}
	link, title, text, unsafe, category := r.Field("url"), r.Field("title"), r.Field("text"), r.Field("unsafe"), r.Field("category")
	embedding := run.embeddingParser(r)
	for r.Next() {
		row := articleRow{page: ad.Page{Title: title.String(), Text: text.String()}.Clip(), embedding: embedding()}
		if !link.Empty() {
			row.address, err = ad.ParseAddress(link.String())
			check(r, err)
		}
		if !unsafe.Empty() {
			row.label = &ad.SafetyLabel{Page: row.page, Unsafe: unsafe.Bool()}
			if known, err := ad.ParseCategory(category.String()); err == nil { // any other is the site's own section
				row.label.Category = known.String()
			}
		}
		hasURL, hasText := row.address.ID != 0, row.page != ad.Page{}
		if usable := hasURL && (hasText || row.label != nil || row.embedding.Vector != nil) || hasText && row.label != nil; !usable {
			return r.Failf("a row needs two of these: url, text or title, and unsafe")
		}
		if !yield(func(im *store.Importer) bool { return row.write(im, reader) }) {
			break
		}
	}
	return nil
}

func (row *articleRow) write(im *store.Importer, reader *engine.Reader) (changed bool) {
	if row.label != nil && row.page != (ad.Page{}) {
		changed = im.SafetyLabel(row.label)
	}
	if row.address.ID != 0 {
		changed = im.Article(row.address.ID, reader.Supplied(row.address, row.page, row.label), row.embedding) || changed
	}
	return changed
}
