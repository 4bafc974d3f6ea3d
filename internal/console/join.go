package console

import (
	"github.com/adloop/adloop/internal/ad"
)

const joinPath = "/console/join"

// InvitationLink returns where an invitation's secret is used.
func InvitationLink(baseURL, secret string) string { return linkTo(baseURL+joinPath, "token", secret) }

// showInvitation does not use the link up, since chat and mail programs open links by themselves.
func (c *Console) showInvitation(r *request) error {
	person, err := c.Store.Invited(r.Context(), ad.HashKey(r.form.text("token")), c.Now())
	if err != nil {
		return err
	}
	p := page{Template: "join", Title: "Welcome to adloop", Lead: "Create the first admin's account. Then your first ad is three steps away.", Data: person}
	if person.ID != "" {
		p.Title, p.Lead = "Choose your password", "You will sign in with this name, as "+string(person.Role)+"."
		r.form.Set("name", person.Name)
	}
	r.who = nil // whoever this browser was, the page is the invited one's
	return r.render(p)
}

func (c *Console) acceptInvitation(r *request) error {
	token := ad.HashKey(r.form.text("token"))
	person, err := c.Store.Invited(r.Context(), token, c.Now())
	if err != nil {
		return err
	}
	first := person.ID == ""
	if first {
		if person, err = ad.NewPerson(r.form.text("name"), ad.Admin, c.Now()); err != nil {
			r.form.fail("name", err.Error())
		}
	}
	if person.PasswordHash, err = r.newPassword(person.Name); err != nil {
		return err
	}
	if !r.form.failed() {
		if err := r.form.refuse("name", c.Store.Accept(ad.WithActor(r.Context(), person.Name), token, person, c.Now())); err != nil {
			return err
		}
	}
	if r.form.failed() {
		return c.showInvitation(r)
	}
	if err := r.startSession(person.Member()); err != nil {
		return err
	}
	if first {
		return r.done("/console/start", "")
	}
	return r.done(r.destination(), "Your password is set.")
}
