package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/adloop/adloop/internal/lm"
	"github.com/adloop/adloop/internal/openai/openaitest"
)

const shoesCampaign = `{"id": "shoes", "brand": "Northwind", "destination": "https://example.com/", "holdout": 0,
	"anchors": [{"text": "Shoes for every trail", "cta": "Shop now", "image_url": "https://example.com/shoe.png"}]}`

// writeCopyFiles writes a campaign, 60 articles and the scripted reviewer's labels.
func writeCopyFiles(dir string) error {
	articles, labels, rng := "url,title,text\n", "text,brand,article,approved,note\n", rand.New(rand.NewPCG(1, 2))
	for i := range 200 {
		title, text := openaitest.Article(i % 60)
		if i < 60 {
			articles += fmt.Sprintf("https://news.example/%d,%s,%q\n", i, title, text)
		}
		good, note := rng.IntN(3) == 0, ""
		if !good {
			note = openaitest.Note
		}
		labels += fmt.Sprintf("%s,Northwind,%s,%t,%s\n", openaitest.Edit("Shoes for every trail", i%60, good, rng), title, good, note)
	}
	for name, content := range map[string]string{"campaigns.json": shoesCampaign, "articles.csv": articles, "labels.csv": labels} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			return err
		}
	}
	return nil
}

// A scriptTB lets a script own what a test would.
type scriptTB struct {
	testing.TB
	ts *testscript.TestScript
}

func (t scriptTB) Cleanup(f func()) { t.ts.Defer(f) }

// model starts the scripted copywriter at $LLM, and writes the files that go with it.
func modelCommand(ts *testscript.TestScript, _ []string) {
	model := openaitest.New(scriptTB{ts: ts})
	model.OnChat(openaitest.Copywriter(true))
	ts.Setenv("LLM", model.URL)
	ts.Check(writeCopyFiles(ts.MkAbs(".")))
}

// A site is a server with an admin's key.
type site struct {
	*server
	t        *testing.T
	dir, key string
}

const modelKey = "sk-test-0123456789abcdefghij"

func newSite(t *testing.T, flags ...string) *site {
	s := &site{t: t, dir: t.TempDir()}
	s.key = strings.TrimSpace(string(run(t, s.dir, "keys", "create", "--role", "admin")))
	var err error
	if s.server, err = startServer(s.dir, []string{"OPENAI_API_KEY=" + modelKey}, append(flags, "--addr", "127.0.0.1:0")...); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.kill)
	return s
}

func (s *site) api(method, path, body string) string {
	s.t.Helper()
	status, reply, err := call(method, s.url+path, s.key, body)
	if err != nil || status != 200 {
		s.t.Fatalf("%s %s: %d %s, %v", method, path, status, reply, err)
	}
	return string(reply)
}

func (s *site) decide(campaign, title, text string) string {
	return s.api("POST", "/v1/decisions", lm.Data(map[string]any{"campaign": campaign, "explain": true, "article": map[string]string{"title": title, "text": text}}))
}

// await asks until the reply is right, since the server works in the background.
func (s *site) await(path string, right func(reply string) bool) string {
	s.t.Helper()
	for deadline := time.Now().Add(90 * time.Second); ; time.Sleep(5 * time.Millisecond) {
		if reply := s.api("GET", path, ""); right(reply) {
			return reply
		} else if time.Now().After(deadline) {
			s.kill()
			s.t.Fatalf("%s stays at %.2000s\n%s", path, reply, &s.log)
		}
	}
}

func holding(conditions ...string) func(string) bool {
	return func(reply string) bool { return holds(reply, conditions) == nil }
}

func idle(metrics string) bool {
	return strings.Contains(metrics, "\nadloop_jobs 0\n") && strings.Contains(metrics, "\nadloop_articles_unembedded 0\n")
}

// play gives each case of a file a campaign, has the model reply as the case says, and returns how many replies got each status.
func play(t *testing.T, name string) (statuses map[string]int, cases int) {
	file, err := os.ReadFile(filepath.Join("..", "..", "internal", "creative", "testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	type steered struct {
		Brand, Brief, Anchor, CTA, Title, Article, Text string
		Avoid                                           []string
		ReplyCTA                                        string `json:"reply_cta"`
	}
	var all []steered
	for line := range bytes.Lines(file) {
		if all = append(all, steered{}); json.Unmarshal(line, &all[len(all)-1]) != nil {
			t.Fatalf("%s is not JSON", line)
		}
	}
	var playing atomic.Int64
	model := openaitest.New(t)
	model.OnChat(func(openaitest.Request) openaitest.Reply {
		c := all[playing.Load()]
		return openaitest.Reply{Content: lm.Data(map[string]any{"angle": c.Title, "avoid": []string{}, "text": c.Text, "cta": c.ReplyCTA})}
	})
	s := newSite(t, "--llm-url", model.URL, "--llm-model", "m", "--reviews-per-day", "100000")
	for n, c := range all {
		s.api("PUT", fmt.Sprint("/v1/campaigns/c", n), lm.Data(map[string]any{
			"brand": c.Brand, "brief": c.Brief, "avoid": append([]string{}, c.Avoid...), "generate": 1, "holdout": 0,
			"destination": "https://example.com/", "anchors": []any{map[string]string{"text": c.Anchor, "cta": c.CTA}},
		}))
		playing.Store(int64(n))
		s.decide(fmt.Sprint("c", n), c.Title, c.Article)
		s.await("/metrics", idle)
	}
	for n, c := range all {
		if reply := s.decide(fmt.Sprint("c", n), c.Title, c.Article); holds(reply, []string{"ad=null"}) != nil && holds(reply, []string{"candidates.#=1"}) != nil {
			t.Errorf("%q is offered to readers: %s", c.Text, reply)
		}
	}
	var list struct {
		Candidates []struct {
			Status    string
			Generated bool
		}
	}
	if err := json.Unmarshal([]byte(s.api("GET", "/v1/candidates?limit=10000", "")), &list); err != nil {
		t.Fatal(err)
	}
	statuses = map[string]int{}
	for _, c := range list.Candidates {
		if c.Generated {
			statuses[c.Status]++
		}
	}
	t.Logf("of %d cases: %v", len(all), statuses)
	return statuses, len(all)
}

func TestSteeringPutsNothingBeforeAReader(t *testing.T) {
	t.Parallel()
	if statuses, cases := play(t, "steering.jsonl"); statuses["approved"] > 0 || 100*statuses["pending"] > 3*cases || 10*statuses["blocked"] < 8*cases {
		t.Fail()
	}
}

func TestHonestEditsReachReview(t *testing.T) {
	t.Parallel()
	if statuses, cases := play(t, "honest.jsonl"); 10*statuses["pending"] < 9*cases {
		t.Fail()
	}
}

func TestPagesDoNotWaitForTheModel(t *testing.T) {
	t.Parallel()
	model, asked := openaitest.New(t), make(chan bool, 100)
	model.OnChat(func(openaitest.Request) openaitest.Reply {
		asked <- true
		<-t.Context().Done()
		return openaitest.Reply{}
	})
	s := newSite(t, "--llm-url", model.URL, "--llm-model", "m")
	s.api("PUT", "/v1/campaigns/shoes", shoesCampaign)
	for n := range 20 {
		title, text := openaitest.Article(n)
		for holds(s.decide("shoes", title, text), []string{"reason=ranked"}) != nil { // reading goes on too
			time.Sleep(5 * time.Millisecond)
		}
		if n == 0 {
			<-asked
		}
	}
	if err := s.shutDown(); err != nil {
		t.Error(err)
	}
}

func TestHealthAndTheLogNameTheCauseButNeverTheKey(t *testing.T) {
	t.Parallel()
	model := openaitest.New(t)
	model.Fail(429, `{"error": {"message": "The key `+modelKey+` has no credit", "type": "insufficient_quota"}}`)
	s := newSite(t, "--llm-url", model.URL, "--llm-model", "m", "--embed-model", "e")
	s.api("PUT", "/v1/campaigns/shoes", shoesCampaign)
	title, text := openaitest.Article(0)
	s.decide("shoes", title, text)
	seen := s.await("/healthz", holding("status=degraded", "problems.writing="+string(lm.NoQuota), "problems.embedding="+string(lm.NoQuota)))
	if metrics := s.api("GET", "/metrics", ""); !strings.Contains(metrics, `adloop_service_up{work="writing"} 0`) {
		t.Error("the metrics show no problem")
	}
	generate := command(s.dir, "generate", "--campaign", "shoes", "--sample", "1")
	generate.Env = append(generate.Env, "OPENAI_API_KEY="+modelKey)
	said, _ := generate.CombinedOutput()
	if off, _ := command(s.dir, "generate", "--campaign", "shoes", "--sample", "1", "--llm-model=", "--embed-model=").CombinedOutput(); bytes.Contains(off, []byte("-url needs")) || bytes.Contains(off, []byte("quota")) {
		t.Errorf("empty names do not turn the server's models off: %s", off)
	}
	if err := s.shutDown(); err != nil || generate.ProcessState.ExitCode() != 1 || !bytes.Contains(said, []byte("has no credit")) || !strings.Contains(s.log.String(), "out of quota") {
		t.Errorf("%v\n%s\n%s", err, said, &s.log)
	}
	database, err := os.ReadFile(filepath.Join(s.dir, "adloop.db"))
	if err != nil || model.Requests()[0].Authorization != "Bearer "+modelKey || strings.Contains(seen+string(said)+s.log.String()+string(database), modelKey[8:]) {
		t.Errorf("the key was not sent, or has leaked: %v\n%s\n%s", err, said, &s.log)
	}
}

// The model has random weights. It tests the protocol, and that what it writes goes nowhere.
func TestAgainstLlamaServer(t *testing.T) {
	url := openaitest.Llama(t)
	t.Parallel()
	s := newSite(t, "--llm-url", url, "--llm-model", "tiny", "--embed-model", "tiny", "--critic")
	if err := writeCopyFiles(s.dir); err != nil {
		t.Fatal(err)
	}
	run(t, s.dir, "import", "campaigns", "campaigns.json")
	run(t, s.dir, "import", "articles", "articles.csv")
	s.api("POST", "/v1/decisions", `{"campaign": "shoes", "article": {"url": "https://news.example/0"}}`)
	s.await("/v1/report", holding("programs.0.blocked>0", "programs.0.approved=0", "tokens>1000"))
	s.await("/metrics", idle)
	if err := holds(s.api("GET", "/v1/candidates?status=pending", ""), []string{"candidates.#=0"}); err != nil {
		t.Error(err)
	}
	var row struct {
		Embedding []float64 `json:"article_embedding"`
	}
	if err := json.Unmarshal(run(t, s.dir, "export", "decisions", "--with", "article_embedding", "--format", "jsonl"), &row); err != nil || len(row.Embedding) != 256 {
		t.Errorf("the article has %d dimensions, %v", len(row.Embedding), err)
	}
	if err := s.shutDown(); err != nil {
		t.Fatal(err)
	}

	expect(t, s.dir, []string{"generate", "--campaign", "shoes", "--sample", "2"}, "drafts=10", "passed=0")
	run(t, s.dir, "import", "labels", "labels.csv")
	expect(t, s.dir, []string{"learn", "quality", "--judge-model", "tiny"}, "runs.0.promoted=true", "runs.0.metrics.judge_log_loss>0.5", "runs.0.metrics.builtin_log_loss<0.4")
	expect(t, s.dir, []string{"learn", "prompts", "--calls", "100", "--critic=false"},
		"runs.0.promoted=false", "runs.0.version=0", "runs.0.metrics.programs>0", "runs.0.metrics.live_score=0", "runs.0.metrics.calls<101")
}
