package console

import (
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/adloop/adloop/internal/ad"
)

const (
	anyRole = "server reviewer viewer admin"
	anybody = "nobody " + anyRole
)

// wantAccess says who may use each route. Nobody is a visitor who has not signed in.
var wantAccess = map[string]string{
	"GET /{$}":               anybody,
	"POST /console/sign-in":  anybody,
	"GET /console/join":      anybody,
	"POST /console/join":     anybody,
	"POST /console/sign-out": anyRole,
	"GET /console/account":   anyRole,
	"POST /console/account":  anyRole,

	"GET /console/campaigns":       "viewer admin",
	"GET /console/campaigns/{id}":  "viewer admin",
	"GET /console/why":             "viewer admin",
	"GET /console/placements":      "viewer admin",
	"GET /console/placements/{id}": "viewer admin",
	"GET /console/sites":           "viewer admin",

	"GET /console/start":                   "admin",
	"GET /console/start/progress":          "admin",
	"POST /console/start/site":             "admin",
	"POST /console/start/campaign":         "admin",
	"POST /console/start/placement":        "admin",
	"POST /console/campaigns/{id}":         "admin",
	"POST /console/campaigns/{id}/pause":   "admin",
	"GET /console/new-campaign":            "admin",
	"POST /console/new-campaign":           "admin",
	"POST /console/images":                 "admin",
	"GET /console/import":                  "admin",
	"GET /console/import/template.csv":     "admin",
	"POST /console/import":                 "admin",
	"POST /console/placements":             "admin",
	"POST /console/placements/{id}":        "admin",
	"POST /console/placements/{id}/remove": "admin",
	"POST /console/sites":                  "admin",
	"POST /console/sites/remove":           "admin",
	"GET /console/keys":                    "admin",
	"POST /console/keys":                   "admin",
	"POST /console/keys/{id}/revoke":       "admin",
	"GET /console/people":                  "admin",
	"POST /console/people":                 "admin",
	"POST /console/people/{id}/invite":     "admin",
	"POST /console/people/{id}/role":       "admin",
	"POST /console/people/{id}/remove":     "admin",
	"GET /console/changes":                 "admin",

	"GET /console/{$}":                 "viewer admin",
	"GET /console/results":             "viewer admin",
	"GET /console/results/creatives":   "viewer admin",
	"GET /console/results/segments":    "viewer admin",
	"GET /console/results/placements":  "viewer admin",
	"GET /console/results/delivery":    "viewer admin",
	"GET /console/topics":              "viewer admin",
	"GET /console/blocked":             "viewer admin",
	"POST /console/blocked":            "admin",
	"GET /console/attribution":         "viewer admin",
	"POST /console/attribution":        "viewer admin",
	"GET /console/export/{table}":      "viewer admin",
	"GET /console/review":              "reviewer admin",
	"GET /console/review/{candidate}":  "reviewer admin",
	"POST /console/review/{candidate}": "reviewer admin",
	"GET /console/learning":            "viewer admin",
	"GET /console/learning/{loop}":     "viewer admin",
	"POST /console/learning/{loop}":    "admin",
	"GET /console/what-if":             "viewer admin",
	"POST /console/what-if":            "viewer admin",
	"POST /console/tasks/{id}/stop":    "viewer admin",
}

var wildcard = regexp.MustCompile(`\{[a-z]+\}`)

func TestEveryRouteWithEveryRole(t *testing.T) {
	h := newHarness(t)
	h.put(ad.Campaign{ID: "shoes"})
	want := maps.Clone(wantAccess)
	// What each request would change, if it were let through.
	tempting := func(token string) url.Values {
		return url.Values{"csrf": {token}, "host": {"example.org"}, "name": {"Intruder"}, "role": {"admin"}, "paused": {"yes"}}
	}
	for _, route := range h.console.routes() {
		allowed, listed := want[route.pattern]
		if delete(want, route.pattern); !listed {
			t.Errorf("%s: the test does not say who may use it", route.pattern)
			continue
		}
		method, path, _ := strings.Cut(wildcard.ReplaceAllString(strings.TrimSuffix(route.pattern, "{$}"), "shoes"), " ")
		for _, role := range strings.Fields(anybody) {
			c := h.visitor()
			if role != "nobody" {
				c = h.signIn(ad.Role(role))
			}
			admitted, changes := slices.Contains(strings.Fields(allowed), role), must(h.store.Audit(t.Context(), 0, 1))
			refusal := http.StatusForbidden
			if !admitted && role == "nobody" {
				refusal = map[string]int{"GET": http.StatusSeeOther, "POST": http.StatusUnauthorized}[method]
			}
			refused := func(how string, r *reply) {
				if r.status != refusal || refusal == http.StatusSeeOther && !strings.HasPrefix(r.header.Get("Location"), "/?next=") {
					t.Errorf("%s as %s %s: status %d, want %d", route.pattern, role, how, r.status, refusal)
				}
				if !slices.Equal(changes, must(h.store.Audit(t.Context(), 0, 1))) {
					t.Errorf("%s as %s %s changed something", route.pattern, role, how)
				}
			}

			var r *reply
			if token := c.token(); method == http.MethodGet {
				r = c.get(path)
			} else {
				refused("without a token", c.post(path, tempting("")))
				refused("with another's token", c.post(path, tempting(h.visitor().token())))
				refused("with the token in the query", c.post(path+"?csrf="+token, tempting("")))
				c.header.Set("Sec-Fetch-Site", "same-site")
				refused("from a sibling site", c.post(path, tempting(token)))
				c.header.Del("Sec-Fetch-Site")
				r = c.post(path, tempting(token))
			}
			if !admitted {
				refused("", r)
			} else if r.status == http.StatusForbidden || r.status >= 500 || strings.HasPrefix(r.header.Get("Location"), "/?next=") || r.text("h1") == "Please sign in" {
				t.Errorf("%s as %s: status %d: %.300s", route.pattern, role, r.status, r.text("main"))
			}
		}
	}
	for pattern := range want {
		t.Errorf("%s is not a route", pattern)
	}
}

func TestPagesOfferOnlyWhatTheRoleMayOpen(t *testing.T) {
	h := newHarness(t)
	h.put(ad.Campaign{ID: "shoes"})
	h.ok(h.store.PutPlacement(t.Context(), ad.Placement{ID: "sidebar"}))
	for _, role := range strings.Fields(anyRole) {
		c := h.signIn(ad.Role(role))
		for path, r := range crawl(c) {
			if r.status >= 400 {
				t.Errorf("a page links the %s to %s, which answers %d", role, path, r.status)
			}
			if forms := r.all(`main form[method="post"] button:not([disabled])`); role == "viewer" && len(forms) > 0 && strings.Contains(path, "campaigns") {
				t.Errorf("%s offers a viewer the button %q", path, textOf(forms[0]))
			}
		}
	}
}

// crawl returns every page that links lead to, by its address.
func crawl(c *client) map[string]*reply {
	pages := map[string]*reply{}
	for queue := []string{"/console/account"}; len(queue) > 0 && len(pages) < 150; queue = queue[1:] {
		if pages[queue[0]] != nil {
			continue
		}
		r := c.get(queue[0])
		pages[queue[0]] = r
		for _, a := range r.all(`a[href^="/console"]`) {
			path, _, _ := strings.Cut(attribute(a, "href"), "#")
			queue = append(queue, path)
		}
	}
	return pages
}
