package browsertest_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/adloop/adloop/internal/browsertest"
)

func TestTheChecksNoticeAFaultyPage(t *testing.T) {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Security-Policy", "style-src 'none'")
		_, _ = io.WriteString(w, `<!doctype html><html lang="en"><title>Faults</title><p style="color:red">Text</p>
			<form><input name="q" value="old" title="Query"><button></button></form>
			<script>console.error("logged"); Promise.reject(Error("rejected")); throw Error("thrown")</script>`)
	}))
	defer site.Close()
	p := browsertest.Open(t)
	p.Goto(site.URL)
	p.Wait(`performance.getEntriesByName("first-contentful-paint").length`)
	before := p.LayoutShift()
	p.Eval(`document.querySelector("p").style.height = "200px"`)
	if after := p.LayoutShift(); before != 0 || after == 0 {
		t.Errorf("the shift went from %g to %g", before, after)
	}
	errors := strings.Join(p.Errors(), "\n")
	for _, want := range []string{"logged", "rejected", "thrown", "Content Security Policy"} {
		if !strings.Contains(errors, want) {
			t.Errorf("the errors lack %q: %s", want, errors)
		}
	}
	p.Type("input", "new")
	p.Follow("button")
	p.Want(`location.search`, "?q=new")
	p.SetHidden(true)
	p.SetHidden(false)
	if violations, checked := p.Violations(); !checked {
		t.Skip("needs axe-core")
	} else if !strings.Contains(strings.Join(violations, ""), "button-name") {
		t.Errorf("the violations are %q", violations)
	}
}
