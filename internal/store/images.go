package store

import (
	"context"

	"github.com/adloop/adloop/internal/ad"
)

// AddImage stores a checked image under a name that its content decides.
func (s *Store) AddImage(ctx context.Context, name string, content []byte) error {
	return s.write(ctx, func(q *session) {
		if q.exec(`INSERT INTO images VALUES ($1, $2) ON CONFLICT DO NOTHING`, name, content) {
			q.audit("uploaded image", name, "")
		}
	})
}

// Image returns an image's content.
func (s *Store) Image(ctx context.Context, name string) (content []byte, err error) {
	err = s.read(ctx, func(q *session) {
		if !q.query(`SELECT content FROM images WHERE name = $1`, name).first(&content) {
			q.fail(ad.Errorf(ad.NotFound, "there is no such image"))
		}
	})
	return content, err
}
