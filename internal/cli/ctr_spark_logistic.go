package cli

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/adloop/adloop/ctr"
	"github.com/adloop/adloop/internal/table"
)

// A sparkExample is an exampleRow on its way to the driver.
type sparkExample struct {
	Weight   float64
	Features []ctr.Feature
	Cells    string
	Numbers  []float64
}

// mostRowsInOrder keeps a round of a single task about as short as one of partitions.
const mostRowsInOrder = 2_000_000

// trainLogistic is like trainHashed. A pass has three rounds. A single task takes the first rows in order, which
// settles the common weights. Then the partitions learn at once. Last, a single task takes the latest rows,
// so that they have the last word, as on one machine.
func (s *sparkRun) trainLogistic(ctx context.Context, run *ctrRun) (err error) {
	m, resumed := run.model.(*hashedModel)
	if !resumed {
		if m, err = newHashed(run.Schema, s.flags, s.app.seed); err != nil {
			return err
		}
		run.model, run.ClassWeights = m, make([]float64, 2)
	}
	rows := s.trainRows
	first, latest := min(rows*3/10, mostRowsInOrder), rows-min(rows/10, mostRowsInOrder)
	rounds := [][][]sparkPiece{inOneTask(s.data.tasks(0, first)), s.data.tasks(first, latest), inOneTask(s.data.tasks(latest, rows))}
	var examples []exampleRow
	var sample [][]ctr.Feature
	for pass := range s.flags.passes {
		for _, tasks := range rounds {
			results, err := s.learnRound(ctx, m, tasks, m.learner.Echo(sample, m.width))
			if err != nil {
				return err
			}
			for i := 0; i < len(results) && pass == 0; i++ {
				floats.Add(run.ClassWeights, results[i].ClassWeights)
				for _, e := range results[i].Examples {
					sample = append(sample, e.Features)
					examples = append(examples, exampleRow{weight: e.Weight, features: e.Features, cells: e.Cells, numbers: e.Numbers})
				}
			}
		}
	}
	m.explain(examples)
	run.Threshold = m.learner.Threshold()
	return nil
}

func inOneTask(tasks [][]sparkPiece) [][]sparkPiece {
	if len(tasks) < 2 {
		return tasks
	}
	return [][]sparkPiece{slices.Concat(tasks...)}
}

func (s *sparkRun) learnRound(ctx context.Context, m *hashedModel, tasks [][]sparkPiece, echo float64) ([]sparkResult, error) {
	start, err := m.marshal()
	if err != nil || len(tasks) == 0 {
		return nil, err
	}
	round := ctr.NewRound(m.learner, echo)
	plan := sparkPlan{Step: learnStep, Tasks: tasks, Schema: m.schema, Model: start, Echo: echo, ExampleShare: m.exampleShare(s.trainRows)}
	results, err := s.run(ctx, "training", plan, func(key []byte, count int64) error {
		place, _ := binary.Uvarint(key)
		return round.Add(uint32(place), count)
	})
	for _, result := range results {
		err = errors.Join(err, round.AddRest(result.Model))
	}
	if err != nil {
		return nil, err
	}
	return results, round.Apply()
}

var errEnoughRows = errors.New("the task has read its rows")

func (t *sparkTask) learn(ctx context.Context) error {
	start, startErr := loadHashed(t.plan.Schema, t.plan.Model)
	m, err := loadHashed(t.plan.Schema, t.plan.Model)
	if err := cmp.Or(startErr, err); err != nil {
		return err
	}
	t.result.ClassWeights = make([]float64, 2)
	err = t.eachPiece(ctx, m.schema, func(r *table.Reader, p sparkPiece) error {
		pass := &hashedPass{trainRows: p.Take, exampleShare: t.plan.ExampleShare}
		pass.tick = func() error {
			if pass.rows >= p.Take {
				return errEnoughRows
			}
			return ctx.Err()
		}
		if err := m.learn(r, 1, pass); err != nil && !errors.Is(err, errEnoughRows) {
			return err
		}
		t.result.Rows += min(pass.rows, p.Take)
		floats.Add(t.result.ClassWeights, pass.classWeights[:])
		for _, e := range pass.examples {
			t.result.Examples = append(t.result.Examples, sparkExample{e.weight, e.features, e.cells, e.numbers})
		}
		return nil
	})
	if err != nil {
		return err
	}
	var key []byte
	t.result.Model, err = ctr.NewRound(start.learner, t.plan.Echo).Changes(m.learner, func(place uint32, count int64) error {
		key = binary.AppendUvarint(key[:0], uint64(place))
		return t.emit(key, count)
	})
	return err
}
