// Package porttest finds ports for servers that tests and benchmarks start later, or start again.
package porttest

import (
	"fmt"
	"math/rand/v2"
	"net"
	"sync/atomic"
)

// Systems hand out higher ports than these to outgoing connections and to listeners on port 0, which could take one meanwhile.
const first, count = 10_000, 10_000

var (
	start = rand.IntN(count) // keeps processes apart
	taken atomic.Int64
)

// Address returns a loopback address on which nothing listens, and another at each call.
func Address() (address string, err error) {
	for range 100 {
		address = fmt.Sprint("127.0.0.1:", first+(start+int(taken.Add(1)))%count)
		var listener net.Listener
		if listener, err = net.Listen("tcp", address); err == nil {
			return address, listener.Close()
		}
	}
	return "", err
}
