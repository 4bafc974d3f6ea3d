package browsertest

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
)

// patience is the longest that one step may take.
const patience = 45 * time.Second

// A Page is a tab with its own cookies and storage. Selectors are CSS, and scripts are JavaScript expressions, which may give a promise.
type Page struct {
	t   testing.TB
	ctx context.Context

	mu     sync.Mutex
	errors []string
}

// NewPage opens a blank page of 1280 by 900 pixels until the test ends.
func (b *Browser) NewPage(t testing.TB) *Page {
	t.Helper()
	p := &Page{t: t}
	ctx, cancel := chromedp.NewContext(b.ctx, chromedp.WithNewBrowserContext(), chromedp.WithListener(p.noteError))
	t.Cleanup(cancel)
	p.ctx = ctx
	p.must(chromedp.Do(ctx)) // the tab lives as long as the context of its first step
	p.Resize(1280, 900)
	p.SetDark(false)
	return p
}

func (p *Page) must(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

func try[T any](p *Page, action chromedp.Action[T]) (T, error) {
	ctx, cancel := context.WithTimeout(p.ctx, patience)
	defer cancel()
	return chromedp.Run(ctx, action)
}

func run[T any](p *Page, step string, action chromedp.Action[T]) T {
	p.t.Helper()
	result, err := try(p, action)
	if err != nil {
		p.t.Fatalf("%.300s: %v", step, err)
	}
	return result
}

func send[P, R any](p *Page, command cdp.Command[P, R], params P) R {
	p.t.Helper()
	return run(p, command.Method, func(ctx context.Context, t *chromedp.Target) (R, error) { return cdp.Call(ctx, t, command, params) })
}

// Do runs steps that have no method here.
func (p *Page) Do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	run(p, "a step", chromedp.Steps(steps...))
}

// Goto loads a URL.
func (p *Page) Goto(url string) {
	p.t.Helper()
	run(p, url, chromedp.Navigate(url))
}

// Click clicks the middle of an element with the mouse, once it is visible.
func (p *Page) Click(selector string) {
	p.t.Helper()
	run(p, "clicking "+selector, chromedp.Click(chromedp.CSS(selector)))
}

// Follow clicks a link or a form's button, and waits for the next page to load.
func (p *Page) Follow(selector string) {
	p.t.Helper()
	p.Eval(`window.leaving = true`)
	p.Click(selector)
	p.Wait(`!window.leaving && document.readyState == "complete"`)
}

// Type types into a field, in place of what it holds.
func (p *Page) Type(selector, text string) {
	p.t.Helper()
	run(p, "finding "+selector, chromedp.Focus(chromedp.CSS(selector)))
	p.Eval(`document.activeElement.value = ""`)
	p.Press(text)
}

// Press presses keys where the focus is. Package chromedp/kb names those that are not letters.
func (p *Page) Press(keys string) {
	p.t.Helper()
	run(p, "pressing "+keys, chromedp.KeyEvent(keys))
}

// Upload chooses a file in a file field.
func (p *Page) Upload(selector, path string) {
	p.t.Helper()
	run(p, "uploading to "+selector, chromedp.SetUploadFiles(chromedp.CSS(selector), []string{path}))
}

func evaluate(script string) chromedp.Action[any] {
	return chromedp.Evaluate[any](script, chromedp.EvalAwaitPromise)
}

// Eval returns a script's value as encoding/json would decode it.
func (p *Page) Eval(script string) any {
	p.t.Helper()
	return run(p, script, evaluate(script))
}

// Text returns the text that an element shows.
func (p *Page) Text(selector string) string {
	p.t.Helper()
	return run(p, "reading "+selector, chromedp.Text(chromedp.CSS(selector)))
}

// Want reports an error, and goes on, unless a script's value and want are the same as JSON.
func (p *Page) Want(script string, want any) {
	p.t.Helper()
	got, _ := json.Marshal(p.Eval(script)) // it came from JSON
	wanted, err := json.Marshal(want)
	if p.must(err); string(got) != string(wanted) {
		p.t.Errorf("%.300s\n got %s\nwant %s", script, got, wanted)
	}
}

// Wait waits, across navigations, until a condition holds.
func (p *Page) Wait(condition string) {
	p.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(25 * time.Millisecond) {
		holds, err := try(p, evaluate(fmt.Sprintf("Promise.resolve(%s).then(Boolean)", condition)))
		if holds == true {
			return
		}
		if time.Now().After(deadline) {
			text, _ := try(p, evaluate(`location.href + "\n" + document.body?.innerText`)) // only a hint
			p.t.Fatalf("waited in vain for %s (last error: %v; the page's errors: %q) at %.1000v", condition, err, p.Errors(), text)
		}
	}
}

// BeforeEachPage runs a script at the start of every later document.
func (p *Page) BeforeEachPage(script string) {
	p.t.Helper()
	send(p, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: script})
}

// Resize sets the size of the viewport.
func (p *Page) Resize(width, height int) {
	p.t.Helper()
	p.Do(chromedp.EmulateViewport(int64(width), int64(height)))
}

// SetDark sets the colour scheme that the reader prefers.
func (p *Page) SetDark(dark bool) {
	p.t.Helper()
	scheme := &emulation.MediaFeature{Name: "prefers-color-scheme", Value: "light"}
	if dark {
		scheme.Value = "dark"
	}
	send(p, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{scheme}})
}

// SetHidden minimises or restores the page's window.
func (p *Page) SetHidden(hidden bool) {
	p.t.Helper()
	bounds := &browser.Bounds{WindowState: browser.WindowStateNormal}
	if hidden {
		bounds.WindowState = browser.WindowStateMinimized
	}
	window := send(p, browser.GetWindowForTarget, browser.GetWindowForTargetParams{})
	send(p, browser.SetWindowBounds, browser.SetWindowBoundsParams{WindowID: window.WindowID, Bounds: bounds})
	p.Wait(fmt.Sprint("document.hidden == ", hidden))
}
