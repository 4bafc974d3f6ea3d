// Cluster measures what several servers on one Postgres cost: how long a click or a change takes to reach the others,
// their CPU time when idle, and their clicks in a replay beside one server's. It runs on Linux, from within the repository.
//
// It fails if a target is missed. Its arguments go to adloop replay; without any, there is no replay.
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"github.com/adloop/adloop/bench/internal/rig"
)

var (
	adloop    = flag.String("adloop", "./adloop", "the adloop binary")
	postgres  = flag.String("postgres", os.Getenv(rig.PostgresVariable), "the folder of Postgres's programs, with pgvector installed")
	campaigns = flag.Int("campaigns", 1000, "campaigns while the spread is measured; 0 leaves that out")
)

// The targets.
const (
	longestSpread = 2 * time.Second
	leastShare    = 0.98 // of one server's clicks
)

func main() {
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx)
	if stop(); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	if *campaigns > 0 {
		if err := withServers(ctx, 3, measureSpread); err != nil {
			return err
		}
	}
	if flag.NArg() == 0 {
		return nil
	}
	var lifts []float64
	replay := func(ctx context.Context, site *rig.Site, servers []string) error {
		lift, err := replay(ctx, site, servers)
		lifts = append(lifts, lift)
		return err
	}
	for _, servers := range []int{1, 3} {
		if err := withServers(ctx, servers, replay); err != nil {
			return err
		}
	}
	share := (1 + lifts[1]) / (1 + lifts[0])
	if fmt.Printf("three servers earn %.1f%% of one server's clicks\n", 100*share); share < leastShare {
		return fmt.Errorf("the target is %g%%", 100*leastShare)
	}
	return nil
}

// withServers runs body with so many servers on a new Postgres.
func withServers(ctx context.Context, n int, body func(context.Context, *rig.Site, []string) error) (err error) {
	p, err := rig.StartPostgres(ctx, *postgres)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, p.Close()) }()
	site, err := rig.NewSite(ctx, *adloop, p.URL)
	if err != nil {
		return err
	}
	var urls []string
	for range n {
		server, err := site.Serve(ctx, os.Stderr)
		if err != nil {
			return err
		}
		defer server.Kill()
		urls = append(urls, server.URL)
	}
	return body(ctx, site, urls)
}

func replay(ctx context.Context, site *rig.Site, servers []string) (lift float64, err error) {
	args := append([]string{"replay", "--json"}, flag.Args()...)
	for _, url := range servers {
		args = append(args, "--url", url)
	}
	command := exec.CommandContext(ctx, *adloop, args...)
	command.Env, command.Stderr = append(os.Environ(), "ADLOOP_KEY="+site.Key), os.Stderr
	out, err := command.Output()
	var result struct {
		Policies [1]struct {
			Lift      float64
			LiftSE    float64 `json:"lift_se"`
			Decisions int64
		}
	}
	if err = cmp.Or(err, json.Unmarshal(out, &result)); err != nil {
		return 0, err
	}
	p := result.Policies[0]
	fmt.Printf("servers: %d; %d decisions; lift %.1f%% ± %.1f\n", len(servers), p.Decisions, 100*p.Lift, 100*p.LiftSE)
	return p.Lift, nil
}
