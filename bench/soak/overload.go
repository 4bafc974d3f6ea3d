package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"time"

	"github.com/adloop/adloop/bench/internal/rig"
	"github.com/adloop/adloop/internal/sim"
)

// pin keeps a process to one core. Go notices within a second or so.
func pin(ctx context.Context, pid, core int) error {
	if out, err := exec.CommandContext(ctx, "taskset", "--all-tasks", "--pid", "--cpu-list", strconv.Itoa(core), strconv.Itoa(pid)).CombinedOutput(); err != nil {
		return fmt.Errorf("taskset: %w: %s", err, out)
	}
	return nil
}

// overload gives the server one core and the load another, or the load would take the server's time as it grew.
func (w *world) overload(ctx context.Context) error {
	const measuring = 4 * time.Second
	if err := cmp.Or(pin(ctx, w.server.Process.Pid, 0), pin(ctx, os.Getpid(), 1)); err != nil {
		return err
	}
	ad, err := sim.NewClient(w.server.URL, w.Key).Decide(ctx, sim.Request{Campaign: "c0"})
	if err != nil {
		return err
	}
	load := w.newLoad(!*bare)
	defer load.close()
	load.saturate(ctx, 64, 2*time.Second)
	var capacity float64
	for _, clients := range []int{64, 256} {
		t := load.saturate(ctx, clients, measuring)
		capacity = max(capacity, float64(len(t.answered))/measuring.Seconds())
		t.print(fmt.Sprint(clients, " clients"), measuring)
	}

	before := w.peakMB()
	watching, stop := context.WithCancel(ctx)
	defer stop()
	vitals := make(chan tally, 1)
	go func() { vitals <- w.watchVitals(watching, ad.ClickURL) }()
	load.offer(ctx, *factor*capacity, 2*time.Second).print("overload, first 2 s", 2*time.Second)
	flood := load.offer(ctx, *factor*capacity, *overload)
	flood.print(fmt.Sprintf("%g times %.0f a second", *factor, capacity), *overload)
	stop()
	vital := <-vitals
	load.offer(ctx, capacity/2, 2*time.Second)
	after := load.offer(ctx, capacity/2, measuring)
	after.print("afterwards, at half", measuring)
	fmt.Printf("health checks and clicks meanwhile: %d answered, p99 %.0f ms, %d failed\n", len(vital.answered), vital.answered.quantile(0.99), vital.failed)
	fmt.Printf("most memory resident: %.0f MB before, %.0f MB with the overload and its %d connections\n", before, w.peakMB(), load.clients)
	offered := float64(len(flood.answered)+len(flood.shed)) / overload.Seconds()
	return errors.Join(
		require(offered > 0.9**factor*capacity, "only %.0f requests a second got a reply", offered),
		require(flood.shed.quantile(0.5) < longestRefusal, "the excess was not shed within %d ms", longestRefusal),
		require(float64(len(flood.answered)) > leastAnswered*capacity*overload.Seconds(), "too few ads were served"),
		require(100*flood.failed < len(flood.answered) && vital.failed == 0, "events, clicks or health checks failed"),
		require(w.peakMB() < mostMB, "memory passed %d MB", mostMB),
		require(after.failed+len(after.shed) == 0 && after.answered.quantile(0.5) < longestP99, "the server did not recover"))
}

func (w *world) watchVitals(ctx context.Context, clickURL string) (t tally) {
	for rig.Sleep(ctx, 50*time.Millisecond) {
		for url, want := range map[string]int{w.server.URL + "/healthz": http.StatusOK, clickURL: http.StatusFound} {
			asked := time.Now()
			if status, _ := w.Call(context.WithoutCancel(ctx), http.MethodGet, url, "", nil); status == want {
				t.answered = append(t.answered, float32(time.Since(asked).Seconds()*1000))
			} else {
				t.failed++
			}
		}
	}
	return t
}

func (t tally) print(phase string, length time.Duration) {
	fmt.Printf("%-24s answered %6.0f a second (p50 %5.1f ms, p99 %5.1f ms), shed %6.0f (p50 %5.1f ms, p99 %5.1f ms), %d failed\n", phase,
		float64(len(t.answered))/length.Seconds(), t.answered.quantile(0.5), t.answered.quantile(0.99),
		float64(len(t.shed))/length.Seconds(), t.shed.quantile(0.5), t.shed.quantile(0.99), t.failed)
}
