package cli

import (
	"slices"
	"testing"
)

func TestDocsLinksLeadSomewhere(t *testing.T) {
	pages := readManual(t)
	for name, page := range pages {
		for _, link := range page.links {
			if _, err := follow(pages, name, link); err != nil {
				t.Errorf("%s links to %s: %v", name, link, err)
			}
		}
		if name != "README.md" && !slices.Contains(pages["README.md"].links, name) {
			t.Errorf("README.md does not link to %s", name)
		}
	}
}
