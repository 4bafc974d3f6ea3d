package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/adloop/adloop/ctr"
	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/store"
	"github.com/adloop/adloop/internal/table"
)

// ctrData is a surveyed file: its schema and its number of rows are known, and it can be read again.
type ctrData struct {
	schema *ctrSchema
	// The first trainRows rows train, and the others are the holdout.
	trainRows, allRows int
	// classWeights sum the training rows' weights by class, once train has run.
	classWeights []float64

	app        *app
	flags      *ctrFlags
	path, name string
	scratch    string   // a folder to remove, or ""
	optional   []string // columns that a file to predict on may lack
	holdout    *ctrRows // where train stopped
}

// openCTRData surveys the file at path, or the server's log if it is empty. A resumed model, if any, brings its schema.
func (a *app) openCTRData(ctx context.Context, path string, f *ctrFlags, resumed *ctrSaved) (*ctrData, error) {
	d := &ctrData{app: a, flags: f, path: path, name: path}
	err := d.spool(ctx)
	if err == nil {
		err = d.survey(ctx, resumed)
	}
	if err != nil {
		d.close()
		return nil, err
	}
	return d, nil
}

// spool puts the server's log, or what can be read only once, into a temporary file.
func (d *ctrData) spool(ctx context.Context) (err error) {
	if d.path != "" && !readsOnce(d.path) {
		return nil
	}
	if d.scratch, err = os.MkdirTemp("", "adloop-ctr-*"); err != nil {
		return fmt.Errorf("keeping a copy of the rows: %w; TMPDIR names the folder", err)
	}
	if d.path != "" {
		d.path, d.name, err = rereadable(ctx, d.path, d.scratch)
		return err
	}
	d.path, d.name = filepath.Join(d.scratch, "log"), store.Name(d.app.db)
	return d.copyLog(ctx)
}

func (d *ctrData) close() {
	if d.holdout != nil {
		_ = d.holdout.reader.Close() // it was only read
		d.holdout = nil
	}
	if d.scratch != "" {
		_ = os.RemoveAll(d.scratch) // nothing depends on it
	}
}

// openCTRTable opens a table, which may be one of Criteo's. name stands for it in errors, if set.
func (t *tableFlags) openCTRTable(ctx context.Context, path, name string, columns []table.Column) (*table.Reader, error) {
	o, err := t.options(columns...)
	if err != nil {
		return nil, err
	}
	o.Name, o.Recognise = name, criteoColumns
	return openTable(ctx, path, o)
}

func (d *ctrData) open(ctx context.Context) (*table.Reader, error) {
	return d.flags.openCTRTable(ctx, d.path, d.name, d.flags.withRenamed(d.schema.wanted(true)))
}

// train visits the training rows in order. Each call reads the file again.
func (d *ctrData) train(ctx context.Context, visit func(*ctrRow)) error {
	r, err := d.open(ctx)
	if err != nil {
		return err
	}
	if d.holdout != nil {
		_ = d.holdout.reader.Close() // it was only read
	}
	rows := d.schema.rowsOf(r, true)
	d.holdout, d.classWeights = rows, make([]float64, len(d.schema.Classes))
	progress, finish := d.app.progress("reading")
	defer finish()
	for i := range d.trainRows {
		if !rows.next() {
			return cmp.Or(r.Err(), d.changed())
		}
		d.classWeights[rows.class] += rows.weight
		if visit(&rows.ctrRow); i%4096 == 0 {
			if progress(float64(i) / float64(d.trainRows)); ctx.Err() != nil {
				return ctx.Err()
			}
		}
	}
	return nil
}

func (d *ctrData) changed() error {
	return ad.Errorf(ad.Invalid, "%s changed while it was being read", d.name)
}

// score sets run.scores from the rows of --test, or else the holdout at which train stopped, or else the training rows.
func (d *ctrData) score(ctx context.Context, run *ctrRun) (err error) {
	var r *table.Reader
	switch {
	case d.flags.test != "":
		if r, err = d.flags.openCTRTable(ctx, d.flags.test, "", d.flags.withRenamed(d.schema.wanted(true))); err != nil {
			return err
		}
	case d.trainRows < d.allRows:
		r, d.holdout = d.holdout.reader, nil
	default:
		if r, err = d.open(ctx); err != nil {
			return err
		}
	}
	defer r.Close() //nolint:errcheck // it was only read
	progress, finish := d.app.progress("scoring")
	defer finish()
	run.scores = run.newTally()
	return run.score(ctx, r, d.app.threads, run.scores, func() { progress(r.Progress()) })
}

// score adds the reader's remaining rows to a tally, and calls tick now and then.
func (m *ctrSaved) score(ctx context.Context, r *table.Reader, threads int, tally *ctr.Tally, tick func()) error {
	type outcome struct {
		class         int
		weight        float64
		probabilities []float64
	}
	return table.InParts(r, threads, func(part *table.Reader) (outcomes []outcome) {
		rows, predict := m.Schema.rowsOf(part, true), m.model.predictor()
		rows.takesUnseen = m.Kind == treeModel
		for rows.next() {
			o := outcome{rows.class, rows.weight, make([]float64, len(m.Schema.Classes))}
			predict(&rows.ctrRow, o.probabilities)
			outcomes = append(outcomes, o)
		}
		return outcomes
	}, func(outcomes []outcome) error {
		for _, o := range outcomes {
			tally.Add(o.probabilities, o.class, o.weight)
		}
		tick()
		return ctx.Err()
	})
}
