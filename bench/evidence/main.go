// Evidence checks, on the real engine and store with simulated readers, that evaluate --db predicts
// what a policy then earns, and that the weights loop finds real gains and no others.
package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/sim"
	"github.com/adloop/adloop/internal/store"
)

var (
	runs   = flag.Int("runs", 200, "campaigns to simulate")
	seed   = flag.Uint64("seed", 1, "of the first")
	views  = flag.Int("views", 20_000, "impressions in each log")
	rate   = flag.Float64("rate", 0.02, "mean click rate")
	policy = flag.String("policy", ad.DefaultPolicy, "that writes the logs of null and recover")
	looks  = flag.Int("looks", 50, "runs of the weights loop on each log")
)

func main() {
	flag.Parse()
	study, ok := map[string]func(context.Context) error{"loop": closedLoop, "null": noGain, "recover": recovery}[flag.Arg(0)]
	if !ok {
		log.Fatal("name a study: loop, null or recover")
	}
	if err := study(context.Background()); err != nil {
		log.Fatal(err)
	}
}

// drawRates returns five click rates that differ by a log-normal factor.
func drawRates(run int, deviation float64) []float64 {
	rng, rates := rand.New(rand.NewPCG(*seed+uint64(run), 0)), make([]float64, 5)
	for i := range rates {
		rates[i] = min(*rate*math.Exp(deviation*rng.NormFloat64()), 0.9)
	}
	return rates
}

func inMarket(ctx context.Context, run int, settings ad.Campaign, rates []float64, body func(*sim.Market, *store.Store) error) (err error) {
	dir, err := os.MkdirTemp("", "evidence-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	db, err := store.Open(ctx, filepath.Join(dir, "market.db"), store.Options{Create: true, Throwaway: true})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	market, err := sim.NewMarket(ctx, db, settings, rates, *seed+uint64(run))
	if err != nil {
		return err
	}
	return body(market, db)
}
