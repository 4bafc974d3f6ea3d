package slack

import (
	"context"
	"io"
	"net/http"
	"path"
	"strconv"
	"strings"
	"sync"
	"time"
)

// gaps are the seconds between the end of one call of a method and the start of the next.
// views.open has none: it is in tier 4, people's clicks pace it, and it cannot wait.
var gaps = map[string]float64{
	"chat.postMessage":   1,   // one a second in a channel
	"chat.update":        1.2, // tier 3, 50 a minute
	"chat.postEphemeral": 0.6, // tier 4, 100 a minute
	connectMethod:        1,
}

// connectMethod is in tier 1: one call a minute, with small bursts tolerated.
const (
	connectMethod = "apps.connections.open"
	connectBurst  = 5
)

const (
	callTimeout       = 30 * time.Second
	longestRetryAfter = 3600 // seconds
)

// A pacedClient calls the Web API within each method's rate limit.
type pacedClient struct {
	client  http.Client
	second  time.Duration
	confirm func(context.Context) error // that no other server has taken over while a call waited

	mu        sync.Mutex
	free      map[string]time.Time // from when each method may be called
	paidUntil time.Time            // when the calls of connectMethod so far will have had a minute each
}

func newPacedClient(second time.Duration, confirm func(context.Context) error) *pacedClient {
	return &pacedClient{second: second, confirm: confirm, free: map[string]time.Time{}, client: http.Client{
		Timeout:       callTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }, // the token goes nowhere else
	}}
}

// Do waits for the method's turn, and sends the request.
func (p *pacedClient) Do(r *http.Request) (*http.Response, error) {
	method := path.Base(r.URL.Path)
	if err := moveTokenToHeader(r); err != nil {
		return nil, err
	}
	if err := p.awaitTurn(r.Context(), method); err != nil {
		return nil, err
	}
	if err := p.confirm(r.Context()); err != nil {
		return nil, fromStore(err)
	}
	// Once a message is on its way, a shutdown waits a little for the reply that names it.
	response, err := p.client.Do(r.WithContext(withGrace(r.Context(), 3*time.Second)))
	seconds := gaps[method]
	if err == nil && response.StatusCode == http.StatusTooManyRequests {
		asked, _ := strconv.Atoi(response.Header.Get("Retry-After")) // without it, the caller backs off
		seconds = max(seconds, float64(min(asked, longestRetryAfter)))
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.hold(method, seconds)
	return response, err
}

func (p *pacedClient) awaitTurn(ctx context.Context, method string) error {
	for ctx.Err() == nil {
		p.mu.Lock()
		wait := time.Until(p.free[method])
		if wait <= 0 {
			p.takeTurn(method)
			p.mu.Unlock()
			return nil
		}
		p.mu.Unlock()
		sleep(ctx, wait, nil)
	}
	return ctx.Err()
}

func (p *pacedClient) takeTurn(method string) {
	p.hold(method, gaps[method])
	if method == connectMethod {
		owed := max(time.Until(p.paidUntil), 0) + 60*p.second
		p.paidUntil = time.Now().Add(owed)
		p.hold(method, float64(owed)/float64(p.second)-60*(connectBurst-1))
	}
}

// hold keeps a method from being called for a time. The caller has the lock.
func (p *pacedClient) hold(method string, seconds float64) {
	if until := time.Now().Add(time.Duration(seconds * float64(p.second))); until.After(p.free[method]) {
		p.free[method] = until
	}
}

// withGrace returns a context that ends some time after its parent, and at the latest when a call has timed out.
func withGrace(parent context.Context, grace time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(parent), callTimeout)
	stop := context.AfterFunc(parent, func() { time.AfterFunc(grace, cancel) })
	context.AfterFunc(ctx, func() { stop() })
	return ctx
}

// moveTokenToHeader takes the token out of a form, where the library puts it and where proxies do not know to hide it.
func moveTokenToHeader(r *http.Request) error {
	if r.Header.Get("Authorization") != "" {
		return nil
	}
	if err := r.ParseForm(); err != nil {
		return err
	}
	form := r.PostForm
	r.Header.Set("Authorization", "Bearer "+form.Get("token"))
	form.Del("token")
	body := form.Encode()
	r.Body, r.ContentLength, r.GetBody = io.NopCloser(strings.NewReader(body)), int64(len(body)), nil
	return nil
}
