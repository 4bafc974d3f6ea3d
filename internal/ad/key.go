package ad

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"time"
)

// A Role is what a key may do.
type Role string

// The roles. Admin may do everything.
const (
	Admin    Role = "admin"
	Server   Role = "server"
	Reviewer Role = "reviewer"
	Viewer   Role = "viewer"
)

// A Key is the stored record of an API key. The secret itself is never stored.
type Key struct {
	ID        string    `json:"id"`
	Role      Role      `json:"role"`
	Name      string    `json:"name"`
	CreatedAt time.Time `json:"created_at"`
	Revoked   bool      `json:"revoked"`
	Hash      KeyHash   `json:"-"`
}

// A KeyHash is the SHA-256 of a secret. Secrets are random, so they need no slow hash.
type KeyHash [sha256.Size]byte

// HashKey returns the hash under which a secret is stored.
func HashKey(secret string) KeyHash { return sha256.Sum256([]byte(secret)) }

// NewKey returns a new secret and its record.
func NewKey(role Role, name string, now time.Time) (string, Key, error) {
	if role != Admin && role != Server && role != Reviewer && role != Viewer {
		return "", Key{}, Errorf(Invalid, "%q is not a role; use admin, server, reviewer or viewer", role)
	}
	secret := secretPrefix + rand.Text()
	key := Key{ID: KeyID(secret), Role: role, Name: name, CreatedAt: now.UTC().Truncate(time.Second), Hash: HashKey(secret)}
	return secret, key, CheckText("name", name, 0, 200)
}

const secretPrefix = "adloop_"

// KeyID returns the id of a key, given its secret or that id.
func KeyID(secretOrID string) string {
	if !strings.HasPrefix(secretOrID, secretPrefix) {
		return secretOrID
	}
	hash := HashKey(secretOrID)
	return hex.EncodeToString(hash[:6])
}

// May reports whether the key holds the role.
func (k *Key) May(role Role) bool { return k.Role == Admin || k.Role == role }
