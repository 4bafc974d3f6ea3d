package c45

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
)

// A Batch gathers rows for a Table. Each thread fills its own.
type Batch struct {
	attributes []Attribute
	columns    []dictionary // of each attribute, and last of the label
	codes      []uint32     // row by row; 0 is a missing value
	weights    []float64
}

// NewBatch returns an empty Batch.
func NewBatch(attributes []Attribute) *Batch {
	return &Batch{attributes: attributes, columns: make([]dictionary, len(attributes)+1)}
}

// Add adds a row, or says what is wrong with it.
func (b *Batch) Add(row Row) error {
	if err := row.checkWidth(len(b.attributes)); err != nil {
		return err
	}
	switch {
	case !(row.Weight >= 0 && row.Weight <= MaxWeight):
		return fmt.Errorf("the weight is %v; it must be from 0 to %v", row.Weight, MaxWeight)
	case isMissing(row.Label):
		return errors.New("the label is missing")
	case row.Weight == 0:
		return nil
	}
	start := len(b.codes)
	grown := slices.Grow(b.codes, len(b.columns))[:start+len(b.columns)]
	codes := grown[start:]
	for i, cell := range row.Cells {
		if b.attributes[i].Numeric {
			x, err := row.number(i, b.attributes[i].Name)
			if err != nil {
				return err
			}
			if codes[i] = missingCode; !math.IsNaN(x) {
				var text [8]byte
				binary.BigEndian.PutUint64(text[:], math.Float64bits(x+0)) // adding 0 turns -0 into 0
				codes[i] = b.columns[i].code(text[:])
			}
		} else if codes[i] = b.columns[i].peek(cell); codes[i] == missingCode && !isMissing(cell) {
			codes[i] = b.columns[i].code(cell)
		}
	}
	codes[len(row.Cells)] = b.columns[len(row.Cells)].code(row.Label)
	b.codes, b.weights = grown, append(b.weights, row.Weight)
	return nil
}

// numberOf reads a number as Add spells it in a dictionary.
func numberOf(text []byte) float64 { return math.Float64frombits(binary.BigEndian.Uint64(text)) }

func (b *Batch) reset() {
	for i := range b.columns {
		b.columns[i].reset()
	}
	b.codes, b.weights = b.codes[:0], b.weights[:0]
}

// pack returns the rows under other codes: those that recode gives for each column's own.
func (b *Batch) pack(recode [][]uint32) *matrix {
	m := newMatrix(recode, len(b.weights))
	m.fill(0, b.codes, recode)
	if slices.ContainsFunc(b.weights, func(w float64) bool { return w != 1 }) {
		m.weights = slices.Clone(b.weights)
	}
	return m
}
