package c45

import "slices"

// A tally is the counts of one node: weight by column, value and label. It is reused from node to node.
type tally struct {
	schema  *schema
	columns []histogram
	block   []byte // rows gathered for counting
}

// A histogram is one column's counts. It has room only for the values that occur.
type histogram struct {
	classes int
	places  []int // by code: where its counts end, or 0
	codes   []uint32
	counts  []int64
}

func newTally(c *schema) *tally {
	t := &tally{schema: c, columns: make([]histogram, c.labelColumn()+1)}
	for i := range t.columns {
		t.columns[i] = histogram{classes: c.classes.len(), places: make([]int, c.codes(i))}
	}
	return t
}

// of returns the counts of a value by label, and makes room for them if they are the first.
func (h *histogram) of(code uint32) []int64 {
	if h.places[code] == 0 {
		h.open(code)
	}
	return h.counts[h.places[code]-h.classes : h.places[code]]
}

func (h *histogram) open(code uint32) {
	h.codes = append(h.codes, code)
	h.counts = append(h.counts, make([]int64, h.classes)...)
	h.places[code] = len(h.counts)
}

// sort puts the codes in order, on which the driver's sums of floats depend.
func (h *histogram) sort() {
	if len(h.places) > 24*len(h.codes) {
		slices.Sort(h.codes)
		return
	}
	h.codes = h.codes[:0]
	for code, place := range h.places {
		if place != 0 {
			h.codes = append(h.codes, uint32(code))
		}
	}
}

func (t *tally) reset() {
	for i := range t.columns {
		h := &t.columns[i]
		for _, code := range h.codes {
			h.places[code] = 0
		}
		h.codes, h.counts = h.codes[:0], h.counts[:0]
	}
}

// blockRows is how many rows are gathered at a time: few enough to stay in the first cache.
const blockRows = 256

// count is the map step: it adds rows to the histograms of the given columns.
func (t *tally) count(m *matrix, s subset, columns []int) {
	var labels [blockRows]int
	var ones [blockRows]int64
	for i := range min(len(s.rows), blockRows) {
		ones[i] = 1 << t.schema.precision
	}
	stride, classes := m.stride, t.schema.classes.len()
	t.block = slices.Grow(t.block[:0], blockRows*stride+fieldPadding)[:blockRows*stride+fieldPadding]
	for from := 0; from < len(s.rows); from += blockRows {
		part := s.slice(from, min(from+blockRows, len(s.rows)))
		// Reading the labels first lets the cache misses of many rows overlap.
		for i, row := range part.rows {
			labels[i] = int(m.fields[len(m.fields)-1].read(m.data, int(row)*stride)) - classes
		}
		for i, row := range part.rows {
			copy(t.block[i*stride:], m.data[int(row)*stride:][:stride])
		}
		if part.weights == nil {
			part.weights = ones[:len(part.rows)]
		}
		for _, column := range columns {
			t.columns[column].count(t.block, m.fields[column], stride, labels[:], part.weights)
		}
	}
}

// count adds a block of rows, whose labels are given as offsets from the end of a value's counts.
func (h *histogram) count(block []byte, f field, stride int, labels []int, weights []int64) {
	places, counts, labels := h.places, h.counts, labels[:len(weights)]
	for i := 0; i < len(weights); {
		// The inner loop makes no call, so that it runs in registers.
		for row := i * stride; i < len(weights); i, row = i+1, row+stride {
			place := places[f.read(block, row)]
			if place == 0 {
				break
			}
			counts[place+labels[i]] += weights[i]
		}
		if i < len(weights) {
			h.open(f.read(block, i*stride))
			counts = h.counts
		}
	}
}

// each calls do with every count above zero.
func (t *tally) each(do func(column int, code uint32, label int, count int64)) {
	for column := range t.columns {
		h := &t.columns[column]
		for _, code := range h.codes {
			for label, count := range h.of(code) {
				if count != 0 {
					do(column, code, label, count)
				}
			}
		}
	}
}

// add is the reduce step.
func (t *tally) add(column int, code uint32, label int, count int64) {
	t.columns[column].of(code)[label] += count
}
