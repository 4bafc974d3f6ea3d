package store

import (
	"context"
	"math"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

// StartSession stores a session in place of the browser's last one.
func (s *Store) StartSession(ctx context.Context, hash, replaced ad.KeyHash, who *ad.Member, now, expires time.Time) error {
	return s.write(ctx, func(q *session) {
		q.exec(`DELETE FROM sessions WHERE hash = $1 OR expires <= $2`, replaced[:], now.UnixMilli())
		q.exec(`INSERT INTO sessions VALUES ($1, $2, $3, $4)`, hash[:], who.PersonID, who.KeyID, expires.UnixMilli())
		q.exec(`UPDATE people SET signed_in_at = $2 WHERE id = $1`, who.PersonID, now.UnixMilli())
	})
}

// EndSession signs a browser out.
func (s *Store) EndSession(ctx context.Context, hash ad.KeyHash) error {
	return s.write(ctx, func(q *session) { q.exec(`DELETE FROM sessions WHERE hash = $1`, hash[:]) })
}

// SessionMember returns who a session is, with the role that they have now, or nil if it has ended.
func (s *Store) SessionMember(ctx context.Context, hash ad.KeyHash, now time.Time) (who *ad.Member, err error) {
	err = s.read(ctx, func(q *session) {
		var personID string
		var key ad.Key
		if !q.query(`SELECT person_id, key_id FROM sessions WHERE hash = $1 AND expires > $2`, hash[:], now.UnixMilli()).first(&personID, &key.ID) {
			return
		}
		if people := q.people(`id = $1`, personID); len(people) > 0 {
			who = people[0].Member()
		} else if q.query(`SELECT role, name FROM keys WHERE id = $1 AND NOT revoked`, key.ID).first(&key.Role, &key.Name) {
			who = key.Member()
		}
	})
	return who, err
}

// An Allowance is how many wrong passwords a name or an address may try in AttemptWindow.
type Allowance struct {
	Subject string
	Tries   int
}

// AttemptWindow starts with the first attempt.
const AttemptWindow = 15 * time.Minute

// Attempt counts a password against each allowance, or fails with ad.TooMany if one is used up.
// It comes before the check of the password, so that attempts at the same moment all count.
func (s *Store) Attempt(ctx context.Context, allowances []Allowance, now time.Time) error {
	return s.write(ctx, func(q *session) {
		q.exec(`DELETE FROM attempts WHERE expires <= $1`, now.UnixMilli())
		for _, a := range allowances {
			subject := ad.HashKey(a.Subject) // people type their password as their name
			var tries int
			var expires int64
			q.query(`INSERT INTO attempts VALUES ($1, 1, $2) ON CONFLICT (subject) DO UPDATE SET tries = attempts.tries + 1 RETURNING tries, expires`,
				subject[:], now.Add(AttemptWindow).UnixMilli()).first(&tries, &expires)
			if tries > a.Tries {
				q.fail(ad.Errorf(ad.TooMany, "too many wrong passwords; try again in %.0f min", math.Ceil(time.UnixMilli(expires).Sub(now).Minutes())))
			}
		}
	})
}

// RefundAttempt takes back an attempt whose password was right.
func (s *Store) RefundAttempt(ctx context.Context, allowances []Allowance) error {
	return s.write(ctx, func(q *session) {
		for _, a := range allowances {
			subject := ad.HashKey(a.Subject)
			q.exec(`UPDATE attempts SET tries = tries - 1 WHERE subject = $1 AND tries > 0`, subject[:])
		}
	})
}
