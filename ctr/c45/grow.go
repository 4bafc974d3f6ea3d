package c45

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// A growth is what an open node needs to be counted.
type growth struct {
	columns []int  // the attributes that it may still test, and at the root the label
	rows    subset // if they are in memory
}

// A driver grows a tree level by level.
type driver struct {
	tree     *Tree
	options  Options
	workers  []worker
	depth    int
	surveyed int64 // the rows, by weight rounded up
}

// A worker is one thread's working space.
type worker struct {
	*tally
	splitter
	router
}

func newDriver(attributes []Attribute, s *survey, o Options) (*driver, error) {
	if err := o.validate(); err != nil {
		return nil, err
	}
	if o.Prune == Smooth {
		o.MinRows = cmp.Or(o.MinRows, float64(max(50, s.total/50_000)))
	}
	o.MinRows = cmp.Or(o.MinRows, 2)
	c, err := newSchema(attributes, s, o)
	if err != nil {
		return nil, err
	}
	columns, crowded := make([]int, len(attributes)+1), make([]bool, len(attributes))
	for i := range columns {
		columns[i] = i
	}
	for i, a := range attributes {
		crowded[i] = o.Prune != Smooth && !a.Numeric && atLeast(float64(c.values[i].len()), 0.3*float64(s.total))
	}
	if !slices.Contains(crowded, false) {
		clear(crowded)
	}
	root := newNode(0, make([]float64, c.classes.len()))
	root.open = &growth{columns: columns}
	d := &driver{tree: &Tree{schema: c, prune: o.Prune, root: root}, options: o, surveyed: s.total}
	rules := splitter{tree: d.tree, unit: c.unit(), minRows: o.MinRows, tie: tolerance, crowded: crowded}
	if o.Prune == Smooth {
		rules.rare, rules.tie = s.rare(), 0 // on rare outcomes whole gains are below the tolerance
	}
	for range cmp.Or(max(o.Threads, 0), runtime.GOMAXPROCS(0)) {
		d.workers = append(d.workers, worker{newTally(c), rules, router{tree: d.tree}})
	}
	return d, nil
}

// grow calls level with the open nodes of each depth. It must count each of them and pass it to decide.
func (d *driver) grow(level func(open []*node) error) error {
	for open := []*node{d.tree.root}; len(open) > 0; d.depth++ {
		if err := level(open); err != nil {
			return err
		}
		var next []*node
		var growing float64
		for _, n := range open {
			n.open = nil
			for _, c := range n.children {
				if c.open != nil {
					next, growing = append(next, c), growing+c.weight
				}
			}
		}
		if open = next; d.options.Progress != nil && len(open) > 0 {
			d.options.Progress(max(1-growing/d.tree.root.weight, 0))
		}
	}
	if d.tree.prune != Smooth {
		collapse(d.tree.root)
	}
	return nil
}

// decide splits a node on the counts in a worker's tally, and opens the children that may split in turn.
func (d *driver) decide(w *worker, n *node) {
	candidates := n.open.columns
	if n == d.tree.root {
		candidates = candidates[:d.tree.labelColumn()]
		if d.weighRoot(&w.columns[d.tree.labelColumn()]); !w.canSplit(n) {
			return
		}
	}
	left := w.split(n, w.tally, candidates)
	for _, c := range n.children {
		if len(left) > 0 && d.depth+1 < MaxDepth && w.canSplit(c) {
			c.open = &growth{columns: left}
		}
	}
}

// weighRoot sets the root's counts. Under Smooth, weights that are mostly far below 1 cannot be
// numbers of rows, so they are scaled to average 1.
func (d *driver) weighRoot(labels *histogram) {
	root, unit, total := d.tree.root, d.tree.unit(), float64(sum(labels.counts))
	if d.tree.prune == Smooth && total > 0 && 2*total*unit < float64(d.surveyed) {
		unit = float64(d.surveyed) / total
	}
	for i := range d.workers {
		d.workers[i].unit = unit
	}
	for class := range root.counts {
		root.counts[class] = unit * float64(labels.of(uint32(class))[class])
	}
	root.weight = sum(root.counts)
}

// inParallel shares out the indexes below n among the workers.
func (d *driver) inParallel(ctx context.Context, n int, do func(w *worker, i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	var next atomic.Int64
	for w := range min(len(d.workers), n) {
		group.Go(func() error {
			for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
				if err := cmp.Or(ctx.Err(), do(&d.workers[w], i)); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}
