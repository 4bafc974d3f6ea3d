package console

import (
	"cmp"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

// showDoor is the sign-in form, or the way on for those who are signed in.
func (c *Console) showDoor(r *request) error {
	if r.who != nil {
		return r.done(r.destination(), "")
	}
	return c.renderDoor(r, http.StatusOK)
}

func (c *Console) renderDoor(r *request, status int) error {
	unclaimed, err := c.Store.Unclaimed(r.Context())
	if err != nil {
		return err
	}
	return r.render(page{Template: "signin", Title: "Sign in", Status: status, Data: unclaimed})
}

// destination is the page that was asked for before signing in, if it is one of the console's, or else the member's first.
func (r *request) destination() string {
	next, err := url.Parse(r.form.Get("next"))
	switch {
	case err == nil && strings.HasPrefix(path.Clean(next.Path), "/console/") && !strings.Contains(next.Path, `\`):
		return (&url.URL{Path: path.Clean(next.Path), RawQuery: next.Query().Encode()}).String()
	case viewers.admits(r.who):
		return "/console/"
	case reviewers.admits(r.who):
		return "/console/review"
	}
	return "/console/account"
}

func (c *Console) signIn(r *request) error {
	who, err := c.authenticate(r)
	r.form.Del("key")
	if code := ad.CodeOf(err); code == ad.Unauthorized || code == ad.TooMany {
		r.who = nil
		r.form.fail("", err.Error())
		return c.renderDoor(r, failures[code].status)
	} else if err != nil {
		return err
	}
	if err := r.startSession(who); err != nil {
		return err
	}
	return r.done(r.destination(), "")
}

// authenticate also takes a key that is pasted as the password, with no name.
func (c *Console) authenticate(r *request) (*ad.Member, error) {
	if name := r.form.text("name"); name != "" && r.form.text("key") == "" {
		person, err := r.checkPassword(name, r.form.Get("password"))
		if err != nil {
			return nil, err
		}
		return person.Member(), nil
	}
	secret := cmp.Or(r.form.text("key"), r.form.text("password"))
	if r.form.text("key") == "" && ad.KeyID(secret) == secret {
		return nil, ad.Errorf(ad.Unauthorized, "enter your name and password, or an API key")
	}
	key, err := c.Engine.Authenticate(r.Context(), secret)
	if err != nil {
		return nil, err
	}
	return key.Member(), nil
}

func (c *Console) signOut(r *request) error {
	if err := c.Store.EndSession(r.Context(), ad.HashKey(r.secret)); err != nil {
		return err
	}
	r.setCookie(sessionCookie, "", -time.Second)
	return r.done("/", "You are signed out.")
}

func (c *Console) showAccount(r *request) error {
	return r.render(page{Template: "account", Title: "Your account", Section: "account", Data: roleMeanings[r.who.Role]})
}

func (c *Console) changePassword(r *request) error {
	if r.who.PersonID == "" {
		return ad.Errorf(ad.Invalid, "a key has no password")
	}
	_, err := r.checkPassword(r.who.Name, r.form.Get("current"))
	if ad.CodeOf(err) == ad.Unauthorized {
		r.form.fail("current", "that is not your password")
	} else if err != nil {
		return err
	}
	hash, err := r.newPassword(r.who.Name)
	if err != nil {
		return err
	} else if r.form.failed() {
		return c.showAccount(r)
	}
	if err := c.Store.SetPassword(r.Context(), r.who.PersonID, hash); err != nil {
		return err
	}
	if err := r.startSession(r.who); err != nil {
		return err
	}
	return r.done("/console/account", "Your password is changed, and your other browsers are signed out.")
}
