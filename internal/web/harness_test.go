package web_test

import (
	"bytes"
	"crypto/sha256"
	"database/sql"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/engine"
	"github.com/adloop/adloop/internal/fetch"
	"github.com/adloop/adloop/internal/store"
	"github.com/adloop/adloop/internal/storetest"
	"github.com/adloop/adloop/internal/web"
)

const (
	destination = "https://shop.example/shoes?from=ad"
	defaultText = "Shoes made for every day"
	lockWait    = 200 * time.Millisecond
)

var roles = []ad.Role{ad.Admin, ad.Server, ad.Reviewer, ad.Viewer}

// An api is a server on a real store, with a key of each role. Its clock and its jobs move only when a test says so.
type api struct {
	*testing.T
	path      string
	configure func(*web.Config)
	keys      map[ad.Role]string
	clock     atomic.Int64
	server    atomic.Pointer[web.Server]
	front     *httptest.Server
}

func newAPI(t *testing.T) *api { return newAPIWith(t, func(*web.Config) {}) }

func newAPIWith(t *testing.T, configure func(*web.Config)) *api {
	a := &api{T: t, path: storetest.New(t), configure: configure, keys: map[ad.Role]string{}}
	a.setTime("2027-03-01T12:00:00Z")
	a.restart()
	a.front = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { a.server.Load().ServeHTTP(w, r) }))
	a.front.Client().CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	a.front.Client().Transport.(*http.Transport).MaxIdleConnsPerHost = 64
	t.Cleanup(func() {
		a.front.Close()
		a.must(a.server.Load().Store.Close())
	})
	for _, role := range roles {
		secret, key, err := ad.NewKey(role, "", a.now())
		a.must(err)
		a.must(a.server.Load().Store.AddKey(t.Context(), key))
		a.keys[role] = secret
	}
	return a
}

// restart starts a new server on the same database and address.
func (a *api) restart() {
	if old := a.server.Load(); old != nil {
		a.must(old.Store.Close())
	}
	db, err := store.Open(a.Context(), a.path, store.Options{Create: true, Throwaway: true, LockWait: lockWait})
	a.must(err)
	config := web.Config{Store: db, Version: "test"}
	config.SigningKey, err = db.StartServing(a.Context(), time.Minute)
	a.must(err)
	var mu sync.Mutex
	rng := rand.New(rand.NewPCG(1, uint64(a.clock.Load())))
	config.Engine, err = engine.New(a.Context(), db, engine.Options{
		ReviewsPerDay: engine.DefaultReviewsPerDay, Now: a.now,
		NewFetcher: func(allowed func(string) bool) engine.Fetcher { return fetch.New(allowed) },
		Random: func() uint64 {
			mu.Lock()
			defer mu.Unlock()
			return rng.Uint64()
		},
	})
	a.must(err)
	a.configure(&config)
	a.server.Store(web.New(config))
}

// now ticks a microsecond each time it is read, so that request ids keep their order.
func (a *api) now() time.Time { return time.UnixMicro(a.clock.Add(1)) }

func (a *api) setTime(text string) {
	at, err := time.Parse(time.RFC3339, text)
	a.must(err)
	a.clock.Store(at.UnixMicro())
}

func (a *api) pass(d time.Duration) { a.clock.Add(d.Microseconds()) }

func (a *api) work() {
	a.Helper()
	a.must(a.server.Load().Engine.Work(a.Context()))
}

func (a *api) must(err error) {
	a.Helper()
	if err != nil {
		a.Fatal(err)
	}
}

type response struct {
	*testing.T
	call   string
	status int
	header http.Header
	body   []byte
	json   any
}

// send makes a call such as "GET /v1/report", with headers as name and value, and holds the reply to /openapi.json.
// A role without a key, such as "", sends none. It may be called from any goroutine.
func (a *api) send(role ad.Role, call, body string, headers ...string) *response {
	a.Helper()
	method, target, _ := strings.Cut(call, " ")
	r := &response{T: a.T, call: fmt.Sprintf("%.100s %.100s", call, body)}
	request, err := http.NewRequestWithContext(a.Context(), method, a.front.URL+strings.TrimPrefix(target, a.front.URL), strings.NewReader(body))
	if err != nil {
		a.Error(err)
		return r
	}
	if key := a.keys[role]; key != "" {
		request.Header.Set("Authorization", "Bearer "+key)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Add(headers[i], headers[i+1])
	}
	reply, err := a.front.Client().Do(request)
	if err != nil {
		a.Error(err)
		return r
	}
	defer reply.Body.Close()
	r.status, r.header = reply.StatusCode, reply.Header
	if r.body, err = io.ReadAll(reply.Body); err != nil {
		a.Error(err)
	}
	if strings.HasSuffix(r.header.Get("Content-Type"), "json") && method != http.MethodHead {
		if err := json.Unmarshal(r.body, &r.json); err != nil {
			a.Errorf("%s: %v", r.call, err)
		}
	}
	if err := conforms(request, body, r); err != nil {
		a.Errorf("%s departs from /openapi.json: %v", r.call, err)
	}
	return r
}

// ok makes a call as an admin, which must succeed.
func (a *api) ok(call, body string) *response {
	a.Helper()
	return a.send(ad.Admin, call, body).wantStatus(http.StatusOK)
}

// putCampaign stores a campaign with two anchors and no holdout, unless more members say otherwise.
func (a *api) putCampaign(id string, members ...string) {
	a.Helper()
	a.ok("PUT /v1/campaigns/"+id, campaignBody(members...))
}

func campaignBody(members ...string) string {
	campaign := map[string]any{}
	for _, m := range append([]string{`"brand":"Northwind","brief":"Running shoes","destination":"` + destination + `","holdout":0,"policy":"uniform",
		"anchors":[{"id":"a","text":"Shoes made for {topic|every day}","cta":"Shop now"},{"id":"b","text":"Light shoes that last"}]`}, members...) {
		if err := json.Unmarshal([]byte("{"+m+"}"), &campaign); err != nil {
			panic(err)
		}
	}
	body, _ := json.Marshal(campaign)
	return string(body)
}

func decisionBody(campaign string, members ...string) string {
	return "{" + strings.Join(append(members, `"campaign":"`+campaign+`"`), ",") + "}"
}

func (a *api) decide(campaign string, members ...string) *response {
	a.Helper()
	return a.send(ad.Server, "POST /v1/decisions", decisionBody(campaign, members...)).wantStatus(http.StatusOK)
}

func on(url string) string { return `"article":{"url":"` + url + `"}` }

func (a *api) report(campaign string) *response {
	a.Helper()
	return a.ok("GET /v1/campaigns/"+campaign+"/report", "")
}

func (a *api) wantMetrics(lines ...string) {
	a.Helper()
	body := a.ok("GET /metrics", "").body
	for _, line := range lines {
		if !bytes.Contains(body, []byte("\n"+line+"\n")) {
			a.Errorf("the metrics lack %s", line)
		}
	}
}

func (a *api) needFile() {
	if store.IsPostgres(a.path) {
		a.Skip("it is about a SQLite file")
	}
}

// sql opens the database as another program would.
func (a *api) sql() *sql.DB {
	a.needFile()
	db, err := sql.Open("sqlite", "file:"+(&url.URL{Path: a.path}).EscapedPath())
	a.must(err)
	db.SetMaxOpenConns(1)
	a.Cleanup(func() { db.Close() })
	return db
}

// contents digests every row of every table.
func (a *api) contents() string {
	if store.IsPostgres(a.path) {
		dump, err := storetest.Dump(a.path)
		a.must(err)
		return fmt.Sprintf("%x", sha256.Sum256([]byte(dump)))
	}
	db, digest := a.sql(), sha256.New()
	var tables string
	a.must(db.QueryRow(`SELECT group_concat(name, ' ') FROM sqlite_schema WHERE type = 'table'`).Scan(&tables))
	for table := range strings.FieldsSeq(tables) {
		var columns, rows string
		a.must(db.QueryRow(`SELECT group_concat('quote(' || name || ')', ' || ') FROM pragma_table_info(?)`, table).Scan(&columns))
		a.must(db.QueryRow(`SELECT coalesce(group_concat(` + columns + `), '') FROM ` + table).Scan(&rows))
		fmt.Fprintln(digest, table, rows)
	}
	return fmt.Sprintf("%x", digest.Sum(nil))
}

// at returns the value at a path such as "ad.text" or "candidates.0.status", or nil.
func (r *response) at(path string) any {
	value := r.json
	for step := range strings.SplitSeq(path, ".") {
		if i, err := strconv.Atoi(step); err == nil {
			if list, _ := value.([]any); i < len(list) {
				value = list[i]
				continue
			}
		}
		object, _ := value.(map[string]any)
		value = object[step]
	}
	return value
}

func (r *response) text(path string) string {
	text, _ := r.at(path).(string)
	return text
}

// column returns one member of each object in a list.
func (r *response) column(path, member string) (values []string) {
	list, _ := r.at(path).([]any)
	for i := range list {
		values = append(values, fmt.Sprint(r.at(fmt.Sprint(path, ".", i, ".", member))))
	}
	return values
}

// want takes paths, each followed by its value.
func (r *response) want(pairs ...any) *response {
	r.Helper()
	for i := 0; i < len(pairs); i += 2 {
		if got := r.at(pairs[i].(string)); fmt.Sprint(got) != fmt.Sprint(pairs[i+1]) {
			r.Errorf("%s: %s is %v; want %v", r.call, pairs[i], got, pairs[i+1])
		}
	}
	return r
}

func (r *response) wantStatus(status int) *response {
	r.Helper()
	if r.status != status {
		r.Errorf("%s: status %d, %.300s; want %d", r.call, r.status, r.body, status)
	}
	return r
}

func (r *response) wantHeader(name, value string) *response {
	r.Helper()
	if got := r.header.Get(name); got != value {
		r.Errorf("%s: %s is %q; want %q", r.call, name, got, value)
	}
	return r
}

// wantProblem wants a short problem document whose detail has some words.
func (r *response) wantProblem(status int, words string) *response {
	r.Helper()
	r.wantStatus(status).wantHeader("Content-Type", "application/problem+json").want("status", status, "title", http.StatusText(status))
	if !strings.Contains(r.text("detail"), words) || len(r.body) > 4<<10 {
		r.Errorf("%s: the problem is %.300s (%d bytes); want a short one with %q", r.call, r.body, len(r.body), words)
	}
	return r
}
