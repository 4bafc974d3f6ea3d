//go:build unix

package main

import (
	"context"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/adloop/adloop/attribution"
	"github.com/adloop/adloop/attribution/lstm"
	"github.com/adloop/adloop/bandit"
	"github.com/adloop/adloop/ctr"
	"github.com/adloop/adloop/ctr/c45"
	"github.com/adloop/adloop/ope"
)

// play takes a policy, the arms' rates, the number of simulations, their length and a seed.
func play(args []string) {
	var rates []float64
	for rate := range strings.SplitSeq(args[1], ",") {
		rates = append(rates, number(rate))
	}
	sims, horizon, rng := int(number(args[2])), int(number(args[3])), rand.New(rand.NewPCG(uint64(number(args[4])), 0))
	best, regret := slices.Max(rates), 0.0
	timed(func() {
		for range sims {
			learner := must(bandit.New(args[0], len(rates)))
			for range horizon {
				arm, reward := learner.SelectArm(rng), 0.0
				if regret += best - rates[arm]; rng.Float64() < rates[arm] {
					reward = 1
				}
				learner.Update(arm, reward)
			}
		}
	})
	figures["mean_regret"] = regret / float64(sims)
}

func estimate(args []string) {
	rows := readRows(args[0], func(c []string) ope.Row {
		return ope.Row{
			Reward: number(c[1]), Propensity: number(c[2]), TargetPropensity: number(c[3]),
			Predicted: true, PredictedReward: number(c[4]), TargetPredictedReward: number(c[5]),
		}
	})
	timed(func() {
		var sums ope.Accumulator
		for _, row := range rows {
			check(sums.Add(row))
		}
		figures["ips"] = sums.Result().Estimates[ope.IPS].Value
	})
}

const fields, fieldBits = 8, 13

// A coded row has a label, and a code below 2^fieldBits for each field.
type coded struct {
	label float64
	codes [fields]uint16
}

func readCoded(path string) []coded {
	return readRows(path, func(cells []string) coded {
		row := coded{label: number(cells[0])}
		for i := range row.codes {
			row.codes[i] = uint16(number(cells[1+i]))
		}
		return row
	})
}

func (c coded) example() ctr.Example {
	e := ctr.Example{Label: c.label, Weight: 1, Features: make([]ctr.Feature, fields)}
	for i, code := range c.codes {
		e.Features[i] = ctr.Feature{Index: uint32(i<<fieldBits) + uint32(code), Value: 1}
	}
	return e
}

func convert[T any](rows []coded, to func(coded) T) []T {
	converted := make([]T, len(rows))
	for i, row := range rows {
		converted[i] = to(row)
	}
	return converted
}

func labelOf(c coded) float64 { return c.label }

func score(rows []coded, predict func(coded) float64) {
	figures["log_loss"] = must(ctr.LogLoss(convert(rows, predict), convert(rows, labelOf), nil))
}

func fit(args []string) {
	rows := readCoded(args[0])
	examples := convert(rows, coded.example)
	var model *ctr.Logistic
	timed(func() { model = must(ctr.Fit(examples, ctr.Options{Size: fields << fieldBits, L2: 1})) })
	score(rows, func(c coded) float64 { return model.Predict(c.example().Features) })
}

func onePass(args []string) {
	rows := readCoded(args[0])
	examples, learner := convert(rows, coded.example), must(ctr.NewLearner(ctr.LearnerOptions{Bits: fieldBits + 3}))
	timed(func() {
		for _, e := range examples {
			learner.Learn(e)
		}
	})
	score(rows, func(c coded) float64 { return learner.Predict(c.example().Features) })
}

func auc(args []string) {
	rows := readCoded(args[0])
	labels, scores := convert(rows, labelOf), convert(rows, func(c coded) (sum float64) {
		for _, code := range c.codes {
			sum += float64(code)
		}
		return sum
	})
	timed(func() { figures["auc"] = must(ctr.AUC(scores, labels, nil)) })
}

// treeRow overwrites the cells of the last one.
func (c coded) treeRow(cells *[fields + 1][]byte) c45.Row {
	for i, code := range c.codes {
		cells[i] = strconv.AppendInt(cells[i][:0], int64(code), 10)
	}
	cells[fields] = append(cells[fields][:0], '0'+byte(c.label))
	return c45.Row{Cells: cells[:fields], Label: cells[fields], Weight: 1}
}

// growTree reads the codes as numbers, as scikit-learn does.
func growTree(args []string) {
	rows, attributes := readCoded(args[0]), make([]c45.Attribute, fields)
	for i := range attributes {
		attributes[i] = c45.Attribute{Name: strconv.Itoa(i), Numeric: true}
	}
	var tree *c45.Tree
	var cells [fields + 1][]byte
	timed(func() {
		table, batch := c45.NewTable(attributes), c45.NewBatch(attributes)
		for _, row := range rows {
			check(batch.Add(row.treeRow(&cells)))
		}
		check(table.Append(batch))
		tree = must(table.Grow(context.Background(), c45.Options{Classes: []string{"0", "1"}}))
	})
	score(rows, func(c coded) float64 { return must(tree.Predict(nil, c.treeRow(&cells)))[1] })
}

// fitJourneys takes their number and a seed.
func fitJourneys(args []string, fit func(*attribution.Journeys) (attribution.Model, error)) {
	journeys := must(attribution.Simulate("long", int(number(args[0])), uint64(number(args[1])))).Journeys
	var model attribution.Model
	timed(func() { model = must(fit(journeys)) })
	scores, _ := attribution.Evaluate(model, journeys) // no score is 0, which fails the check
	figures["auc"] = scores.AUC
}

func fitAdditive(args []string) {
	fitJourneys(args, func(js *attribution.Journeys) (attribution.Model, error) {
		return attribution.FitAdditive(context.Background(), js)
	})
}

func fitLSTM(args []string) {
	fitJourneys(args, func(js *attribution.Journeys) (attribution.Model, error) {
		return lstm.Fit(context.Background(), js, lstm.Options{Hidden: 64, Epochs: 2})
	})
}
