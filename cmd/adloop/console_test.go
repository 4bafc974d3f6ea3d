package main

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/adloop/adloop/internal/browsertest"
)

// A consoleVisit is an ad manager's browser at a new server, with a tab for a reader of their site.
type consoleVisit struct {
	*browsertest.Page
	t           *testing.T
	reader      *browsertest.Page
	dir, server string
	site, shop  *httptest.Server
	pasted      sync.Map // what the pages of both hold, by path
	inspected   map[string]bool
}

// TestConsole does in the browser all that an ad manager does, from an empty database on.
func TestConsole(t *testing.T) {
	t.Parallel()
	browser := browsertest.Start(t)
	v := &consoleVisit{Page: browser.NewPage(t), t: t, dir: t.TempDir(), inspected: map[string]bool{}}
	v.reader = browser.NewPage(t)
	pages := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		pasted, _ := v.pasted.LoadOrStore(r.URL.Path, "")
		fmt.Fprintf(w, `<!doctype html><html lang="en"><title>A walk in the hills</title><h1>A walk in the hills</h1><div style="width:300px">%s</div>`, pasted)
	})
	v.site, v.shop = httptest.NewServer(pages), httptest.NewServer(pages)
	t.Cleanup(v.site.Close)
	t.Cleanup(v.shop.Close)

	v.firstRun(v.startEmptyServer())
	v.editTheCampaign()
	v.readAndBuy()
	v.findTheResults()
	v.useTheSettings()
	v.WantNoErrors("status of 422", "status of 400")
	v.reader.WantNoErrors()
}

func (v *consoleVisit) must(err error) {
	v.t.Helper()
	if err != nil {
		v.t.Fatal(err)
	}
}

// startEmptyServer returns the setup link that the server prints.
func (v *consoleVisit) startEmptyServer() string {
	cmd := command(v.dir, "serve", "--addr", "127.0.0.1:0")
	log, err := cmd.StderrPipe()
	v.must(err)
	v.must(cmd.Start())
	v.t.Cleanup((&server{cmd: cmd}).kill)
	defer time.AfterFunc(time.Minute, func() { _ = cmd.Process.Kill() }).Stop()
	for lines := bufio.NewScanner(log); lines.Scan(); {
		if link := regexp.MustCompile(`(http://\S+)/console/join\S+`).FindStringSubmatch(lines.Text()); link != nil {
			go io.Copy(io.Discard, log) //nolint:errcheck // it ends with the server
			v.server = link[1]
			return link[0]
		}
	}
	v.t.Fatal("the server printed no setup link")
	return ""
}

func (v *consoleVisit) fill(pairs ...string) {
	v.t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		v.Type(`[name="`+pairs[i]+`"]`, pairs[i+1])
	}
}

func (v *consoleVisit) submit(pairs ...string) {
	v.t.Helper()
	v.fill(pairs...)
	v.Follow("main form .primary")
}

func (v *consoleVisit) wantText(selector, phrase string) {
	v.t.Helper()
	if text := strings.Join(strings.Fields(v.Text(selector)), " "); !strings.Contains(text, phrase) {
		v.t.Errorf("%s lacks %q: %s", selector, phrase, text)
	}
}

func (v *consoleVisit) file(name string, content []byte) string {
	path := filepath.Join(v.dir, name)
	v.must(os.WriteFile(path, content, 0o600))
	return path
}

func (v *consoleVisit) firstRun(setupLink string) {
	v.Goto(v.server)
	v.inspect("sign-in")
	v.Goto(setupLink)
	v.inspect("setup")
	v.submit("name", "Ad Manager", "password", "three plain words")
	v.Want(`document.cookie`, "")
	for _, page := range []string{"campaigns", "results/delivery", "review", "blocked", "attribution", "placements"} {
		v.Goto(v.server + "/console/" + page)
		v.inspect("empty-" + strings.ReplaceAll(page, "/", "-"))
	}
	v.Goto(v.server + "/console/start")
	v.submit("host", v.site.URL+"/hills")
	v.inspect("start-campaign")
	v.submit("brand", "Northwind", "destination", v.shop.URL+"/landing", "anchors[0].text", "Shoes for every trail", "anchors[0].cta", "Shop now")
	v.submit("name", "Sidebar")
	v.inspect("start-snippet")
	v.pasted.Store("/hills", v.Text("#snippet"))
	v.Goto(v.server + "/console/placements")
	orders := v.Text("#order-snippet")
	v.pasted.Store("/landing", strings.Split(orders, "\n")[0])
	v.pasted.Store("/thanks", orders)
}

const markedUpText = `Shoes <b>for</b> <img src=x onerror=alert(1)> hills`

func (v *consoleVisit) editTheCampaign() {
	const drawn = `document.querySelector(".ad-preview").shadowRoot`
	v.Goto(v.server + "/console/campaigns/northwind")
	v.fill("anchors[0].text", markedUpText)
	v.Wait(fmt.Sprintf(`%s?.textContent.includes(%q)`, drawn, markedUpText))
	v.Upload(`[name="anchors[0].file"]`, v.file("logo.svg", []byte(`<svg xmlns="http://www.w3.org/2000/svg"/>`)))
	v.wantText(".fault", "SVG is not taken")
	v.Upload(`[name="anchors[0].file"]`, v.file("hills.png", hillsPicture()))
	v.Wait(drawn + `.querySelector("img")?.naturalWidth == 480`)
	for _, shape := range [][2]string{{"Banner", "90"}, {"Card", "250"}} {
		v.Eval(fmt.Sprintf(`{ const shape = document.getElementById("field-ad-0-layout"); shape.value = %q.toLowerCase(); shape.dispatchEvent(new Event("input", {bubbles: true})) }`, shape[0]))
		v.Wait(`document.querySelector(".ad-preview").offsetHeight == ` + shape[1])
	}

	v.Follow(`[value="add"]`)
	v.fill("priority", "101", "generate", "0", "max_impressions", "1000")
	v.Follow("#save")
	v.Want(`[...document.querySelectorAll("[aria-invalid]")].map(field => field.name)`, []string{"anchors[1].text", "priority"})
	v.inspect("campaign-faults")
	v.Follow(`[value="remove 1"]`)
	v.fill("priority", "10")
	v.Eval(`window.leaving = true`)
	v.Press("\r")
	v.Wait(`!window.leaving && document.readyState == "complete"`)
	v.wantText(".notice", "Saved.")
}

func (v *consoleVisit) readAndBuy() {
	const drawn = `document.querySelector("[data-adloop-placement]").shadowRoot`
	v.Goto(v.server + "/console/start")
	v.wantText(".waiting", "Waiting for the first ad")
	v.reader.Goto(v.site.URL + "/hills")
	v.reader.Wait(fmt.Sprintf(`%s?.textContent.includes(%q) && %[1]s.querySelector("img")?.naturalWidth == 480`, drawn, markedUpText))
	v.Wait(`document.querySelector("#seen time")`)
	v.waitForReport("viewable=1")
	v.reader.Click("[data-adloop-placement]")
	v.reader.Wait(`location.pathname == "/landing" && window.adloop`)
	v.reader.Goto(v.shop.URL + "/thanks")
	v.waitForReport("decisions=1", "impressions=1", "viewable=1", "clicks=1", "conversions=1", "conversion_value=59.9")
}

func (v *consoleVisit) waitForReport(conditions ...string) {
	v.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(200 * time.Millisecond) {
		if err := holds(string(run(v.t, v.dir, "report", "--json")), conditions); err == nil || time.Now().After(deadline) {
			v.must(err)
			return
		}
	}
}

func (v *consoleVisit) findTheResults() {
	v.Goto(v.server + "/console/campaigns")
	v.wantText("tbody", "Serving 1 of 1,000 1 100%")
	v.Follow(`tbody a[href^="/console/results"]`)
	for _, figure := range []string{"Impressions 1 ", "Clicks 1 ", "Conversions 1 ", "59.90"} {
		v.wantText(".stats", figure)
	}
	v.Goto(v.server + "/console/placements/sidebar")
	v.wantText(".stats", "Impressions 1 Viewable 1 Clicks 1 Conversions 1")
}

func (v *consoleVisit) useTheSettings() {
	v.Goto(v.server + "/console/import")
	template := v.Eval(`fetch("/console/import/template.csv").then(reply => reply.text())`).(string)
	v.Upload(`[name="file"]`, v.file("campaigns.csv", []byte(template+"northwind,Northwind,https://example.com,Shoes for hills"+strings.Repeat(",", 26)+"\n")))
	v.submit()
	v.inspect("import-plan")
	v.Follow("#confirm")
	v.wantText(".notice", "Imported 3 campaigns")

	v.Follow("tbody .switch")
	v.Follow("tbody .switch")
	v.Follow("tbody tr:nth-child(2) .switch")
	v.wantText(".notice", "Northwind is paused")
	v.reader.Goto(v.site.URL + "/hills")
	v.reader.Wait(`document.querySelector("[data-adloop-state=empty]")`)
	v.Goto(v.server + "/console/why")
	v.Follow("tbody .button")
	v.wantText("#answer", "The campaign is paused.")
	v.inspect("why-answer")

	v.Goto(v.server + "/console/people")
	v.submit("name", "Copy Editor")
	v.inspect("people-invited")
	v.Goto(v.server + "/console/keys")
	v.submit("name", "Dashboards")
	v.inspect("keys-made")

	v.Resize(375, 900)
	v.Click(".menu-button")
	v.inspect("menu")
	v.Follow(`[action="/console/sign-out"] button`)
	v.submit("name", "ad manager", "password", "three plain words")
	v.wantText("h1", "Overview")
}
