package web

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"
)

const shutdownGrace = 10 * time.Second

// Limits on connections, each of which costs about 25 kB.
const (
	keptConnections = 8192   // beyond these, each is closed after one request, so that idle ones never lock others out
	mostConnections = 10_000 // and beyond these, new ones wait in the kernel
)

// Serve answers requests until the context ends, and then lets those in progress finish.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	server := &http.Server{
		Handler: s.shed(s), ReadHeaderTimeout: 10 * time.Second, ReadTimeout: 30 * time.Second, WriteTimeout: time.Minute, IdleTimeout: 2 * time.Minute,
		MaxHeaderBytes: 64 << 10, ConnState: s.load.connections.note, ConnContext: withProbeMark,
		ErrorLog: slog.NewLogLogger(s.Log.Handler(), slog.LevelWarn),
	}
	go s.signer.follow(ctx)
	ended := make(chan error, 2)
	go func() { ended <- server.Serve(limitedListener{listener, &s.load.connections, ctx.Done()}) }()
	go func() { ended <- s.watchQueue(ctx) }()
	select {
	case err := <-ended:
		if ctx.Err() == nil {
			return errors.Join(err, server.Close())
		}
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	if err := server.Shutdown(grace); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return server.Close()
}

type connectionCount struct{ open atomic.Int64 }

func (c *connectionCount) note(_ net.Conn, state http.ConnState) {
	switch state {
	case http.StateNew:
		c.open.Add(1)
	case http.StateClosed, http.StateHijacked:
		c.open.Add(-1)
	}
}

// A limitedListener leaves its connections unwrapped, so that net/http can still close them by halves.
type limitedListener struct {
	net.Listener
	count   *connectionCount
	stopped <-chan struct{}
}

func (l limitedListener) Accept() (net.Conn, error) {
	for l.count.open.Load() >= mostConnections {
		select {
		case <-l.stopped:
			return nil, net.ErrClosed
		case <-time.After(time.Millisecond):
		}
	}
	return l.Listener.Accept()
}
