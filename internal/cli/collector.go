package cli

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// The garbage that a server lets pile up between collections: this much, or this share of the live heap if that is more.
const (
	garbageBytes   = 32 << 20
	garbagePercent = 35
)

// paceCollector keeps a small heap from being collected all the time, and a large one from doubling. GOGC overrules it.
func paceCollector(ctx context.Context) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for tick := time.Tick(time.Second); os.Getenv("GOGC") == "" && ctx.Err() == nil; <-tick {
		metrics.Read(live)
		debug.SetGCPercent(max(garbagePercent, int(100*garbageBytes/max(live[0].Value.Uint64(), 4<<20))))
	}
}
