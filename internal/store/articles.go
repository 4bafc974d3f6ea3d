package store

import (
	"context"
	"database/sql"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/vec"
)

const articleColumns = `id, read_at, digest, state, topic, supplied, safety_version, risk, terms, embedder, sketch`

// An articleRow is where articleColumns are scanned to.
type articleRow struct {
	id, readAt, digest, state, topic, safetyVersion int64
	supplied                                        bool
	risk, terms, embedder, sketch                   sql.RawBytes
}

func (r *articleRow) dest(more ...any) []any {
	return append([]any{&r.id, &r.readAt, &r.digest, &r.state, &r.topic, &r.supplied, &r.safetyVersion, &r.risk, &r.terms, &r.embedder, &r.sketch}, more...)
}

func (r *articleRow) article() ad.Article {
	a := ad.Article{
		ID: ad.ArticleID(r.id), ReadAt: r.readAt, Digest: r.digest, State: ad.ArticleState(r.state),
		Topic: ad.Topic(r.topic), Supplied: r.supplied, SafetyVersion: int32(r.safetyVersion),
	}
	unpack(a.Risk[:], r.risk)
	unpack(a.Terms[:], r.terms)
	a.Sketch = sketchBy(string(r.embedder), r.sketch)
	return a
}

// Articles visits the articles written after a revision, oldest first, and returns the last revision.
func (s *Store) Articles(ctx context.Context, after int64, visit func(*ad.Article)) (last int64, err error) {
	last = after
	err = s.glance(ctx, func(q *session) {
		var row articleRow
		var a ad.Article
		for range q.query(`SELECT `+articleColumns+`, revision FROM articles WHERE revision > $1 ORDER BY revision`, after).each(row.dest(&last)...) {
			a = row.article()
			visit(&a)
		}
	})
	return last, err
}

// Document returns a stored article with its content, or nil.
func (s *Store) Document(ctx context.Context, id ad.ArticleID) (d *ad.Document, err error) {
	err = s.read(ctx, func(q *session) { d = q.document(id) })
	return d, err
}

// Documents returns those of the articles that are stored.
func (s *Store) Documents(ctx context.Context, ids []ad.ArticleID) (found []*ad.Document, err error) {
	err = s.read(ctx, func(q *session) { found = q.documents(ids) })
	return found, err
}

// LatestDocuments returns the articles in English that were read last.
func (s *Store) LatestDocuments(ctx context.Context, limit int) (found []*ad.Document, err error) {
	err = s.read(ctx, func(q *session) {
		var ids []ad.ArticleID
		var id ad.ArticleID
		for range q.query(`SELECT id FROM articles WHERE state = $1 ORDER BY read_at DESC, id LIMIT $2`, int64(ad.Read), limit).each(&id) {
			ids = append(ids, id)
		}
		found = q.documents(ids)
	})
	return found, err
}

func (q *session) documents(ids []ad.ArticleID) (found []*ad.Document) {
	for _, id := range ids {
		if d := q.document(id); d != nil {
			found = append(found, d)
		}
	}
	return found
}

func (q *session) document(id ad.ArticleID) *ad.Document {
	var d ad.Document
	var row articleRow
	var unsafe *bool
	var category string
	for range q.query(`SELECT `+articleColumns+`, url, problem, unsafe, category, title, text
		FROM articles JOIN pages ON article_id = id WHERE id = $1`, int64(id)).
		each(row.dest(&d.URL, &d.Problem, &unsafe, &category, &d.Page.Title, &d.Page.Text)...) {
		if d.Article, d.Embedder = row.article(), string(row.embedder); unsafe != nil {
			d.Label = &ad.SafetyLabel{Page: d.Page, Unsafe: *unsafe, Category: category}
		}
		return &d
	}
	return nil
}

// FinishReading updates the articles of jobs and ends the jobs, all at once.
// Each update sees the article as it is within the transaction, so none undoes another's.
func (s *Store) FinishReading(ctx context.Context, jobs []ad.Job, updates []ad.ArticleUpdate) error {
	return s.write(ctx, func(q *session) {
		for i, job := range jobs {
			q.updateArticle(job.Article, updates[i])
		}
		for _, job := range jobs { // last, since commits to the log wait from here on
			q.endJob(job)
		}
	})
}

// UpdateArticles is FinishReading without jobs.
func (s *Store) UpdateArticles(ctx context.Context, ids []ad.ArticleID, update ad.ArticleUpdate) error {
	return s.write(ctx, func(q *session) {
		for _, id := range ids {
			q.updateArticle(id, update)
		}
	})
}

// updateArticle reports whether it wrote anything.
func (q *session) updateArticle(id ad.ArticleID, update ad.ArticleUpdate) bool {
	stored := q.document(id)
	if q.err != nil {
		return false
	}
	d := update(stored)
	if d == nil {
		return false
	}
	q.later(`INSERT INTO articles VALUES ((SELECT coalesce(max(revision), 0) + 1 FROM articles), $1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)
		ON CONFLICT (id) DO UPDATE SET revision = excluded.revision, read_at = $2, digest = $3, state = $4, topic = $5, supplied = $6,
			safety_version = $7, risk = $8, terms = $9, embedder = $10, sketch = $11`,
		int64(id), d.ReadAt, d.Digest, int64(d.State), int64(d.Topic), d.Supplied, int64(d.SafetyVersion),
		pack(d.Risk[:]), pack(d.Terms[:]), d.Embedder, d.Sketch.Bytes())
	var unsafe any
	var category string
	if d.Label != nil {
		unsafe, category = d.Label.Unsafe, d.Label.Category
	}
	q.later(`INSERT INTO pages VALUES ($1, $2, $3, $4, $5, $6, $7)
		ON CONFLICT (article_id) DO UPDATE SET problem = $3, unsafe = $4, category = $5, title = $6, text = $7`,
		int64(id), d.URL, d.Problem, unsafe, category, d.Page.Title, d.Page.Text)
	if c := d.Centre; c != nil {
		q.later(`INSERT INTO topics VALUES ($1, $2, $3, $4) ON CONFLICT (embedder, topic) DO UPDATE SET articles = $3, mean = $4`,
			d.Embedder, int64(c.Topic), c.Articles, pack(c.Mean))
	}
	return true
}

// Topics returns the centres of an embedder's topics, in order.
func (s *Store) Topics(ctx context.Context, embedder string) (centres []ad.TopicCentre, err error) {
	err = s.read(ctx, func(q *session) {
		var c ad.TopicCentre
		var mean []byte
		for range q.query(`SELECT topic, articles, mean FROM topics WHERE embedder = $1 ORDER BY topic`, embedder).each(&c.Topic, &c.Articles, &mean) {
			c.Mean = unpackVector(mean)
			centres = append(centres, c)
		}
	})
	return centres, err
}

// addEmbedding reports whether the vector is new or changed.
func (q *session) addEmbedding(id ad.ArticleID, e ad.Embedding) bool {
	return len(e.Vector) > 0 && q.exec(`INSERT INTO embeddings VALUES ($1, $2, $3)
		ON CONFLICT (article_id, embedder) DO UPDATE SET vector = $3 WHERE embeddings.vector <> $3`, int64(id), e.Embedder, pack(e.Vector))
}

// Embedding returns an article's vector by an embedder, or nil.
func (s *Store) Embedding(ctx context.Context, id ad.ArticleID, embedder string) (vector []float32, err error) {
	err = s.read(ctx, func(q *session) {
		var stored []byte
		if q.query(`SELECT vector FROM embeddings WHERE article_id = $1 AND embedder = $2`, int64(id), embedder).first(&stored) {
			vector = unpackVector(stored)
		} else if q.query(`SELECT sketch FROM articles WHERE id = $1 AND embedder = $2`, int64(id), embedder).first(&stored) {
			if sketch, _ := vec.SketchFromBytes(stored); !sketch.IsZero() {
				vector = sketch.Floats()
			}
		}
	})
	return vector, err
}

// ForgetUnreadable deletes the articles that could never be read and have not been tried since a Unix millisecond.
// The latest revision stays, so that revisions are never used twice.
func (s *Store) ForgetUnreadable(ctx context.Context, before int64) error {
	const forgotten = `FROM articles WHERE state = $1 AND read_at < $2 AND revision < (SELECT max(revision) FROM articles)
		AND id NOT IN (SELECT article_id FROM pages WHERE article_id = articles.id AND unsafe IS NOT NULL)`
	return s.write(ctx, func(q *session) {
		q.exec(`DELETE FROM pages WHERE article_id IN (SELECT id `+forgotten+`)`, int64(ad.Unreadable), before)
		q.exec(`DELETE `+forgotten, int64(ad.Unreadable), before)
	})
}
