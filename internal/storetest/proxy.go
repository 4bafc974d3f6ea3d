package storetest

import (
	"bytes"
	"net"
	"net/url"
	"sync"
	"testing"
)

// A Proxy stands on loopback before a Postgres server, and breaks the network on demand.
type Proxy struct {
	URL string // of the database, by way of the proxy

	server   string
	listener net.Listener
	running  sync.WaitGroup

	mu          sync.Mutex
	thawed      sync.Cond
	frozen      bool
	closed      bool
	trigger     []byte
	lostCommit  chan struct{} // while the answer to one is to be lost
	connections map[net.Conn]bool
	trips       int
}

// StartProxy starts a proxy for the database at a URL.
func StartProxy(address string) (*Proxy, error) {
	u, err := url.Parse(address)
	if err != nil {
		return nil, err
	}
	p := &Proxy{server: u.Host, connections: map[net.Conn]bool{}}
	if p.listener, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
		return nil, err
	}
	u.Host, p.thawed.L = p.listener.Addr().String(), &p.mu
	p.URL = u.String()
	p.running.Go(p.accept)
	return p, nil
}

// NewProxy is StartProxy for the length of a test.
func NewProxy(t testing.TB, address string) *Proxy {
	t.Helper()
	p, err := StartProxy(address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Close)
	return p
}

func (p *Proxy) locked(do func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	do()
	p.thawed.Broadcast()
}

// Cut closes every connection. New ones are still taken.
func (p *Proxy) Cut() {
	p.locked(func() {
		for c := range p.connections {
			_ = c.Close() // its relay notices
		}
		clear(p.connections)
	})
}

// CutAfter lets the next message that holds some text reach the server, and closes that connection in place of the answer.
func (p *Proxy) CutAfter(text string) { p.locked(func() { p.trigger = []byte(text) }) }

// CutAtCommit closes a connection in place of the next answer that confirms a commit, and then closes the channel.
// CutAfter would miss it, since a prepared statement is sent by its name.
func (p *Proxy) CutAtCommit() <-chan struct{} {
	lost := make(chan struct{})
	p.locked(func() { p.lostCommit = lost })
	return lost
}

// Freeze stops all traffic, on new connections too, and closes nothing.
func (p *Proxy) Freeze() { p.locked(func() { p.frozen = true }) }

// Thaw ends a Freeze.
func (p *Proxy) Thaw() { p.locked(func() { p.frozen = false }) }

// readyForQuery starts the message with which Postgres ends each exchange.
const readyForQuery = "Z\x00\x00\x00\x05"

// RoundTrips returns how many exchanges the server has ended.
func (p *Proxy) RoundTrips() (trips int) {
	p.locked(func() { trips = p.trips })
	return trips
}

// Close stops the proxy.
func (p *Proxy) Close() {
	_ = p.listener.Close() // accept notices
	p.locked(func() { p.closed, p.frozen = true, false })
	p.Cut()
	p.running.Wait()
}

func (p *Proxy) accept() {
	for {
		client, err := p.listener.Accept()
		if err != nil {
			return
		}
		server, err := net.Dial("tcp", p.server)
		if err != nil {
			_ = client.Close() // as the server would have
			continue
		}
		var doomed bool // under p.mu
		p.locked(func() { p.connections[client], p.connections[server] = true, true })
		p.running.Go(func() {
			p.relay(client, server, func(data []byte) {
				if p.trigger != nil && bytes.Contains(data, p.trigger) {
					doomed, p.trigger = true, nil
				}
			})
		})
		p.running.Go(func() {
			p.relay(server, client, func(data []byte) {
				if p.lostCommit != nil && bytes.Contains(data, []byte("COMMIT\x00")) {
					close(p.lostCommit)
					doomed, p.lostCommit = true, nil
				}
				p.trips += bytes.Count(data, []byte(readyForQuery))
				if doomed {
					_ = client.Close() // the answer is lost
				}
			})
		})
	}
}

// relay shows the data to see, under the lock, before it passes them on. A freeze holds back the end of a connection too.
func (p *Proxy) relay(from, to net.Conn, see func([]byte)) {
	defer p.locked(func() {
		_, _ = from.Close(), to.Close() // one has ended already
		delete(p.connections, from)
	})
	buffer := make([]byte, 64<<10)
	for closed := false; !closed; {
		n, err := from.Read(buffer)
		p.mu.Lock()
		for p.frozen {
			p.thawed.Wait()
		}
		if closed = p.closed; n > 0 {
			see(buffer[:n])
		}
		p.mu.Unlock()
		if _, writeErr := to.Write(buffer[:n]); err != nil || writeErr != nil {
			return
		}
	}
}
