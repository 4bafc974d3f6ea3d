package model

import (
	"math"

	"github.com/adloop/adloop/ctr"
	"github.com/adloop/adloop/internal/artifact"
	"github.com/adloop/adloop/internal/text"
)

// The news model is six logistic regressions over the same words and pairs of words. The first four
// sort serious news by its kind; the others tell it from harmless news.
const (
	headConflict = iota // this and the next two have the numbers of their categories
	headDisaster
	headCrime
	headPolitics
	headUnsafeOrHarmless
	headPoliticalOrHarmless
	numHeads

	unsafeKinds = headPolitics
)

// weightUnit is the log odds of one step of a stored weight.
const weightUnit = 1.0 / 512

// A newsModel recognises conflict, disaster, crime and politics in passages of a sentence or two.
type newsModel struct {
	bias    [numHeads]float32
	grams   text.Index
	weights []int16 // numHeads for each gram
	// The grams before position plain speak of harm, and those before grim may.
	plain, grim uint32
}

func (n *newsModel) encode(e *encoder) {
	e.put(n.bias, n.plain, n.grim)
	putSlice(e, n.grams.Hashes())
	putSlice(e, n.weights)
}

func decodeNews(d *decoder) (n newsModel) {
	d.get(&n.bias, &n.plain, &n.grim)
	n.grams, n.weights = decodeIndex(d), getSlice[int16](d)
	d.require(len(n.weights) == numHeads*n.grams.Len() && artifact.Plausible(n.bias[:]...))
	return n
}

// appendGrams appends the content words of a passage and the pairs that hold one, each once and
// indexed by its hash. Early words count most, since news puts the event before its background.
func appendGrams(dst []ctr.Feature, passage []text.Stem) []ctr.Feature {
	var recent [256]uint32 // forgets a gram now and then, which is cheaper than never
	first := len(dst)
	// A few words are added, so that a text of one or two is not judged with undue confidence.
	square := float32(4)
	for i, s := range passage {
		place := float32(i) / 15
		value := 0.3 + 0.7/(1+place*place)
		add := func(h uint32) {
			if slot := &recent[uint8(h)]; *slot != h {
				*slot, dst = h, append(dst, ctr.Feature{Index: h, Value: value})
			}
		}
		if s.Weight > 0 {
			square += value * value
			add(s.Hash)
		}
		if i > 0 && s.Weight+passage[i-1].Weight > 0 {
			add(text.Pair(passage[i-1].Hash, s.Hash))
		}
	}
	scale := float32(1 / math.Sqrt(float64(square)))
	for i := range dst[first:] {
		dst[first+i].Value *= scale
	}
	return dst
}

// A finding is what the news model makes of one passage.
type finding struct {
	unsafe   float64
	politics float64
	kinds    [unsafeKinds]float64 // given that it is unsafe
}

const (
	// politicalDoubt is the part of its risk that a grim passage keeps however political it sounds.
	politicalDoubt = 0.1
	// politicalPull weighs politics against the unsafe kinds. It trades unsafe news let through for politics blocked.
	politicalPull = 0.7
	// mildShare is the part of its evidence that a passage keeps if no word of it may speak of harm.
	// Words such as "ferry" and "town" occur in the training news only when something goes wrong.
	mildShare = 0.4
	// maxSoothing limits what one gram can say for a passage that speaks of harm: a murder at a
	// football match is still a murder.
	maxSoothing = 3 / weightUnit
)

func (n *newsModel) judge(passage []text.Stem) (f finding) {
	var p [numHeads]float64
	for head, sum := range n.evidence(passage) {
		p[head] = ctr.Sigmoid(max(float64(n.bias[head]+sum*weightUnit), -30)) // never 0
	}
	harm := p[headConflict] + p[headDisaster] + p[headCrime]
	for kind := range f.kinds {
		f.kinds[kind] = p[kind] / harm
	}
	unpolitical := harm / (harm + politicalPull*p[headPolitics])
	f.unsafe = p[headUnsafeOrHarmless] * (politicalDoubt + (1-politicalDoubt)*unpolitical)
	f.politics = (1 - f.unsafe) * p[headPoliticalOrHarmless]
	return f
}

// evidence returns each head's sum of weights for a passage.
func (n *newsModel) evidence(passage []text.Stem) (sums [numHeads]float32) {
	var buf [2 * longPassage]ctr.Feature
	var excess float32 // of soothing
	gravest := uint32(math.MaxUint32)
	for _, gram := range appendGrams(buf[:0], passage) {
		at := n.grams.Find(gram.Index)
		if at < 0 {
			continue
		}
		weights := (*[numHeads]int16)(n.weights[at*numHeads:])
		for head, w := range weights {
			sums[head] += float32(w) * gram.Value
		}
		gravest = min(gravest, uint32(at))
		excess += float32(max(-maxSoothing-int(weights[headUnsafeOrHarmless]), 0)) * gram.Value
	}
	switch unsafe := &sums[headUnsafeOrHarmless]; {
	case gravest < n.plain:
		*unsafe += excess
	case gravest >= n.grim && *unsafe > 0:
		*unsafe *= mildShare
	}
	return sums
}
