package main

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/adloop/adloop/ope"
)

// checkCoverage allows for the luck of few runs: two deviations of a true 95%.
func checkCoverage(t *testing.T, c cell, runs int) score {
	s := c.score(runs, rand.New(rand.NewPCG(1, 1)))
	if least := min(0.94, 0.95-2*math.Sqrt(0.95*0.05/float64(runs))); slices.Min(s.coverage[:]) < least {
		t.Errorf("%s, %d rows: %v are covered %.3f of the time", c.name, c.rows, covered, s.coverage)
	}
	return s
}

func TestRareClicks(t *testing.T) {
	for _, c := range clickCells() {
		if s := checkCoverage(t, c, 2000); c.rows == 200_000 && s.width > 1.3 {
			t.Errorf("%s: the headline's interval is %.2f times the normal one", c.name, s.width)
		}
	}
}

func TestModelsValuesAndLearners(t *testing.T) {
	for _, c := range slices.Concat(modelCells(), valueCells()) {
		if c.rows == 20_000 {
			checkCoverage(t, c, 300)
		}
	}
	for _, c := range thompsonCells() {
		if c.rows == 20_000 && strings.HasSuffix(c.name, "one arm") {
			checkCoverage(t, c, 1000)
		}
	}
}

func TestFalseBetterIsRare(t *testing.T) {
	for _, c := range nullCells() {
		if better := c.score(500, rand.New(rand.NewPCG(1, 1))).verdicts[ope.Better]; better > 0.05 {
			t.Errorf("%s, %d rows: better in %.3f of the runs", c.name, c.rows, better)
		}
	}
}

func TestBet(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	d := duel{logging: 0.1, target: 1, rate: 0.02}
	if wins := d.falseWins(400, 50_000, rng); wins > 0.05 {
		t.Errorf("%.3f of the bets on no lift were won", wins)
	}
	if ratio := d.medianRows(200, 0.4, rng) / d.oneLookRows(0.4); ratio > 4 {
		t.Errorf("a win takes %.1f times the rows of one planned look", ratio)
	}
}
