package store

import (
	"context"
	"strings"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

// AddKey stores a key's record.
func (s *Store) AddKey(ctx context.Context, k ad.Key) error {
	return s.write(ctx, func(q *session) {
		q.exec(`INSERT INTO keys VALUES ($1, $2, $3, $4, $5, FALSE)`, k.ID, k.Hash[:], string(k.Role), k.Name, k.CreatedAt.UnixMilli())
		q.audit("added key", k.ID, strings.TrimSpace(string(k.Role)+" "+k.Name))
		q.changed(ad.AccessChanged, "")
	})
}

// RevokeKey revokes a key for good.
func (s *Store) RevokeKey(ctx context.Context, id string) error {
	return s.write(ctx, func(q *session) { q.revokeKey(id) })
}

func (q *session) revokeKey(id string) {
	if !q.exec(`UPDATE keys SET revoked = TRUE WHERE id = $1`, id) {
		q.fail(ad.Errorf(ad.NotFound, "there is no such key; adloop keys list shows the ids"))
	}
	q.audit("revoked key", id, "")
	q.changed(ad.AccessChanged, "")
}

// keysMadeBy returns the keys that the record of changes traces to a person, also through other keys.
// It leaves out the work of an earlier person of that name.
func (q *session) keysMadeBy(name string) (keys []ad.Key) {
	makers := map[string]bool{name: true}
	var k ad.Key
	var maker string
	for range q.query(`SELECT actor, id, role, name, revoked FROM audit JOIN keys ON id = subject WHERE action = 'added key'
		AND serial > (SELECT max(serial) FROM audit WHERE action = 'added person' AND subject = $1) ORDER BY serial`, name).
		each(&maker, &k.ID, &k.Role, &k.Name, &k.Revoked) {
		if makers[maker] {
			makers[k.Actor()] = true
			keys = append(keys, k)
		}
	}
	return keys
}

// Keys lists all keys, oldest first.
func (s *Store) Keys(ctx context.Context) ([]ad.Key, error) {
	keys := []ad.Key{}
	err := s.read(ctx, func(q *session) {
		var k ad.Key
		var hash []byte
		var created int64
		for range q.query(`SELECT id, hash, role, name, created_at, revoked FROM keys ORDER BY created_at, id`).each(&k.ID, &hash, &k.Role, &k.Name, &created, &k.Revoked) {
			copy(k.Hash[:], hash)
			k.CreatedAt = time.UnixMilli(created).UTC()
			keys = append(keys, k)
		}
	})
	return keys, err
}

// PutSite registers a host.
func (s *Store) PutSite(ctx context.Context, host string) error {
	return s.write(ctx, func(q *session) {
		if q.exec(`INSERT INTO sites VALUES ($1) ON CONFLICT DO NOTHING`, host) {
			q.audit("added site", host, "")
		}
		q.changed(ad.AccessChanged, "")
	})
}

// DeleteSite takes a host off the register.
func (s *Store) DeleteSite(ctx context.Context, host string) error {
	return s.write(ctx, func(q *session) {
		if !q.exec(`DELETE FROM sites WHERE host = $1`, host) {
			q.fail(ad.Errorf(ad.NotFound, "%s is not a registered site", host))
		}
		q.audit("removed site", host, "")
		q.changed(ad.AccessChanged, "")
	})
}

// Sites lists the registered hosts in order.
func (s *Store) Sites(ctx context.Context) ([]string, error) {
	hosts := []string{}
	err := s.read(ctx, func(q *session) {
		var host string
		for range q.query(`SELECT host FROM sites ORDER BY host`).each(&host) {
			hosts = append(hosts, host)
		}
	})
	return hosts, err
}

// UserSegments visits the segment of each user that has one.
func (s *Store) UserSegments(ctx context.Context, visit func(user, segment string)) error {
	return s.read(ctx, func(q *session) {
		var user, segment string
		for range q.query(`SELECT user_id, segment FROM user_segments`).each(&user, &segment) {
			visit(user, segment)
		}
	})
}
