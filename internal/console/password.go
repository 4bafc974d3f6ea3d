package console

import (
	"cmp"
	"context"
	"net/netip"
	"strings"
	"unicode/utf8"

	"golang.org/x/crypto/bcrypt"
	"golang.org/x/sync/semaphore"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/store"
)

const (
	minPassword      = 10 // characters
	maxPasswordBytes = 72 // all that bcrypt reads
)

// passwordCost makes a hash take about a quarter of a second.
var passwordCost = 12

// hashing keeps passwords to one core, so that a flood of them cannot starve the ads.
var hashing = semaphore.NewWeighted(1)

// newPassword returns the hash of the form's field "password", unless the form has failed or fails now.
func (r *request) newPassword(name string) (string, error) {
	password := r.form.Get("password")
	switch {
	case utf8.RuneCountInString(password) < minPassword:
		r.form.fail("password", "use at least "+plural(minPassword, "character"))
	case len(password) > maxPasswordBytes:
		r.form.fail("password", "use at most "+plural(maxPasswordBytes, "character")+", or fewer if they are not plain letters")
	case ad.FoldName(password) == ad.FoldName(name) || strings.Trim(password, string([]rune(password)[0])) == "":
		r.form.fail("password", "that is too easy to guess")
	}
	if r.form.failed() {
		return "", nil
	}
	if err := hashing.Acquire(r.Context(), 1); err != nil {
		return "", err
	}
	defer hashing.Release(1)
	hash, err := bcrypt.GenerateFromPassword([]byte(password), passwordCost)
	return string(hash), err
}

var errWrongPassword = ad.Errorf(ad.Unauthorized, "the name or the password is wrong")

// checkPassword returns the person with a name and a password. It does not tell whether the name exists.
func (r *request) checkPassword(name, password string) (*ad.Person, error) {
	c, ctx := r.console, r.Context()
	address := c.ClientAddress(r.Request)
	if address.Is6() { // one household has a whole /64
		address = netip.PrefixFrom(address, 64).Masked().Addr()
	}
	// One address cannot use up a name's allowance, and so cannot lock its owner out.
	allowances := []store.Allowance{
		{Subject: address.String() + " " + ad.FoldName(name), Tries: 5},
		{Subject: address.String(), Tries: 30},
		{Subject: " " + ad.FoldName(name), Tries: 50},
	}
	if err := c.Store.Attempt(ctx, allowances, c.Now()); err != nil {
		return nil, err
	}
	person, err := c.Store.PersonNamed(ctx, name)
	if err != nil {
		return nil, err
	}
	if err := matchPassword(ctx, cmp.Or(person, &ad.Person{}).PasswordHash, password); err != nil {
		return nil, err
	}
	return person, c.Store.RefundAttempt(ctx, allowances)
}

func matchPassword(ctx context.Context, hash, password string) error {
	if err := hashing.Acquire(ctx, 1); err != nil {
		return err
	}
	defer hashing.Release(1)
	if hash == "" || len(password) > maxPasswordBytes {
		_, _ = bcrypt.GenerateFromPassword(nil, passwordCost) // only to take as long
		return errWrongPassword
	}
	if bcrypt.CompareHashAndPassword([]byte(hash), []byte(password)) != nil {
		return errWrongPassword
	}
	return nil
}
