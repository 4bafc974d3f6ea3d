package c45

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
)

// A matrix holds coded rows, each in as few bytes as its codes need, so that a row costs one cache miss.
type matrix struct {
	fields  []field // of each attribute, and last of the label
	stride  int
	rows    int
	data    []byte
	weights []float64 // nil if all are 1
}

// A field is the place of a code in a row. It is read as four bytes, and masked.
type field struct {
	offset int
	mask   uint32
}

const fieldPadding = 4

func (f field) read(data []byte, row int) uint32 {
	at := row + f.offset
	return binary.LittleEndian.Uint32(data[at:at+4:at+4]) & f.mask
}

// newMatrix makes room for rows with the codes listed for each column.
func newMatrix(codes [][]uint32, rows int) *matrix {
	m := &matrix{fields: make([]field, len(codes)), rows: rows}
	for i := range codes {
		size := (bits.Len32(slices.Max(codes[i])) + 7) / 8
		m.fields[i] = field{m.stride, uint32(uint64(1)<<(8*size) - 1)}
		m.stride += size
	}
	m.data = make([]byte, rows*m.stride+fieldPadding)
	return m
}

// fill writes rows of codes, recoded, from row first on. It spoils the start of the row after them.
func (m *matrix) fill(first int, codes []uint32, recode [][]uint32) {
	fields, recode := m.fields, recode[:len(m.fields)]
	for row := m.data[first*m.stride:]; len(codes) > 0; row, codes = row[m.stride:], codes[len(fields):] {
		for i, code := range codes[:len(fields)] {
			at := fields[i].offset
			binary.LittleEndian.PutUint32(row[at:at+4:at+4], recode[i][code])
		}
	}
}

// unpack returns all codes, row by row, in the space of buffer.
func (m *matrix) unpack(buffer []uint32) []uint32 {
	fields, data := m.fields, m.data
	buffer = slices.Grow(buffer[:0], m.rows*len(fields))[:m.rows*len(fields)]
	for row := range m.rows {
		codes := buffer[row*len(fields):][:len(fields)]
		for i, f := range fields {
			codes[i] = f.read(data, row*m.stride)
		}
	}
	return buffer
}

// A subset is the rows of a matrix that reach a node.
type subset struct {
	rows    []uint32
	weights []int64 // in a schema's units; nil if every row counts as one
}

func (m *matrix) all(unit float64) subset {
	s := subset{rows: make([]uint32, m.rows)}
	for i := range s.rows {
		s.rows[i] = uint32(i)
	}
	if m.weights != nil {
		s.weights = make([]int64, m.rows)
		for i, w := range m.weights {
			s.weights[i] = int64(math.Round(w / unit))
		}
	}
	return s
}

func (s subset) slice(from, to int) subset {
	if s.weights == nil {
		return subset{rows: s.rows[from:to]}
	}
	return subset{s.rows[from:to], s.weights[from:to]}
}
