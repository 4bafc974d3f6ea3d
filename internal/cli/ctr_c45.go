package cli

import (
	"context"
	"errors"
	"math"
	"slices"
	"strconv"

	"github.com/adloop/adloop/ctr"
	"github.com/adloop/adloop/ctr/c45"
	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/artifact"
)

// A ctrTree is a tree as a ctrModel.
type ctrTree struct {
	*c45.Tree
	schema *ctrSchema
}

// trainTree grows a tree on the rows that data.train visits. The threshold is as in ctrSaved.
func (a *app) trainTree(ctx context.Context, data *ctrData, f *ctrFlags) (m ctrModel, threshold float64, err error) {
	options, err := a.prepareTree(data.schema, f)
	if err != nil {
		return nil, 0, err
	}
	table, err := readTreeTable(ctx, data, newTreeRows(data.schema, options.Prune))
	if err != nil {
		return nil, 0, err
	}
	progress, finish := a.progress("growing")
	defer finish()
	options.Progress = progress
	tree, err := table.GrowAndEmpty(ctx, options)
	if err != nil {
		return nil, 0, ad.Errorf(ad.Invalid, "%s: %v", data.name, err)
	}
	m, threshold = grownTree(data.schema, tree)
	return m, threshold, nil
}

// prepareTree drops from a schema the columns that a tree cannot use, and returns how to grow it.
func (a *app) prepareTree(s *ctrSchema, f *ctrFlags) (c45.Options, error) {
	prune, err := c45.ParsePruning(f.prune)
	nearIdentifier := func(c ctrColumn) bool {
		return c.Kind == categoryKind && c.Distinct > 0.5 && c.Relevance < 0.02 && !hasName(f.categorical, c.Source)
	}
	if prune == c45.Smooth && slices.ContainsFunc(s.Columns, func(c ctrColumn) bool { return !nearIdentifier(c) }) {
		s.drop(func(c ctrColumn) string {
			if nearIdentifier(c) {
				return "near-identifier: its values have too few rows each for a tree"
			}
			return ""
		})
	}
	return c45.Options{Prune: prune, MinRows: float64(f.minRows), Classes: s.Classes, Threads: a.threads}, err
}

func readTreeTable(ctx context.Context, data *ctrData, rows *treeRows) (*c45.Table, error) {
	const batchRows = 8192
	table, batch, read := c45.NewTable(rows.attributes), c45.NewBatch(rows.attributes), 0
	err := data.train(ctx, func(row *ctrRow) {
		check(data.holdout.reader, batch.Add(rows.of(row)))
		if read++; read%batchRows == 0 || read == data.trainRows {
			check(data.holdout.reader, table.Append(batch))
		}
	})
	if err != nil {
		return nil, err
	}
	return table, data.holdout.reader.Err()
}

// grownTree returns a tree as a model, with the threshold of best F-measure on its training rows.
// Plain C4.5 has none: it predicts the likeliest class.
func grownTree(s *ctrSchema, tree *c45.Tree) (m ctrModel, threshold float64) {
	if tree.Pruning() == c45.Smooth && s.Positive >= 0 {
		var curve ctr.Curve
		tree.Leaves(func(counts, probabilities []float64) {
			curve.Add(probabilities[s.Positive], counts[s.Positive], counts[1-s.Positive])
		})
		threshold = curve.BestThreshold()
	}
	return ctrTree{tree, s}, threshold
}

// loadTree reverses the tree's marshal. It checks everything, since the bytes may be any.
func loadTree(s *ctrSchema, data []byte) (ctrModel, error) {
	tree := &c45.Tree{}
	if err := tree.UnmarshalBinary(data); err != nil {
		return nil, err
	}
	if !slices.Equal(tree.Attributes(), newTreeRows(s, tree.Pruning()).attributes) || !slices.Equal(tree.Classes(), s.Classes) {
		return nil, errors.New("its tree does not fit its columns and classes")
	}
	return ctrTree{tree, s}, nil
}

// treeRows turns a schema's rows into a tree's. Each goroutine needs its own.
type treeRows struct {
	// The attributes are the schema's columns and then, under smooth pruning, those of whole numbers
	// again as categories: an id and an amount look alike, so each node takes what serves it better.
	attributes []c45.Attribute
	columns    []int // of each attribute
	labels     [][]byte
	row        c45.Row
}

func newTreeRows(s *ctrSchema, prune c45.Pruning) *treeRows {
	r := &treeRows{}
	for i, c := range s.Columns {
		r.attributes, r.columns = append(r.attributes, c45.Attribute{Name: c.Name, Numeric: c.Kind == numberKind}), append(r.columns, i)
	}
	for i, c := range s.Columns {
		if c.Kind == numberKind && c.Codes && prune == c45.Smooth {
			r.attributes, r.columns = append(r.attributes, c45.Attribute{Name: c.Name}), append(r.columns, i)
		}
	}
	for _, class := range s.Classes {
		r.labels = append(r.labels, []byte(class))
	}
	r.row = c45.Row{Cells: make([][]byte, len(r.columns)), Numbers: make([]float64, len(r.columns))}
	return r
}

// of returns a row that is valid until the next call.
func (r *treeRows) of(row *ctrRow) c45.Row {
	var label []byte
	if row.class != ctr.UnseenClass {
		label = r.labels[row.class]
	}
	if len(r.columns) == len(row.cells) {
		return c45.Row{Cells: row.cells, Numbers: row.numbers, Label: label, Weight: row.weight}
	}
	copy(r.row.Cells, row.cells)
	copy(r.row.Numbers, row.numbers)
	for i := len(row.cells); i < len(r.columns); i++ {
		x, cell := row.numbers[r.columns[i]], r.row.Cells[i][:0]
		if whole := int64(x); math.Abs(x) < 1<<62 && float64(whole) == x {
			cell = strconv.AppendInt(cell, whole, 10)
		} else if !math.IsNaN(x) {
			cell = append(cell, c45.FormatNumber(x)...)
		}
		r.row.Cells[i] = cell
	}
	r.row.Label, r.row.Weight = label, row.weight
	return r.row
}

func (t ctrTree) predictor() func(*ctrRow, []float64) {
	rows := newTreeRows(t.schema, t.Pruning())
	return func(row *ctrRow, probabilities []float64) {
		_, _ = t.Predict(probabilities, rows.of(row)) // the row is of the tree's width, and its numbers were checked
	}
}

func (t ctrTree) marshal() ([]byte, error) { return artifact.PayloadOf(t.Tree) }

func (t ctrTree) importance() []float64 {
	byColumn, columns := make([]float64, len(t.schema.Columns)), newTreeRows(t.schema, t.Pruning()).columns
	for attribute, share := range t.Importance() {
		byColumn[columns[attribute]] += share
	}
	return byColumn
}

func (t ctrTree) details() map[string]any {
	leaves, nodes := t.Size()
	keys := map[string]any{"leaves": leaves, "nodes": nodes, "root": nil, "prune": t.Pruning().String()}
	if branches := t.Root().Branches(); len(branches) > 0 {
		keys["root"] = branches[0].Condition.Attribute
	}
	return keys
}
