package ope

import (
	"cmp"
	"fmt"
	"math"
)

// gains are the relative lifts for which a Bet's stakes are tuned. Each has an equal part of the purse.
// When the weights are large, the best stake for a lift g is that of a gain of g(1 + g).
var gains = [...]float64{0.006, 0.015, 0.04, 0.1, 0.2, 0.4, 1, 4, 20}

const (
	largestStake = 0.8 // of the purse, on one row
	// A large weight can only win, so a freak one should not make all later stakes timid.
	largestFearedWeight = 500
)

// A Bet tests whether the target beats the logging policy, and stays valid however often it is looked at.
//
// It stakes part of a purse of 1 on each row's (weight − 1) × reward. If the target is no better, that game
// is at best fair, so the purse ever reaches 1/Alpha with a probability of at most Alpha. The logging policy
// may learn as it goes. Unsupported choices count as earning nothing, and predictions are not read.
//
// Add rows in the order of the decisions, or in any order that does not depend on their actions and
// rewards. The target must not have been chosen with their help. The zero value tests clicks at 5%.
type Bet struct {
	Alpha     float64 // the chance of ever winning with a target that is no better; 0 means 0.05
	MaxReward float64 // rewards lie from 0 to this, which must be fixed beforehand; 0 means 1

	rows                   float64
	weights, weightSquares float64 // of weight − 1
	rewards, rewardSquares float64
	logPurses              [len(gains)]float64
	logEvidence            float64
}

// Add plays one row. A row that is not valid is refused, and changes nothing.
func (b *Bet) Add(row Row) error {
	if err := row.Validate(); err != nil {
		return err
	}
	w := row.Weight()
	if row.Reward != 0 {
		most := cmp.Or(b.MaxReward, 1)
		if !(row.Reward > 0 && row.Reward <= most) {
			return fmt.Errorf("reward %v is outside the test's range of 0 to %v", row.Reward, most)
		}
		b.play(w, row.Reward/most)
	}
	feared := min(w, largestFearedWeight) - 1
	b.rows++
	b.weights += feared
	b.weightSquares += feared * feared
	return nil
}

// play stakes as Kelly would for each gain, from earlier rows alone: the payoff's mean over its mean square.
// Rows without a reward pay nothing, but they show the spread of the weights long before the clicks do.
func (b *Bet) play(w, reward float64) {
	// Weights that fall short of their mean of 1 by more than chance foretell a large one.
	overdue := min(max(-b.weights-2*math.Sqrt(b.weightSquares), 1), largestFearedWeight)
	spread := (b.weightSquares + overdue*overdue) / (b.rows + 1)
	// A target that differs little from the logging policy can gain only little, so the gains shrink with it.
	perGain := min(math.Sqrt(spread), 1) / spread * (b.rewards + 1) / (b.rewardSquares + 1)
	richest := math.Inf(-1)
	for i, gain := range gains {
		b.logPurses[i] += math.Log1p(min(gain*perGain, largestStake) * (w - 1) * reward)
		richest = max(richest, b.logPurses[i])
	}
	sum := 0.0
	for _, purse := range b.logPurses {
		sum += math.Exp(purse - richest)
	}
	b.logEvidence = max(b.logEvidence, richest+math.Log(sum/float64(len(gains))))
	b.rewards += reward
	b.rewardSquares += reward * reward
}

// PValue is 1 over the most that the purse has held. It never rises, and is valid whenever it is read.
func (b *Bet) PValue() float64 { return math.Exp(-b.logEvidence) }

// Won reports whether the target has been shown to be better. Once true, it stays true.
func (b *Bet) Won() bool { return b.PValue() <= cmp.Or(b.Alpha, 0.05) }
