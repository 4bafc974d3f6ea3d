package ope

import (
	"math"
	"testing"
)

func purse(b *Bet) (mean float64) {
	for _, logPurse := range b.logPurses {
		mean += math.Exp(logPurse) / float64(len(gains))
	}
	return mean
}

// With no lift, the purse's mean over every possible log must stay at 1. That alone makes the test valid.
func TestTheGameIsFair(t *testing.T) {
	const rate, chance = 0.3, 0.1
	var mean func(b Bet, rows int) float64
	mean = func(b Bet, rows int) (sum float64) {
		if rows == 0 {
			return purse(&b)
		}
		for _, row := range []Row{{Propensity: chance, TargetPropensity: 1}, {Propensity: 1 - chance}} {
			for reward, likelihood := range map[float64]float64{0: 1 - rate, 2: rate / 2, 5: rate / 2} {
				next := b
				if row.Reward = reward; next.Add(row) != nil {
					t.Fatal("a valid row was refused")
				}
				sum += row.Propensity * likelihood * mean(next, rows-1)
			}
		}
		return sum
	}
	if got := mean(Bet{MaxReward: 5}, 6); !near(got, 1, 1e-12) {
		t.Errorf("the mean purse is %v", got)
	}
}

func TestAWinStands(t *testing.T) {
	b := Bet{Alpha: 0.01}
	for _, row := range append(times(5000, 5000, Row{Propensity: 0.5, TargetPropensity: 1}), times(50_000, 50_000, Row{Propensity: 0.5})...) {
		if err := b.Add(row); err != nil {
			t.Fatal(err)
		}
	}
	if !b.Won() || b.PValue() > 1e-100 || purse(&b) > 1 {
		t.Errorf("won is %v at p = %v with a purse of %v", b.Won(), b.PValue(), purse(&b))
	}
}

func TestBetRefusesRewardsOutOfRange(t *testing.T) {
	for _, row := range []Row{{Propensity: 1, Reward: 1.5}, {Propensity: 1, Reward: -1}, {Reward: 1}} {
		var b Bet
		if b.Add(row) == nil || b != (Bet{}) || b.PValue() != 1 {
			t.Errorf("%+v was counted", row)
		}
	}
}
