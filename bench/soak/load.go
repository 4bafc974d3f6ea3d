package main

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

const (
	mostConnections = 8000
	viewableShare   = 0.7
)

// Latencies are in milliseconds.
type latencies []float32

func (l latencies) quantile(q float64) float64 {
	if len(l) == 0 {
		return math.NaN()
	}
	slices.Sort(l)
	return float64(l[int(q*float64(len(l)-1))])
}

// A tally is what became of requests for ads. An event that is not accepted counts as failed.
type tally struct {
	answered, shed latencies
	failed         int
}

func (t *tally) add(other tally) {
	t.answered, t.shed, t.failed = append(t.answered, other.answered...), append(t.shed, other.shed...), t.failed+other.failed
}

// A load is clients that speak HTTP over bare sockets, since net/http's client costs more than the server does to refuse it.
type load struct {
	*world
	events  bool
	due     chan time.Time // an idle client takes a request from it
	clients int
	running sync.WaitGroup

	mu    sync.Mutex
	tally tally
}

func (w *world) newLoad(events bool) *load {
	return &load{world: w, events: events, due: make(chan time.Time)}
}

func (l *load) close() {
	close(l.due)
	l.running.Wait()
}

// offer sends requests at a steady rate, whether or not earlier ones have been answered. Latency counts from when each was due.
func (l *load) offer(ctx context.Context, rate float64, length time.Duration) tally {
	began := time.Now()
	for n := 0.0; n < rate*length.Seconds() && time.Since(began) < length+time.Second && ctx.Err() == nil; n++ {
		due := began.Add(time.Duration(n / rate * float64(time.Second)))
		if wait := time.Until(due); wait > 0 {
			time.Sleep(wait)
		}
		select {
		case l.due <- due:
		default:
			if l.clients < mostConnections {
				l.addClient(due)
			} else {
				l.due <- due
			}
		}
	}
	return l.take()
}

// saturate has so many clients ask again as soon as they have an answer.
func (l *load) saturate(ctx context.Context, clients int, length time.Duration) tally {
	for l.clients < clients {
		l.addClient(time.Now())
	}
	for began := time.Now(); time.Since(began) < length && ctx.Err() == nil; {
		l.due <- time.Now()
	}
	return l.take()
}

func (l *load) take() (t tally) {
	l.mu.Lock()
	defer l.mu.Unlock()
	t, l.tally = l.tally, tally{}
	return t
}

func (l *load) addClient(first time.Time) {
	l.clients++
	l.running.Go(func() {
		c := &client{address: strings.TrimPrefix(l.server.URL, "http://"), reply: make([]byte, 2048)}
		defer c.hangUp()
		for due, open := first, true; open; due, open = <-l.due {
			l.visit(c, due)
		}
	})
}

func (l *load) visit(c *client, due time.Time) {
	c.body = fmt.Appendf(c.body[:0], `{"campaign":"c%d","article":{"url":"%s/news/%d"},"user":{"id":"u%d","segment":"s%d","features":{"device":"mobile"}}}`,
		rand.IntN(campaigns), l.outside.URL, l.article(), rand.IntN(1_000_000), rand.IntN(3))
	status, reply := c.call("POST", "/v1/decisions", l.Key)
	took, failed := float32(time.Since(due).Seconds()*1000), status != 200 && status != 503 || bytes.Contains(reply, []byte(`"unlogged"`))
	if status == 200 && l.events {
		failed = !l.follow(c, string(reply)) || failed
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case failed:
		l.tally.failed++
	case status == 200:
		l.tally.answered = append(l.tally.answered, took)
	default:
		l.tally.shed = append(l.tally.shed, took)
	}
}

// follow calls an ad's event URLs as the tag does, and reports whether all were accepted.
func (l *load) follow(c *client, reply string) (accepted bool) {
	clickRate := 0.01
	if strings.Contains(reply, `"text":"Try`) {
		clickRate = 0.02
	}
	c.body, accepted = c.body[:0], true
	for _, event := range []struct {
		path   string
		status int
		chance float64
	}{{"/v1/impression/", 200, 1}, {"/v1/viewable/", 200, viewableShare}, {"/v1/click/", 302, clickRate}} {
		_, rest, _ := strings.Cut(reply, event.path)
		if token, _, hasAd := strings.Cut(rest, `"`); hasAd && rand.Float64() < event.chance {
			status, _ := c.call("GET", event.path+token, l.Key)
			accepted = accepted && status == event.status
		}
	}
	return accepted
}

type client struct {
	address              string
	conn                 net.Conn
	request, body, reply []byte
}

func (c *client) hangUp() {
	if c.conn != nil {
		_ = c.conn.Close() // nothing more is wanted of it
	}
	c.conn = nil
}

// call returns the status 0 if the connection fails. Replies are short, so each has a Content-Length.
func (c *client) call(method, path, key string) (status int, body []byte) {
	var err error
	if c.conn == nil {
		if c.conn, err = net.Dial("tcp", c.address); err != nil {
			return 0, nil
		}
	}
	c.request = fmt.Appendf(c.request[:0], "%s %s HTTP/1.1\r\nHost: %s\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n%s", method, path, c.address, key, len(c.body), c.body)
	_, err = c.conn.Write(c.request)
	for filled, n := 0, 0; err == nil && filled < len(c.reply); {
		n, err = c.conn.Read(c.reply[filled:])
		filled += n
		head, body, whole := bytes.Cut(c.reply[:filled], []byte("\r\n\r\n"))
		_, length, _ := bytes.Cut(head, []byte("Content-Length: "))
		if length, _, _ = bytes.Cut(length, []byte("\r")); whole && string(length) == strconv.Itoa(len(body)) {
			if bytes.Contains(head, []byte("Connection: close")) {
				c.hangUp()
			}
			status, _ = strconv.Atoi(string(head[9:12])) // 0 is a failure
			return status, body
		}
	}
	c.hangUp()
	return 0, nil
}
