package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"

	"github.com/adloop/adloop/internal/spark"
	"github.com/adloop/adloop/internal/table"
)

// A sparkStep is a kind of pass over the rows.
type sparkStep int

const (
	countStep sparkStep = iota
	sampleStep
	treeStep
	learnStep
	scoreStep
)

// A sparkPlan tells the workers what to do in one pass.
type sparkPlan struct {
	Version string
	Flags   workerFlags
	Step    sparkStep
	Tasks   [][]sparkPiece

	Schema       *ctrSchema
	Model        []byte // as the step needs it
	Sample       []int  // the rows to send back, in order
	Columns      []string
	ExampleShare float64
	Echo         float64
}

// workerFlags are those that change how rows are read.
type workerFlags struct {
	Model, Prune, Label, Weight, DateOrder string
	Columns, Ignore, Categorical           []string
}

// A sparkResult is what one task returns, besides the counts that it emits.
type sparkResult struct {
	Fault *table.Error // which another try would only meet again

	Counts       []pieceCount
	Sample       []sampleRow
	Labels       map[string]int
	Rows         int
	ClassWeights []float64
	Examples     []sparkExample
	Model        []byte
}

func encodeGob(value any) ([]byte, error) {
	var out bytes.Buffer
	err := gob.NewEncoder(&out).Encode(value)
	return out.Bytes(), err
}

// run makes one pass. It returns the first fault in the rows' order, and checks that every task read all its rows.
func (s *sparkRun) run(ctx context.Context, label string, plan sparkPlan, sum func(key []byte, count int64) error) ([]sparkResult, error) {
	f := s.flags
	plan.Version, plan.Flags = version(), workerFlags{f.model, f.prune, f.label, f.weight, f.dateOrder, f.columns, f.ignore, f.categorical}
	encoded, err := encodeGob(plan)
	if err != nil {
		return nil, err
	}
	progress, finish := s.app.progress(label)
	defer finish()
	answers, err := s.session.Run(ctx, spark.Job{Plan: encoded, Tasks: len(plan.Tasks), Sum: sum, Progress: progress})
	results := make([]sparkResult, len(answers))
	for i, answer := range answers {
		if err := gob.NewDecoder(bytes.NewReader(answer)).Decode(&results[i]); err != nil {
			return nil, fmt.Errorf("reading a worker's answer: %w", err)
		} else if results[i].Fault != nil {
			return nil, results[i].Fault
		}
		rows := 0
		for _, p := range plan.Tasks[i] {
			rows += p.Take
		}
		if results[i].Rows != rows {
			return nil, fmt.Errorf("%s: a worker read %d rows where %d were counted; the files must not change during training", plan.Tasks[i][0].Name, results[i].Rows, rows)
		}
	}
	return results, err
}

// A sparkTask is a worker's share of a pass.
type sparkTask struct {
	plan   sparkPlan
	pieces []sparkPiece
	flags  *ctrFlags
	emit   func(key []byte, count int64) error
	result sparkResult
}

// runSparkTask is a spark.Mapper.
func runSparkTask(ctx context.Context, plan []byte, task int, emit func([]byte, int64) error) ([]byte, error) {
	t := &sparkTask{emit: emit}
	steps := []func(context.Context) error{countStep: t.count, sampleStep: t.sample, treeStep: t.countTree, learnStep: t.learn, scoreStep: t.score}
	err := gob.NewDecoder(bytes.NewReader(plan)).Decode(&t.plan)
	if err != nil || t.plan.Version != version() || task >= len(t.plan.Tasks) || uint(t.plan.Step) >= uint(len(steps)) {
		return nil, fmt.Errorf("the workers' adloop is %s, and the plan is from another: %s", version(), t.plan.Version)
	}
	f := t.plan.Flags
	t.pieces, t.flags = t.plan.Tasks[task], &ctrFlags{
		tableFlags: tableFlags{columns: f.Columns, dateOrder: f.DateOrder},
		model:      f.Model, prune: f.Prune, label: f.Label, weight: f.Weight, ignore: f.Ignore, categorical: f.Categorical,
	}
	if err := steps[t.plan.Step](ctx); err != nil && !errors.As(err, &t.result.Fault) {
		return nil, err
	}
	return encodeGob(t.result)
}

// open returns a reader of a piece, at the first row to take.
func (t *sparkTask) open(ctx context.Context, p sparkPiece, schema *ctrSchema) (*table.Reader, error) {
	if info, err := os.Stat(p.Path); err != nil {
		host, _ := os.Hostname() // the message does without
		return nil, &table.Error{File: p.Name, Message: fmt.Sprintf("the worker %s cannot read it as %s: %v; "+
			"the files must be on storage that all workers share, and --spark-mount gives its path there", host, p.Path, errors.Unwrap(err))}
	} else if info.Size() != p.Size {
		return nil, &table.Error{File: p.Name, Message: fmt.Sprintf("a worker finds %d bytes where the driver found %d; the file changed, or is not the same one", info.Size(), p.Size)}
	}
	r, err := t.flags.openCTRTable(ctx, p.Path, p.Name, t.flags.withRenamed(schema.wanted(true)))
	if err != nil {
		return nil, err
	}
	if err := r.Narrow(p.Span, p.Line); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	r.Skip(p.Skip)
	return r, nil
}

// eachPiece calls read with a reader of each piece. It must read p.Take rows, and add them to the result's.
func (t *sparkTask) eachPiece(ctx context.Context, schema *ctrSchema, read func(r *table.Reader, p sparkPiece) error) error {
	for _, p := range t.pieces {
		r, err := t.open(ctx, p, schema)
		if err != nil {
			return err
		}
		if err := cmp.Or(read(r, p), ctx.Err(), r.Close()); err != nil {
			return err
		}
	}
	return nil
}

// eachRow visits the task's rows, and sums their weights by class. An error of visit is a fault of its row.
func (t *sparkTask) eachRow(ctx context.Context, schema *ctrSchema, visit func(*ctrRow) error) error {
	t.result.ClassWeights = make([]float64, len(schema.Classes))
	return t.eachPiece(ctx, schema, func(r *table.Reader, p sparkPiece) error {
		rows := schema.rowsOf(r, true)
		for i := 0; i < p.Take && ctx.Err() == nil && rows.next(); i++ {
			t.result.Rows++
			t.result.ClassWeights[rows.class] += rows.weight
			check(r, visit(&rows.ctrRow))
		}
		return r.Err()
	})
}
