package cli

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/table"
)

// A survey keeps up to this many rows, or cells if that is less, and at least half as many.
const (
	mostSurveyRows  = 16 << 10
	mostSurveyCells = 1 << 20
)

// A ctrSurvey counts a file's rows and samples them evenly, to find the schema.
type ctrSurvey struct {
	flags   *ctrFlags
	name    string
	rows    int
	labels  *labelSurvey
	columns []*columnSurvey
	sample  []sampledRow
}

type sampledRow struct{ row, label int }

// survey sets the schema and the numbers of rows.
func (d *ctrData) survey(ctx context.Context, resumed *ctrSaved) error {
	f := d.flags
	r, err := f.openForSurvey(ctx, d.path, d.name)
	if err != nil {
		return err
	}
	defer r.Close() //nolint:errcheck // it was only read
	progress, finish := d.app.progress("counting")
	defer finish()
	tick := func() error { progress(r.Progress()); return ctx.Err() }
	var s *ctrSurvey
	if resumed == nil {
		if s, err = surveyRows(r, d.name, f, tick); err == nil {
			d.allRows = s.rows
		}
	}
	for more := resumed != nil; more && err == nil; err = cmp.Or(r.Err(), tick()) {
		skipped := r.Skip(1 << 16)
		d.allRows, more = d.allRows+skipped, skipped > 0
	}
	if finish(); err != nil {
		return err
	}
	if d.trainRows, err = f.trainRows(d.name, d.allRows); err != nil {
		return err
	}
	if resumed != nil {
		d.schema, resumed.Schema.Label, resumed.Schema.Weight = resumed.Schema, f.label, f.weight
		return nil
	}
	if d.schema, err = s.schema(d.trainRows, d.app.warn); err != nil {
		return err
	}
	for i, c := range d.schema.Columns {
		d.schema.Columns[i].Optional = slices.Contains(d.optional, c.Source)
	}
	return nil
}

// trainRows returns how many of a file's rows come before the holdout.
func (f *ctrFlags) trainRows(name string, rows int) (int, error) {
	held := int(float64(rows)*f.holdout + 1e-9)
	switch {
	case rows == 0:
		return 0, ad.Errorf(ad.Invalid, "%s: there are no rows", name)
	case held == 0 && f.holdout > 0 || held == rows:
		return 0, ad.Errorf(ad.Invalid, "%s: a holdout of %g is not possible with %s; pass --holdout 0 to train and score on all", name, f.holdout, count(rows, "row"))
	}
	return rows - held, nil
}

// openForSurvey opens a table whose schema is not yet known.
func (f *ctrFlags) openForSurvey(ctx context.Context, path, name string) (*table.Reader, error) {
	return f.openCTRTable(ctx, path, name, f.withRenamed((&ctrSchema{Label: f.label, Weight: f.weight}).wanted(true)))
}

// surveyRows reads to the end of a reader from openForSurvey. It calls tick now and then, and stops at its error.
func surveyRows(r *table.Reader, name string, f *ctrFlags, tick func() error) (s *ctrSurvey, err error) {
	s = &ctrSurvey{flags: f, name: name, labels: newLabelSurvey(r, f)}
	if s.columns, err = surveyColumns(r, name, f); err != nil {
		return nil, err
	}
	draw := newSampleDraw()
	for steps := 0; r.Next(); steps++ {
		draw.add(s, s.rows)
		if s.rows++; s.labels.truths && !f.plain() {
			s.rows += r.Skip(draw.next - s.rows)
		}
		if steps%256 == 0 {
			if err := tick(); err != nil {
				return nil, err
			}
		}
	}
	return s, r.Err()
}

// A sampleDraw chooses a survey's rows: by chance, since a fixed stride could fall in step with the data.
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

// thin keeps about half of the sample.
func (s *ctrSurvey) thin(rng *rand.Rand) {
	var kept []int
	for i := range s.sample {
		if rng.Uint64()&1 == 0 {
			kept = append(kept, i)
		}
	}
	s.sample = keepAt(s.sample, kept)
	for _, c := range s.columns {
		c.cells = keepAt(c.cells, kept)
	}
}

func keepAt[T any](items []T, ascending []int) []T {
	for to, from := range ascending {
		items[to] = items[from]
	}
	return items[:len(ascending)]
}

// schema judges the columns by the file's first trainRows rows.
func (s *ctrSurvey) schema(trainRows int, warn func(format string, args ...any)) (*ctrSchema, error) {
	schema := &ctrSchema{Label: s.flags.label, Weight: s.flags.weight, Dropped: []ctrDropped{}}
	classOf, err := s.labels.settle(schema, s.name)
	if err != nil {
		return nil, err
	}
	var classes []int
	for _, row := range s.sample {
		if row.row < trainRows {
			classes = append(classes, classOf[row.label])
		}
	}
	if s.flags.model != treeModel && isSortedByLabel(classes) {
		return nil, ad.Errorf(ad.Invalid, "%s: the rows are sorted by %s, and --model %s would learn mostly the last of them; "+
			"shuffle them, or sort them by time", s.name, schema.Label, s.flags.model)
	}
	for _, c := range s.columns {
		c.cells, c.head = c.cells[:len(classes)], c.head[:min(len(c.head), trainRows)]
		if reason := c.uselessBecause(); reason != "" {
			schema.Dropped = append(schema.Dropped, ctrDropped{c.name, reason})
			if reason == roundedIDs {
				warn("%s is left out: %s. To use it, load it into the spreadsheet as text, and save it again.", c.name, reason)
			}
			continue
		}
		for _, column := range c.columns(schema) {
			column.Relevance, column.Distinct = relevance(c.keys(column), classes, len(schema.Classes))
			if schema.Columns = append(schema.Columns, column); schema.Clicks && column.Relevance > 0.9 && len(classes) >= 100 {
				warn("%s alone all but gives away %s. If it is known only afterwards, pass --ignore %[1]s.", c.name, schema.Label)
			}
		}
	}
	if len(schema.Columns) == 0 {
		var why string
		for _, d := range schema.Dropped[:min(len(schema.Dropped), 10)] {
			why += "\n  " + d.Name + ": " + d.Reason
		}
		return nil, ad.Errorf(ad.Invalid, "%s: no column is left to learn from%s", s.name, why)
	}
	return schema, nil
}

// relevance returns the share of the constant model's log loss that is saved by knowing each row's key,
// when a row is predicted from the other rows alone. So many-valued columns gain nothing by memorising.
func relevance(keys []uint64, classes []int, classCount int) (saved, distinct float64) {
	const priorRows = 10
	type pair struct {
		key, class int32
		rows       float64
	}
	var pairs []pair // in a fixed order, so that the sum is always the same
	var byKey []float64
	byClass := make([]float64, classCount)
	var pairIndex, keyIndex idIndex
	for i, key := range keys {
		at, added := pairIndex.add(idSlot{key: key, check: uint32(classes[i] + 1)}, int32(len(pairs)))
		if added {
			number, added := keyIndex.add(idSlot{key: key, check: 1}, int32(len(byKey)))
			if pairs = append(pairs, pair{key: number, class: int32(classes[i])}); added {
				byKey = append(byKey, 0)
			}
		}
		pairs[at].rows++
		byClass[classes[i]]++
	}
	for _, p := range pairs {
		byKey[p.key] += p.rows
	}
	var loss, constant float64
	for _, p := range pairs {
		rows, prior := p.rows, byClass[p.class]/float64(len(keys))
		loss -= rows * math.Log((rows-1+priorRows*prior)/(byKey[p.key]-1+priorRows))
		constant -= rows * math.Log(prior)
	}
	if distinct = float64(len(byKey)) / float64(max(len(keys), 1)); loss >= constant-1e-9 || constant == 0 {
		return 0, distinct
	}
	return 1 - loss/constant, distinct
}
