package web

import (
	"context"
	"net"
	"net/http"
	"os"
	"sync/atomic"
	"time"
)

const (
	overloadAfter = 100 * time.Millisecond // of a queue that is never short; a burst passes sooner
	overloadLasts = time.Second            // after the queue was last long
)

// A queueGauge measures how many requests wait for a core. They wait in their sockets, where no handler can count them.
// So it sends a byte through a pipe, which takes its turn among the sockets, and counts the connections that are served meanwhile.
type queueGauge struct {
	probe      atomic.Int64 // the number of the byte that is on its way; 0 if none is
	served     atomic.Int64 // since it was sent
	last       atomic.Int64 // the length that the byte before found
	overloaded atomic.Bool
}

// probeKey is the key of the number of the last byte that a connection was counted for.
type probeKey struct{}

func withProbeMark(ctx context.Context, _ net.Conn) context.Context {
	return context.WithValue(ctx, probeKey{}, new(int64))
}

// enter counts a request, and returns the length of the queue that it has come through.
func (g *queueGauge) enter(r *http.Request) (length int64, overloaded bool) {
	if probe := g.probe.Load(); probe != 0 {
		if mark, _ := r.Context().Value(probeKey{}).(*int64); mark != nil && *mark != probe {
			*mark = probe
			g.served.Add(1)
		}
	}
	return g.length(), g.overloaded.Load()
}

func (g *queueGauge) length() int64 { return max(g.served.Load(), g.last.Load()) }

// end takes note that the byte has arrived.
func (g *queueGauge) end() {
	g.probe.Store(0)
	g.last.Store(g.served.Swap(0))
}

// watchQueue measures the queue until the context ends. It rests while there are too few connections for a long one.
func (s *Server) watchQueue(ctx context.Context) error {
	from, to, err := os.Pipe()
	if err != nil {
		return err
	}
	defer to.Close() //nolint:errcheck // it holds no data
	g, trend := &s.load.queue, queueTrend{}
	go func() {
		defer from.Close() //nolint:errcheck // it is only read
		for token := make([]byte, 1); ; g.end() {
			if _, err := from.Read(token); err != nil {
				return
			}
		}
	}()
	for probe := int64(1); ctx.Err() == nil; probe++ {
		rest := 10 * time.Millisecond
		if s.load.connections.open.Load() <= usualQueue {
			g.end()
			rest = 50 * time.Millisecond
		} else if g.probe.CompareAndSwap(0, probe) {
			if _, err := to.Write([]byte{0}); err != nil {
				return err
			}
		}
		overloaded := trend.note(max(g.length(), s.Engine.Waiting()), time.Now())
		if was := g.overloaded.Swap(overloaded); overloaded && !was {
			s.Log.Warn("the server is overloaded, and refuses the requests that it has no time for")
		} else if was && !overloaded {
			s.Log.Info("the overload has passed")
		}
		if overloaded {
			rest = time.Millisecond
		}
		time.Sleep(rest)
	}
	return nil
}

// A queueTrend tells an overload from a burst.
type queueTrend struct {
	longSince time.Time // zero while the queue is short
	until     time.Time // the end of the overload
}

// note takes a length of the queue, and reports whether the server is overloaded.
func (t *queueTrend) note(length int64, now time.Time) bool {
	if length <= usualQueue {
		t.longSince = time.Time{}
		return now.Before(t.until)
	}
	if t.longSince.IsZero() {
		t.longSince = now
	}
	if now.Before(t.until) || now.Sub(t.longSince) >= overloadAfter {
		t.until = now.Add(overloadLasts)
	}
	return now.Before(t.until)
}
