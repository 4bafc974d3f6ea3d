package ope

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/adloop/adloop/ctr"
)

// An Observation is a row with what a Model learns from.
type Observation struct {
	Row
	Action       Cell
	TargetAction Cell   // if the target has just one
	Cells        []Cell // one for each of the Sample's columns
}

// A Sample is the part of a log, or all of it, from which a Model learns.
type Sample struct {
	Columns []string // in lower case, with underscores between words
	Rows    []Observation
	// HasTargetActions says that the rows' TargetAction is set. Without it nothing tells what else the
	// target might have chosen, so the model predicts the target's reward from the columns alone.
	HasTargetActions bool
	// Vouched says that every column was known before the decision. Otherwise those that seem
	// not to have been are left out.
	Vouched bool
}

// A Model predicts rewards by logistic regression on the columns, the action and their pairs. Rewards
// other than 0 and 1 are scaled to that range. It is safe for concurrent use.
type Model struct {
	Columns []Column // in the Sample's order

	actions    *levels // nil without target actions
	size       int
	low, scale float64
	logistic   ctr.Logistic // the mean of the folds' models
}

// ErrNothingToLearn is the reason for no Model, where a Sample is valid but too poor.
var ErrNothingToLearn = errors.New("nothing to learn")

const (
	folds         = 3
	fewestToLearn = 100
	mostWeights   = 1 << 18 // pairs share weights beyond this
	penalty       = 5       // for clicks, a prior deviation of 0.45 in the log odds
)

// FitModel learns from a sample, and sets the predictions of the sample's own rows by cross-fitting: each
// comes from a model that did not see that row. The Model is for the log's other rows. Along with
// ErrNothingToLearn, its Columns may say why each was left out.
func FitModel(sample Sample, seed uint64) (*Model, error) {
	m := &Model{}
	var rewards span
	for i := range sample.Rows {
		row := &sample.Rows[i]
		if err := row.Validate(); err != nil {
			return nil, fmt.Errorf("row %d: %w", i, err)
		} else if len(row.Cells) != len(sample.Columns) {
			return nil, fmt.Errorf("row %d has %d cells for %d columns", i, len(row.Cells), len(sample.Columns))
		}
		rewards.include(row.Reward)
	}
	if m.low, m.scale = rewards.low, rewards.high-rewards.low; len(sample.Rows) < fewestToLearn {
		return m, fmt.Errorf("%w from fewer than %d rows", ErrNothingToLearn, fewestToLearn)
	} else if m.scale == 0 {
		return m, fmt.Errorf("%w from rewards that are all the same", ErrNothingToLearn)
	}
	if m.encode(sample); m.size == 0 {
		return m, fmt.Errorf("%w from these columns", ErrNothingToLearn)
	}
	return m, m.crossFit(sample.Rows, seed)
}

// encode chooses the columns, and gives their levels their places among the weights.
func (m *Model) encode(sample Sample) {
	if sample.HasTargetActions {
		m.actions = findLevels(sample.Rows, func(row *Observation) Cell { return row.Action })
		m.size = 1 // for the action alone
	}
	for i := range sample.Columns {
		column := examine(sample, i)
		if column.Used {
			column.offset = m.size
			m.size += column.levels.count
		}
		m.Columns = append(m.Columns, column)
	}
}

// places appends the place of each used cell's level.
func (m *Model) places(dst []int, cells []Cell) []int {
	if m.actions != nil {
		dst = append(dst, 0)
	}
	for i := range m.Columns {
		if c := &m.Columns[i]; c.Used {
			dst = append(dst, c.offset+c.levels.of(cells[i]))
		}
	}
	return dst
}

// features appends each place, alone and paired with the action.
func (m *Model) features(dst []ctr.Feature, places []int, action Cell) []ctr.Feature {
	for _, place := range places {
		dst = append(dst, ctr.Feature{Index: uint32(place % mostWeights), Value: 1})
	}
	if m.actions != nil {
		paired := (m.actions.of(action) + 1) * m.size
		for _, place := range places {
			dst = append(dst, ctr.Feature{Index: uint32((paired + place) % mostWeights), Value: 1})
		}
	}
	return dst
}

func (m *Model) crossFit(rows []Observation, seed uint64) error {
	options := ctr.Options{Size: m.size, Tolerance: 0.02}
	if m.actions != nil {
		options.Size *= m.actions.count + 1
	}
	options.Size = min(options.Size, mostWeights)
	rng := rand.New(rand.NewPCG(seed, 0))
	foldOf := make([]int, len(rows))
	for i := range foldOf {
		foldOf[i] = rng.IntN(folds)
	}
	examples, exampleFolds, dispersion := m.examples(rows, foldOf, rng)
	options.L2 = penalty * dispersion

	var models [folds]*ctr.Logistic
	var errs [folds]error
	var fitting sync.WaitGroup
	for fold := range folds {
		fitting.Go(func() {
			others := make([]ctr.Example, 1, len(examples))
			others[0] = ctr.Example{Label: 0.5, Weight: 0.01} // keeps the bias finite where all labels are 0
			for i, example := range examples {
				if exampleFolds[i] != fold {
					others = append(others, example)
				}
			}
			models[fold], errs[fold] = ctr.Fit(others, options)
		})
	}
	fitting.Wait()
	if err := cmp.Or(errs[:]...); err != nil {
		return err
	}
	for i := range rows {
		m.predictWith(models[foldOf[i]], &rows[i])
	}
	m.logistic.Weights = make([]float32, options.Size)
	for _, model := range models {
		m.logistic.Bias += model.Bias / folds
		for i, weight := range model.Weights {
			m.logistic.Weights[i] += weight / folds
		}
	}
	return nil
}

// examples returns the rows to learn from with their folds, and their labels' variance over that which
// clicks of the same mean would have. Where nearly all rows have the least reward, some stand for the others.
func (m *Model) examples(rows []Observation, foldOf []int, rng *rand.Rand) (examples []ctr.Example, exampleFolds []int, dispersion float64) {
	var rewarded, sum, squares float64
	for i := range rows {
		if label := (rows[i].Reward - m.low) / m.scale; label > 0 {
			rewarded, sum, squares = rewarded+1, sum+label, squares+label*label
		}
	}
	n := float64(len(rows))
	kept := min(max(10*rewarded, 20_000)/(n-rewarded), 1)
	var places []int
	for i := range rows {
		row := &rows[i]
		example := ctr.Example{Label: (row.Reward - m.low) / m.scale, Weight: 1}
		if example.Label == 0 {
			if example.Weight /= kept; rng.Float64() >= kept {
				continue
			}
		}
		if m.actions == nil { // so that it learns the target's reward, not the logging policy's
			example.Weight *= min(row.Weight(), DefaultLambda)
		}
		places = m.places(places[:0], row.Cells)
		example.Features = m.features(make([]ctr.Feature, 0, 2*len(places)), places, row.Action)
		examples, exampleFolds = append(examples, example), append(exampleFolds, foldOf[i])
	}
	return examples, exampleFolds, max((squares-sum*sum/n)/(sum-sum*sum/n), 1e-3)
}

// Predict sets the predictions of a row that was not in the sample. It reads only the cells of used columns.
func (m *Model) Predict(row *Observation) { m.predictWith(&m.logistic, row) }

func (m *Model) predictWith(logistic *ctr.Logistic, row *Observation) {
	var placesRoom [32]int
	var room [64]ctr.Feature
	places := m.places(placesRoom[:0], row.Cells)
	predict := func(action Cell) float64 {
		return min(m.low+m.scale*logistic.Predict(m.features(room[:0], places, action)), MaxReward)
	}
	row.Predicted, row.PredictedReward = true, predict(row.Action)
	if row.TargetPredictedReward = row.PredictedReward; m.actions != nil && row.TargetAction != row.Action {
		row.TargetPredictedReward = predict(row.TargetAction)
	}
}

// Doubted reports whether a used column seems to have been known only after the decision.
func (m *Model) Doubted() bool {
	return slices.ContainsFunc(m.Columns, func(c Column) bool { return c.Used && c.Doubt != "" })
}
