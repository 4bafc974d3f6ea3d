package text

import "math/bits"

// An Index numbers distinct hashes in the order that they are added. The zero Index is empty.
// It is several times faster than a map because its keys are already mixed.
type Index struct {
	hashes []uint32
	slots  []slot // a power of two of them, at most half in use
}

type slot struct {
	hash     uint32
	position uint32 // counted from 1; 0 marks a free slot
}

// NewIndex returns an index of the hashes. Repeats keep their first position.
func NewIndex(hashes []uint32) Index {
	x := newIndex(len(hashes))
	for _, h := range hashes {
		x.Add(h)
	}
	return x
}

func newIndex(capacity int) Index {
	return Index{hashes: make([]uint32, 0, capacity), slots: make([]slot, 2<<bits.Len(uint(capacity)))}
}

// Hashes returns the hashes by position. The caller must not change them.
func (x *Index) Hashes() []uint32 { return x.hashes }

// Len returns the number of hashes.
func (x *Index) Len() int { return len(x.hashes) }

// Find returns the position of a hash, or -1.
func (x *Index) Find(hash uint32) int {
	if len(x.slots) == 0 {
		return -1
	}
	return int(x.probe(hash).position) - 1
}

// Add returns the position of a hash, which is the next free one if the hash is new.
func (x *Index) Add(hash uint32) int {
	if 2*len(x.hashes) >= len(x.slots) {
		*x = NewIndex(x.hashes)
	}
	s := x.probe(hash)
	if s.position == 0 {
		x.hashes = append(x.hashes, hash)
		*s = slot{hash, uint32(len(x.hashes))}
	}
	return int(s.position) - 1
}

func (x *Index) probe(hash uint32) *slot {
	mask := uint32(len(x.slots) - 1)
	// The step comes from the other bits, so hashes that share their low bits do not queue up.
	for i, step := hash, hash>>15|1; ; i += step {
		if s := &x.slots[i&mask]; s.hash == hash || s.position == 0 {
			return s
		}
	}
}
