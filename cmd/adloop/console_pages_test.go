package main

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/adloop/adloop/internal/browsertest"
)

// oneOfAKind matches the part of a path that tells apart pages that are made alike.
var oneOfAKind = regexp.MustCompile(`^(/console/(?:campaigns|placements|review|learning))/.+`)

func kindOfPage(link string) string {
	path, _, _ := strings.Cut(link, "?")
	return oneOfAKind.ReplaceAllString(path, "$1/one")
}

// inspectOtherPages goes wherever a link leads, and inspects one page of each kind that has not been inspected.
func (v *consoleVisit) inspectOtherPages() {
	visited := map[string]bool{}
	for queue := []any{"/console/", "/console/start", "/console/nowhere"}; len(queue) > 0; queue = queue[1:] {
		link := queue[0].(string)
		kind := kindOfPage(link)
		if visited[kind] || strings.Contains(kind, "/export/") {
			continue
		}
		visited[kind] = true
		if v.Goto(v.server + link); !v.inspected[kind] {
			v.inspect(cmp.Or(strings.ReplaceAll(strings.TrimPrefix(kind, "/console/"), "/", "-"), "overview"))
		}
		queue = append(queue, v.Eval(`[...document.querySelectorAll('a[href^="/console/"]:not([download])')].map(a => a.pathname + a.search)`).([]any)...)
	}
	if len(visited) < 25 {
		v.t.Errorf("only these pages were found: %v", visited)
	}
}

// inspect checks the page for accessibility in both colour schemes, and that a phone need not scroll it sideways.
func (v *consoleVisit) inspect(name string) {
	v.t.Helper()
	v.inspected[kindOfPage(v.Eval(`location.pathname`).(string))] = true
	check := func(look string, rules ...string) {
		v.t.Helper()
		violations, _ := v.Violations(rules...)
		for _, violation := range violations {
			v.t.Errorf("%s, %s: %s", name, look, violation)
		}
	}
	show := func(look string, width int, dark bool) {
		v.t.Helper()
		v.Resize(width, 900)
		v.SetDark(dark)
		v.Want(fmt.Sprintf(`document.documentElement.scrollWidth > innerWidth ? "%s, %s, is too wide" : ""`, name, look), "")
		v.Screenshot("console-" + name + "-" + look)
	}
	// On a phone, only the menu and roomy tables are other than they are on a desktop.
	if show("phone", 375, false); v.Eval(`!!document.querySelector(".roomy, :popover-open")`) == true {
		check("phone")
	}
	show("dark", 1280, true)
	check("dark", browsertest.ColourRules...)
	show("light", 1280, false)
	check("light")
}
