package c45

import (
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
)

// A dictionary numbers texts from 1, in order of first appearance. Every cell passes through one, so
// it is an open hash table that holds a text of up to 8 bytes in the slot itself.
type dictionary struct {
	slots []entry
	shift uint8
	text  []byte // all texts, end to end
	ends  []int
}

type entry struct {
	word       uint64 // the text, or its hash if it is longer
	size, code uint32
}

var (
	textSeed = maphash.MakeSeed()
	slotSeed = rand.Uint64() | 1
)

func wordOf(text []byte) uint64 {
	if len(text) > 8 {
		return maphash.Bytes(textSeed, text)
	}
	var padded [8]byte
	copy(padded[:], text)
	return binary.LittleEndian.Uint64(padded[:])
}

func (d *dictionary) home(word uint64) int {
	word *= slotSeed
	return int((word ^ word>>32) * 0x9e3779b97f4a7c15 >> (d.shift & 63))
}

// peek returns the number of a short text that is in its own slot, as most are, or else 0. It is small enough to inline.
func (d *dictionary) peek(text []byte) uint32 {
	if len(text) <= 8 && cap(text) >= 8 && d.slots != nil {
		word := binary.LittleEndian.Uint64(text[:8]) & lowBytes[len(text)]
		if e := d.slots[d.home(word)]; e.word == word && int(e.size) == len(text) {
			return e.code
		}
	}
	return 0
}

var lowBytes = [9]uint64{0, 1<<8 - 1, 1<<16 - 1, 1<<24 - 1, 1<<32 - 1, 1<<40 - 1, 1<<48 - 1, 1<<56 - 1, 1<<64 - 1}

func (d *dictionary) len() int { return len(d.ends) }

func (d *dictionary) at(code uint32) []byte {
	if code == 1 {
		return d.text[:d.ends[0]]
	}
	return d.text[d.ends[code-2]:d.ends[code-1]]
}

// find returns the number of text, or 0.
func (d *dictionary) find(text []byte) uint32 {
	if len(d.slots) == 0 {
		return 0
	}
	word := wordOf(text)
	for i := d.home(word); ; i = (i + 1) & (len(d.slots) - 1) {
		e := &d.slots[i]
		if e.code == 0 || e.word == word && int(e.size) == len(text) && (len(text) <= 8 || string(d.at(e.code)) == string(text)) {
			return e.code
		}
	}
}

// code returns the number of text, which it adds if it is new.
func (d *dictionary) code(text []byte) uint32 {
	if code := d.find(text); code != 0 {
		return code
	}
	return d.add(text)
}

func (d *dictionary) add(text []byte) uint32 {
	// A small table is kept sparse, since a second probe costs more than the room.
	if 2*d.len() >= len(d.slots) || 4*d.len() >= len(d.slots) && len(d.slots) < 1<<13 {
		old := d.slots
		d.slots = make([]entry, max(64, 2*len(old)))
		d.shift = uint8(64 - bits.TrailingZeros(uint(len(d.slots))))
		for _, e := range old {
			if e.code != 0 {
				d.place(e)
			}
		}
	}
	d.text = append(d.text, text...)
	d.ends = append(d.ends, len(d.text))
	d.place(entry{wordOf(text), uint32(len(text)), uint32(d.len())})
	return uint32(d.len())
}

func (d *dictionary) place(e entry) {
	i := d.home(e.word)
	for d.slots[i].code != 0 {
		i = (i + 1) & (len(d.slots) - 1)
	}
	d.slots[i] = e
}

func (d *dictionary) reset() {
	clear(d.slots)
	d.text, d.ends = d.text[:0], d.ends[:0]
}
