package main

import (
	"bufio"
	"cmp"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/adloop/adloop/bench/internal/rig"
	"github.com/adloop/adloop/internal/porttest"
)

// A server is adloop, a peer or the bare floor, on loopback.
type server struct {
	*rig.Server
	site *rig.Site // with no key or database, unless it is adloop
}

// running returns the world's server of that name, once it has finished what it was doing.
func (t *trial) running(name string, start func() (*server, error)) (s *server, err error) {
	if s = t.servers[name]; s == nil {
		if s, err = start(); err != nil {
			return nil, err
		}
		t.servers[name] = s
	}
	settle(func() time.Duration { return rig.CPUTime(s.Process.Pid) })
	return s, nil
}

// settle waits until a clock of CPU time all but stands still, or for ten seconds.
func settle(used func() time.Duration) {
	const glance = 30 * time.Millisecond
	for began := time.Now(); time.Since(began) < 10*time.Second; {
		before := used()
		if time.Sleep(glance); used()-before < glance/15 {
			return
		}
	}
}

// serving returns adloop on a database of its own, which outlasts the trial.
func (t *trial) serving(input string) (*server, error) {
	return t.running(input, func() (*server, error) {
		lasting := &trial{world: t.world}
		var err error
		if lasting.dir, err = os.MkdirTemp(t.scratch, "server"); err != nil {
			return nil, err
		}
		db, err := lasting.copyOf(input)
		if err != nil {
			return nil, err
		}
		site, err := rig.NewSite(t.ctx, "adloop", db)
		if err != nil {
			return nil, err
		}
		return t.serve(site)
	})
}

// pageHost is where readers' calls say that they come from. No request names a page of it, so none is fetched.
const pageHost = "127.0.0.1:9"

func (t *trial) serve(site *rig.Site) (s *server, err error) {
	s = &server{site: site}
	s.Server, err = site.Serve(t.ctx, nil, "--rate-limit", "0")
	return s, err
}

// listen starts a program that prints its URL once it listens.
func listen(process *exec.Cmd) (*server, error) {
	out, err := process.StdoutPipe()
	if err = cmp.Or(err, process.Start()); err != nil {
		return nil, err
	}
	s := &server{&rig.Server{Process: process.Process}, &rig.Site{}}
	line, err := bufio.NewReader(out).ReadString('\n')
	if s.URL = strings.TrimSpace(line); err != nil {
		s.Kill()
		return nil, fmt.Errorf("%s did not start: %w", process.Path, err)
	}
	return s, nil
}

func (t *trial) listenBare() (*server, error) {
	return listen(exec.CommandContext(t.ctx, "bare", "serve"))
}

// listenFastAPI gives the peer a port that was free, and waits until it has trained its model.
func (t *trial) listenFastAPI() (*server, error) {
	address, err := porttest.Address()
	if err != nil {
		return nil, err
	}
	_, port, _ := strings.Cut(address, ":")
	words, err := t.expand("serve_peer.py serve --port " + port)
	if err != nil {
		return nil, err
	}
	process := t.process(words)
	if err := process.Start(); err != nil {
		return nil, err
	}
	s := &server{&rig.Server{URL: "http://" + address, Process: process.Process}, &rig.Site{}}
	for began := time.Now(); time.Since(began) < time.Minute && rig.Sleep(t.ctx, 50*time.Millisecond); {
		if _, err = s.site.Call(t.ctx, http.MethodGet, s.URL, "", nil); err == nil {
			return s, nil
		}
	}
	s.Kill()
	return nil, fmt.Errorf("the peer did not start: %w", cmp.Or(err, t.ctx.Err()))
}

func startServer(t *trial) (outcome, error) {
	db, err := t.input("+learned.db")
	if err != nil {
		return outcome{}, err
	}
	site, err := rig.NewSite(t.ctx, "adloop", db)
	if err != nil {
		return outcome{}, err
	}
	return t.startUp(func() (*server, error) { return t.serve(site) }, t.decisionFor(t.random("start"), byCampaign), served)
}

func startBare(t *trial) (outcome, error) {
	return t.startUp(t.listenBare, call{method: "GET", path: "/"}, "")
}

// startUp times a server from its start to its first reply.
func (t *trial) startUp(start func() (*server, error), first call, reply string) (o outcome, err error) {
	began := time.Now()
	s, err := start()
	if err != nil {
		return o, err
	}
	defer s.Kill()
	_, err = s.send(t.ctx, first, reply)
	o.cost = cost{rig.CPUTime(s.Process.Pid), time.Since(began), rig.PeakBytes(s.Process.Pid)}
	return o, err
}
