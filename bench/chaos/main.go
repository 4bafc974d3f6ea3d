//go:build unix

// Chaos runs three servers under load on a Postgres of its own, breaks them again and again, and checks that nothing is lost.
// It runs on Linux, from within the repository.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/adloop/adloop/bench/internal/rig"
)

// A trial is what one run does.
type trial struct {
	adloop, postgres string
	faults, readers  int
	seed             uint64
	out              io.Writer
}

func main() {
	t := trial{out: os.Stdout}
	flag.StringVar(&t.adloop, "adloop", "./adloop", "the adloop binary")
	flag.StringVar(&t.postgres, "postgres", os.Getenv(rig.PostgresVariable), "the folder of Postgres's programs, with pgvector installed")
	flag.IntVar(&t.faults, "faults", 50, "faults in all")
	flag.IntVar(&t.readers, "readers", 32, "readers at once")
	flag.Uint64Var(&t.seed, "seed", 1, "decides the faults, their order and their targets")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := t.run(ctx)
	if stop(); err != nil {
		log.Fatal(err)
	}
}

func (t trial) run(ctx context.Context) (err error) {
	c, err := startCluster(ctx, t.adloop, t.postgres)
	defer func() { err = errors.Join(err, c.close(err != nil)) }()
	if err != nil {
		return err
	}
	crowd := newCrowd(c)
	if err := crowd.putCampaigns(ctx); err != nil {
		return err
	}
	reading, stop := context.WithCancel(ctx)
	var readers sync.WaitGroup
	for i := range t.readers {
		readers.Go(func() {
			for rng := rand.New(rand.NewPCG(t.seed, uint64(i+1))); reading.Err() == nil; {
				crowd.read(ctx, rng)
			}
		})
	}
	err = t.strike(ctx, c, crowd)
	stop()
	if err != nil {
		crowd.giveUp.Store(true)
	}
	readers.Wait()
	return cmp.Or(err, crowd.verify(ctx, t.out))
}

// strike deals the faults from a shuffled pack. Each comes once all servers log again, and a new cap is about to be reached.
func (t trial) strike(ctx context.Context, c *cluster, crowd *crowd) error {
	rng, began := rand.New(rand.NewPCG(t.seed, 0)), time.Now()
	var pack []int
	for n := 1; n <= t.faults; n++ {
		if len(pack) == 0 {
			pack = rng.Perm(len(faults))
		}
		f, target, left := faults[pack[0]], c.nodes[rng.IntN(len(c.nodes))], rng.IntN(capSize/4)
		if err := crowd.approachCaps(ctx, n, left); err != nil {
			return err
		}
		err := f.strike(c, ctx, target)
		ended := time.Now()
		if err = cmp.Or(err, crowd.awaitRecovery(ctx)); err != nil {
			return fmt.Errorf("fault %d, %s: %w", n, f.name, err)
		}
		_, _ = fmt.Fprintf(t.out, "%3d  %4.0f s  %-44s all log again after %.1f s\n", n, time.Since(began).Seconds(), f.name, time.Since(ended).Seconds())
		pack = pack[1:]
	}
	return nil
}
