package cli

import (
	"context"
	"encoding/binary"
	"errors"

	"gonum.org/v1/gonum/floats"

	"github.com/adloop/adloop/ctr/c45"
	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/table"
)

// trainTree is like app.trainTree, with one Spark job for each level.
func (s *sparkRun) trainTree(ctx context.Context, run *ctrRun) error {
	options, err := s.app.prepareTree(run.Schema, s.flags)
	if err != nil {
		return err
	}
	counter := &sparkCounter{sparkRun: s, saved: &run.ctrSaved}
	tree, err := c45.Grow(ctx, counter, newTreeRows(run.Schema, options.Prune).attributes, options)
	if counter.err != nil {
		return counter.err
	} else if err != nil {
		return ad.Errorf(ad.Invalid, "%s: %v", s.data.name, err)
	}
	run.model, run.Threshold = grownTree(run.Schema, tree)
	return nil
}

// A sparkCounter is a c45.Counter. It also sets the class weights.
type sparkCounter struct {
	*sparkRun
	saved *ctrSaved
	err   error // of the latest pass, which names its own place
}

func (c *sparkCounter) Count(ctx context.Context, plan []byte, add func(c45.Key, int64) error) error {
	var results []sparkResult
	pass := sparkPlan{Step: treeStep, Tasks: c.data.tasks(0, c.trainRows), Schema: c.saved.Schema, Model: plan}
	results, c.err = c.run(ctx, "growing", pass, func(packed []byte, count int64) error {
		key, err := unpackKey(packed)
		if err != nil {
			return err
		}
		return add(key, count)
	})
	c.saved.ClassWeights = make([]float64, len(c.saved.Schema.Classes))
	for _, result := range results {
		floats.Add(c.saved.ClassWeights, result.ClassWeights)
	}
	return c.err
}

func (t *sparkTask) countTree(ctx context.Context) error {
	prune, pruneErr := c45.ParsePruning(t.flags.prune)
	mapper, err := c45.NewMapper(t.plan.Model)
	if err := errors.Join(pruneErr, err); err != nil {
		return err
	}
	rows := newTreeRows(t.plan.Schema, prune)
	if err := t.eachRow(ctx, t.plan.Schema, func(row *ctrRow) error { return mapper.Add(rows.of(row)) }); err != nil {
		return err
	}
	var packed []byte
	var emitErr error
	err = mapper.Flush(func(key c45.Key, count int64) error {
		packed = packKey(packed[:0], key)
		emitErr = t.emit(packed, count)
		return emitErr
	})
	if err != nil && emitErr == nil {
		return &table.Error{File: t.pieces[0].Name, Message: err.Error()}
	}
	return err
}

func packKey(packed []byte, key c45.Key) []byte {
	for _, n := range [...]int{key.Node, key.Attribute, key.Label} {
		packed = binary.AppendUvarint(packed, uint64(n))
	}
	return append(packed, key.Value...)
}

func unpackKey(packed []byte) (c45.Key, error) {
	var numbers [3]int
	for i := range numbers {
		n, size := binary.Uvarint(packed)
		if size <= 0 {
			return c45.Key{}, errors.New("a worker's count has a damaged key")
		}
		numbers[i], packed = int(n), packed[size:]
	}
	return c45.Key{Node: numbers[0], Attribute: numbers[1], Label: numbers[2], Value: string(packed)}, nil
}
