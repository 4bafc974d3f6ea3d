package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
)

// The garbage that a server lets pile up between collections: this much, or this share of the live heap if that is more.
const (
	garbageBytes   = 26 << 20
	garbagePercent = 22

	garbagePerCampaign = 48 << 10 // a collection's work grows with them, and hardly with the articles
)

// servedCampaigns counts those of this process's server, once it has one.
var servedCampaigns atomic.Pointer[func() int]

// paceCollector keeps a small heap from being collected all the time, and a large one from doubling.
// It runs again after each collection. GOGC overrules it.
func paceCollector(struct{}) {
	if os.Getenv("GOGC") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	garbage := uint64(garbageBytes)
	if count := servedCampaigns.Load(); count != nil {
		garbage += garbagePerCampaign * uint64((*count)())
	}
	debug.SetGCPercent(max(garbagePercent, int(100*garbage/max(live[0].Value.Uint64(), 4<<20))))
	runtime.AddCleanup(new([32]byte), paceCollector, struct{}{})
}
