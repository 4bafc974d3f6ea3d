package console

import (
	"bytes"
	"cmp"
	"embed"
	"fmt"
	"html/template"
	"net/http"
	"slices"
	"sync"

	"github.com/adloop/adloop/internal/ad"
)

//go:embed templates/* static/*
var files embed.FS

// A page is what a handler renders.
type page struct {
	Template string // templates/NAME.html; static/NAME.css and static/NAME.js are linked if they exist
	Title    string
	Lead     string // a line under the title
	Section  string // the entry of the navigation to mark
	Back     link
	Assets   []string // more files of static/
	Status   int      // 200 by default, or 422 if the form has failed
	Data     any
}

type link struct{ Label, URL string }

// A frame is a page as templates see it.
type frame struct {
	page
	Who        *ad.Member
	Admin      bool
	Open       bool // nobody had to sign in
	CSRF       string
	Flash      string
	Form       *form
	Navigation []navGroup
	Version    string
	Styles     []string
	Scripts    []string
}

// Field describes one of the form's fields to the template "field".
func (f *frame) Field(name, label string, pairs ...any) (field, error) {
	return f.Form.field(name, label, pairs)
}

func (r *request) render(p page) error {
	t, err := pageTemplate(p.Template)
	if err != nil {
		return err
	}
	f := &frame{
		page: p, Who: r.who, Admin: admins.admits(r.who), Open: r.who != nil && r.who == r.console.OpenAs,
		CSRF: r.csrfToken(), Flash: r.takeFlash(), Form: r.form, Navigation: navigationFor(r.who), Version: r.console.Version,
	}
	f.Styles, f.Scripts = assetsOf(slices.Concat([]string{"console.css", "console.js"}, p.Assets, []string{p.Template + ".css", p.Template + ".js"}))
	var body bytes.Buffer // so that a fault shows as an error, and not as half a page
	if err := t.ExecuteTemplate(&body, "layout", f); err != nil {
		return err
	}
	if r.form.failed() {
		p.Status = cmp.Or(p.Status, http.StatusUnprocessableEntity)
	}
	r.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	r.w.WriteHeader(cmp.Or(p.Status, http.StatusOK))
	_, _ = body.WriteTo(r.w) // the browser has gone
	return nil
}

var templates sync.Map // of *template.Template, by name

// pageTemplate parses a page when it is first needed, so that the other commands start no slower.
func pageTemplate(name string) (*template.Template, error) {
	if t, ok := templates.Load(name); ok {
		return t.(*template.Template), nil
	}
	t, err := template.New(name).Funcs(formatFuncs).Funcs(resultFuncs).ParseFS(files, "templates/_*.html", "templates/"+name+".html")
	if err != nil {
		return nil, fmt.Errorf("the page %s: %w", name, err)
	}
	templates.Store(name, t)
	return t, nil
}

type navGroup struct {
	Title   string
	Entries []navEntry
}

// A navEntry's section also names its icon.
type navEntry struct {
	Section, Label, URL string
	access              access
}

var navigation = []navGroup{
	{"", []navEntry{{"overview", "Overview", "/console/", viewers}}},
	{"Deliver", []navEntry{
		{"campaigns", "Campaigns", "/console/campaigns", viewers},
		{"review", "Review", "/console/review", reviewers},
		{"placements", "Placements", "/console/placements", viewers},
		{"why", "Why no ad?", "/console/why", viewers},
	}},
	{"Measure", []navEntry{
		{"results", "Results", "/console/results", viewers},
		{"blocked", "Blocked articles", "/console/blocked", viewers},
		{"attribution", "Attribution", "/console/attribution", viewers},
		{"learning", "Learning", "/console/learning", viewers},
	}},
	{"Settings", []navEntry{
		{"sites", "Sites", "/console/sites", viewers},
		{"people", "People", "/console/people", admins},
		{"keys", "API keys", "/console/keys", admins},
		{"changes", "Changes", "/console/changes", admins},
	}},
}

func navigationFor(who *ad.Member) (groups []navGroup) {
	for _, group := range navigation {
		group.Entries = slices.DeleteFunc(slices.Clone(group.Entries), func(e navEntry) bool { return !e.access.admits(who) })
		if len(group.Entries) > 0 {
			groups = append(groups, group)
		}
	}
	return groups
}
