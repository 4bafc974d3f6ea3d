package ctr

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/adloop/adloop/internal/artifact"
	"github.com/adloop/adloop/internal/stats"
)

// A learner's payload is, in little-endian order: a storedLearner, its bins, then each of its arrays. An array
// is cut into blocks of 64 numbers, and each block is a bit mask of those that are not 0, followed by them.
type storedLearner struct {
	Version, Bits, Fields, Batched, Bins uint32
	Seed                                 uint64
	L2                                   float64
	Seen                                 totals
}

const learnerVersion = 1

var errDamaged = errors.New("ctr: the learner's bytes do not fit its format")

// arrays returns all that is learned: numbers of either sign, and sums of squares.
func (l *Learner) arrays() (signed, squares [][]float32) {
	signed, squares = [][]float32{l.Weights}, [][]float32{l.evidence}
	if p := l.pairs; p != nil {
		signed = append(signed, unsafe.Slice(&p.vectors[0][0], len(p.vectors)*factors), p.strengths, p.batch, p.scaledBatch)
		squares = append(squares, p.vectorSquares, p.strengthSquares)
	}
	return signed, squares
}

// MarshalBinary returns the learner's whole state, with a checksum. Weights that were never stepped take one bit.
func (l *Learner) MarshalBinary() ([]byte, error) {
	head := storedLearner{Version: learnerVersion, Bits: uint32(l.options.Bits), Fields: uint32(l.options.Fields), Seed: l.options.Seed, L2: l.options.L2, Seen: l.seen}
	if l.pairs != nil {
		head.Batched = uint32(l.pairs.batched)
	}
	signed, squares := l.arrays()
	bins := l.curve.stored()
	head.Bins = uint32(len(bins))
	arrays, size := slices.Concat(signed, squares), binary.Size(head)+binary.Size(bins)
	masks := make([]uint64, 0, len(l.Weights)/32)
	for _, array := range arrays {
		for block := range slices.Chunk(array, 64) {
			masks = append(masks, nonzero(block))
			size += 8 + 4*bits.OnesCount64(masks[len(masks)-1])
		}
	}
	data, err := binary.Append(artifact.Begin(size), binary.LittleEndian, head)
	if err == nil {
		data, err = binary.Append(data, binary.LittleEndian, bins)
	}
	for _, array := range arrays {
		for block := range slices.Chunk(array, 64) {
			data = binary.LittleEndian.AppendUint64(data, masks[0])
			for mask := masks[0]; mask != 0; mask &= mask - 1 {
				data = binary.LittleEndian.AppendUint32(data, math.Float32bits(block[bits.TrailingZeros64(mask)]))
			}
			masks = masks[1:]
		}
	}
	if err != nil {
		return nil, err
	}
	return artifact.Learner.Finish(learnerVersion, data)
}

// nonzero has a bit for each of up to 64 numbers that is not 0. It does not branch on them.
func nonzero(block []float32) (mask uint64) {
	isSet := func(x float32) uint64 { return -uint64(math.Float32bits(x)) >> 63 }
	for ; len(block)%4 != 0; block = block[:len(block)-1] {
		mask = mask<<1 | isSet(block[len(block)-1])
	}
	for end := len(block); end >= 4; end -= 4 {
		four := (*[4]float32)(block[end-4 : end])
		mask = mask<<4 | (isSet(four[0]) + 2*isSet(four[1]) + 4*(isSet(four[2])+2*isSet(four[3])))
	}
	return mask
}

// UnmarshalBinary reverses MarshalBinary. After an error the learner is unchanged.
func (l *Learner) UnmarshalBinary(data []byte) error {
	data, err := artifact.Learner.OpenPart(data, learnerVersion)
	if err != nil {
		return fmt.Errorf("ctr: %w", err)
	}
	var head storedLearner
	n, err := binary.Decode(data, binary.LittleEndian, &head)
	if seen := head.Seen; err != nil || head.Version != learnerVersion || head.Batched >= batchRows || head.Bits > MaxBits || len(data) < 1<<head.Bits/4 ||
		seen != (totals{}) && !(seen.Rows >= 1 && seen.Weight/seen.Rows/2 > 0 && seen.Positives >= 0 && stats.Finite(seen.Rows+seen.Weight+seen.Positives)) {
		return errDamaged
	}
	loaded, err := NewLearner(LearnerOptions{Bits: int(head.Bits), L2: head.L2, Fields: int(head.Fields), Seed: head.Seed})
	if err != nil {
		return errDamaged
	}
	if loaded.seen = head.Seen; head.Seen.Rows > 0 {
		loaded.setBias()
	}
	if loaded.pairs != nil {
		loaded.pairs.batched = int(head.Batched)
	}
	bins := make([]storedBin, min(head.Bins, 1<<16))
	size, err := binary.Decode(data[n:], binary.LittleEndian, bins)
	if err != nil || !loaded.curve.addStored(bins) {
		return errDamaged
	}
	const largest = 1e9 // no product of three such numbers, nor any sum of those, overflows
	signed, squares := loaded.arrays()
	data, ok := readArrays(data[n+size:], signed, -largest, largest)
	if ok {
		data, ok = readArrays(data, squares, 0, math.MaxFloat32)
	}
	if !ok || len(data) > 0 || !stats.Finite(loaded.Bias) {
		return errDamaged
	}
	*l = *loaded
	return nil
}

func readArrays(data []byte, arrays [][]float32, low, high float32) (rest []byte, ok bool) {
	for _, array := range arrays {
		for block := range slices.Chunk(array, 64) {
			if len(data) < 8 {
				return nil, false
			}
			mask := binary.LittleEndian.Uint64(data)
			for data = data[8:]; mask != 0; mask, data = mask&(mask-1), data[4:] {
				i := bits.TrailingZeros64(mask)
				if i >= len(block) || len(data) < 4 {
					return nil, false
				}
				if block[i] = math.Float32frombits(binary.LittleEndian.Uint32(data)); !(block[i] >= low && block[i] <= high) {
					return nil, false
				}
			}
		}
	}
	return data, true
}
