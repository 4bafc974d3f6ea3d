package c45

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/adloop/adloop/internal/stats"
)

// A Key names one count. Only the driver need know what its fields mean.
type Key struct {
	Node, Attribute int
	Value           string // never empty, and only of 0-9 and a-f, so it needs no escaping
	Label           int
}

// A Counter runs map and reduce over rows that the driver never sees.
type Counter interface {
	// Count gives every training row, once, to some Mapper made from plan, and passes all that the
	// mappers emit to add, one call at a time and in any order. The reduce step is a plain sum of the
	// counts of equal keys, which fits an int64. Count may do all of it, some or none: add does the rest.
	Count(ctx context.Context, plan []byte, add func(Key, int64) error) error
}

// Grow grows the very tree that Table.Grow would, for Smooth and None. It calls the counter once to
// learn the values and labels, and then once for each level.
func Grow(ctx context.Context, counter Counter, attributes []Attribute, o Options) (*Tree, error) {
	if o.Prune == Classic {
		return nil, errors.New("classic pruning needs the rows in memory; use smooth or none")
	}
	if err := o.validate(); err != nil {
		return nil, err
	}
	s, err := countValues(ctx, counter, attributes)
	if err != nil {
		return nil, err
	}
	d, err := newDriver(attributes, s, o)
	if err != nil {
		return nil, err
	}
	if err := d.grow(func(open []*node) error { return d.countElsewhere(ctx, counter, open) }); err != nil {
		return nil, err
	}
	d.tree.finish()
	return d.tree, nil
}

func strayCount(k Key, count int64) error {
	return fmt.Errorf("got the count %d for %+v, which no mapper of this pass emits", count, k)
}

var errCountsDiffer = errors.New("the counts do not add up: rows were lost or repeated, or they changed between passes")

func countValues(ctx context.Context, counter Counter, attributes []Attribute) (*survey, error) {
	s := newSurvey(len(attributes))
	err := counter.Count(ctx, appendAttributes([]byte{surveyPlan}, attributes), func(k Key, count int64) error {
		text, err := hex.DecodeString(k.Value)
		if err != nil || isMissing(text) || count <= 0 || k.Node != 0 || k.Label != 0 || k.Attribute < 0 || k.Attribute > len(attributes) ||
			k.Attribute < len(attributes) && attributes[k.Attribute].Numeric && (len(text) != 8 || !stats.Finite(numberOf(text))) {
			return strayCount(k, count)
		}
		code := s.code(k.Attribute, text)
		if s.rows[k.Attribute][code] += count; k.Attribute == len(attributes) {
			s.total += min(count, maxTotalWeight+1)
		}
		return s.checkLimits()
	})
	return s, err
}

// A cell is a count's place within a node.
type cell struct {
	code          uint32
	column, label int32
}

// countElsewhere runs one level on a counter.
func (d *driver) countElsewhere(ctx context.Context, counter Counter, open []*node) error {
	type counted struct {
		cell
		count int64
	}
	counts := make([][]counted, len(open))
	err := counter.Count(ctx, d.tree.appendTo([]byte{levelPlan}), func(k Key, count int64) error {
		code, err := strconv.ParseUint(k.Value, 16, 31)
		if err != nil || count <= 0 || k.Node < 0 || k.Node >= len(open) || k.Label < 0 || k.Label >= d.tree.classes.len() ||
			k.Attribute < 0 || k.Attribute > d.tree.labelColumn() || int(code) >= d.tree.codes(k.Attribute) ||
			code == otherCode && k.Attribute < d.tree.labelColumn() && d.tree.attributes[k.Attribute].Numeric {
			return strayCount(k, count)
		}
		counts[k.Node] = append(counts[k.Node], counted{cell{uint32(code), int32(k.Attribute), int32(k.Label)}, count})
		return nil
	})
	if err != nil {
		return err
	}
	return d.inParallel(ctx, len(open), func(w *worker, i int) error {
		defer w.reset()
		for _, c := range counts[i] {
			w.add(int(c.column), c.code, int(c.label), c.count)
		}
		n := open[i]
		total := sum(w.columns[n.open.columns[0]].counts)
		for _, column := range n.open.columns {
			if sum(w.columns[column].counts) != total {
				return errCountsDiffer
			}
		}
		// The slack is for rows with missing values, whose shares are rounded.
		if n != d.tree.root && math.Abs(w.rows(total)-n.weight) > 1e-3+1e-9*n.weight+w.unit*float64(d.surveyed) {
			return errCountsDiffer
		}
		d.decide(w, n)
		return nil
	})
}

// A Mapper counts one partition's rows for one pass. It is not safe for concurrent use.
type Mapper struct {
	batch  *Batch
	survey *survey // in the first pass

	tree   *Tree // in the others
	tally  *tally
	router router
	index  map[*node]int // of the open nodes, and -1 for those above one
	counts []map[cell]int64
}

// NewMapper returns a mapper for a plan that Grow gave a Counter. The plan holds the attributes and the tree so far.
func NewMapper(plan []byte) (*Mapper, error) {
	r := reader{data: plan}
	m := &Mapper{}
	switch r.byte() {
	case surveyPlan:
		m.batch = NewBatch(r.attributes())
		m.survey = newSurvey(len(m.batch.attributes))
	case levelPlan:
		if m.tree = r.tree(true); r.err == nil {
			m.batch, m.tally, m.router, m.index = NewBatch(m.tree.attributes), newTally(m.tree.schema), router{tree: m.tree}, map[*node]int{}
			m.number(m.tree.root)
		}
	default:
		r.fail("its kind is unknown")
	}
	if err := r.end(); err != nil {
		return nil, fmt.Errorf("the plan is damaged or from another release: %w", err)
	}
	return m, nil
}

// number indexes the open nodes in the driver's order, and reports whether there is one at or below n.
func (m *Mapper) number(n *node) (leadsOn bool) {
	if n.open != nil {
		m.index[n], m.counts = len(m.counts), append(m.counts, map[cell]int64{})
		return true
	}
	for _, c := range n.children {
		if m.number(c) {
			m.index[n], leadsOn = -1, true
		}
	}
	return leadsOn
}

// Attributes returns the attributes, in the order of a Row's cells.
func (m *Mapper) Attributes() []Attribute { return m.batch.attributes }

// Add counts a row, or says what is wrong with it.
func (m *Mapper) Add(row Row) error {
	const batchCells = 1 << 23
	if err := m.batch.Add(row); err != nil || len(m.batch.codes) < batchCells {
		return err
	}
	return m.drain()
}

func (m *Mapper) drain() error {
	defer m.batch.reset()
	if m.survey != nil {
		_, err := m.survey.add(m.batch)
		return err
	}
	for _, label := range texts(&m.batch.columns[m.tree.labelColumn()]) {
		if m.tree.classes.find([]byte(label)) == 0 {
			return fmt.Errorf("the label %.60q was not there in the first pass", label)
		}
	}
	rows := m.batch.pack(recoding(m.batch.columns, m.tree.code))
	return m.descend(m.tree.root, rows, rows.all(m.tree.unit()))
}

func (m *Mapper) leadsOn(n *node) bool {
	_, found := m.index[n]
	return found
}

func (m *Mapper) descend(n *node, rows *matrix, s subset) error {
	if len(s.rows) == 0 || !m.leadsOn(n) {
		return nil
	}
	if n.open != nil {
		counts := m.counts[m.index[n]]
		m.tally.count(rows, s, n.open.columns)
		m.tally.each(func(column int, code uint32, label int, count int64) {
			counts[cell{code, int32(column), int32(label)}] += count
		})
		m.tally.reset()
		return nil
	}
	subsets, err := m.router.route(n, rows, s, m.leadsOn)
	for i := 0; i < len(subsets) && err == nil; i++ {
		err = m.descend(n.children[i], rows, subsets[i])
	}
	return err
}

// Flush emits the counts of the rows added since the last Flush, each key once. Call it at the end of the
// partition, and earlier too if memory is short.
func (m *Mapper) Flush(emit func(Key, int64) error) error {
	if err := m.drain(); err != nil {
		return err
	}
	if s := m.survey; s != nil {
		m.survey = newSurvey(len(m.batch.attributes))
		for column := range s.columns {
			for _, code := range s.seen(column, 1) {
				if err := emit(Key{Attribute: column, Value: hex.EncodeToString(s.columns[column].at(code))}, s.rows[column][code]); err != nil {
					return err
				}
			}
		}
	}
	for i, counts := range m.counts {
		for c, count := range counts {
			if err := emit(Key{i, int(c.column), strconv.FormatUint(uint64(c.code), 16), int(c.label)}, count); err != nil {
				return err
			}
		}
		clear(counts)
	}
	return nil
}
