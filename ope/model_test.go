package ope

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
)

// shop logs three ads, of which the one that suits the segment is clicked three times as often. The
// target always picks that one, and so earns 0.45 × scale.
func shop(rows int, scale float64, seed uint64) Sample {
	rng := rand.New(rand.NewPCG(seed, 1))
	sample := Sample{HasTargetActions: true, Columns: []string{"segment", "interest", "visit", "counter", "site", "copy", "dwelt", "basket", "colour", "rank", "revenue"}}
	word := func(values ...any) Cell { return Text(fmt.Append(nil, values...)) }
	for i := range rows {
		segment, action, interest := rng.IntN(3), rng.IntN(3), rng.Float64()
		row := Observation{Row: Row{Propensity: 1.0 / 3}, Action: word(action), TargetAction: word(segment)}
		rate := 0.3 * interest * scale
		if action == segment {
			row.TargetPropensity, rate = 1, 3*rate
		}
		basket := word()
		if rng.Float64() < rate {
			if row.Reward = 1; rng.IntN(3) == 0 {
				basket = word("order", i)
			}
		}
		row.Cells = []Cell{
			word(segment), Number(interest), word("u", rng.Uint64()), Number(float64(i) / 2), word("example.com"), Number(row.Reward),
			Number(40*row.Reward + 10*rng.NormFloat64()), basket, word(action % 2), Number(rate + rng.Float64()*scale), Number(rng.Float64()),
		}
		sample.Rows = append(sample.Rows, row)
	}
	return sample
}

func evaluate(t *testing.T, sample Sample) (*Model, Result) {
	model, err := FitModel(sample, 1)
	if err != nil {
		t.Fatal(err)
	}
	var rows []Row
	for _, row := range sample.Rows {
		rows = append(rows, row.Row)
	}
	return model, sumUp(t, Options{}, rows).Result()
}

func TestModelLearnsFromFeaturesAlone(t *testing.T) {
	want := map[string]string{
		"visit": "looks like an id or a time", "counter": "looks like an id or a time", "site": "never changes", "revenue": "is named like an outcome",
		"copy": "gives the reward away", "dwelt": "gives the reward away", "basket": "gives the reward away",
		"colour": "depends on the logged action", "rank": "depends on the logged action",
	}
	for _, scale := range []float64{1, 0.05} {
		for _, targetActions := range []bool{true, false} {
			sample, truth := shop(20_000, scale, 1), 0.45*scale
			sample.HasTargetActions = targetActions
			model, result := evaluate(t, sample)
			for _, c := range model.Columns {
				if c.Doubt != want[c.Name] || c.Used != (c.Doubt == "") {
					t.Errorf("at scale %v, got %+v", scale, c)
				}
			}
			dr := result.Estimates[DR]
			if dr.Low > truth || dr.High < truth || !near(result.Estimates[DM].Value, truth, 0.2) || model.Doubted() {
				t.Errorf("the truth is %v, and the estimates are %+v", truth, result.Estimates)
			}
			if snips := result.Estimates[SNIPS]; scale == 1 && dr.High-dr.Low > 0.95*(snips.High-snips.Low) {
				t.Errorf("the model does not help: %+v against %+v", dr, snips)
			}
			later := shop(2000, scale, 2).Rows
			for i := range later {
				model.Predict(&later[i])
			}
			if got := meanOf(valuesOf(later, func(row *Observation) float64 { return row.TargetPredictedReward })); !near(got, truth, 0.2) {
				t.Errorf("later rows are predicted at %v, want %v", got, truth)
			}
		}
	}
}

func TestVouchedColumnsAreUsedButStillDoubted(t *testing.T) {
	sample := shop(2000, 1, 1)
	sample.Vouched = true
	if model, _ := evaluate(t, sample); !model.Doubted() || !model.Columns[5].Used || !model.Columns[10].Used || model.Columns[10].Doubt != "" {
		t.Errorf("got %+v", model.Columns)
	}
}

// Many columns of noise let a model remember its rows, which shows as a correlation with their rewards.
func TestNoRowIsPredictedFromItsOwnReward(t *testing.T) {
	const rows, columns = 1000, 40
	rng := rand.New(rand.NewPCG(1, 1))
	sample := Sample{Columns: make([]string, columns), Rows: make([]Observation, rows)}
	for i := range sample.Rows {
		row := &sample.Rows[i]
		row.Row, row.Action = Row{Reward: 5 * rng.NormFloat64(), Propensity: 1, TargetPropensity: 1}, Number(0)
		for range columns {
			row.Cells = append(row.Cells, Number(rng.Float64()))
		}
	}
	evaluate(t, sample)
	var products, squares float64
	for _, row := range sample.Rows {
		product := row.Reward * row.PredictedReward
		products, squares = products+product, squares+product*product
	}
	if z := products / math.Sqrt(squares); !(math.Abs(z) < 4) {
		t.Errorf("predictions and rewards go together, by %.1f deviations", z)
	}
}

func TestPoorSamples(t *testing.T) {
	noColumns := shop(200, 1, 1)
	noColumns.HasTargetActions = false
	for i := range noColumns.Columns {
		noColumns.Columns[i] = "timestamp"
	}
	for _, sample := range []Sample{{}, shop(99, 1, 1), shop(200, 0, 1), noColumns} {
		if _, err := FitModel(sample, 1); !errors.Is(err, ErrNothingToLearn) {
			t.Errorf("got %v", err)
		}
	}
	oneClick := shop(200, 0, 1)
	oneClick.Rows[7].Reward = 1
	if _, result := evaluate(t, oneClick); !(result.Estimates[DM].Value < 0.02) {
		t.Errorf("got %+v", result.Estimates[DM])
	}
}
