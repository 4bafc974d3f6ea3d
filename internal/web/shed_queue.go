package web

import (
	"context"
	"os"
	"sync/atomic"
	"time"
)

const (
	overloadAfter = 250 * time.Millisecond // of a queue that is never short; a burst passes sooner
	overloadLasts = time.Second            // after the queue was last long
)

// A queueGauge measures how many requests wait for a core. They wait in their sockets, where no handler can count them.
// So it sends a byte through a pipe, which takes its turn among the sockets, and counts the requests that begin meanwhile.
type queueGauge struct {
	begun      atomic.Int64
	sentAt     atomic.Int64 // begun, when the byte that is on its way was sent; 0 if none is
	last       atomic.Int64 // the length that the byte before found
	overloaded atomic.Bool
}

// enter counts a request, and returns the length of the queue that it has come through.
func (g *queueGauge) enter() (length int64, overloaded bool) {
	begun := g.begun.Add(1)
	if sentAt := g.sentAt.Load(); sentAt != 0 {
		length = begun - sentAt
	}
	return max(length, g.last.Load()), g.overloaded.Load()
}

// watchQueue measures the queue until the context ends. It rests while there are too few connections for a long one.
func (s *Server) watchQueue(ctx context.Context) error {
	from, to, err := os.Pipe()
	if err != nil {
		return err
	}
	defer to.Close() //nolint:errcheck // it holds no data
	arrived := make(chan struct{}, 1)
	go func() {
		defer close(arrived)
		defer from.Close() //nolint:errcheck // it is only read
		for token := make([]byte, 1); ; arrived <- struct{}{} {
			if _, err := from.Read(token); err != nil {
				return
			}
		}
	}()
	g, trend := &s.load.queue, queueTrend{}
	for ctx.Err() == nil {
		length, rest := int64(0), 50*time.Millisecond
		if s.load.connections.open.Load() > usualQueue {
			g.sentAt.Store(g.begun.Load())
			if _, err := to.Write([]byte{0}); err != nil {
				return err
			}
			<-arrived
			length, rest = g.begun.Load()-g.sentAt.Swap(0), 10*time.Millisecond
		}
		g.last.Store(length)
		overloaded := trend.note(max(length, s.Engine.Waiting()), time.Now())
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
