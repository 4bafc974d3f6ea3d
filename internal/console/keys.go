package console

import (
	"slices"

	"github.com/adloop/adloop/internal/ad"
)

type keysView struct {
	Keys   []ad.Key
	Secret string // of the one just made
}

func (c *Console) listKeys(r *request) error { return c.renderKeys(r, "") }

func (c *Console) renderKeys(r *request, secret string) error {
	keys, err := c.Store.Keys(r.Context())
	if err != nil {
		return err
	}
	slices.Reverse(keys)
	return r.render(page{
		Template: "keys", Title: "API keys", Section: "keys", Data: keysView{keys, secret},
		Lead: "For programs that call adloop. The tag on your pages needs none.",
	})
}

func (c *Console) addKey(r *request) error {
	secret, key, err := ad.NewKey(ad.Role(r.form.text("role")), r.form.text("name"), c.Now())
	if err != nil {
		r.form.fail("name", err.Error())
		return c.listKeys(r)
	}
	if err := c.apply(r.Context(), c.Store.AddKey(r.Context(), key)); err != nil {
		return err
	}
	r.form = newForm(nil)
	return c.renderKeys(r, secret)
}

func (c *Console) revokeKey(r *request) error {
	if r.id() == r.who.KeyID {
		return ad.Errorf(ad.Conflict, "you are signed in with this key; sign in another way to revoke it")
	}
	if err := c.apply(r.Context(), c.Store.RevokeKey(r.Context(), r.id())); err != nil {
		return err
	}
	return r.done("/console/keys", "The key is revoked.")
}
