package store

import (
	"context"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

// Unclaimed reports whether no person and no key is an admin.
func (s *Store) Unclaimed(ctx context.Context) (unclaimed bool, err error) {
	err = s.read(ctx, func(q *session) {
		unclaimed = !q.hasAdmin() && !q.query(`SELECT 1 FROM keys WHERE role = 'admin' AND NOT revoked`).first(new(int))
	})
	return unclaimed, err
}

// OfferSetup stores an invitation to become the first admin. All such end when there is one.
func (s *Store) OfferSetup(ctx context.Context, invitation ad.Invitation) error {
	return s.write(ctx, func(q *session) { q.invite("", invitation) })
}

// AddPerson stores a new person with their invitation.
func (s *Store) AddPerson(ctx context.Context, p ad.Person, invitation ad.Invitation) error {
	return s.write(ctx, func(q *session) {
		q.addPerson(p)
		q.invite(p.ID, invitation)
	})
}

// InviteAgain replaces a person's invitation. Their password works until the new one is accepted.
func (s *Store) InviteAgain(ctx context.Context, id string, invitation ad.Invitation) (p ad.Person, err error) {
	err = s.write(ctx, func(q *session) {
		p = q.person(id)
		q.exec(`DELETE FROM invitations WHERE person_id = $1`, id)
		q.invite(id, invitation)
		q.audit("made a password link for", p.Name, "")
	})
	return p, err
}

func (q *session) invite(personID string, invitation ad.Invitation) {
	q.exec(`DELETE FROM invitations WHERE expires <= $1`, invitation.Expires.Add(-ad.InvitationLife).UnixMilli())
	q.exec(`INSERT INTO invitations VALUES ($1, $2, $3)`, invitation.Hash[:], personID, invitation.Expires.UnixMilli())
}

// Invited returns whom an invitation is for: a person without an id if it makes the first admin.
func (s *Store) Invited(ctx context.Context, hash ad.KeyHash, now time.Time) (p ad.Person, err error) {
	err = s.read(ctx, func(q *session) { p = q.invited(hash, now) })
	return p, err
}

func (q *session) invited(hash ad.KeyHash, now time.Time) ad.Person {
	var id string
	found := q.query(`SELECT person_id FROM invitations WHERE hash = $1 AND expires > $2`, hash[:], now.UnixMilli()).first(&id)
	if !found || id == "" && q.hasAdmin() {
		q.fail(ad.Errorf(ad.NotFound, "this link has been used or has run out; ask an admin for a new one or, if there is no admin yet, start the server again"))
	}
	if id == "" {
		return ad.Person{Role: ad.Admin}
	}
	return q.person(id)
}

// Accept uses up an invitation. p is the one whom Invited returned, or a new first admin, with a password's hash.
func (s *Store) Accept(ctx context.Context, hash ad.KeyHash, p ad.Person, now time.Time) error {
	return s.write(ctx, func(q *session) {
		if invited := q.invited(hash, now); invited.ID != "" {
			q.setPassword(invited, p.PasswordHash)
		} else {
			q.addPerson(p)
			q.exec(`DELETE FROM invitations WHERE person_id = ''`)
		}
	})
}
