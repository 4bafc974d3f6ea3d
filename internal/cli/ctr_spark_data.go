package cli

import (
	"cmp"
	"context"
	"errors"
	"math"

	"github.com/adloop/adloop/internal/table"
)

// partitionBytes is the default size of a task's share, as in Spark.
const partitionBytes = 128 << 20

// sparkData is the rows of some files, one after another.
type sparkData struct {
	name   string
	pieces []sparkPiece
	rows   int // once they are counted
}

// A sparkPiece is a file or a span of one.
type sparkPiece struct {
	Name, Path string // on the driver and on the workers
	Size       int64  // of the file
	Span       table.Span
	Partition  int

	// Once the rows are counted: the number of the first among all, how many there are, and the line for Narrow.
	First, Rows, Line int
	// In a task: the number of rows to pass over, and then to read.
	Skip, Take int
}

// divide lists the files that a path names, and cuts them into partitions. It reads only their first rows.
func (s *sparkRun) divide(ctx context.Context, path string) (*sparkData, error) {
	files, err := listFiles(path)
	if err != nil {
		return nil, err
	}
	f, total := s.flags, 0.0
	for _, file := range files {
		total += float64(file.Size)
		if err := cmp.Or(s.app.checkOutput("--out", f.out, file.Name), s.app.checkOutput("--report", f.report, file.Name)); err != nil {
			return nil, err
		}
	}
	share := max(total, 1) / float64(cmp.Or(f.cluster.partitions, min(max(2, int(math.Ceil(total/partitionBytes))), mostPartitions)))
	d, before := &sparkData{name: path}, 0.0
	for i, file := range files {
		spans := []table.Span{{}}
		if n := int(math.Round(float64(file.Size) / share)); n > 1 || i == 0 { // the first file's faults need no cluster
			r, err := f.openForSurvey(ctx, file.Name, "")
			if err != nil {
				return nil, err
			}
			spans, err = r.Spans(n)
			if err := errors.Join(err, r.Close()); err != nil {
				return nil, err
			}
		}
		if file.Path, err = f.cluster.workersPath(file.Name); err != nil {
			return nil, err
		}
		for j, span := range spans {
			middle := before + float64(file.Size)*(float64(j)+0.5)/float64(len(spans))
			file.Span, file.Partition = span, int(middle/share)
			d.pieces = append(d.pieces, file)
		}
		before += float64(file.Size)
	}
	return d, nil
}

// byPartition makes a task of each run of pieces with one partition.
func byPartition(pieces []sparkPiece) (tasks [][]sparkPiece) {
	for i, p := range pieces {
		if i == 0 || p.Partition != pieces[i-1].Partition {
			tasks = append(tasks, nil)
		}
		tasks[len(tasks)-1] = append(tasks[len(tasks)-1], p)
	}
	return tasks
}

// tasks returns those that read the rows from one number up to another.
func (d *sparkData) tasks(from, to int) [][]sparkPiece {
	var pieces []sparkPiece
	for _, p := range d.pieces {
		p.Skip = max(from-p.First, 0)
		if p.Take = min(to-p.First, p.Rows) - p.Skip; p.Take > 0 {
			pieces = append(pieces, p)
		}
	}
	return byPartition(pieces)
}

// A pieceCount is what counting finds. Its lines are numbered from 1, except in a file's first piece.
type pieceCount struct {
	Rows, NextLine int
	EndsInQuotes   bool
	Fault          *table.Error
}

// count numbers the rows and lines. Where a cut fell inside a quoted cell, it joins the pieces and counts again.
func (s *sparkRun) count(ctx context.Context, d *sparkData) error {
	for i := range d.pieces {
		d.pieces[i].Line = int(oneIf(i > 0 && d.pieces[i].Name == d.pieces[i-1].Name))
	}
	results, err := s.run(ctx, "counting", sparkPlan{Step: countStep, Tasks: byPartition(d.pieces)}, nil)
	if err != nil {
		return err
	}
	var counts []pieceCount
	for _, result := range results {
		counts = append(counts, result.Counts...)
	}
	if len(counts) != len(d.pieces) {
		return errors.New("the workers did not count every file")
	}
	line := 0
	d.rows = 0
	for i, c := range counts {
		p, shift := &d.pieces[i], 0
		if p.Line > 0 {
			p.Line, shift = line, line-1
		}
		if c.EndsInQuotes {
			d.rejoin(counts)
			return s.count(ctx, d)
		} else if c.Fault != nil {
			c.Fault.Line += shift * int(oneIf(c.Fault.Line > 0))
			return c.Fault
		}
		p.First, p.Rows, line, d.rows = d.rows, c.Rows, c.NextLine+shift, d.rows+c.Rows
	}
	return nil
}

func (d *sparkData) rejoin(counts []pieceCount) {
	var joined []sparkPiece
	for i, p := range d.pieces {
		if i > 0 && counts[i-1].EndsInQuotes {
			joined[len(joined)-1].Span.To = p.Span.To
		} else {
			joined = append(joined, p)
		}
	}
	d.pieces = joined
}

func (t *sparkTask) count(ctx context.Context) error {
	for _, p := range t.pieces {
		var c pieceCount
		r, err := t.open(ctx, p, &ctrSchema{Label: t.flags.label, Weight: t.flags.weight})
		if err == nil {
			for skipped := 1; skipped > 0 && ctx.Err() == nil; c.Rows += skipped {
				skipped = r.Skip(1 << 16)
			}
			c.NextLine, c.EndsInQuotes, err = r.NextLine(), r.EndsInQuotes(), cmp.Or(ctx.Err(), r.Err(), r.Close())
		}
		if !errors.As(err, &c.Fault) && err != nil {
			return err
		}
		t.result.Counts = append(t.result.Counts, c)
	}
	return nil
}
