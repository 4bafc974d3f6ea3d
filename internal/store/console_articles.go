package store

import (
	"context"

	"github.com/adloop/adloop/internal/ad"
)

// SetVerdict stores an update that gives an article a person's verdict or takes one back. While it stands,
// a verdict on an article with text is also a label for the safety model.
func (s *Store) SetVerdict(ctx context.Context, id ad.ArticleID, update ad.ArticleUpdate) error {
	return s.write(ctx, func(q *session) {
		if !q.updateArticle(id, update) {
			return
		}
		switch d := q.document(id); {
		case d == nil:
		case d.Label == nil:
			q.exec(`DELETE FROM safety_labels WHERE digest = $1`, d.Page.Digest())
			q.audit("undid verdict on article", d.URL, "")
		default:
			if d.Page.Text != "" {
				q.addSafetyLabel(d.Label)
			}
			q.audit(map[bool]string{true: "blocked article", false: "allowed article"}[d.Label.Unsafe], d.URL, d.Label.Category)
		}
	})
}

// JudgedArticles returns a page of the articles that have a person's verdict, by URL.
func (s *Store) JudgedArticles(ctx context.Context, offset, limit int) (ids []ad.ArticleID, err error) {
	err = s.read(ctx, func(q *session) {
		var id ad.ArticleID
		for range q.query(`SELECT article_id FROM pages WHERE unsafe IS NOT NULL ORDER BY url, article_id LIMIT $1 OFFSET $2`, limit, offset).each(&id) {
			ids = append(ids, id)
		}
	})
	return ids, err
}

// CountJudgedArticles returns how many articles have a person's verdict.
func (s *Store) CountJudgedArticles(ctx context.Context) (n int, err error) {
	err = s.read(ctx, func(q *session) { q.query(`SELECT count(*) FROM pages WHERE unsafe IS NOT NULL`).first(&n) })
	return n, err
}

// A TopicSample tells what a topic is about.
type TopicSample struct {
	Topic    ad.Topic
	Articles int
	Latest   []Headline
}

// A Headline names an article.
type Headline struct{ Title, URL string }

// TopicSamples returns each topic with the articles that were read last.
func (s *Store) TopicSamples(ctx context.Context, articles int) (samples []TopicSample, err error) {
	err = s.read(ctx, func(q *session) {
		var sample TopicSample
		for range q.query(`SELECT topic, max(articles) FROM topics GROUP BY topic ORDER BY topic`).each(&sample.Topic, &sample.Articles) {
			samples = append(samples, sample)
		}
		for i := range samples {
			var h Headline
			for range q.query(`SELECT title, url FROM (SELECT id, revision FROM articles WHERE topic = $1 ORDER BY revision DESC LIMIT $2) latest
				JOIN pages ON article_id = id ORDER BY revision DESC`, int64(samples[i].Topic), articles).each(&h.Title, &h.URL) {
				samples[i].Latest = append(samples[i].Latest, h)
			}
		}
	})
	return samples, err
}
