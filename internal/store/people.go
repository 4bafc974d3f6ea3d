package store

import (
	"context"
	"fmt"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

// People lists everyone, invited ones too, in the order of their names.
func (s *Store) People(ctx context.Context) (people []ad.Person, err error) {
	err = s.read(ctx, func(q *session) { people = q.people(`TRUE`) })
	return people, err
}

// PersonNamed returns nil if nobody has the name.
func (s *Store) PersonNamed(ctx context.Context, name string) (p *ad.Person, err error) {
	err = s.read(ctx, func(q *session) {
		if found := q.people(`folded_name = $1`, ad.FoldName(name)); len(found) > 0 {
			p = &found[0]
		}
	})
	return p, err
}

func (q *session) people(where string, args ...any) []ad.Person {
	people := []ad.Person{}
	var p ad.Person
	var created, signedIn int64
	for range q.query(`SELECT id, name, role, password_hash, created_at, signed_in_at FROM people WHERE `+where+` ORDER BY folded_name`, args...).
		each(&p.ID, &p.Name, &p.Role, &p.PasswordHash, &created, &signedIn) {
		if p.CreatedAt, p.SignedInAt = time.UnixMilli(created).UTC(), (time.Time{}); signedIn != 0 {
			p.SignedInAt = time.UnixMilli(signedIn).UTC()
		}
		people = append(people, p)
	}
	return people
}

func (q *session) person(id string) ad.Person {
	found := q.people(`id = $1`, id)
	if len(found) == 0 {
		q.fail(ad.Errorf(ad.NotFound, "there is no such person"))
		return ad.Person{}
	}
	return found[0]
}

func (q *session) addPerson(p ad.Person) {
	if !q.exec(`INSERT INTO people VALUES ($1, $2, $3, $4, $5, $6, 0) ON CONFLICT DO NOTHING`,
		p.ID, p.Name, ad.FoldName(p.Name), string(p.Role), p.PasswordHash, p.CreatedAt.UnixMilli()) {
		q.fail(ad.Errorf(ad.Conflict, "someone is already called %.80q", p.Name))
	}
	q.audit("added person", p.Name, string(p.Role))
}

// SetRole takes effect with the person's next request.
func (s *Store) SetRole(ctx context.Context, id string, role ad.Role) error {
	return s.write(ctx, func(q *session) {
		if p := q.person(id); p.Role != role {
			q.exec(`UPDATE people SET role = $2 WHERE id = $1`, id, string(role))
			q.endPowers(p)
			q.audit("changed person", p.Name, fmt.Sprintf("role: %s → %s", p.Role, role))
		}
	})
}

// RemovePerson also ends their sessions and their invitation.
func (s *Store) RemovePerson(ctx context.Context, id string) error {
	return s.write(ctx, func(q *session) {
		p := q.person(id)
		q.exec(`DELETE FROM people WHERE id = $1`, id)
		q.shutOut(id)
		q.endPowers(p)
		q.audit("removed person", p.Name, "")
	})
}

// SetPassword ends the person's sessions and their invitation.
func (s *Store) SetPassword(ctx context.Context, id, passwordHash string) error {
	return s.write(ctx, func(q *session) { q.setPassword(q.person(id), passwordHash) })
}

func (q *session) setPassword(p ad.Person, passwordHash string) {
	q.exec(`UPDATE people SET password_hash = $2 WHERE id = $1`, p.ID, passwordHash)
	q.shutOut(p.ID)
	q.audit("chose a password", p.Name, "")
}

func (q *session) shutOut(personID string) {
	q.exec(`DELETE FROM sessions WHERE person_id = $1`, personID)
	q.exec(`DELETE FROM invitations WHERE person_id = $1`, personID)
}

// hasAdmin counts only people who can sign in.
func (q *session) hasAdmin() bool {
	return len(q.people(`role = 'admin' AND password_hash <> ''`)) > 0
}

// endPowers follows a change to someone who may have been an admin, and fails the session if they were the last.
// It ends all invitations, since they may have made any of those and kept the link, to come back as somebody else.
// It revokes the keys that they made too, except servers' keys, which open no page and keep a site's ads running.
func (q *session) endPowers(was ad.Person) {
	if was.Role != ad.Admin || was.PasswordHash == "" {
		return
	}
	if !q.hasAdmin() {
		q.fail(ad.Errorf(ad.Conflict, "%s is the only admin; make someone else an admin first", was.Name))
	}
	q.exec(`DELETE FROM invitations`)
	for _, key := range q.keysMadeBy(was.Name) {
		if key.Role != ad.Server && !key.Revoked {
			q.revokeKey(key.ID)
		}
	}
}
