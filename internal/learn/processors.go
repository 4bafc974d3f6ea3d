package learn

import (
	"os"
	"runtime"
	"sync"
)

// spareProcessors stand in for those that a loop and the garbage collector take. The runtime lets each keep its
// processor for 10 ms at a time, and a request needs several turns, whereas the kernel gives way to a thread that wakes.
const spareProcessors = 2

var sparing struct {
	sync.Mutex
	loops int
}

// besideRequests adds spareProcessors until done is called, unless GOMAXPROCS is set.
func besideRequests() (done func()) {
	if os.Getenv("GOMAXPROCS") != "" {
		return func() {}
	}
	sparing.Lock()
	defer sparing.Unlock()
	if sparing.loops++; sparing.loops == 1 {
		runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + spareProcessors)
	}
	return func() {
		sparing.Lock()
		defer sparing.Unlock()
		if sparing.loops--; sparing.loops == 0 {
			runtime.SetDefaultGOMAXPROCS()
		}
	}
}
