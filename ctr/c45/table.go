package c45

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime/debug"
	"slices"
	"sync/atomic"
)

// A Table holds training rows in memory, at one or two bytes for most cells.
type Table struct {
	attributes []Attribute
	survey     *survey
	parts      []*matrix // in the survey's codes
	rows       int
}

// NewTable returns an empty Table.
func NewTable(attributes []Attribute) *Table {
	return &Table{attributes: slices.Clone(attributes), survey: newSurvey(len(attributes))}
}

// Append moves a batch's rows to the table, and leaves the batch empty for more.
func (t *Table) Append(b *Batch) error {
	if !slices.Equal(t.attributes, b.attributes) {
		return errors.New("the batch and the table have different attributes")
	}
	if t.rows += len(b.weights); t.rows > math.MaxInt32 {
		return fmt.Errorf("there are more rows than the limit of %d", math.MaxInt32)
	}
	recode, err := t.survey.add(b)
	if err != nil {
		return err
	}
	t.parts = append(t.parts, b.pack(recode))
	b.reset()
	return nil
}

// Classes returns the labels in order of first appearance.
func (t *Table) Classes() []string { return texts(&t.survey.columns[len(t.attributes)]) }

// Grow grows a tree on the table's rows.
func (t *Table) Grow(ctx context.Context, o Options) (*Tree, error) { return t.grow(ctx, o, false) }

// GrowAndEmpty is Grow in about half the memory. It gives up the rows as it goes, and leaves the table empty.
func (t *Table) GrowAndEmpty(ctx context.Context, o Options) (*Tree, error) {
	defer func() { *t = *NewTable(t.attributes) }()
	return t.grow(ctx, o, true)
}

func (t *Table) grow(ctx context.Context, o Options, release bool) (*Tree, error) {
	if err := t.survey.checkLimits(); err != nil {
		return nil, err
	}
	d, err := newDriver(t.attributes, t.survey, o)
	if err != nil {
		return nil, err
	}
	m := t.join(d.tree.schema, release)
	d.tree.root.open.rows = m.all(d.tree.unit())
	if err := d.grow(func(open []*node) error { return d.countInMemory(ctx, m, open) }); err != nil {
		return nil, err
	}
	if o.Prune == Classic {
		if _, err := (pruner{ctx, &d.workers[0], m}).prune(d.tree.root, m.all(d.tree.unit())); err != nil {
			return nil, err
		}
	}
	d.tree.finish()
	return d.tree, nil
}

// join returns all rows in a schema's codes. The new matrix takes memory only as it is filled,
// so with release it can take that of the parts which are done.
func (t *Table) join(c *schema, release bool) *matrix {
	const worthReturning = 64 << 20
	recode := recoding(t.survey.columns, c.code)
	all := newMatrix(recode, t.rows)
	var codes []uint32
	first, released := 0, 0
	for i, part := range t.parts {
		codes = part.unpack(codes)
		all.fill(first, codes, recode)
		if part.weights != nil {
			if all.weights == nil {
				all.weights = slices.Repeat([]float64{1}, t.rows)
			}
			copy(all.weights[first:], part.weights)
		}
		if first += part.rows; !release {
			continue
		}
		if t.parts[i], released = nil, released+len(part.data)+8*len(part.weights); released > worthReturning {
			debug.FreeOSMemory()
			released = 0
		}
	}
	return all
}

// countInMemory runs one level on threads. They share the rows of a large node, and take small nodes whole.
func (d *driver) countInMemory(ctx context.Context, m *matrix, open []*node) error {
	const chunkRows = 1 << 14
	var held atomic.Int64
	settle := func(w *worker, n *node) error {
		d.decide(w, n)
		w.reset()
		rows := n.open.rows
		if n.open.rows = (subset{}); !slices.ContainsFunc(n.children, isOpen) {
			return nil
		}
		subsets, err := w.route(n, m, rows, isOpen)
		for i, s := range subsets {
			if c := n.children[i]; c.open != nil {
				if c.open.rows = s; held.Add(int64(len(s.rows))) > int64(m.rows)+maxSpread {
					return errSpread
				}
			}
		}
		return err
	}
	var small []*node
	for _, n := range open {
		rows := n.open.rows
		if len(rows.rows) <= max(m.rows/len(d.workers)/2, 2*chunkRows) {
			small = append(small, n)
			continue
		}
		err := d.inParallel(ctx, (len(rows.rows)+chunkRows-1)/chunkRows, func(w *worker, i int) error {
			w.count(m, rows.slice(i*chunkRows, min((i+1)*chunkRows, len(rows.rows))), n.open.columns)
			return nil
		})
		if err != nil {
			return err
		}
		for _, w := range d.workers[1:] {
			w.each(d.workers[0].add)
			w.reset()
		}
		if err := settle(&d.workers[0], n); err != nil {
			return err
		}
	}
	return d.inParallel(ctx, len(small), func(w *worker, i int) error {
		w.count(m, small[i].open.rows, small[i].open.columns)
		return settle(w, small[i])
	})
}

func isOpen(n *node) bool { return n.open != nil }
