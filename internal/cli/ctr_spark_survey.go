package cli

import (
	"bytes"
	"cmp"
	"context"
	"math"
	"math/rand/v2"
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

// A sampleDraw chooses the same rows as surveyRows does.
type sampleDraw struct {
	rng    *rand.Rand
	chance float64
	next   int // the row to keep
}

func newSampleDraw() *sampleDraw { return &sampleDraw{rng: rand.New(rand.NewPCG(1, 1)), chance: 1} }

// keep adds the next row to the sample of a survey with so many columns.
func (d *sampleDraw) keep(s *ctrSurvey, label, columns int) {
	if s.sample = append(s.sample, sampledRow{d.next, label}); len(s.sample) == max(min(mostSurveyRows, mostSurveyCells/max(columns, 1)), 64) {
		s.thin(d.rng)
		d.chance /= 2
	}
	d.next += 1 + int(d.rng.ExpFloat64()/-math.Log1p(-d.chance))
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

// add shows the survey the row that its reader is on.
func (d *sampleDraw) add(s *ctrSurvey, row int) {
	label, kept := s.labels.add(), row == d.next
	if kept || s.flags.plain() {
		for _, c := range s.columns {
			c.add(row, kept)
		}
	}
	if kept {
		d.keep(s, label, len(s.columns))
	}
}

// sample returns the rows of the plan's sample, and the first row with each label. Plain C4.5 judges
// a column by all its cells, so for that it adds the first rows, and each column's first number and first text.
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
				c := columns[i]
				hadNumber, hadText := c.numbers > 0, c.strays > 0
				c.add(row, false)
				wanted = wanted || row < headRows || hadNumber != (c.numbers > 0) || hadText != (c.strays > 0)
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

// surveyedColumns returns a file's columns in the order of the first file's, which it must have.
func (t *sparkTask) surveyedColumns(r *table.Reader, file string) (columns []*columnSurvey, err error) {
	for _, name := range t.plan.Columns {
		if !r.Has(name) {
			return nil, &table.Error{File: file, Message: "it lacks the first file's column " + strconv.Quote(name)}
		}
	}
	own, err := surveyColumns(r, file, t.flags)
	for _, name := range t.plan.Columns {
		if i := slices.IndexFunc(own, func(c *columnSurvey) bool { return hasName([]string{c.name}, name) }); i >= 0 {
			columns = append(columns, own[i])
		}
	}
	if err == nil && len(columns) != len(t.plan.Columns) {
		err = &table.Error{File: file, Message: "its columns are not those of the first file"}
	}
	return columns, cmp.Or(err, r.Err())
}
