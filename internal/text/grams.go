package text

import (
	"strings"
	"unicode"
)

// Hashes are 32-bit FNV-1a followed by a mixing step, so any subset of their bits can index a table.
const (
	hashStart = 2166136261
	hashPrime = 16777619
	charStart = hashStart ^ 0x5bd1e995 // keeps a character n-gram apart from the word that it spells
)

func mix(h uint32) uint32 {
	h = (h ^ h>>16) * 0x7feb352d
	h = (h ^ h>>15) * 0x846ca68b
	return h ^ h>>16
}

func hashWord(w []byte) uint32 {
	h := uint32(hashStart)
	for _, c := range w {
		h = (h ^ uint32(c)) * hashPrime
	}
	return mix(h)
}

// Pair returns the hash of one word or stem followed by another.
func Pair(first, second uint32) uint32 { return mix(first*0x9e3779b1 + second + 1) }

// AppendWordGrams appends the hash of each word of s and of each pair of neighbours, repeats included.
func AppendWordGrams(dst []uint32, s string) []uint32 {
	var buf [32]byte
	var previous uint32
	first := len(dst)
	for start, end := nextWord(s, 0); start < end; start, end = nextWord(s, end) {
		h := hashWord(appendLower(buf[:0], s[start:end]))
		if len(dst) > first {
			dst = append(dst, Pair(previous, h))
		}
		dst, previous = append(dst, h), h
	}
	return dst
}

// AppendCharGrams appends the hash of each run of 2 to 5 characters, repeats included, within the
// space-separated pieces of s. A piece is in lower case, keeps its punctuation and is padded with spaces.
func AppendCharGrams(dst []uint32, s string) []uint32 {
	const longest = 5
	var buf [32]rune
	for piece := range strings.FieldsSeq(s) {
		runes := append(buf[:0], ' ')
		for _, r := range piece {
			if isApostrophe(r) {
				r = '\''
			}
			runes = append(runes, unicode.ToLower(r))
		}
		runes = append(runes, ' ')
		for i, r := range runes {
			h := (charStart ^ uint32(r)) * hashPrime
			for _, next := range runes[i+1 : min(i+longest, len(runes))] {
				h = (h ^ uint32(next)) * hashPrime
				dst = append(dst, mix(h))
			}
		}
	}
	return dst
}
