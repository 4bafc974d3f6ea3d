package main

import (
	"cmp"
	"fmt"
	"strings"
)

// inspectEveryPage goes wherever a link leads, once for each path.
func (v *consoleVisit) inspectEveryPage() {
	seen := map[string]bool{"/console/campaigns/newsletter": true, "/console/campaigns/northwind": true} // like trail-shoes
	for queue := []any{"/console/", "/console/start", "/console/nowhere"}; len(queue) > 0; queue = queue[1:] {
		link := queue[0].(string)
		path, _, _ := strings.Cut(link, "?")
		if seen[path] || strings.Contains(path, "/export/") {
			continue
		}
		seen[path] = true
		v.Goto(v.server + link)
		v.inspect(cmp.Or(strings.ReplaceAll(strings.TrimPrefix(path, "/console/"), "/", "-"), "overview"))
		queue = append(queue, v.Eval(`[...document.querySelectorAll('a[href^="/console/"]:not([download])')].map(a => a.pathname + a.search)`).([]any)...)
	}
	if len(seen) < 25 {
		v.t.Errorf("only these pages were found: %v", seen)
	}
}

// inspect checks the page for accessibility in both colour schemes, and that a phone need not scroll it sideways.
func (v *consoleVisit) inspect(name string) {
	v.t.Helper()
	for _, scheme := range []string{"dark", "light"} {
		v.SetDark(scheme == "dark")
		for _, device := range []string{"phone", "desktop"} {
			v.Resize(map[string]int{"phone": 375, "desktop": 1280}[device], 900)
			v.Want(fmt.Sprintf(`document.documentElement.scrollWidth > innerWidth ? "%s is too wide for a %s" : ""`, name, device), "")
			// On a phone, only the menu and roomy tables are other than they are on a desktop.
			if device == "desktop" || scheme == "light" && v.Eval(`!!document.querySelector(".roomy, :popover-open")`) == true {
				violations, _ := v.Violations()
				for _, violation := range violations {
					v.t.Errorf("%s, %s %s: %s", name, scheme, device, violation)
				}
			}
			v.Screenshot(strings.Join([]string{"console", name, device, scheme}, "-"))
		}
	}
}
