package cli

import (
	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/engine"
	"github.com/adloop/adloop/internal/store"
	"github.com/adloop/adloop/internal/table"
)

var articleImport = importKind{
	name: "articles", unit: "article", short: "Add articles, and verdicts on their safety", embeddings: true,
	long: "FILE has the columns url, title, text, unsafe, category and embedding, each of them optional.\n" +
		"A row with a url and text is read ahead of its first request. A row with unsafe and text is a label\n" +
		"for the safety model. A row with unsafe and a url overrules the model for that article.",
	columns: []table.Column{
		optional("url", "article_url"), optional("title", "headline"), optional("text", "body", "content"),
		notAs(optional("unsafe"), "is_unsafe", "safe", "is_safe"), optional("category"), optional("embedding", "article_embedding"),
	},
	read: readArticles,
}

type articleRow struct {
	address   ad.Address
	page      ad.Page
	label     *ad.SafetyLabel
	embedding ad.Embedding
	update    ad.ArticleUpdate
}

// articleBatchBytes is how much text the threads analyse at a time. A server may wait for the database meanwhile.
const articleBatchBytes = 128 << 10

// An articleFact is one thing that rows can say: of the article with an id, or of the text with a digest.
type articleFact struct {
	about int64
	kind  uint8
}

const (
	articleText uint8 = iota
	articleVerdict
	articleVector
	textVerdict
)

// facts visits what the row says.
func (row *articleRow) facts(visit func(articleFact)) {
	id, hasText := int64(row.address.ID), row.page != ad.Page{}
	for kind, said := range [...]bool{articleText: hasText, articleVerdict: row.label != nil, articleVector: row.embedding.Vector != nil} {
		if said && id != 0 {
			visit(articleFact{id, uint8(kind)})
		}
	}
	if hasText && row.label != nil {
		visit(articleFact{row.page.Digest(), textVerdict})
	}
}

// prepare does the slow work for the facts that this row is the last to give.
func (row *articleRow) prepare(reader *engine.Reader, isLast func(articleFact) bool) {
	var last [textVerdict + 1]bool
	row.facts(func(f articleFact) { last[f.kind] = isLast(f) })
	page, verdict := onlyIf(last[articleText], row.page), onlyIf(last[articleVerdict], row.label)
	row.embedding, row.label = onlyIf(last[articleVector], row.embedding), onlyIf(last[textVerdict], row.label)
	if row.address.ID != 0 {
		row.update = reader.Supplied(row.address, page, verdict)
	}
}

func onlyIf[T any](wanted bool, value T) (kept T) {
	if wanted {
		return value
	}
	return kept
}

// readArticles lets the last row count where several give the same fact, so that a second run changes nothing.
func readArticles(run *importRun, r *table.Reader, yield func(store.ImportRow) bool) error {
	parse := articleParser(run, r)
	if run.checking() {
		for run.lastRows = map[articleFact]int64{}; r.Next(); {
			row := parse()
			row.facts(func(f articleFact) { run.lastRows[f] = run.rows })
			if !yield(nil) {
				break
			}
		}
		return nil
	}
	reader, err := engine.NewReader(run.ctx, run.db, run.now)
	for more := true; more && err == nil; {
		var batch []articleRow
		for size := 0; size < articleBatchBytes; {
			if more = r.Next(); !more {
				break
			}
			row := parse()
			batch, size = append(batch, row), size+len(row.page.Text)+4*len(row.embedding.Vector)+1000
		}
		inParallel(run.threads, len(batch), func(i int) {
			batch[i].prepare(reader, func(f articleFact) bool { return run.lastRows[f] == run.rows+int64(i) })
		})
		for i := range batch {
			if !yield(batch[i].write) {
				return nil
			}
		}
	}
	return err
}

func articleParser(run *importRun, r *table.Reader) func() articleRow {
	link, title, text, unsafe, category := r.Field("url"), r.Field("title"), r.Field("text"), r.Field("unsafe"), r.Field("category")
	embedding := run.embeddingParser(r)
	return func() articleRow {
		row := articleRow{page: ad.Page{Title: givenName(title, table.Field.String), Text: givenName(text, table.Field.String)}.Clip(), embedding: embedding()}
		if !link.Missing() {
			var err error
			row.address, err = ad.ParseAddress(link.String())
			check(r, err)
		}
		if !unsafe.Missing() {
			row.label = &ad.SafetyLabel{Page: row.page, Unsafe: unsafe.Bool()}
			if known, err := ad.ParseCategory(category.String()); err == nil { // any other is the site's own section
				row.label.Category = known.String()
			}
		}
		hasURL, hasText := row.address.ID != 0, row.page != ad.Page{}
		if usable := hasURL && (hasText || row.label != nil || row.embedding.Vector != nil) || hasText && row.label != nil; !usable {
			_ = r.Failf("a row needs two of these: url, text or title, and unsafe")
		}
		return row
	}
}

func (row *articleRow) write(im *store.Importer) (changed bool) {
	if row.label != nil {
		changed = im.SafetyLabel(row.label)
	}
	if row.update != nil {
		changed = im.Article(row.address.ID, row.update, row.embedding) || changed
	}
	return changed
}
