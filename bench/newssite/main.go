// Newssite runs the real engine and store on a simulated news site, with reviewed edits and with anchors alone,
// and prints each month's lift over rotation.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/sim"
	"github.com/adloop/adloop/internal/store"
)

func main() {
	site := sim.NewsSite{ArticlesPerDay: 200, Campaigns: 15}
	flag.IntVar(&site.ViewsPerDay, "views", 2_000_000/30, "page views a day")
	flag.Float64Var(&site.ClickRate, "rate", 0.003, "mean click rate")
	flag.IntVar(&site.Days, "days", 90, "days to simulate")
	flag.IntVar(&site.ReviewsPerDay, "reviews", 20, "reviews a day; 0 serves the anchors alone")
	flag.Float64Var(&site.Wording, "wording", 0.25, "deviation of the log click rate among anchors, and among topics")
	flag.Float64Var(&site.Context, "context", 0.1, "gain of an edit on an article of its own section")
	flag.Uint64Var(&site.Seed, "seed", 1, "seed of the site's tastes and traffic")
	flag.Parse()
	days, err := run(context.Background(), site)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("seed %d, context %g, %d reviews a day:", site.Seed, site.Context, site.ReviewsPerDay)
	for month := range slices.Chunk(days, 30) {
		reviews := 0
		for _, day := range month {
			reviews += day.Reviews
		}
		fmt.Printf("  %+.1f%% (%d reviews)", 100*sim.Lift(month), reviews)
	}
	fmt.Println()
}

func run(ctx context.Context, site sim.NewsSite) (days []sim.NewsDay, err error) {
	dir, err := os.MkdirTemp("", "newssite-")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	db, err := store.Open(ctx, filepath.Join(dir, "site.db"), store.Options{Create: true, Throwaway: true})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	return site.Run(ctx, db, func(ctx context.Context) ([]ad.Candidate, error) {
		return db.Candidates(ctx, store.CandidateFilter{Status: ad.Pending, Limit: 10_000})
	})
}
