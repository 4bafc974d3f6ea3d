package console

import (
	"slices"

	"github.com/adloop/adloop/internal/ad"
)

var roleMeanings = map[ad.Role]string{
	ad.Admin:    "An admin can see and change everything.",
	ad.Viewer:   "A viewer can read campaigns and results, and change nothing.",
	ad.Reviewer: "A reviewer approves and rejects ads, and sees no results.",
	ad.Server:   "A server's key asks for ads and reports events. The console has no pages for it.",
}

type peopleView struct {
	People  []ad.Person
	Invited ad.Person // with Link, who has just been
	Link    string
}

func (c *Console) listPeople(r *request) error { return c.renderPeople(r, peopleView{}) }

func (c *Console) renderPeople(r *request, view peopleView) (err error) {
	if view.People, err = c.Store.People(r.Context()); err != nil {
		return err
	}
	return r.render(page{Template: "people", Title: "People", Lead: "Who can sign in to this console.", Section: "people", Data: view})
}

func (c *Console) invitePerson(r *request) error {
	secret, invitation := ad.NewInvitation(c.Now())
	person, err := ad.NewPerson(r.form.text("name"), ad.Role(r.form.text("role")), c.Now())
	if err == nil {
		err = c.Store.AddPerson(r.Context(), person, invitation)
	}
	if err := r.form.refuse("name", err); err != nil {
		return err
	} else if r.form.failed() {
		return c.listPeople(r)
	}
	r.form = newForm(nil)
	return c.renderPeople(r, peopleView{Invited: person, Link: InvitationLink(c.BaseURL(r.Request), secret)})
}

func (c *Console) inviteAgain(r *request) error {
	secret, invitation := ad.NewInvitation(c.Now())
	person, err := c.Store.InviteAgain(r.Context(), r.id(), invitation)
	if err != nil {
		return err
	}
	return c.renderPeople(r, peopleView{Invited: person, Link: InvitationLink(c.BaseURL(r.Request), secret)})
}

func (c *Console) changeRole(r *request) error {
	role := ad.Role(r.form.text("role"))
	if err := ad.CheckPersonRole(role); err != nil {
		return err
	}
	return c.changePerson(r, role, "The role is changed.", func() error { return c.Store.SetRole(r.Context(), r.id(), role) })
}

func (c *Console) removePerson(r *request) error {
	return c.changePerson(r, "", "Removed, and signed out everywhere.", func() error { return c.Store.RemovePerson(r.Context(), r.id()) })
}

// changePerson makes a change that leaves the route's person with a role, or with none.
func (c *Console) changePerson(r *request, role ad.Role, message string, change func() error) error {
	people, err := c.Store.People(r.Context())
	if err != nil {
		return err
	}
	if role != ad.Admin && slices.ContainsFunc(people, func(p ad.Person) bool { return p.ID == r.id() && p.Role == ad.Admin && p.PasswordHash != "" }) {
		message += " As they were an admin, all unused password links have ended, and the API keys that they made are revoked, except those of servers."
	}
	switch err := c.apply(r.Context(), change()); {
	case ad.CodeOf(err) == ad.Conflict:
		r.form = newForm(nil)
		r.form.fail("", err.Error())
		return c.listPeople(r)
	case err != nil:
		return err
	case r.id() == r.who.PersonID: // the list may be closed to them now
		return r.done("/", message)
	}
	return r.done("/console/people", message)
}
