//go:build unix

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/adloop/adloop/bench/internal/rig"
	"github.com/adloop/adloop/internal/porttest"
	"github.com/adloop/adloop/internal/storetest"
)

// A cluster is three servers, each with its own way to Postgres.
type cluster struct {
	*rig.Site
	postgres *rig.Postgres
	nodes    []*node
	log      *os.File
}

type node struct {
	url    string
	proxy  *storetest.Proxy
	server *rig.Server
	epoch  atomic.Int64 // even while the server is live
}

func startCluster(ctx context.Context, adloop, postgres string) (c *cluster, err error) {
	c = &cluster{}
	if c.log, err = os.Create(filepath.Join(os.TempDir(), fmt.Sprintf("adloop-chaos-%d.log", os.Getpid()))); err != nil {
		return c, err
	}
	if c.postgres, err = rig.StartPostgres(ctx, postgres); err != nil {
		return c, err
	}
	if c.Site, err = rig.NewSite(ctx, adloop, c.postgres.URL); err != nil {
		return c, err
	}
	for range 3 {
		address, err := porttest.Address()
		if err != nil {
			return c, err
		}
		n := &node{url: "http://" + address}
		if n.proxy, err = storetest.StartProxy(c.DB); err != nil {
			return c, err
		}
		c.nodes = append(c.nodes, n)
		if err := c.start(ctx, n); err != nil {
			return c, err
		}
	}
	return c, nil
}

func (c *cluster) start(ctx context.Context, n *node) (err error) {
	n.server, err = c.Serve(ctx, c.log, "--db", n.proxy.URL, "--addr", strings.TrimPrefix(n.url, "http://"))
	return err
}

// close keeps the servers' log after a failure, and says where.
func (c *cluster) close(failed bool) (err error) {
	for _, n := range c.nodes {
		if n.server != nil {
			n.server.Kill()
		}
		n.proxy.Close()
	}
	if c.postgres != nil {
		err = c.postgres.Close()
	}
	if c.log == nil {
		return err
	} else if failed {
		return errors.Join(err, c.log.Close(), fmt.Errorf("the servers' log is %s", c.log.Name()))
	}
	return errors.Join(err, c.log.Close(), os.Remove(c.log.Name()))
}

// hang outlasts the time for which a server waits for Postgres, and Postgres for a server.
const hang = 3 * time.Second

var faults = []struct {
	name   string
	strike func(*cluster, context.Context, *node) error
}{
	{"kill -9 of a server", (*cluster).kill},
	{"kill -9 of a server", (*cluster).kill},
	{"kill -9 of all servers", func(c *cluster, ctx context.Context, _ *node) error { return c.killAll(ctx, c.nodes) }},
	{"Postgres restarts", func(c *cluster, ctx context.Context, _ *node) error { return c.postgres.Restart(ctx, "fast") }},
	{"Postgres crashes and recovers", func(c *cluster, ctx context.Context, _ *node) error { return c.postgres.Restart(ctx, "immediate") }},
	{"a server's connections are cut", func(_ *cluster, _ context.Context, n *node) error {
		n.proxy.Cut()
		return nil
	}},
	{"a connection is cut as a commit is sent", func(_ *cluster, ctx context.Context, n *node) error {
		select {
		case <-n.proxy.CutAtCommit():
			return nil
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(time.Minute):
			return errors.New("no commit came")
		}
	}},
	{"all connections are cut", func(c *cluster, _ context.Context, _ *node) error {
		for _, n := range c.nodes {
			n.proxy.Cut()
		}
		return nil
	}},
	{"Postgres ends all sessions", (*cluster).terminate},
	{"a server's connections hang", func(_ *cluster, ctx context.Context, n *node) error {
		n.proxy.Freeze()
		rig.Sleep(ctx, hang)
		n.proxy.Thaw()
		return nil
	}},
	{"a server stalls", func(_ *cluster, ctx context.Context, n *node) error {
		n.epoch.Add(1)
		defer n.epoch.Add(1)
		err := n.server.Process.Signal(syscall.SIGSTOP)
		rig.Sleep(ctx, hang)
		return cmp.Or(err, n.server.Process.Signal(syscall.SIGCONT))
	}},
}

func (c *cluster) kill(ctx context.Context, n *node) error { return c.killAll(ctx, []*node{n}) }

func (c *cluster) killAll(ctx context.Context, nodes []*node) error {
	for _, n := range nodes {
		n.epoch.Add(1)
		n.server.Kill()
	}
	for _, n := range nodes {
		if err := c.start(ctx, n); err != nil {
			return err
		}
		n.epoch.Add(1)
	}
	return nil
}

func (c *cluster) terminate(ctx context.Context, _ *node) error {
	db, err := c.SQL()
	if err != nil {
		return err
	}
	_, err = db.ExecContext(ctx, `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()`)
	return errors.Join(err, db.Close())
}
