package console

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"log/slog"
	"math/rand/v2"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/andybalholm/cascadia"
	"golang.org/x/crypto/bcrypt"
	"golang.org/x/net/html"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/decide"
	"github.com/adloop/adloop/internal/engine"
	"github.com/adloop/adloop/internal/store"
	"github.com/adloop/adloop/internal/storetest"
	"github.com/adloop/adloop/internal/web"
)

func init() { passwordCost = bcrypt.MinCost }

const (
	testHost     = "ads.example.com"
	testPassword = "three plain words"
)

// A harness is a console on a database of its own. Requests go straight to its handler.
type harness struct {
	t       testing.TB
	store   *store.Store
	engine  *engine.Engine
	console *Console
	draws   *atomic.Uint64 // seeds the engines, since one honest interval in twenty misses
	later   atomic.Int64   // how far the console's clock is ahead
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newHarness(t testing.TB, configure ...func(*Config)) *harness {
	db := must(store.Open(t.Context(), storetest.New(t), store.Options{Create: true, Throwaway: true}))
	t.Cleanup(func() { _ = db.Close() })
	return newServerOn(t, db, new(atomic.Uint64), configure...)
}

func (h *harness) secondServer(configure ...func(*Config)) *harness {
	return newServerOn(h.t, h.store, h.draws, configure...)
}

func newServerOn(t testing.TB, db *store.Store, draws *atomic.Uint64, configure ...func(*Config)) *harness {
	random := func() uint64 { return rand.NewPCG(1, draws.Add(1)).Uint64() }
	h := &harness{t: t, store: db, draws: draws, engine: must(engine.New(t.Context(), db, engine.Options{Random: random}))}
	api := &web.Config{}
	config := Config{
		Engine: h.engine, Store: db, BaseURL: api.BaseURL, ClientAddress: api.ClientAddress, Snippet: web.Snippet, OrderSnippet: web.ConversionSnippet,
		Stopping: t.Context(), Log: slog.New(slog.NewTextHandler(t.Output(), nil)),
		Results: ResultsConfig{ // the commands' own are tested with the program
			ExportDecisions: func(context.Context, io.Writer, ad.LogFilter) error { return nil },
			Attribute:       func(context.Context, AttributionQuery, func()) (Attribution, error) { return Attribution{}, nil },
		},
		Now: func() time.Time { return time.Now().Add(time.Duration(h.later.Load())) },
	}
	for _, change := range configure {
		change(&config)
	}
	h.console = New(config)
	return h
}

func (h *harness) ok(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

// put stores a campaign, with whatever it needs and lacks.
func (h *harness) put(c ad.Campaign) *ad.Campaign {
	h.t.Helper()
	c.Brand, c.Destination = cmp.Or(c.Brand, "Northwind"), cmp.Or(c.Destination, "https://example.com/shoes")
	if c.Anchors == nil {
		c.Anchors = []ad.Anchor{{Text: "Shoes for every trail"}}
	}
	h.ok(decide.Check(&c))
	h.ok(h.console.apply(h.t.Context(), h.store.PutCampaign(h.t.Context(), &c, time.Now())))
	return &c
}

// addPerson stores someone whose password is testPassword.
func (h *harness) addPerson(name string, role ad.Role) ad.Person {
	h.t.Helper()
	person := must(ad.NewPerson(name, role, time.Now()))
	_, invitation := ad.NewInvitation(time.Now())
	h.ok(h.store.AddPerson(h.t.Context(), person, invitation))
	h.ok(h.store.SetPassword(h.t.Context(), person.ID, string(must(bcrypt.GenerateFromPassword([]byte(testPassword), passwordCost)))))
	return person
}

// A client is a browser without scripts.
type client struct {
	h       *harness
	cookies map[string]string
	header  http.Header
	host    string
	address string
}

func (h *harness) visitor() *client {
	return &client{h, map[string]string{}, http.Header{}, testHost, "192.0.2.1"}
}

// signIn makes a key with a role, and pastes it into the sign-in form.
func (h *harness) signIn(role ad.Role) *client {
	h.t.Helper()
	secret, key, err := ad.NewKey(role, "", time.Now())
	h.ok(cmp.Or(err, h.store.AddKey(h.t.Context(), key)))
	c := h.visitor()
	c.post("/console/sign-in", url.Values{"key": {secret}}).want(http.StatusSeeOther)
	return c
}

func (h *harness) signInAs(name string) *client {
	h.t.Helper()
	c := h.visitor()
	c.tryPassword(name, testPassword).want(http.StatusSeeOther)
	return c
}

func (c *client) tryPassword(name, password string) *reply {
	return c.post("/console/sign-in", url.Values{"name": {name}, "password": {password}})
}

func (c *client) signedIn() bool { return c.get("/console/account").status == http.StatusOK }

func (c *client) send(method, path, contentType string, body io.Reader) *reply {
	r := httptest.NewRequest(method, path, body)
	r.Host, r.Header, r.RemoteAddr = c.host, c.header.Clone(), netip.AddrPortFrom(netip.MustParseAddr(c.address), 1234).String()
	r.Header.Set("Content-Type", contentType)
	for name, value := range c.cookies {
		r.AddCookie(&http.Cookie{Name: name, Value: value})
	}
	w := httptest.NewRecorder()
	c.h.console.ServeHTTP(w, r)
	for _, line := range w.Header().Values("Set-Cookie") {
		cookie := must(http.ParseSetCookie(line))
		if c.cookies[cookie.Name] = cookie.Value; cookie.MaxAge < 0 {
			delete(c.cookies, cookie.Name)
		}
	}
	return &reply{client: c, asked: method + " " + path, status: w.Code, header: w.Header(), body: w.Body.String()}
}

func (c *client) get(path string) *reply { return c.send(http.MethodGet, path, "", nil) }

// token reads the CSRF token from a page, as a browser would have it.
func (c *client) token() string {
	return attribute(c.get("/console/nowhere").all(`meta[name="csrf"]`)[0], "content")
}

// post sends a form, with the CSRF token unless it has that field.
func (c *client) post(path string, values url.Values) *reply {
	body := values.Encode()
	if !values.Has("csrf") {
		body += "&csrf=" + c.token()
	}
	return c.send(http.MethodPost, path, "application/x-www-form-urlencoded", strings.NewReader(body))
}

func (c *client) upload(path string, values url.Values, field, name string, content []byte) *reply {
	var body bytes.Buffer
	w := multipart.NewWriter(&body)
	c.h.ok(w.WriteField("csrf", c.token()))
	for name, all := range values {
		for _, value := range all {
			c.h.ok(w.WriteField(name, value))
		}
	}
	must(must(w.CreateFormFile(field, name)).Write(content))
	c.h.ok(w.Close())
	return c.send(http.MethodPost, path, w.FormDataContentType(), &body)
}

type reply struct {
	client *client
	asked  string
	status int
	header http.Header
	body   string
}

// want checks the status, and that the page's text holds each phrase.
func (r *reply) want(status int, phrases ...string) *reply {
	t := r.client.h.t
	t.Helper()
	if r.status != status {
		t.Fatalf("%s: status %d, want %d: %.1500s", r.asked, r.status, status, r.text("main"))
	}
	for _, phrase := range phrases {
		if !strings.Contains(r.text("body"), phrase) {
			t.Errorf("%s lacks %q: %.1500s", r.asked, phrase, r.text("main"))
		}
	}
	return r
}

// follow goes where a redirect leads.
func (r *reply) follow() *reply {
	r.client.h.t.Helper()
	return r.client.get(r.want(http.StatusSeeOther).header.Get("Location"))
}

func (r *reply) all(selector string) []*html.Node {
	return cascadia.MustCompile(selector).MatchAll(must(html.Parse(strings.NewReader(r.body))))
}

// text returns what the matching elements say, with single spaces.
func (r *reply) text(selector string) string {
	var texts []string
	for _, node := range r.all(selector) {
		texts = append(texts, strings.Fields(textOf(node))...)
	}
	return strings.Join(texts, " ")
}

func textOf(node *html.Node) string {
	var text strings.Builder
	for n := range node.Descendants() {
		if n.Type == html.TextNode {
			text.WriteString(n.Data)
		}
	}
	return text.String()
}

func hasAttribute(node *html.Node, name string) bool {
	return slices.ContainsFunc(node.Attr, func(a html.Attribute) bool { return a.Key == name })
}

func attribute(node *html.Node, name string) string {
	for _, a := range node.Attr {
		if a.Key == name {
			return a.Val
		}
	}
	return ""
}

// fields returns what a browser would send for a form, by the rules of the HTML standard, with pairs of name and value typed in.
func (r *reply) fields(form string, typed ...string) url.Values {
	values := url.Values{}
	for _, node := range r.all(form + " input[name], " + form + " textarea, " + form + " select") {
		name, kind := attribute(node, "name"), attribute(node, "type")
		switch {
		case node.Data == "textarea":
			values.Add(name, strings.ReplaceAll(textOf(node), "\n", "\r\n"))
		case node.Data == "select":
			chosen := cmp.Or(cascadia.MustCompile("[selected]").MatchFirst(node), cascadia.MustCompile("option").MatchFirst(node))
			values.Add(name, attribute(chosen, "value"))
		case kind == "hidden" || kind == "checkbox" && hasAttribute(node, "checked"):
			values.Add(name, attribute(node, "value"))
		case kind != "checkbox" && kind != "file":
			values.Add(name, strings.NewReplacer("\n", "", "\r", "").Replace(attribute(node, "value")))
		}
	}
	for pair := range slices.Chunk(typed, 2) {
		values.Set(pair[0], pair[1])
	}
	return values
}

// fault returns the error that stands beside a field.
func (r *reply) fault(name string) string { return r.text(`.field:has([name="` + name + `"]) .fault`) }
