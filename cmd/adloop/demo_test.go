package main

import (
	"bufio"
	"encoding/csv"
	"encoding/json"
	"math"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/adloop/adloop/internal/browsertest"
)

// A runningDemo is a server whose url is that of its console.
type runningDemo struct {
	*server
	site, db string
}

func startDemo(t *testing.T) runningDemo {
	d := runningDemo{server: &server{cmd: command(t.TempDir(), "demo", "--addr", "127.0.0.1:0")}}
	d.cmd.Env, d.cmd.Stderr = append(d.cmd.Env, "TMPDIR="+t.TempDir()), &d.log
	out, err := d.cmd.StdoutPipe()
	if err == nil {
		err = d.cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(d.kill)
	defer time.AfterFunc(5*time.Minute, func() { _ = d.cmd.Process.Kill() }).Stop()
	for lines := bufio.NewScanner(out); d.db == "" && lines.Scan(); {
		if line := regexp.MustCompile(`^  (Console|Site|Report) .* (\S+)$`).FindStringSubmatch(lines.Text()); line != nil {
			*map[string]*string{"Console": &d.url, "Site": &d.site, "Report": &d.db}[line[1]] = line[2]
		}
	}
	if d.db == "" {
		t.Fatal("the demo printed no addresses")
	}
	return d
}

func (d runningDemo) get(t *testing.T, path string) string {
	t.Helper()
	status, body, err := call(http.MethodGet, d.url+path, "", "")
	if err != nil || status != http.StatusOK {
		t.Fatalf("%s: status %d, %v", path, status, err)
	}
	return string(body)
}

// TestTheDemoOpensIntoAFullConsole inspects every page, and holds the console's exports against those of the commands.
func TestTheDemoOpensIntoAFullConsole(t *testing.T) {
	leaveRacesTo(t, "TestScripts/demo and TestConsole")
	t.Parallel()
	p := browsertest.Open(t)
	d := startDemo(t)
	v := &consoleVisit{Page: p, t: t, server: strings.TrimSuffix(d.url, "/console/"), inspected: map[string]bool{}}
	look := func(name, selector, phrase string) {
		t.Helper()
		p.Wait(`document.readyState == "complete" && !document.querySelector("[data-pending]")`)
		v.wantText(selector, phrase)
		v.inspect(name)
	}
	for _, page := range [][4]string{
		{"overview", "", ".entries", "waiting for review"},
		{"results", "results?campaign=seeds&days=7", ".plan", "planned by now"},
		{"creatives", "results/creatives?campaign=shoes", "main", "Edit for"},
		{"segments", "results/segments?campaign=shoes", "tbody", "subscribers"},
		{"delivery", "results/delivery", "#delivery", "house ad"},
		{"topics", "topics", ".tiles", "Topic 2"},
		{"blocked", "blocked", "#articles", "Earthquake kills dozens"},
		{"review", "review", "#draft", "to go"},
		{"rejected", "review?status=rejected", "#edits", "One word is too vague"},
		{"loop", "learning/clicks?show=versions", "#versions", "log loss"},
		{"what-if", "what-if", "#answer", "What really happened"},
		{"attribution", "attribution", "#channels", "shoes/click"},
	} {
		p.Goto(d.url + page[1])
		look(page[0], page[2], page[3])
	}
	v.inspectOtherPages()
	p.WantNoErrors("status of 404")
	p.Goto(d.url + "attribution")

	p.Eval(`document.querySelector("[name=period]").value = "all"`)
	p.Follow("main .button.primary")
	p.Wait(`document.querySelector("#channels")?.closest(".card").textContent.includes("all time")`)
	wantSameCredit(t, d.get(t, strings.TrimPrefix(p.Eval(`document.querySelector("[download]").href`).(string), d.url)),
		run(t, "", "attribute", "--db", d.db, "--brand", "Northwind", "--window", "30d", "--json"))

	berlin, _ := time.LoadLocation("Europe/Berlin")
	year, month, day := time.Now().In(berlin).Date()
	from, until := time.Date(year, month, day-3, 0, 0, 0, 0, berlin), time.Date(year, month, day-2, 0, 0, 0, 0, berlin)
	exported := d.get(t, "export/decisions?campaign=pans&from="+from.Format(time.DateOnly)+"&to="+from.Format(time.DateOnly))
	want := run(t, "", "export", "decisions", "--db", d.db, "--campaign", "pans", "--since", from.Format(time.RFC3339), "--until", until.Format(time.RFC3339))
	if exported != string(want) || strings.Count(exported, "\n") < 100 {
		t.Errorf("the console exports %d bytes of the log, and the command %d", len(exported), len(want))
	}

	p.Goto(d.site + "/runners/getting-started-with-trail-running")
	p.Wait(`document.querySelectorAll("[data-adloop-state=filled]").length == 2`)
	p.Screenshot("demo-site")
	p.WantNoErrors()
	if err := d.shutDown(); err != nil || d.log.Len() > 0 {
		t.Errorf("the demo ended with %v: %s", err, &d.log)
	}
	if _, err := os.Stat(d.db); err == nil {
		t.Error("the demo left its database")
	}
}

// wantSameCredit allows for the few readers who came in between.
func wantSameCredit(t *testing.T, exported string, printed []byte) {
	var want struct {
		Channels []struct {
			Channel string
			Share   float64
		}
	}
	rows, err := csv.NewReader(strings.NewReader(exported)).ReadAll()
	if err != nil || json.Unmarshal(printed, &want) != nil || len(rows) != 1+len(want.Channels) || len(rows) < 6 {
		t.Fatalf("%v: %s against %s", err, exported, printed)
	}
	shares := map[string]float64{}
	for _, row := range rows[1:] {
		shares[row[0]], _ = strconv.ParseFloat(row[3], 64)
	}
	for _, c := range want.Channels {
		if math.Abs(shares[c.Channel]-c.Share) > 0.02 {
			t.Errorf("%s has the share %g in the console, and %g from the command", c.Channel, shares[c.Channel], c.Share)
		}
	}
}
