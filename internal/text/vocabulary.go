package text

import (
	"math"
	"math/bits"
	"slices"
)

// Features is a sparse vector: Value[i] belongs to the feature numbered Index[i].
type Features struct {
	Index []uint32
	Value []float32
	Read  int // of a Vocabulary: how many n-grams the text has, with repeats and unknown ones
}

// A Vocabulary turns text into TF-IDF features over word and character n-grams, numbered from 0
// to Len()-1. It is immutable and safe for concurrent use.
type Vocabulary struct {
	grams  Index
	rarity []float32 // inverse document frequency, by position in grams
}

// maxGrams bounds the size of a Vocabulary, and so of the models built on one.
const maxGrams = 1 << 19

// NewVocabulary keeps the word n-grams that occur in at least minTexts of the texts, and the character
// n-grams that occur in one more. If those are over half a million, it keeps the most frequent.
func NewVocabulary(texts []string, minTexts int) *Vocabulary {
	type tally struct{ texts, last, needed int32 }
	var seen Index
	var tallies []tally
	var grams []uint32
	for i, s := range texts {
		grams = AppendWordGrams(grams[:0], s)
		wordGrams := len(grams)
		grams = AppendCharGrams(grams, s)
		for j, h := range grams {
			at := seen.Add(h)
			if at == len(tallies) {
				tallies = append(tallies, tally{last: -1, needed: int32(minTexts + min(j/max(wordGrams, 1), 1))})
			}
			if t := &tallies[at]; t.last != int32(i) {
				t.texts, t.last = t.texts+1, int32(i)
			}
		}
	}
	var kept []uint64 // the most frequent first, then the earliest
	for at, t := range tallies {
		if t.texts >= t.needed {
			kept = append(kept, uint64(math.MaxInt32-t.texts)<<32|uint64(at))
		}
	}
	slices.Sort(kept)
	kept = kept[:min(len(kept), maxGrams)]
	v := &Vocabulary{grams: newIndex(len(kept))}
	for _, key := range kept {
		at := uint32(key)
		v.grams.Add(seen.hashes[at])
		v.rarity = append(v.rarity, float32(1+math.Log(float64(1+len(texts))/float64(1+tallies[at].texts))))
	}
	return v
}

// VocabularyFromParts reverses Parts. It reports false if they could not have come from there.
func VocabularyFromParts(hashes []uint32, rarity []float32) (*Vocabulary, bool) {
	if len(hashes) != len(rarity) || len(hashes) > maxGrams || slices.ContainsFunc(rarity, func(r float32) bool { return !(r >= 1 && r < 100) }) {
		return nil, false
	}
	v := &Vocabulary{grams: NewIndex(hashes), rarity: rarity}
	return v, v.grams.Len() == len(hashes)
}

// Parts returns what must be stored: each feature's hash and weight. The caller must not change them.
func (v *Vocabulary) Parts() (hashes []uint32, rarity []float32) { return v.grams.hashes, v.rarity }

// Len returns the number of features.
func (v *Vocabulary) Len() int { return len(v.rarity) }

// Features returns the features of s, each once. Its word n-grams have length 1, as do its character n-grams.
func (v *Vocabulary) Features(s string) Features {
	var buf [1024]uint32
	grams := AppendWordGrams(buf[:0], s)
	wordGrams := len(grams)
	grams = AppendCharGrams(grams, s)
	f := Features{Index: make([]uint32, 0, len(grams)), Value: make([]float32, 0, len(grams)), Read: len(grams)}
	v.appendUnit(&f, grams[:wordGrams])
	v.appendUnit(&f, grams[wordGrams:])
	return f
}

// appendUnit adds a vector of length 1 to f, in order of first mention.
func (v *Vocabulary) appendUnit(f *Features, grams []uint32) {
	var room [1024]int32
	places := room[:] // an open hash table of places in f, counted from 1
	if size := 2 << bits.Len(uint(len(grams))); size > len(room) {
		places = make([]int32, size)
	}
	first, mask := len(f.Value), uint32(len(places)-1)
	for _, h := range grams {
		at := v.grams.Find(h)
		if at < 0 {
			continue
		}
		for places[h&mask] != 0 && f.Index[places[h&mask]-1] != uint32(at) {
			h++
		}
		if place := &places[h&mask]; *place != 0 {
			f.Value[*place-1]++
		} else {
			f.Index, f.Value = append(f.Index, uint32(at)), append(f.Value, 1)
			*place = int32(len(f.Index))
		}
	}
	for i := first; i < len(f.Value); i++ {
		f.Value[i] = damp(f.Value[i]) * v.rarity[f.Index[i]]
	}
	scaleToUnit(f.Value[first:])
}

// damp gives each repeat of a term less weight than the one before.
func damp(count float32) float32 {
	if count <= 1 {
		return count
	}
	return 1 + float32(math.Log(float64(count)))
}

func scaleToUnit(v []float32) {
	var square float32
	for _, x := range v {
		square += x * x
	}
	if square == 0 {
		return
	}
	scale := float32(1 / math.Sqrt(float64(square)))
	for i := range v {
		v[i] *= scale
	}
}
