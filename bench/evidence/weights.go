package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/learn"
	"github.com/adloop/adloop/internal/sim"
	"github.com/adloop/adloop/internal/store"
)

// badWeights make far too much of novelty, or nothing of clicks.
func badWeights(run int) ad.Campaign {
	return ad.Campaign{Policy: *policy, Holdout: new(0.0), Weights: []*ad.WeightSettings{
		{Novelty: new(2.0)}, {Performance: new(0.0), Novelty: new(0.0)}, {Performance: new(0.1), Novelty: new(0.3)},
	}[run%3]}
}

// tune serves, and runs the loop at even steps until it promotes. It returns the last run, and the click rate of the last step.
func tune(ctx context.Context, m *sim.Market, db *store.Store) (run ad.Run, earned float64, challenged bool, err error) {
	learner := learn.Learner{Store: db, Now: func() time.Time { return m.Now }}
	for look := 0; look < *looks && !run.Promoted && err == nil; look++ {
		if earned, err = m.Serve(ctx, *views / *looks); err == nil {
			run, err = learner.Run(ctx, ad.WeightsLoop)
		}
		challenged = challenged || run.Version > 0
	}
	return run, earned, challenged, err
}

// noGain gives all ads one click rate, so no weights are better than any others.
func noGain(ctx context.Context) error {
	var challenges, promotions int
	for run := range *runs {
		if err := inMarket(ctx, run, badWeights(run), drawRates(run, 0), func(m *sim.Market, db *store.Store) error {
			last, _, challenged, err := tune(ctx, m, db)
			if challenged {
				challenges++
			}
			if last.Promoted {
				promotions++
			}
			return err
		}); err != nil {
			return err
		}
	}
	fmt.Printf("of %d campaigns with no gain to find, %d had a challenger and %d a promotion, in %d looks each\n", *runs, challenges, promotions, *looks)
	return nil
}

// recovery measures the gain against always showing the best ad, which no weights can beat. The ad that novelty favours is the worst.
func recovery(ctx context.Context) error {
	var gained, possible, clicks [3]float64
	var promoted [3]int
	for run := range *runs {
		rates, kind := drawRates(run, 0.35), run%3
		worst := slices.Index(rates, slices.Min(rates))
		rates[0], rates[worst] = rates[worst], rates[0]
		if err := inMarket(ctx, run, badWeights(run), rates, func(m *sim.Market, db *store.Store) error {
			last, before, _, err := tune(ctx, m, db)
			if err != nil {
				return err
			} else if last.Promoted {
				promoted[kind]++
				clicks[kind] += last.Metrics["clicks"]
			}
			after, err := m.Serve(ctx, *views/4)
			gained[kind], possible[kind] = gained[kind]+after-before, possible[kind]+slices.Max(rates)-before
			return err
		}); err != nil {
			return err
		}
	}
	for kind := range gained {
		fmt.Printf("from %v: promoted in %d of %d runs, after a mean of %.0f clicks; recovered %.0f%% of the gain\n",
			badWeights(kind).Weights.Over(ad.DefaultWeights), promoted[kind], *runs/3, clicks[kind]/float64(promoted[kind]), 100*gained[kind]/possible[kind])
	}
	return nil
}
