package main

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

var eventTypes = []string{"impression", "viewable", "click", "conversion"}

// A load is a crowd of readers, with a record of what the server has acknowledged to them.
type load struct {
	t        *testing.T
	dir, key string
	answered atomic.Int64

	mu    sync.Mutex
	acked map[string]*visit // by request id
}

type visit struct {
	candidate   string
	sent, acked [4]bool // by event type
}

func newLoad(t *testing.T) *load {
	l := &load{t: t, dir: t.TempDir(), acked: map[string]*visit{}}
	l.key = strings.TrimSpace(string(run(t, l.dir, "keys", "create", "--role", "server")))
	l.write("campaigns.csv", []byte("id,brand,destination,text\nshoes,Northwind,https://example.com/,Light shoes\nshoes,,,Tough boots\nshoes,,,Warm socks\n"))
	run(t, l.dir, "import", "campaigns", "campaigns.csv")
	return l
}

func (l *load) write(name string, content []byte) {
	if err := os.WriteFile(filepath.Join(l.dir, name), content, 0o600); err != nil {
		l.t.Fatal(err)
	}
}

// start runs a server with readers, who go on until it ends. wait waits for them.
func (l *load) start(readers int, pause time.Duration) (s *server, wait func()) {
	s, err := startServer(l.dir, nil, "--addr", "127.0.0.1:0")
	if err != nil {
		l.t.Fatal(err)
	}
	var crowd sync.WaitGroup
	for range readers {
		crowd.Go(func() {
			for l.read(s.url) {
				time.Sleep(pause)
			}
		})
	}
	l.t.Cleanup(func() {
		s.kill()
		crowd.Wait()
	})
	return s, crowd.Wait
}

// read asks for an ad and reports events, and says whether the server is still there.
func (l *load) read(url string) bool {
	var d struct {
		RequestID     string `json:"request_id"`
		ImpressionURL string `json:"impression_url"`
		Unlogged      bool
		Ad            struct {
			CandidateID string `json:"candidate_id"`
		}
	}
	status, reply, err := call("POST", url+"/v1/decisions", l.key, fmt.Sprintf(`{"campaign": "shoes", "user": {"segment": "s%d"}}`, rand.IntN(3)))
	if err != nil {
		return false
	} else if err := json.Unmarshal(reply, &d); err != nil || status != http.StatusOK || d.ImpressionURL == "" || d.Unlogged {
		l.t.Errorf("a decision got status %d: %s", status, reply)
		return false
	}
	v := &visit{candidate: d.Ad.CandidateID}
	l.mu.Lock()
	if l.acked[d.RequestID] != nil {
		l.t.Errorf("request id %s was given out twice", d.RequestID)
	}
	l.acked[d.RequestID] = v
	l.mu.Unlock()
	l.answered.Add(1)

	for event, name := range eventTypes[:rand.IntN(len(eventTypes)+1)] {
		if v.sent[event] = true; name == "impression" {
			status, reply, err = call("GET", d.ImpressionURL, "", "")
		} else { // twice, as a caller who retries does
			status, reply, err = call("POST", url+"/v1/events", l.key, fmt.Sprintf(`{"events": [{"request_id": %q, "type": %q}, {"request_id": %[1]q, "type": %[2]q}]}`, d.RequestID, name))
		}
		if err != nil {
			return false
		} else if status >= 300 || name != "impression" && holds(string(reply), []string{"accepted=1", "duplicates=1"}) != nil {
			l.t.Errorf("a %s got status %d: %s", name, status, reply)
			return false
		}
		v.acked[event] = true
	}
	return true
}

func (l *load) awaitDecisions(more int64) {
	target, deadline := l.answered.Load()+more, time.Now().Add(time.Minute)
	for l.answered.Load() < target {
		if l.t.Failed() || time.Now().After(deadline) {
			l.t.Fatal("the server stopped deciding")
		}
		time.Sleep(time.Millisecond)
	}
}

// check compares the export with what was acknowledged, and the report with the export. It returns the number of rows.
func (l *load) check() int {
	rows, err := csv.NewReader(bytes.NewReader(run(l.t, l.dir, "export", "decisions", "--campaign", "shoes"))).ReadAll()
	if err != nil {
		l.t.Fatal(err)
	}
	header, rows := rows[0], rows[1:]
	seen, totals := map[string]bool{}, [4]int{}
	for _, row := range rows {
		cell := func(name string) string { return row[slices.Index(header, name)] }
		id, v := cell("request_id"), l.acked[cell("request_id")]
		if v == nil { // logged, but its answer never arrived
			v = &visit{candidate: cell("candidate_id")}
		}
		if seen[id] || v.candidate != cell("candidate_id") {
			l.t.Fatalf("decision %s is there twice, or with another ad than was served", id)
		}
		seen[id] = true
		for event, name := range eventTypes {
			logged := cell(name) == "1"
			if v.acked[event] && !logged || logged && !v.sent[event] {
				l.t.Fatalf("the %s of %s: sent %t, acknowledged %t, logged %t", name, id, v.sent[event], v.acked[event], logged)
			} else if logged {
				totals[event]++
			}
		}
	}
	for id := range l.acked {
		if !seen[id] {
			l.t.Fatalf("decision %s was acknowledged and is lost", id)
		}
	}
	expect(l.t, l.dir, []string{"report", "--campaign", "shoes"}, fmt.Sprint("decisions=", len(rows)), fmt.Sprint("impressions=", totals[0]),
		fmt.Sprint("viewable=", totals[1]), fmt.Sprint("clicks=", totals[2]), fmt.Sprint("conversions=", totals[3]), "conversions>0")
	return len(rows)
}

func TestKillingTheServerLosesNothing(t *testing.T) {
	t.Parallel()
	l := newLoad(t)
	for range 20 {
		s, wait := l.start(connections, 0)
		l.awaitDecisions(100)
		time.Sleep(rand.N(100 * time.Millisecond))
		s.kill()
		wait()
	}
	t.Logf("%d decisions were acknowledged, of %d logged", len(l.acked), l.check())
}

func TestShutdownAnswersEveryRequestThatItLogs(t *testing.T) {
	needSignals(t)
	t.Parallel()
	l := newLoad(t)
	s, wait := l.start(connections, 0)
	l.awaitDecisions(300)
	if err := s.shutDown(); err != nil {
		t.Fatal(err)
	}
	wait()
	if logged := l.check(); logged != len(l.acked) {
		t.Errorf("%d decisions were logged, and %d answered", logged, len(l.acked))
	}
}

const longImport = 40_000

func TestAnImportBesideAServerTakesTurnsAndCanBeCompleted(t *testing.T) {
	t.Parallel()
	l := newLoad(t)
	l.write("log.csv", madeUp("decisions", longImport, 1, false))
	s, wait := l.start(4, 10*time.Millisecond)
	l.awaitDecisions(20)

	first := command(l.dir, "import", "decisions", "log.csv")
	if err := first.Start(); err != nil {
		t.Fatal(err)
	}
	for deadline := time.Now().Add(time.Minute); command(l.dir, "report", "--campaign", "old").Run() != nil && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
	}
	_ = first.Process.Kill() // after its first turn
	_ = first.Wait()

	expect(t, l.dir, []string{"import", "decisions", "log.csv"}, "imported>0", "unchanged>0")
	expect(t, l.dir, []string{"report", "--campaign", "old"}, fmt.Sprint("decisions=", longImport), fmt.Sprint("impressions=", longImport))
	if err := s.shutDown(); err != nil {
		t.Fatal(err)
	}
	wait()
	l.check()
}
