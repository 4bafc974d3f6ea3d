package web

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/engine"
	"github.com/adloop/adloop/internal/store"
)

// A crowdedServer listens for real. Its console takes the time that a test gives it, without giving up its core.
type crowdedServer struct {
	*Server
	t               *testing.T
	address, secret string
}

func newCrowdedServer(t *testing.T, work time.Duration) *crowdedServer {
	s := &crowdedServer{t: t}
	db, err := store.Open(t.Context(), filepath.Join(t.TempDir(), "adloop.db"), store.Options{Create: true, Throwaway: true})
	s.must(err)
	secret, key, err := ad.NewKey(ad.Admin, "", time.Now())
	s.must(err)
	s.must(db.AddKey(t.Context(), key))
	config := Config{Store: db, Console: http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		for began := time.Now(); time.Since(began) < work; {
			continue
		}
	})}
	config.SigningKey, err = db.StartServing(t.Context(), time.Minute)
	s.must(err)
	config.Engine, err = engine.New(t.Context(), db, engine.Options{})
	s.must(err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.must(err)
	s.Server, s.address, s.secret = New(config), listener.Addr().String(), secret
	ended := make(chan error)
	go func(server *Server) { ended <- server.Serve(t.Context(), listener) }(s.Server)
	t.Cleanup(func() {
		s.must(<-ended)
		s.must(db.Close())
	})
	return s
}

func (s *crowdedServer) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *crowdedServer) dial() net.Conn {
	conn, err := net.Dial("tcp", s.address)
	s.must(err)
	s.t.Cleanup(func() { _ = conn.Close() })
	return conn
}

// crowd has so many clients ask again and again until stop is called, which returns the number of answers that were not 200.
func (s *crowdedServer) crowd(clients int) (stop func() int64) {
	ctx, cancel := context.WithCancel(s.t.Context())
	var running sync.WaitGroup
	var refused atomic.Int64
	conns := make([]net.Conn, clients)
	for i := range conns {
		conns[i] = s.dial()
	}
	for _, conn := range conns {
		running.Go(func() {
			for replies := bufio.NewReader(conn); ctx.Err() == nil; {
				_, _ = io.WriteString(conn, "GET / HTTP/1.1\r\nHost: a\r\n\r\n")
				reply, err := http.ReadResponse(replies, nil)
				if err != nil || reply.Body.Close() != nil || reply.StatusCode != http.StatusOK {
					refused.Add(1)
				}
			}
		})
	}
	return func() int64 {
		cancel()
		running.Wait()
		return refused.Load()
	}
}

func (s *crowdedServer) await(what string, done func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatal("gave up waiting for " + what)
		}
	}
}

func (s *crowdedServer) send(method, path string, body io.Reader) *httptest.ResponseRecorder {
	w, r := httptest.NewRecorder(), httptest.NewRequest(method, path, body)
	r.Header.Set("Authorization", "Bearer "+s.secret)
	s.shed(s.Server).ServeHTTP(w, r)
	return w
}

func TestAnOrdinaryCrowdIsNoOverloadAndALargerOneIs(t *testing.T) {
	s := newCrowdedServer(t, 100*time.Microsecond)
	for range 500 { // idle, as browsers leave them
		s.dial()
	}
	stop := s.crowd(256)
	for began := time.Now(); time.Since(began) < time.Second; time.Sleep(time.Millisecond) {
		if s.load.queue.overloaded.Load() {
			t.Fatal("256 clients are an overload")
		}
	}
	if refused := stop(); refused > 0 {
		t.Errorf("%d requests of 256 clients were refused", refused)
	}
	stop = s.crowd(1500)
	s.await("the overload", s.load.queue.overloaded.Load)
	stop()
	s.await("its end", func() bool { return !s.load.queue.overloaded.Load() })
}

func TestUnderOverloadAdsAreRefusedFirstAndClicksNever(t *testing.T) {
	s := newCrowdedServer(t, 0)
	s.Server = New(s.Config) // one whose gauge nothing moves
	s.load.queue.overloaded.Store(true)
	calls := []string{"POST /v1/decisions", "POST /v1/events", "POST /v1/impression/x", "GET /v1/click/x", "GET /healthz", "GET /livez", "GET /metrics"}
	for queue, refused := range map[int64]int{usualQueue: 0, usualQueue + 1: 1, longerQueue + 1: 2, 10 * longestQueue: 2} {
		s.load.queue.last.Store(queue)
		for i, call := range calls {
			method, path, _ := strings.Cut(call, " ")
			w := s.send(method, path, nil)
			if shed := w.Code == http.StatusServiceUnavailable && w.Header().Get("Retry-After") == "1"; shed != (i < refused) {
				t.Errorf("with %d waiting, %s gets %d", queue, call, w.Code)
			}
		}
	}
	page := s.send("GET", "/metrics", nil).Body.String() + s.send("GET", "/healthz", nil).Body.String()
	for _, want := range []string{`shed_total{kind="decision"} 3`, `shed_total{kind="other"} 2`, `service_up{work="serving"} 0`, `"serving":"overloaded"`} {
		if !strings.Contains(page, want) {
			t.Errorf("metrics and health lack %s", want)
		}
	}
}

func TestAFloodStillEarnsSomething(t *testing.T) {
	s := newCrowdedServer(t, 0)
	s.Server = New(s.Config)
	s.load.queue.last.Store(10 * longestQueue)
	statuses := map[int]int{}
	for range 100 {
		statuses[s.send("POST", decisionsPath, strings.NewReader(`{"placement": "top"}`)).Code]++
	}
	if statuses[http.StatusOK] != 5 || statuses[http.StatusServiceUnavailable] != 95 {
		t.Errorf("the statuses are %v", statuses)
	}
}

func TestABurstIsNoOverload(t *testing.T) {
	var trend queueTrend
	for _, step := range []struct {
		at, length int64
		overloaded bool
	}{{0, 2000, false}, {80, 900, false}, {90, 10, false}, {300, 2000, false}, {410, 2000, true}, {600, 10, true}, {1400, 400, true}, {2300, 10, true}, {2500, 10, false}} {
		if got := trend.note(step.length, time.UnixMilli(step.at+1)); got != step.overloaded {
			t.Errorf("at %d ms, overloaded is %t", step.at, got)
		}
	}
}

func TestLargeBodiesShareBoundedRoom(t *testing.T) {
	s := newCrowdedServer(t, 0)
	const size = 3 << 20
	padded := func(size int) io.Reader { return strings.NewReader(strings.Repeat(" ", size) + `{"campaign": "none"}`) }
	var slow []net.Conn
	for range allBodyBytes / size {
		conn := s.dial()
		_, err := fmt.Fprintf(conn, "POST /v1/decisions HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n%s", s.secret, size+1, strings.Repeat(" ", size))
		s.must(err)
		slow = append(slow, conn)
	}
	s.await("the bodies", func() bool { return s.load.bodyBytes.Load() == int64(len(slow))*size })
	if large, small := s.send("POST", decisionsPath, padded(size)), s.send("POST", decisionsPath, padded(100)); large.Code != 503 || small.Code != 404 {
		t.Errorf("a large body gets %d, and a small one %d", large.Code, small.Code)
	} else if large.Body.String() != string(refusalBody) {
		t.Errorf("the refusal is %s", large.Body)
	}
	for _, conn := range slow {
		s.must(conn.Close())
	}
	s.await("the room", func() bool { return s.load.bodyBytes.Load() == 0 })
	if w := s.send("POST", decisionsPath, padded(size)); w.Code != http.StatusNotFound {
		t.Errorf("with room, a large body gets %d", w.Code)
	}
}

func TestConnectionsBeyondTheLimitTurnOverOrWait(t *testing.T) {
	s := newCrowdedServer(t, 0)
	s.load.connections.open.Add(mostConnections - 1)
	first, second := s.dial(), s.dial()
	for _, conn := range []net.Conn{second, first} {
		if open := s.load.connections.open.Load(); open > mostConnections {
			t.Errorf("%d connections are open", open)
		}
		time.Sleep(20 * time.Millisecond)
		_, _ = io.WriteString(conn, "GET /livez HTTP/1.1\r\nHost: a\r\n\r\n")
	}
	for _, conn := range []net.Conn{first, second} {
		s.must(conn.SetDeadline(time.Now().Add(time.Minute)))
		if reply, err := io.ReadAll(conn); err != nil || !strings.HasPrefix(string(reply), "HTTP/1.1 200") {
			t.Errorf("a connection ended with %v after %q", err, reply)
		}
	}
}
