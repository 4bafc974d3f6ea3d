package console

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

func (h *harness) setupLink() string {
	secret, invitation := ad.NewInvitation(time.Now())
	h.ok(h.store.OfferSetup(h.t.Context(), invitation))
	return InvitationLink("", secret)
}

func TestOnlyTheSetupLinkMakesTheFirstAdmin(t *testing.T) {
	h := newHarness(t)
	link, otherServersLink, c := h.setupLink(), h.setupLink(), h.visitor()
	c.get("/").want(http.StatusOK, "Sign in", "no admin yet")
	for _, token := range []string{"", "guess"} {
		c.post(joinPath, url.Values{"token": {token}, "name": {"Visitor"}, "password": {testPassword}}).want(http.StatusNotFound)
	}

	h.visitor().get(link).want(http.StatusOK) // as a chat program's preview does
	weak := c.post(joinPath, c.get(link).fields("form", "name", "Owner", "password", "short")).want(http.StatusUnprocessableEntity)
	if weak.fault("password") == "" || weak.fields("form").Get("name") != "Owner" || strings.Contains(weak.body, "short") {
		t.Errorf("a weak password: %s", weak.body)
	}
	c.post(joinPath, weak.fields("form", "password", testPassword)).follow().want(http.StatusOK, "Add your site")

	for _, link := range []string{link, otherServersLink} {
		h.visitor().get(link).want(http.StatusNotFound)
	}
	h.signInAs("  oWNER ").get("/console/people").want(http.StatusOK)
}

func TestOneLinkUsedAtOnceMakesOneAdmin(t *testing.T) {
	h := newHarness(t)
	link := h.setupLink()
	forms := map[*client]url.Values{}
	for i := range 8 {
		c := h.visitor()
		forms[c] = c.get(link).fields("form", "name", fmt.Sprint("Racer ", i), "password", testPassword)
	}
	var racing sync.WaitGroup
	for c, form := range forms {
		racing.Go(func() { c.post(joinPath, form) })
	}
	racing.Wait()
	if people := must(h.store.People(t.Context())); len(people) != 1 {
		t.Errorf("the link made %d admins", len(people))
	}
}

func TestWhatEndsASession(t *testing.T) {
	for name, end := range map[string]func(*harness, *client, ad.Person){
		"signing out": func(_ *harness, c *client, _ ad.Person) { c.post("/console/sign-out", nil) },
		"time":        func(h *harness, _ *client, _ ad.Person) { h.later.Store(int64(14*24*time.Hour + time.Minute)) },
		"removal": func(h *harness, _ *client, p ad.Person) {
			h.signIn(ad.Admin).post("/console/people/"+p.ID+"/remove", nil)
		},
		"a new password elsewhere": func(h *harness, _ *client, p ad.Person) {
			other := h.signInAs(p.Name)
			other.post("/console/account", url.Values{"current": {testPassword}, "password": {"some other words"}}).follow().want(http.StatusOK, "is changed")
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHarness(t)
			person := h.addPerson("Analyst", ad.Viewer)
			c := h.signInAs("Analyst")
			second := h.secondServer(func(c *Config) { c.Now = h.console.Now }).visitor()
			if second.cookies[sessionCookie] = c.cookies[sessionCookie]; !second.signedIn() {
				t.Fatal("a second server does not know the session")
			}
			if end(h, c, person); second.signedIn() {
				t.Error("the cookie still works")
			}
		})
	}
}

func TestAKeySignsInUntilItIsRevoked(t *testing.T) {
	h := newHarness(t)
	admin := h.signIn(ad.Admin)
	secret := admin.post("/console/keys", url.Values{"name": {"Dashboards"}, "role": {"viewer"}}).text("#secret")
	if strings.Contains(admin.get("/console/keys").body+admin.get("/console/changes").body, secret) {
		t.Error("the secret is shown again")
	}
	var holders []*client
	for _, field := range []string{"key", "password"} {
		c := h.visitor()
		c.post("/console/sign-in", url.Values{field: {" " + secret + "\n"}}).want(http.StatusSeeOther)
		c.get("/console/account").want(http.StatusOK, "Dashboards", "A viewer can")
		holders = append(holders, c)
	}
	admin.post("/console/keys/"+ad.KeyID(secret)+"/revoke", nil).follow().want(http.StatusOK, "Revoked")
	if holders[0].signedIn() || holders[1].signedIn() {
		t.Error("the sessions outlive their key")
	}
	if r := h.visitor().post("/console/sign-in", url.Values{"key": {secret}}).want(http.StatusUnauthorized); strings.Contains(r.body, secret) {
		t.Error("the page repeats the key")
	}
}

func TestSigningInReplacesThePlantedCookie(t *testing.T) {
	h := newHarness(t)
	h.addPerson("Owner", ad.Admin)
	victim, planter := h.visitor(), h.visitor()
	victim.cookies[sessionCookie], planter.cookies[sessionCookie] = "planted", "planted"
	if victim.tryPassword("Owner", testPassword); !victim.signedIn() || planter.signedIn() {
		t.Errorf("signed in: the owner %v, the planter %v", victim.signedIn(), planter.signedIn())
	}
}

func TestCookies(t *testing.T) {
	for _, test := range []struct {
		publicURL, host, proto string
		secure                 bool
	}{
		{"http://" + testHost, testHost, "", false},
		{"https://" + testHost, testHost, "", true},
		{"http://" + testHost, testHost, "https", true},
		{"https://" + testHost, "10.0.0.5:8080", "", false}, // past the proxy, where a secure cookie would never come back
	} {
		h := newHarness(t, func(c *Config) { c.BaseURL = func(*http.Request) string { return test.publicURL } })
		h.addPerson("Owner", ad.Admin)
		c := h.visitor()
		c.host = test.host
		c.header.Set("X-Forwarded-Proto", test.proto)
		cookie := must(http.ParseSetCookie(c.tryPassword("Owner", testPassword).header.Get("Set-Cookie")))
		if !cookie.HttpOnly || cookie.SameSite != http.SameSiteLaxMode || cookie.Secure != test.secure || strings.HasPrefix(cookie.Name, "__Host-") != test.secure || !c.signedIn() {
			t.Errorf("%+v: the cookie is %s", test, cookie)
		}
	}
}

func TestGuessesAreLimited(t *testing.T) {
	h := newHarness(t)
	h.addPerson("Owner", ad.Admin)
	for range 8 {
		h.signInAs("Owner") // right ones cost nothing
	}
	var checked atomic.Int64
	var guessing sync.WaitGroup
	for range 20 {
		guessing.Go(func() {
			if h.visitor().tryPassword("owner", "a guess").status == http.StatusUnauthorized {
				checked.Add(1)
			}
		})
	}
	if guessing.Wait(); checked.Load() != 5 {
		t.Errorf("%d of 20 guesses were checked, want 5", checked.Load())
	}
	h.visitor().tryPassword("Owner", testPassword).want(http.StatusTooManyRequests, "try again in 15 min")

	elsewhere := h.visitor()
	elsewhere.address = "192.0.2.2"
	elsewhere.tryPassword("Owner", testPassword).want(http.StatusSeeOther)
	for i := range 45 {
		c := h.visitor()
		c.address = fmt.Sprint("198.51.100.", i)
		c.tryPassword("Owner", "a guess").want(http.StatusUnauthorized)
	}
	elsewhere.tryPassword("Owner", "a guess").want(http.StatusTooManyRequests)

	h.later.Store(int64(16 * time.Minute))
	h.signInAs("Owner")
	unknown, wrong := h.visitor().tryPassword("Other", testPassword), h.visitor().tryPassword("Owner", "a guess")
	if unknown.status != wrong.status || unknown.text("main") != wrong.text("main") {
		t.Error("the page tells whether a name exists")
	}
}

func TestSigningInLeadsOnlyIntoTheConsole(t *testing.T) {
	h := newHarness(t)
	c := h.signIn(ad.Admin)
	for next, want := range map[string]string{
		"/console/campaigns?q=a+b": "/console/campaigns?q=a+b", "/console/campaigns/caf%C3%A9": "/console/campaigns/caf%C3%A9",
		"https://example.org/console/sites": "/console/sites", "//example.org/console/sites": "/console/sites",
		"//example.org": "/console/", `/\example.org`: "/console/", "/console/..//example.org": "/console/", `/console/..\..\/example.org`: "/console/",
		"/console/%2e%2e/%2fexample.org": "/console/", "javascript:alert(1)": "/console/", "/console/x\r\nSet-Cookie: a=b": "/console/",
	} {
		if got := c.get("/?next=" + url.QueryEscape(next)).header.Get("Location"); got != want {
			t.Errorf("%q leads to %q, want %q", next, got, want)
		}
	}
	h.addPerson("Owner", ad.Admin)
	c = h.visitor()
	door := c.get("/console/sites").follow()
	c.post("/console/sign-in", door.fields("form", "name", "Owner", "password", testPassword)).follow().want(http.StatusOK, "No sites yet")
}

func TestAnOpenConsoleIsOpenOnlyToItsOwnMachine(t *testing.T) {
	h := newHarness(t, func(c *Config) { c.OpenAs = &ad.Member{Name: "Demo", Role: ad.Admin} })
	for visit, want := range map[[2]string]bool{
		{"127.0.0.1", "127.0.0.1:8080"}: true, {"::1", "localhost:8080"}: true,
		{"192.0.2.1", "127.0.0.1:8080"}: false, {"127.0.0.1", "rebound.example.org:8080"}: false,
	} {
		c := h.visitor()
		if c.address, c.host = visit[0], visit[1]; c.signedIn() != want {
			t.Errorf("from %s to %s: signed in is %v", visit[0], visit[1], !want)
		}
		if r := c.post("/console/sites", url.Values{"csrf": {""}, "host": {"example.org"}}); r.status < 400 {
			t.Errorf("a form without a token got %d", r.status)
		}
	}
}
