package ctr

import (
	"encoding/binary"
	"math/bits"
)

// Hash mixes a value's text with a seed, which is usually the hash of its column's name. The case of ASCII
// letters does not matter. Saved models depend on it, so it never changes. It is no defence against chosen input.
func Hash(seed uint64, text []byte) uint64 {
	seed += uint64(len(text)) * 0x9e3779b97f4a7c15
	for ; len(text) > 8; text = text[8:] {
		seed = HashNumber(seed, lowered(binary.LittleEndian.Uint64(text)))
	}
	var word uint64
	if n := len(text); n >= 4 {
		word = uint64(binary.LittleEndian.Uint32(text)) | uint64(binary.LittleEndian.Uint32(text[n-4:]))<<32
	} else if n > 0 {
		word = uint64(text[0]) | uint64(text[n/2])<<8 | uint64(text[n-1])<<16
	}
	return HashNumber(seed, lowered(word))
}

// lowered turns A to Z into a to z in each of eight bytes.
func lowered(word uint64) uint64 {
	const each = 0x0101010101010101
	low := word & (0x7f * each)
	return word | (low+(0x80-'A')*each)&^(low+(0x7f-'Z')*each)&^word&(0x80*each)>>2
}

// HashNumber is like Hash for a number.
func HashNumber(seed, number uint64) uint64 {
	high, low := bits.Mul64(seed^number^0xa0761d6478bd642f, 0xe7037ed1a0b428db)
	high, low = bits.Mul64(high^low, 0x8ebc6af09c88c6e3)
	return high ^ low
}
