package store

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

const signingKeySetting = "signing_key"

// A SigningKey signs event URLs, or did until it was retired.
type SigningKey struct {
	ID        string    `json:"id"`
	Secret    string    `json:"-"`
	RetiredAt time.Time `json:"retired_at,omitzero"`
	ExpiresAt time.Time `json:"expires_at,omitzero"` // when its links stop working
}

func newSigningKey(secret string) SigningKey {
	sum := sha256.Sum256([]byte(secret))
	return SigningKey{ID: hex.EncodeToString(sum[:4]), Secret: secret}
}

// SigningKeys lists the keys whose links work, newest first. The first one signs. There are none until a server has run.
func (s *Store) SigningKeys(ctx context.Context, now time.Time) (keys []SigningKey, err error) {
	err = s.glance(ctx, func(q *session) { keys = q.signingKeys(now) })
	return keys, err
}

func (q *session) signingKeys(now time.Time) []SigningKey {
	keys := []SigningKey{}
	var secret string
	var old, retired, expires int64
	for range q.query(`SELECT 0, 0, 0, value FROM settings WHERE name = $1
		UNION ALL SELECT 1, retired_at, expires_at, secret FROM old_signing_keys WHERE expires_at > $2 ORDER BY 1, 2 DESC, 4`, signingKeySetting, now.UnixMilli()).
		each(&old, &retired, &expires, &secret) {
		key := newSigningKey(secret)
		if old == 1 {
			key.RetiredAt, key.ExpiresAt = time.UnixMilli(retired).UTC(), time.UnixMilli(expires).UTC()
		}
		keys = append(keys, key)
	}
	return keys
}

// RotateSigningKey makes a new key sign, and lets the links of the last one work for a while.
func (s *Store) RotateSigningKey(ctx context.Context, now time.Time, kept time.Duration) error {
	return s.write(ctx, func(q *session) {
		q.exec(`DELETE FROM old_signing_keys WHERE expires_at <= $1`, now.UnixMilli())
		if old := q.setting(signingKeySetting); old != "" {
			q.exec(`INSERT INTO old_signing_keys VALUES ($1, $2, $3)`, old, now.UnixMilli(), now.Add(kept).UnixMilli())
		}
		q.replaceSigningKey()
	})
}

func (q *session) replaceSigningKey() {
	key := newSigningKey(rand.Text())
	q.set(signingKeySetting, key.Secret)
	q.audit("made signing key", key.ID, "")
}

// DropSigningKey ends the links of a key, or of every key if the id is "all". A new key takes the place of the one that signs.
func (s *Store) DropSigningKey(ctx context.Context, now time.Time, id string) error {
	return s.write(ctx, func(q *session) {
		dropped := slices.DeleteFunc(q.signingKeys(now), func(key SigningKey) bool { return id != "all" && key.ID != id })
		if len(dropped) == 0 && id != "all" {
			q.fail(ad.Errorf(ad.NotFound, "there is no signing key %.80q; adloop signing-keys list shows the ids", id))
		}
		for _, key := range dropped {
			q.audit("dropped signing key", key.ID, "")
			if !q.exec(`DELETE FROM old_signing_keys WHERE secret = $1`, key.Secret) {
				q.replaceSigningKey()
			}
		}
	})
}
