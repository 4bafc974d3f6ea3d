package cli

import (
	"cmp"
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
	"slices"
	"strings"
)

// An idSlot is an id's key, with room for a number. An id of up to 8 bytes is its own key, with its length in
// the check. A longer one has 95 bits of randomly seeded hash: among a billion, two match with a chance of 1e-11.
type idSlot struct {
	key    uint64
	check  uint32 // 0 in an empty slot
	number int32
}

var (
	keySeed, checkSeed = maphash.MakeSeed(), maphash.MakeSeed()
	slotSeed           = rand.Uint64()
)

// slotOf takes an id that is not empty.
func slotOf(id []byte) idSlot {
	switch n := len(id); {
	case n > 8:
		return idSlot{key: maphash.Bytes(keySeed, id), check: uint32(maphash.Bytes(checkSeed, id)) | 1<<31}
	case n >= 4:
		return idSlot{key: uint64(binary.LittleEndian.Uint32(id)) | uint64(binary.LittleEndian.Uint32(id[n-4:]))<<32, check: uint32(n)}
	default:
		return idSlot{key: uint64(id[0]) | uint64(id[n/2])<<8 | uint64(id[n-1])<<16, check: uint32(n)}
	}
}

// An idIndex gives ids their numbers. Unlike a map it keeps no text and no pointers, and it can look
// up many ids at once, which overlaps the waits for memory. The zero value is empty.
type idIndex struct {
	slots []idSlot // at most half are used
	size  int
}

const notIndexed = -1

func (x *idIndex) home(id idSlot) int {
	high, low := bits.Mul64(id.key^slotSeed, 0x9e3779b97f4a7c15)
	at, _ := bits.Mul64((high^low)*0xbf58476d1ce4e5b9, uint64(len(x.slots)))
	return int(at)
}

// slot returns the id's slot, or the empty one where it belongs.
func (x *idIndex) slot(id idSlot, at int) *idSlot {
	for ; ; at = (at + 1) & (len(x.slots) - 1) {
		if s := &x.slots[at]; s.key == id.key && s.check == id.check || s.check == 0 {
			return s
		}
	}
}

func (x *idIndex) find(id idSlot) int32 {
	if x.size > 0 {
		if s := x.slot(id, x.home(id)); s.check != 0 {
			return s.number
		}
	}
	return notIndexed
}

// findAll sets each id's number.
func (x *idIndex) findAll(ids []idSlot) {
	for i := range ids {
		ids[i].number = notIndexed
	}
	const batch = 128
	var homes [batch]int
	var firsts [batch]idSlot
	for ; len(ids) > 0 && x.size > 0; ids = ids[min(batch, len(ids)):] {
		some := ids[:min(batch, len(ids))]
		for i, id := range some {
			homes[i] = x.home(id)
		}
		for i := range some {
			firsts[i] = x.slots[homes[i]]
		}
		for i, id := range some {
			s := &firsts[i]
			if s.key != id.key || s.check != id.check {
				s = x.slot(id, homes[i])
			}
			if s.check != 0 {
				some[i].number = s.number
			}
		}
	}
}

// add gives an id a number, unless it has one. It returns the one that it then has.
func (x *idIndex) add(id idSlot, number int32) (int32, bool) {
	if 2*x.size >= len(x.slots) {
		old := x.slots
		x.slots = make([]idSlot, max(2*len(old), 256))
		clear(x.slots) // a fresh page that is read before it is written faults twice
		for _, s := range old {
			if s.check != 0 {
				*x.slot(s, x.home(s)) = s
			}
		}
	}
	s := x.slot(id, x.home(id))
	if s.check != 0 {
		return s.number, false
	}
	*s = idSlot{id.key, id.check, number}
	x.size++
	return number, true
}

// An idList numbers ids in the order in which they come, and keeps their text.
type idList struct {
	index idIndex
	ids   []string
}

func (l *idList) number(id []byte) int32 {
	slot := slotOf(id)
	number := l.index.find(slot)
	if number == notIndexed {
		number, _ = l.index.add(slot, int32(len(l.ids)))
		l.ids = append(l.ids, string(id))
	}
	return number
}

// numbersOf returns the numbers in l of another list's ids.
func (l *idList) numbersOf(other *idList) []int32 {
	numbers := make([]int32, len(other.ids))
	for i, id := range other.ids {
		numbers[i] = l.number([]byte(id))
	}
	return numbers
}

// sorted returns the ids' numbers in an order that the file's has no part in: whole numbers by value, then the rest as text.
func (l *idList) sorted() []int {
	order, digits := make([]int, len(l.ids)), make([]uint, len(l.ids))
	for i, id := range l.ids {
		if order[i], digits[i] = i, uint(len(id)); strings.Trim(id, "0123456789") != "" {
			digits[i] = ^uint(0)
		}
	}
	slices.SortFunc(order, func(i, j int) int {
		return cmp.Or(cmp.Compare(digits[i], digits[j]), strings.Compare(l.ids[i], l.ids[j]))
	})
	return order
}
