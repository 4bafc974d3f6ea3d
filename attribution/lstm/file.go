package lstm

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/adloop/adloop/attribution"
	"github.com/adloop/adloop/internal/artifact"
)

const formatVersion = 1

// A saved model's payload is this header, an int32 for each channel that gives its embedding, and then the rows
// of shape.layout's tensors as float32. All is little-endian.
type header struct {
	Version, Hidden    uint16
	Credit             Credit
	Clock              clock
	Channels, Controls uint32
	Seed               uint64
	MeanAge, VisitGap  float64
}

var errDamaged = errors.New("the model is damaged: its contents do not fit its format")

// MarshalBinary returns what Load needs beside the schema.
func (m *Model) MarshalBinary() ([]byte, error) {
	data, err := binary.Append(nil, binary.LittleEndian, header{
		formatVersion, uint16(m.net.hidden), m.Credit(), m.inputs.clock, uint32(len(m.inputs.embeddingOf)), uint32(m.net.controls),
		m.seed, m.inputs.meanAge, m.net.visitGap,
	})
	if err != nil {
		return nil, err
	}
	var numbers []float32
	for _, row := range m.net.rows {
		numbers = append(numbers, row...)
	}
	if data, err = binary.Append(data, binary.LittleEndian, m.inputs.embeddingOf); err != nil {
		return nil, err
	}
	if data, err = binary.Append(data, binary.LittleEndian, numbers); err != nil {
		return nil, err
	}
	return artifact.LSTM.Seal(formatVersion, data)
}

// Load reverses MarshalBinary. schema is that of the journeys that the model was fitted to.
func Load(schema *attribution.Schema, data []byte) (*Model, error) {
	data, err := artifact.LSTM.OpenPart(data, formatVersion)
	if err != nil {
		return nil, err
	}
	r := bytes.NewReader(data)
	read := func(into any) bool { return binary.Read(r, binary.LittleEndian, into) == nil }
	var h header
	if !read(&h) {
		return nil, errDamaged
	}
	if h.Version > formatVersion {
		return nil, fmt.Errorf("the network has format %d, and this release reads up to %d", h.Version, formatVersion)
	}
	if !h.fits(schema) {
		return nil, errDamaged
	}
	m := &Model{seed: h.Seed, inputs: inputs{make([]int32, h.Channels), h.MeanAge, h.Clock}}
	if !read(m.inputs.embeddingOf) || slices.ContainsFunc(m.inputs.embeddingOf, func(e int32) bool { return e < 0 || e >= maxEmbeddings }) {
		return nil, errDamaged
	}
	m.net.shape = shape{m.inputs.embeddings(), int(h.Controls), int(h.Hidden), h.Credit == Attention, h.VisitGap}
	size := 0
	for _, t := range m.net.layout().tensors {
		size += 4 * t.Rows * t.Cols
	}
	if r.Len() != size {
		return nil, errDamaged
	}
	m.net.weights = m.net.zeros()
	for _, row := range m.net.rows {
		// No training comes near this limit, and within it no sum overflows.
		if !read(row) || slices.ContainsFunc(row, func(x float32) bool { return !(math.Abs(float64(x)) < 1e6) }) {
			return nil, errDamaged
		}
	}
	return m, nil
}

func (h *header) fits(schema *attribution.Schema) bool {
	return h.Version > 0 && h.Hidden > 0 && h.Hidden <= MaxHidden && h.Credit <= Attention && h.Clock <= inSteps &&
		int64(h.Channels) <= int64(len(schema.Channels)) && int64(h.Controls) == int64(schema.Width()) &&
		h.MeanAge >= minMeanAge && h.VisitGap >= 0
}
