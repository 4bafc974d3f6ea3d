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

// mostLatestRows keeps the last round of a pass about as short as one partition.
const mostLatestRows = 2_000_000

// trainLogistic is like trainHashed. A pass has three rounds. In two of them partitions learn at once, and the
// first settles the common weights for the second. Then a single task takes the last tenth of the rows
// in order, so that they have the last word, as on one machine.
func (s *sparkRun) trainLogistic(ctx context.Context, run *ctrRun) (err error) {
	m, resumed := run.model.(*hashedModel)
	if !resumed {
		if m, err = newHashed(run.Schema, s.flags, s.app.seed); err != nil {
			return err
		}
		run.model, run.ClassWeights = m, make([]float64, 2)
	}
	rows := s.trainRows
	latest := rows - min(rows/10+1, mostLatestRows)
	rounds := [][][]sparkPiece{s.data.tasks(0, latest/3), s.data.tasks(latest/3, latest), {slices.Concat(s.data.tasks(latest, rows)...)}}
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
