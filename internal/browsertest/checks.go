package browsertest

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/adloop/adloop/internal/testdata"
)

func (p *Page) noteError(event any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch e := event.(type) {
	case *runtime.EventExceptionThrown:
		p.errors = append(p.errors, (&chromedp.ExceptionError{ExceptionDetails: e.ExceptionDetails}).Error())
	case *runtime.EventConsoleAPICalled:
		if e.Type == "error" && len(e.Args) > 0 {
			p.errors = append(p.errors, fmt.Sprintf("console.error: %s%s", e.Args[0].Value, e.Args[0].Description))
		}
	case *log.EventEntryAdded:
		if e.Entry.Level == "error" && !strings.HasSuffix(e.Entry.URL, "/favicon.ico") {
			p.errors = append(p.errors, e.Entry.Text+" "+e.Entry.URL)
		}
	}
}

// Errors returns and forgets the page's uncaught exceptions and rejections, console errors, breaches of its policy and failed requests.
func (p *Page) Errors() []string {
	_, _ = try(p, evaluate("0")) // earlier events arrive before its answer
	p.mu.Lock()
	defer p.mu.Unlock()
	errors := p.errors
	p.errors = nil
	return errors
}

// WantNoErrors reports each of Errors that holds none of the expected words.
func (p *Page) WantNoErrors(expected ...string) {
	p.t.Helper()
	for _, text := range p.Errors() {
		if !slices.ContainsFunc(expected, func(words string) bool { return strings.Contains(text, words) }) {
			p.t.Errorf("the page has an error: %s", text)
		}
	}
}

// LayoutShift returns the sum of the document's layout shifts. Unlike the web vital, it includes those after input.
func (p *Page) LayoutShift() float64 {
	p.t.Helper()
	return run(p, "measuring layout shift", chromedp.Evaluate[float64](`(async () => {
		for (let i = 0; i < 3; i++) await new Promise(requestAnimationFrame);
		const observer = new PerformanceObserver(() => {});
		observer.observe({type: "layout-shift", buffered: true});
		return observer.takeRecords().reduce((sum, shift) => sum + shift.value, 0);
	})()`, chromedp.EvalAwaitPromise))
}

// Screenshot saves the whole page as NAME.png in the folder $ADLOOP_TEST_SCREENSHOTS, if that is set.
func (p *Page) Screenshot(name string) {
	p.t.Helper()
	if dir := os.Getenv("ADLOOP_TEST_SCREENSHOTS"); dir != "" {
		p.must(os.MkdirAll(dir, 0o750))
		p.must(os.WriteFile(filepath.Join(dir, name+".png"), run(p, "a screenshot", chromedp.FullScreenshot(100)), 0o600))
	}
}

// ColourRules are those of axe-core that a page can break by its colours alone.
var ColourRules = []string{"color-contrast", "link-in-text-block"}

// Violations returns what axe-core finds serious or critical in the page, by some of its rules or else by all.
// Without `npm ci` it fails the test in CI, and elsewhere says so and returns false.
func (p *Page) Violations(rules ...string) (violations []string, checked bool) {
	p.t.Helper()
	axe, err := os.ReadFile(filepath.Join(testdata.Checkout(p.t), "node_modules", "axe-core", "axe.min.js"))
	if err != nil && os.Getenv("CI") == "" {
		p.t.Log("accessibility is unchecked: it needs axe-core, which npm ci installs")
		return nil, false
	}
	p.must(err)
	if p.Eval(`"axe" in window`) == false {
		run(p, "loading axe-core", evaluate(string(axe)+";0"))
	}
	only := "undefined"
	if len(rules) > 0 {
		only = `["` + strings.Join(rules, `","`) + `"]`
	}
	// Preloading would fetch style sheets, which the page's policy may forbid.
	return run(p, "axe-core", chromedp.Evaluate[[]string](`axe.run({resultTypes: ["violations"], preload: false, runOnly: `+only+`}).then(result =>
		result.violations.filter(v => v.impact == "serious" || v.impact == "critical").map(v =>
			location.pathname + ": " + v.id + " at " + v.nodes.slice(0, 5).map(node => node.target).join("; ") + "\n" + v.nodes[0].failureSummary))`,
		chromedp.EvalAwaitPromise)), true
}

// CheckAccessibility reports each of Violations as an error.
func (p *Page) CheckAccessibility() {
	p.t.Helper()
	violations, _ := p.Violations()
	for _, violation := range violations {
		p.t.Error(violation)
	}
}
