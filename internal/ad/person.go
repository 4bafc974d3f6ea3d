package ad

import (
	"crypto/rand"
	"strings"
	"time"
	"unicode"
)

// A Person signs in to the console with a name and a password.
type Person struct {
	ID           string    `json:"id"`
	Name         string    `json:"name"`
	Role         Role      `json:"role"`
	CreatedAt    time.Time `json:"created_at"`
	SignedInAt   time.Time `json:"signed_in_at,omitzero"`
	PasswordHash string    `json:"-"` // empty until the invitation is accepted
}

// NewPerson checks a name and a role, and returns a person without a password.
func NewPerson(name string, role Role, now time.Time) (Person, error) {
	p := Person{ID: strings.ToLower(rand.Text()[:12]), Name: strings.Join(strings.Fields(name), " "), Role: role, CreatedAt: now.UTC().Truncate(time.Second)}
	if strings.ContainsFunc(p.Name, unicode.IsControl) {
		return p, Errorf(Invalid, "the name holds a control character")
	}
	if err := CheckText("the name", p.Name, 1, 100); err != nil {
		return p, err
	}
	return p, CheckPersonRole(role)
}

// CheckPersonRole refuses the role server too, which has no use for the console.
func CheckPersonRole(role Role) error {
	if role != Admin && role != Reviewer && role != Viewer {
		return Errorf(Invalid, "%.80q is not a role for a person; use admin, reviewer or viewer", role)
	}
	return nil
}

// FoldName returns the form in which names are compared.
func FoldName(name string) string { return strings.ToLower(strings.Join(strings.Fields(name), " ")) }

// An Invitation is the stored record of a link that lets its holder choose a password, once.
type Invitation struct {
	Hash    KeyHash
	Expires time.Time
}

// InvitationLife is how long a link works.
const InvitationLife = 3 * 24 * time.Hour

// NewInvitation returns a link's secret and its record.
func NewInvitation(now time.Time) (string, Invitation) {
	secret := rand.Text()
	return secret, Invitation{HashKey(secret), now.Add(InvitationLife)}
}

// A Member is who is signed in: a person, or the holder of a key.
type Member struct {
	Name     string
	Role     Role
	Reviewer string // names their verdicts
	PersonID string // one of these two is set
	KeyID    string
}

// Member returns the person as signed in.
func (p *Person) Member() *Member {
	return &Member{Name: p.Name, Role: p.Role, Reviewer: "person:" + p.ID, PersonID: p.ID}
}

// Member returns the key as signed in. It is the same reviewer as in the API.
func (k *Key) Member() *Member {
	return &Member{Name: k.Actor(), Role: k.Role, Reviewer: k.ID, KeyID: k.ID}
}

// May reports whether the member holds the role.
func (m *Member) May(role Role) bool { return (&Key{Role: m.Role}).May(role) }
