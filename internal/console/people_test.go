package console

import (
	"maps"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

func TestAnInvitationGivesItsRoleAndNoOther(t *testing.T) {
	h := newHarness(t)
	h.addPerson("Owner", ad.Admin)
	owner, guest := h.signInAs("Owner"), h.visitor()
	link := owner.post("/console/people", url.Values{"name": {"Copy Editor"}, "role": {"reviewer"}}).text("#link")
	guest.tryPassword("Copy Editor", "").want(http.StatusUnauthorized)
	if fault := owner.post("/console/people", url.Values{"name": {"copy  editor"}, "role": {"admin"}}).fault("name"); !strings.Contains(fault, "already") {
		t.Errorf("a name that is taken: %q", fault)
	}

	form := guest.get(link).fields("form", "password", testPassword, "role", "admin", "name", "Owner")
	guest.post(joinPath, form).want(http.StatusSeeOther)
	guest.get("/console/account").want(http.StatusOK, "Copy Editor", "A reviewer approves")
	h.visitor().get(link).want(http.StatusNotFound)

	id := must(h.store.PersonNamed(t.Context(), "Copy Editor")).ID
	guest.post("/console/people/"+id+"/role", url.Values{"role": {"admin"}}).want(http.StatusForbidden)
	owner.post("/console/people/"+id+"/role", url.Values{"role": {"root"}}).want(http.StatusBadRequest)
	owner.post("/console/people/"+id+"/role", url.Values{"role": {"viewer"}}).want(http.StatusSeeOther)
	guest.get("/console/campaigns").want(http.StatusOK)
	guest.get("/console/review").want(http.StatusForbidden)
	owner.get("/console/changes").want(http.StatusOK, "Owner added person Copy Editor", "Copy Editor chose a password", "Role: reviewer → viewer")
}

func TestAPasswordLinkIsTheWayBack(t *testing.T) {
	h := newHarness(t)
	person, admin := h.addPerson("Analyst", ad.Viewer), h.signIn(ad.Admin)
	old := h.signInAs("Analyst")
	invite := func() string { return admin.post("/console/people/"+person.ID+"/invite", nil).text("#link") }
	replaced, link, c := invite(), invite(), h.visitor()
	c.get(replaced).want(http.StatusNotFound)
	h.later.Store(int64(73 * time.Hour))
	c.get(link).want(http.StatusNotFound)
	h.later.Store(0)

	for c.tryPassword("Analyst", "forgotten").status != http.StatusTooManyRequests {
		continue
	}
	if c.post(joinPath, c.get(link).fields("form", "password", "some other words")); !c.signedIn() || old.signedIn() {
		t.Errorf("signed in: the new browser %v, the old one %v", c.signedIn(), old.signedIn())
	}
}

func TestTheLastAdminStays(t *testing.T) {
	h := newHarness(t)
	path, c := "/console/people/"+h.addPerson("Owner", ad.Admin).ID, h.signInAs("Owner")
	c.post("/console/people", url.Values{"name": {"Not yet joined"}, "role": {"admin"}}).want(http.StatusOK)
	c.post(path+"/remove", nil).want(http.StatusUnprocessableEntity, "only admin")
	c.post(path+"/role", url.Values{"role": {"viewer"}}).want(http.StatusUnprocessableEntity, "only admin")

	h.addPerson("Successor", ad.Admin)
	if c.post(path+"/remove", nil).want(http.StatusSeeOther); c.signedIn() {
		t.Error("the removed admin is still signed in")
	}
}

func TestChangingAPasswordNeedsTheOldOne(t *testing.T) {
	h := newHarness(t)
	h.addPerson("Senior Analyst", ad.Viewer)
	c := h.signInAs("Senior Analyst")
	if c.post("/console/account", url.Values{"current": {"wrong"}, "password": {"some other words"}}).fault("current") == "" {
		t.Error("a wrong password was taken")
	}
	for _, poor := range []string{"", "123456789", "aaaaaaaaaaaa", "senior analyst", strings.Repeat("é", 36) + "!"} {
		if c.post("/console/account", url.Values{"current": {testPassword}, "password": {poor}}).fault("password") == "" {
			t.Errorf("%q was taken", poor)
		}
	}
	h.signInAs("Senior Analyst")
}

func TestAFormerAdminCannotComeBackByAKeptLink(t *testing.T) {
	for _, action := range []string{"/remove", "/role"} {
		h := newHarness(t)
		owner, leaver := h.addPerson("Owner", ad.Admin), h.addPerson("Leaver", ad.Admin)
		c := h.signInAs("Leaver")
		kept := []string{
			c.post("/console/people/"+owner.ID+"/invite", nil).text("#link"),
			c.post("/console/people", url.Values{"name": {"Back door"}, "role": {"admin"}}).text("#link"),
		}
		h.visitor().get(kept[0]).want(http.StatusOK)
		h.signInAs("Owner").post("/console/people/"+leaver.ID+action, url.Values{"role": {"viewer"}}).follow().want(http.StatusOK, "links have ended")
		for _, link := range kept {
			h.visitor().get(link).want(http.StatusNotFound)
		}
	}
}

func TestAFormerAdminsKeysEndExceptThoseOfServers(t *testing.T) {
	for _, action := range []string{"/remove", "/role"} {
		h := newHarness(t)
		h.addPerson("Owner", ad.Admin)
		leaver := h.addPerson("Leaver", ad.Admin)
		newKey := func(c *client, role ad.Role, name string) string {
			return c.post("/console/keys", url.Values{"name": {name}, "role": {string(role)}}).text("#secret")
		}
		owner, c := h.signInAs("Owner"), h.signInAs("Leaver")
		newKey(owner, ad.Admin, "the owner's")
		newKey(c, ad.Server, "the site's")
		newKey(c, ad.Viewer, "reports")
		byKey := h.visitor()
		byKey.post("/console/sign-in", url.Values{"key": {newKey(c, ad.Admin, "")}}).want(http.StatusSeeOther)
		newKey(byKey, ad.Reviewer, "made with a key")

		owner.post("/console/people/"+leaver.ID+action, url.Values{"role": {"viewer"}}).follow().want(http.StatusOK, "are revoked")
		revoked := map[string]bool{}
		for _, key := range must(h.store.Keys(t.Context())) {
			revoked[key.Name] = key.Revoked
		}
		want := map[string]bool{"the owner's": false, "the site's": false, "reports": true, "": true, "made with a key": true}
		if !maps.Equal(revoked, want) || byKey.signedIn() {
			t.Errorf("after %s, revoked: %v", action, revoked)
		}
	}
}
