package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/adloop/adloop/bench/internal/rig"
)

// A call is a request. It has the admin's key unless it has an origin, as a browser's does.
type call struct{ method, path, body, origin string }

// traffic is a load for a server. It ends when the calls or the time run out.
type traffic struct {
	calls       []call
	connections int
	reply       string // a text that each reply must hold
	counter     string // the start of the metrics to which each call must add
	replyBytes  int    // on average, once it has been sent
}

const (
	loadTime    = 300 * time.Millisecond
	fewestCalls = 3 // of each connection, however long they take
)

var client = &http.Client{
	Timeout: time.Minute, Transport: &http.Transport{MaxIdleConnsPerHost: 64, DisableCompression: true},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// send returns a reply's body, followed by its Location if it has one. Any status from 400 is an error.
func (s *server) send(ctx context.Context, c call, want string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, c.method, s.URL+c.path, strings.NewReader(c.body))
	if err != nil {
		return nil, err
	}
	if request.Header.Set("Content-Type", "application/json"); c.origin == "" {
		request.Header.Set("Authorization", "Bearer "+s.site.Key)
	} else {
		request.Header.Set("Origin", c.origin)
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close() //nolint:errcheck // it has been read
	reply, err := io.ReadAll(response.Body)
	reply = append(reply, response.Header.Get("Location")...)
	if err == nil && (response.StatusCode >= 400 || !bytes.Contains(reply, []byte(want))) {
		err = fmt.Errorf("%s %.60s: wanted %q, and got %s: %.300s", c.method, c.path, want, response.Status, reply)
	}
	return reply, err
}

// load gives what one call costs the server: its CPU time, and the elapsed time over the number of calls.
func (t *trial) load(s *server, tr traffic, limit time.Duration) (o outcome, err error) {
	counted, err := s.count(t.ctx, tr.counter)
	if err = cmp.Or(err, rig.ForgetPeak(s.Process.Pid)); err != nil {
		return o, err
	}
	var answered, replyBytes atomic.Int64
	databaseTime := t.databaseClock([]string{s.site.DB})
	began, before := time.Now(), rig.CPUTime(s.Process.Pid)
	err = inParallel(tr.connections, len(tr.calls), func(i int) error {
		if i >= fewestCalls*tr.connections && time.Since(began) > limit {
			return nil
		}
		reply, err := s.send(t.ctx, tr.calls[i], tr.reply)
		answered.Add(1)
		replyBytes.Add(int64(len(reply)))
		return err
	})
	sent := int(answered.Load())
	if err != nil || sent == 0 {
		return o, cmp.Or(err, errors.New("there was no call to make"))
	}
	o.wall = time.Since(began)
	o.cpu, o.peakBytes = rig.CPUTime(s.Process.Pid)-before+databaseTime(), rig.PeakBytes(s.Process.Pid)
	o.cost, o.traffic = o.each(sent), tr
	o.traffic.replyBytes = int(replyBytes.Load()) / sent
	now, err := s.count(t.ctx, tr.counter)
	if err == nil && tr.counter != "" && now-counted < float64(sent) {
		err = fmt.Errorf("%d calls added %g to %s", sent, now-counted, tr.counter)
	}
	return o, err
}

// inParallel calls do for each index below n, in order, and each worker stops at its first error.
func inParallel(workers, n int, do func(i int) error) error {
	var taken atomic.Int64
	var running errgroup.Group
	for range workers {
		running.Go(func() (err error) {
			for i := taken.Add(1); i <= int64(n) && err == nil; i = taken.Add(1) {
				err = do(int(i - 1))
			}
			return err
		})
	}
	return running.Wait()
}

func (c cost) each(n int) cost {
	return cost{c.cpu / time.Duration(n), c.wall / time.Duration(n), c.peakBytes}
}

func (s *server) count(ctx context.Context, counter string) (sum float64, err error) {
	if counter == "" {
		return 0, nil
	}
	metrics, err := s.site.Metrics(ctx, s.URL)
	for name, value := range metrics {
		if strings.HasPrefix(name, counter) {
			sum += value
		}
	}
	return sum, err
}

// bareHandler takes the same calls over as many connections, and answers with as many bytes.
var bareHandler = floor("bare `net/http`", func(t *trial) (outcome, error) {
	s, err := t.running("bare", t.listenBare)
	if err != nil {
		return outcome{}, err
	}
	ours := t.ours.traffic
	tr := traffic{connections: ours.connections, calls: make([]call, max(len(ours.calls), 1000))}
	for i := range tr.calls {
		tr.calls[i] = ours.calls[i%len(ours.calls)]
		tr.calls[i].path = "/" + strconv.Itoa(ours.replyBytes)
	}
	return t.load(s, tr, loadTime)
})

var fastAPI = rival("FastAPI and Vowpal Wabbit, no flush", func(t *trial) (outcome, error) {
	s, err := t.running("FastAPI", t.listenFastAPI)
	if err != nil {
		return outcome{}, err
	}
	tr := traffic{connections: t.ours.traffic.connections, reply: `"propensity"`}
	for i := range t.ours.traffic.calls {
		tr.calls = append(tr.calls, call{method: "POST", path: "/decide", body: fmt.Sprintf(`{"placement":"sidebar","user":"u%d","context":%s}`, i, features)})
	}
	return t.load(s, tr, decidingTime)
})
