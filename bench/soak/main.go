// Soak keeps one server under a steady load while it fetches, writes and learns, and reports its memory and latency.
// It then offers the server three times what it can do. It fails if a target is missed. It runs on Linux, with two cores or more.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/adloop/adloop/bench/internal/rig"
)

var (
	adloop   = flag.String("adloop", "./adloop", "the adloop binary")
	postgres = flag.String("postgres", "", "the folder of Postgres's programs, with pgvector installed; if empty, the database is SQLite")
	duration = flag.Duration("duration", 20*time.Minute, "of the soak")
	rate     = flag.Float64("rate", 1000, "decisions a second in the soak; each is followed by its events")
	learn    = flag.Duration("learn", time.Minute, "how often every learning loop falls due")
	overload = flag.Duration("overload", 20*time.Second, "of the overload; 0 leaves it out")
	bare     = flag.Bool("bare", false, "overload with decisions that no events follow")
	factor   = flag.Float64("factor", 3, "the overload, in times the server's capacity")
)

// The targets.
const (
	longestP99     = 20   // milliseconds
	mostGrowth     = 1.15 // of resident memory, from the second quarter to the last
	longestRefusal = 250  // milliseconds, at the median
	leastAnswered  = 0.1  // of the capacity, under overload
	mostMB         = 500  // with the overload
)

func main() {
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx)
	if stop(); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) (err error) {
	dir, err := os.MkdirTemp("", "adloop-soak-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	db := filepath.Join(dir, "adloop.db")
	if *postgres != "" {
		var p *rig.Postgres
		if p, err = rig.StartPostgres(ctx, *postgres); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, p.Close()) }()
		db = p.URL
	}
	w, err := newWorld(ctx, db)
	defer w.close()
	if err != nil {
		return err
	}
	if *duration > 0 {
		err = w.soak(ctx)
	}
	if ctx.Err() == nil && *overload > 0 {
		err = errors.Join(err, w.overload(ctx))
	}
	return cmp.Or(err, ctx.Err())
}

// soak prints a row for each twentieth of its time.
func (w *world) soak(ctx context.Context) error {
	const rows = 20
	busy, stop := context.WithCancel(ctx)
	defer stop()
	working := make(chan error, 1)
	go func() { working <- w.keepBusy(busy) }()
	load := w.newLoad(true)
	defer load.close()
	var all tally
	var resident [rows]float64
	fmt.Println("   time  decisions  p50 ms  p99 ms  max ms  resident MB  heap MB  articles  model calls  verdicts  runs")
	for row, began := 0, time.Now(); row < rows && ctx.Err() == nil; row++ {
		t := load.offer(ctx, *rate, *duration/rows)
		metrics, metricsErr := w.Metrics(ctx, w.server.URL)
		runs, runsErr := w.runs(ctx)
		if err := cmp.Or(metricsErr, runsErr); err != nil {
			return err
		}
		resident[row] = metrics["process_resident_memory_bytes"] / 1e6
		fmt.Printf("%5.0f s %10d %7.1f %7.1f %7.0f %12.0f %8.0f %9.0f %12d %9d %5d\n", time.Since(began).Seconds(), len(t.answered),
			t.answered.quantile(0.5), t.answered.quantile(0.99), t.answered.quantile(1), resident[row], metrics["go_memstats_heap_inuse_bytes"]/1e6,
			metrics["adloop_articles"], w.calls.Load(), w.verdicts.Load(), runs)
		all.add(t)
	}
	stop()
	early, late := mean(resident[rows/4:rows/2]), mean(resident[rows*3/4:])
	fmt.Printf("soak: %d decisions, p99 %.1f ms; %d shed, %d failed; resident %.0f MB in the second quarter and %.0f MB in the last, %.0f MB at most\n",
		len(all.answered), all.answered.quantile(0.99), len(all.shed), all.failed, early, late, w.peakMB())
	runs, err := w.runs(ctx)
	return errors.Join(<-working, err,
		require(w.calls.Load() > 0 && w.verdicts.Load() > 0 && runs > 0, "nothing was written, reviewed and learned"),
		require(all.failed+len(all.shed) == 0, "requests failed or were shed"),
		require(all.answered.quantile(0.99) < longestP99, "p99 is not under %d ms", longestP99),
		require(late < mostGrowth*early, "memory is not flat"))
}

func require(holds bool, complaint string, args ...any) error {
	if holds {
		return nil
	}
	return fmt.Errorf(complaint, args...)
}

func mean(values []float64) (m float64) {
	for _, v := range values {
		m += v / float64(len(values))
	}
	return m
}
