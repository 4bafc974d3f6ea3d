package store

import (
	"context"
	"time"
)

// Recall returns what a language model answered to each question, or nil where that is not kept.
func (s *Store) Recall(ctx context.Context, keys [][16]byte) ([][]byte, error) {
	answers := make([][]byte, len(keys))
	err := s.read(ctx, func(q *session) {
		for i, key := range keys {
			q.query(`SELECT answer FROM answers WHERE key = $1`, key[:]).later(func() {}, &answers[i])
		}
		q.flush()
	})
	return answers, err
}

// Remember keeps a language model's answers.
func (s *Store) Remember(ctx context.Context, keys [][16]byte, answers [][]byte, at time.Time) error {
	return s.write(ctx, func(q *session) {
		for i, key := range keys {
			q.later(`INSERT INTO answers VALUES ($1, $2, $3) ON CONFLICT (key) DO NOTHING`, key[:], at.UnixMilli(), answers[i])
		}
	})
}

// forgottenAtOnce keeps the writer from being held up by a day on which a whole site was embedded.
const forgottenAtOnce = 1000

// ForgetAnswers drops the answers that were given before a time.
func (s *Store) ForgetAnswers(ctx context.Context, before time.Time) (err error) {
	for more := true; more && err == nil; {
		err = s.write(ctx, func(q *session) {
			more = q.exec(`DELETE FROM answers WHERE key IN (SELECT key FROM answers WHERE at < $1 LIMIT $2)`, before.UnixMilli(), forgottenAtOnce)
		})
	}
	return err
}
