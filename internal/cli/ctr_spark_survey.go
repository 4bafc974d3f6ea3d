package cli

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/adloop/adloop/internal/table"
)

// A sampleRow is a row that a worker sends to the driver's survey.
type sampleRow struct {
	Row, Line int
	File      string
	Cells     [][]byte // the label's, then those of the survey's columns
}

// survey finds the schema that a local run would. The workers send the rows that it would sample, and those
// others that could change its mind; the driver goes through them as if they stood in the first file.
func (s *sparkRun) survey(ctx context.Context) (*ctrSchema, error) {
	f, first := s.flags, s.data.pieces[0].Name
	r, err := f.openForSurvey(ctx, first, "")
	if err != nil {
		return nil, err
	}
	defer r.Close() //nolint:errcheck // it was only read
	survey := &ctrSurvey{flags: f, name: s.data.name, rows: s.data.rows, labels: newLabelSurvey(r, f)}
	if survey.columns, err = surveyColumns(r, first, f); err != nil {
		return nil, err
	}
	plan, fields := sparkPlan{Step: sampleStep, Tasks: s.data.tasks(0, s.data.rows)}, []table.Field{survey.labels.field}
	for _, c := range survey.columns {
		plan.Columns, fields = append(plan.Columns, c.name), append(fields, c.field)
	}
	for draw, rehearsal := newSampleDraw(), new(ctrSurvey); draw.next < s.data.rows; draw.keep(rehearsal, 0, len(survey.columns)) {
		plan.Sample = append(plan.Sample, draw.next)
	}
	results, err := s.run(ctx, "sampling", plan, nil)
	if err != nil {
		return nil, err
	}
	draw, labels := newSampleDraw(), map[string]int{}
	for _, result := range results {
		for _, row := range result.Sample {
			r.Replay(fields, row.Cells, row.Line, func() { draw.add(survey, row.Row) })
			if fault, ok := r.Err().(*table.Error); ok { //nolint:errorlint // a row's fault is not wrapped
				fault.File = row.File
				return nil, fault
			}
		}
		for label, rows := range result.Labels {
			labels[label] += rows
		}
	}
	for i, label := range survey.labels.labels {
		survey.labels.labels[i].rows = labels[label.text]
	}
	return survey.schema(s.trainRows, s.app.warn)
}

// sample returns the rows of the plan's sample, and the first row with each label. Plain C4.5 judges
// a column by all its cells, so for that it adds the first rows, and those that change a column's findings.
func (t *sparkTask) sample(ctx context.Context) error {
	t.result.Labels = map[string]int{}
	schema := &ctrSchema{Label: t.flags.label, Weight: t.flags.weight}
	return t.eachPiece(ctx, schema, func(r *table.Reader, p sparkPiece) error {
		columns, err := t.surveyedColumns(r, p.Name)
		if err != nil {
			return err
		}
		label := r.Field(t.flags.label)
		next, _ := slices.BinarySearch(t.plan.Sample, p.First)
		for row := p.First; row < p.First+p.Take && ctx.Err() == nil && r.Next(); row++ {
			t.result.Rows++
			wanted := next < len(t.plan.Sample) && t.plan.Sample[next] == row
			next += int(oneIf(wanted))
			if text := category(label.Bytes()); len(t.result.Labels) <= mostClasses {
				t.result.Labels[string(text)]++
				wanted = wanted || t.result.Labels[string(text)] == 1
			}
			for i := 0; i < len(columns) && t.flags.plain(); i++ {
				before := findingsOf(columns[i])
				columns[i].add(row, false)
				wanted = wanted || row < headRows || findingsOf(columns[i]) != before
			}
			if wanted {
				cells := [][]byte{bytes.Clone(label.Bytes())}
				for _, c := range columns {
					cells = append(cells, bytes.Clone(c.field.Bytes()))
				}
				t.result.Sample = append(t.result.Sample, sampleRow{row, r.Line(), p.Name, cells})
			}
		}
		return r.Err()
	})
}

// findings are what decides a column's kind under plain C4.5.
type findings struct {
	numbers, strays int
	mayBeTruths     bool
	truths          [2]string
}

func findingsOf(c *columnSurvey) findings {
	return findings{min(c.numbers, mostStrays*mostStrays), c.strays, c.mayBeTruths, c.truths}
}

// surveyedColumns returns a file's columns in the order of the first file's, which it must have.
func (t *sparkTask) surveyedColumns(r *table.Reader, file string) (columns []*columnSurvey, err error) {
	if i := slices.IndexFunc(t.plan.Columns, func(name string) bool { return !r.Has(name) }); i >= 0 {
		return nil, &table.Error{File: file, Message: "it lacks the first file's column " + strconv.Quote(t.plan.Columns[i])}
	}
	own, err := surveyColumns(r, file, t.flags)
	byName := map[string]*columnSurvey{}
	for _, c := range own {
		byName[table.NameKey(c.name)] = c
	}
	for _, name := range t.plan.Columns {
		if columns = append(columns, byName[table.NameKey(name)]); byName[table.NameKey(name)] == nil {
			return nil, cmp.Or[error](err, &table.Error{File: file, Message: "its label is another column than the first file's"})
		}
	}
	return columns, err
}
