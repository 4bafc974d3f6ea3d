package ope

import (
	"math"
	"slices"
	"strings"

	"github.com/adloop/adloop/ctr"
)

// A Column says what a Model made of a column.
//
// A column that the decision changed, such as a later outcome or a trait of the chosen ad, would pull the
// doubly robust estimates towards the logging policy's value. Leaving out a good column costs only
// precision, so a doubt is reason enough.
type Column struct {
	Name  string `json:"name"`
	Used  bool   `json:"used"`
	Doubt string `json:"doubt,omitempty"` // why it may be no feature, in words that follow its name

	levels *levels
	offset int
}

const namedLikeID = "is named like an id or a time"

var doubtfulWords = []struct {
	doubt string
	words []string
}{
	{"is named like an outcome", strings.Fields("reward rewards outcome click clicks clicked conversion conversions converted revenue profit " +
		"purchase purchased order sale sales cost dwell viewable viewed impression")},
	{"is named like a part of the decision", strings.Fields("propensity pscore probability prob predicted prediction")},
	{namedLikeID, strings.Fields("uuid guid request timestamp datetime date ts at")},
}

// DoubtName returns what speaks against a column of this name as a feature, or "" if nothing does.
func DoubtName(name string) string {
	if slices.Contains([]string{"id", "row", "row_id", "event_id", "index", "time", "event_time"}, name) {
		return namedLikeID // as parts of other names, such as segment_id and time_of_day, these words are innocent
	}
	words := strings.Split(name, "_")
	for _, kind := range doubtfulWords {
		if slices.ContainsFunc(words, func(word string) bool { return slices.Contains(kind.words, word) }) {
			return kind.doubt
		}
	}
	return ""
}

func examine(sample Sample, index int) Column {
	c, rows := Column{Name: sample.Columns[index]}, sample.Rows
	if !sample.Vouched {
		if c.Doubt = DoubtName(c.Name); c.Doubt != "" {
			return c
		}
	}
	cell := func(row *Observation) Cell { return row.Cells[index] }
	l := findLevels(rows, cell)
	rowLevels, rareTexts := make([]int, len(rows)), 0
	for i := range rows {
		if rowLevels[i] = l.of(cell(&rows[i])); rowLevels[i] == 0 {
			rareTexts++
		}
	}
	counter := l.whole && l.distinct > len(rows)*19/20 || l.distinct > len(rows)/10 && ascends(rows, cell)
	switch {
	case l.distinct == 1:
		c.Doubt = "never changes"
		return c
	case rareTexts > len(rows)*19/20 || counter && !sample.Vouched:
		c.Doubt = "looks like an id or a time"
		return c
	case givesRewardAway(rows, rowLevels, l.count):
		c.Doubt = "gives the reward away"
	case followsAction(rows, cell) || unbalanced(rows, rowLevels, l.count):
		c.Doubt = "depends on the logged action"
	}
	if c.Used = c.Doubt == "" || sample.Vouched; c.Used {
		c.levels = l
	}
	return c
}

func ascends(rows []Observation, cell func(*Observation) Cell) bool {
	last := math.Inf(-1)
	for i := range rows {
		x, ok := cell(&rows[i]).number()
		if !ok || x < last {
			return false
		}
		last = x
	}
	return true
}

// followsAction reports whether the action settles the cell, as it does an ad's text.
func followsAction(rows []Observation, cell func(*Observation) Cell) bool {
	first := map[Cell]Cell{}
	for i := range rows {
		if known, seen := first[rows[i].Action]; !seen {
			first[rows[i].Action] = cell(&rows[i])
		} else if known != cell(&rows[i]) {
			return false
		}
	}
	return len(first) <= len(rows)/2
}

// crossMeans predicts each row's outcome by its level's mean in the other half of the rows, less the mean of all.
func crossMeans(outcomes []float64, rowLevels []int, count int) []float64 {
	half := func(i int) uint32 { return uint32(i) * 2654435761 >> 31 } // follows no period that a log might have
	mean := meanOf(outcomes)
	sums := make([][2]struct{ rows, excess float64 }, count)
	for i, level := range rowLevels {
		s := &sums[level][half(i)]
		s.rows, s.excess = s.rows+1, s.excess+outcomes[i]-mean
	}
	means := make([]float64, len(outcomes))
	for i, level := range rowLevels {
		other := sums[level][1-half(i)]
		means[i] = other.excess / (other.rows + 1)
	}
	return means
}

func meanOf(values []float64) (mean float64) {
	for _, x := range values {
		mean += x
	}
	return mean / float64(len(values))
}

func valuesOf(rows []Observation, value func(*Observation) float64) []float64 {
	values := make([]float64, len(rows))
	for i := range rows {
		values[i] = value(&rows[i])
	}
	return values
}

func rewardOf(row *Observation) float64 { return row.Reward }

// givesRewardAway reports whether the column foretells the reward better than a context plausibly could.
func givesRewardAway(rows []Observation, rowLevels []int, count int) bool {
	const mostExplained, mostAUC, leastLogChance = 0.95, 0.93, -12
	rewards := valuesOf(rows, rewardOf)
	mean := meanOf(rewards)
	var total, left float64
	for i, predicted := range crossMeans(rewards, rowLevels, count) {
		deviation := rewards[i] - mean
		total, left = total+deviation*deviation, left+(deviation-predicted)*(deviation-predicted)
	}
	if left < (1-mostExplained)*total {
		return true
	}
	rewarded := valuesOf(rows, func(row *Observation) float64 { return math.Ceil(min(math.Abs(row.Reward), 1)) })
	if auc, err := ctr.AUC(crossMeans(rewarded, rowLevels, count), rewarded, nil); err == nil && auc > mostAUC {
		return true
	}
	// A later step, such as a purchase after a click, has a level in which every row is rewarded.
	logChances := make([]float64, count)
	logRate := math.Log(meanOf(rewarded))
	for i, level := range rowLevels {
		if logChances[level] += logRate; rewarded[i] == 0 {
			logChances[level] = math.Inf(1)
		}
	}
	return slices.Min(logChances) < leastLogChance
}

// unbalanced reports whether the weights go with what the column says of the reward. Given anything that was
// known before the decision, the mean weight is 1, so they should not.
func unbalanced(rows []Observation, rowLevels []int, count int) bool {
	const mostDeviations = 3
	weights := valuesOf(rows, func(row *Observation) float64 { return row.Weight() })
	predictions := crossMeans(valuesOf(rows, rewardOf), rowLevels, count)
	meanWeight, meanPrediction := meanOf(weights), meanOf(predictions)
	var sum, squares float64
	for i, w := range weights {
		product := (w - meanWeight) * (predictions[i] - meanPrediction)
		sum, squares = sum+product, squares+product*product
	}
	return math.Abs(sum) > mostDeviations*math.Sqrt(squares)
}
