package main

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/adloop/adloop/internal/storetest"
)

// A keptSite has a campaign, a key, and a decision for each hour of the last 40 days.
type keptSite struct {
	*testing.T
	dir, db, key string
}

const keptDecisions = 40 * 24

func newKeptSite(t *testing.T) *keptSite {
	s := &keptSite{T: t, dir: t.TempDir(), db: storetest.New(t)}
	log := "request_id,timestamp,campaign_id,creative_text,impression,click\n"
	for n := range keptDecisions {
		log += fmt.Sprintf("r%d,%s,shoes,Walk further,1,%d\n", n, time.Now().Add(-time.Duration(n)*time.Hour).Format(time.RFC3339), n%2)
	}
	for name, content := range map[string]string{
		"decisions.csv":   log,
		"campaigns.jsonl": `{"id": "shoes", "brand": "Northwind", "destination": "https://example.com/", "generate": 0, "anchors": [{"text": "Walk further"}]}`,
	} {
		s.must(os.WriteFile(filepath.Join(s.dir, name), []byte(content), 0o600))
	}
	s.adloop("import", "campaigns", "campaigns.jsonl")
	s.adloop("import", "decisions", "decisions.csv")
	s.key = s.field(s.adloop("keys", "create", "--role", "admin", "--json"), "key")
	return s
}

func (s *keptSite) must(err error) {
	if s.Helper(); err != nil {
		s.Fatal(err)
	}
}

func (s *keptSite) adloop(args ...string) []byte {
	return run(s.T, s.dir, append(args, "--db", s.db)...)
}

func (s *keptSite) field(reply []byte, path string) string {
	value, err := lookUp(string(reply), path)
	s.must(err)
	return value
}

// serve starts two servers on Postgres, and one on SQLite.
func (s *keptSite) serve(args ...string) (servers []*server) {
	for len(servers) == 0 || len(servers) == 1 && storetest.OnPostgres() {
		started, err := startServer(s.dir, nil, append(args, "--db", s.db, "--addr", "127.0.0.1:0")...)
		s.must(err)
		s.Cleanup(started.kill)
		servers = append(servers, started)
	}
	return servers
}

func (s *keptSite) eventually(what string, holds func() bool) {
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(20 * time.Millisecond) {
		if s.Helper(); time.Now().After(deadline) {
			s.Fatalf("never: %s", what)
		}
	}
}

func TestServersArchiveWhatTheyNeedNotRetain(t *testing.T) {
	t.Parallel()
	s := newKeptSite(t)
	before := s.adloop("export", "decisions")
	if _, err := startServer(s.dir, nil, "--db", s.db, "--addr", "127.0.0.1:0", "--retain", "1h"); err == nil || !strings.Contains(err.Error(), "at least 1d") {
		t.Errorf("too short a retention: %v", err)
	}
	servers := s.serve("--retain", "20d", "--archive-dir", "kept")
	s.eventually("archived", func() bool {
		_, reply, err := call("GET", servers[0].url+"/v1/changes", s.key, "")
		return err == nil && bytes.Contains(reply, []byte("archived decisions"))
	})
	var logs string
	for _, server := range servers {
		s.must(server.shutDown())
		logs += server.log.String()
	}
	if strings.Count(logs, "archived decisions") != 1 || strings.Contains(logs, "ERROR") {
		t.Errorf("one server should have archived:\n%s", logs)
	}
	// Whole days go, or on Postgres whole weeks.
	expect(t, s.dir, []string{"backup", "site.bak", "--db", s.db}, fmt.Sprint("rows.decisions>", 20*24-1), fmt.Sprint("rows.decisions<", 27*24+2), "archives>12")
	if !bytes.Equal(s.adloop("export", "decisions"), before) {
		t.Error("the export has changed")
	}
	expect(t, s.dir, []string{"check", "--db", s.db}, "ok=true", fmt.Sprint("decisions=", keptDecisions))
}

func TestRunningServersFollowTheSigningKeys(t *testing.T) {
	t.Parallel()
	s := newKeptSite(t)
	servers := s.serve()
	link := func(from *server) string {
		_, reply, err := call("POST", from.url+"/v1/decisions", s.key, `{"campaign": "shoes"}`)
		s.must(err)
		return strings.TrimPrefix(s.field(reply, "click_url"), from.url)
	}
	answer := func(link string, status int) func() bool {
		return func() bool {
			for _, server := range servers {
				if got, _, err := call("GET", server.url+link, "", ""); err != nil || got != status {
					return false
				}
			}
			return true
		}
	}
	old, leaked := link(servers[0]), s.field(s.adloop("signing-keys", "list", "--json"), "keys.0.id")
	s.adloop("signing-keys", "rotate")
	if !answer(old, http.StatusFound)() || !answer(link(servers[0]), http.StatusFound)() {
		t.Fatal("rotating broke a link")
	}
	s.adloop("signing-keys", "drop", leaked)
	s.eventually("the dropped key's link is refused", answer(old, http.StatusForbidden))
	for _, server := range servers {
		if !answer(link(server), http.StatusFound)() {
			t.Error("a new link is refused")
		}
	}
}
