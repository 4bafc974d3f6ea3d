package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/adloop/adloop/bandit"
	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/engine"
	"github.com/adloop/adloop/internal/sim"
	"github.com/adloop/adloop/internal/store"
	"github.com/adloop/adloop/ope"
)

// closedLoop logs under one policy, predicts another, and then lets that one serve for a quarter as long.
func closedLoop(ctx context.Context) error {
	pairs := [][2]string{
		{"uniform", "epsilon-greedy:0.1"}, {"epsilon-greedy:0.3", ad.DefaultPolicy}, {ad.DefaultPolicy, "uniform"},
		{ad.DefaultPolicy, "epsilon-greedy:0.1"}, {"thompson", "softmax:0.1"},
	}
	whole, recent := make([]tally, len(pairs)), make([]tally, len(pairs))
	for run := range *runs {
		i := run % len(pairs)
		err := inMarket(ctx, run, ad.Campaign{Policy: pairs[i][0]}, drawRates(run, 0.35), func(m *sim.Market, db *store.Store) error {
			rule, ruleErr := bandit.Parse(pairs[i][1])
			_, logErr := m.Serve(ctx, *views)
			replay, err := engine.Evaluate(ctx, db, engine.Target{Rule: rule, Reward: engine.ClickReward})
			m.Campaign.Policy = pairs[i][1]
			earned, serveErr := m.Serve(ctx, *views/4)
			whole[i].add(replay.Result, earned)
			recent[i].add(replay.Recent, earned)
			return cmp.Or(ruleErr, logErr, err, serveErr)
		})
		if err != nil {
			return err
		}
	}
	var held [2]int
	for i, pair := range pairs {
		held[0], held[1] = held[0]+whole[i].held, held[1]+recent[i].held
		fmt.Printf("%-18s to %-18s  whole log: %v  recent half: %v\n", pair[0], pair[1], whole[i], recent[i])
	}
	fmt.Printf("of %d runs, the interval held what the policy then earned in %d, and that of the recent half in %d\n", *runs, held[0], held[1])
	return nil
}

type tally struct {
	runs, held  int
	width, miss float64 // as shares of what was earned, summed
}

func (t *tally) add(r ope.Result, earned float64) {
	predicted := r.Estimates[r.Headline]
	if t.runs++; predicted.Low <= earned && earned <= predicted.High {
		t.held++
	}
	t.width, t.miss = t.width+(predicted.High-predicted.Low)/earned, t.miss+predicted.Value/earned-1
}

func (t tally) String() string {
	return fmt.Sprintf("held %d of %d, width %3.0f%%, mean error %+5.1f%%", t.held, t.runs, 100*t.width/float64(t.runs), 100*t.miss/float64(t.runs))
}
