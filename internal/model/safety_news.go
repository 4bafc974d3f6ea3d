package model

import (
	"math"

	"github.com/adloop/adloop/ctr"
	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/text"
)

// The news model is five logistic regressions over the same words and pairs of words.
const (
	headUnsafe   = iota
	headPolitics // given that the text is not unsafe
	headConflict // this and the next two: given that it is unsafe
	headDisaster
	headCrime
	numHeads
)

var headCategories = [numHeads]ad.Category{
	headPolitics: ad.CategoryPolitics, headConflict: ad.CategoryConflict,
	headDisaster: ad.CategoryDisaster, headCrime: ad.CategoryCrime,
}

// weightUnit is the log odds of one step of a stored weight.
const weightUnit = 1.0 / 512

// A newsModel recognises conflict, disaster, crime and politics in passages of a sentence or two.
type newsModel struct {
	bias    [numHeads]float32
	grams   text.Index
	weights []int16 // numHeads for each gram
}

func (n *newsModel) encode(e *encoder) {
	e.put(n.bias)
	putSlice(e, n.grams.Hashes())
	putSlice(e, n.weights)
}

func decodeNews(d *decoder) (n newsModel) {
	d.get(&n.bias)
	n.grams, n.weights = decodeIndex(d), getSlice[int16](d)
	d.require(len(n.weights) == numHeads*n.grams.Len() && plausible(n.bias[:]...))
	return n
}

// appendGrams appends the content words of a passage and the pairs that hold one, each once.
// It also returns the value that each has as a feature.
func appendGrams(dst []uint32, passage []text.Stem) (grams []uint32, value float32) {
	var recent [128]uint32 // forgets a gram now and then, which is cheaper than never
	add := func(h uint32) {
		if slot := &recent[h%uint32(len(recent))]; *slot != h {
			*slot, dst = h, append(dst, h)
		}
	}
	words := 0
	for i, s := range passage {
		if s.Weight > 0 {
			words++
			add(s.Hash)
		}
		if i > 0 && s.Weight+passage[i-1].Weight > 0 {
			add(text.Pair(passage[i-1].Hash, s.Hash))
		}
	}
	// A few words are added, so that a text of one or two is not judged with undue confidence.
	return dst, float32(1 / math.Sqrt(float64(words)+4))
}

// Passages end with the first sentence that brings them to passageWords, or at longPassage words.
const (
	passageWords = 25
	longPassage  = 70
)

// nextPassage returns the length of the first passage. What is short enough is never split.
func nextPassage(stems []text.Stem) int {
	if len(stems) <= longPassage {
		return len(stems)
	}
	limit := min(longPassage, len(stems)-passageWords)
	for i := passageWords; i < limit; i++ {
		if stems[i].Opens {
			return i
		}
	}
	return limit
}

// titleShare is the title's part in the verdict on a page that also has text.
const titleShare = 0.3

// risk takes the weighted root mean square of the passages' probabilities. So a page is blocked
// when about a quarter of it is plainly unsafe: a report is, though most of its quotes and
// background look harmless, and a stray sentence is not.
func (n *newsModel) risk(r reading) ad.Risk {
	var body, page evidence
	for rest, i := r.body, 0; len(rest) > 0; i++ {
		size := nextPassage(rest)
		lead := 1 + 2/float64(1+i)
		body.add(n.judge(rest[:size]), lead*float64(size))
		rest = rest[size:]
	}
	if len(r.title) > 0 {
		page.add(n.judge(r.title), titleShare)
	}
	if body.weight > 0 {
		page.merge(body, (1-titleShare)/body.weight)
	}
	if page.weight == 0 {
		return ad.Risk{}
	}

	risk := r.listed
	unsafe := math.Sqrt(page.unsafe / page.weight)
	for h := headConflict; h < numHeads && unsafe > 0; h++ {
		risk[headCategories[h]] = float32(unsafe * page.kinds[h] / page.unsafe)
	}
	// The lists and the regression are separate witnesses, so their union is not their sum.
	safe := (1 - unsafe)
	for _, p := range r.listed {
		safe *= 1 - float64(p)
	}
	scaleUnsafe(&risk, 1-safe)
	risk[ad.CategoryPolitics] = float32(max(math.Sqrt(page.sensitive/page.weight)-unsafe, 0))
	return risk
}

// evidence holds weighted sums of squared probabilities.
type evidence struct {
	weight    float64
	unsafe    float64
	sensitive float64           // unsafe or political
	kinds     [numHeads]float64 // unsafe, shared out among the categories
}

func (e *evidence) add(p [numHeads]float64, weight float64) {
	sensitive := p[headUnsafe] + (1-p[headUnsafe])*p[headPolitics]
	passage := evidence{weight: 1, unsafe: p[headUnsafe] * p[headUnsafe], sensitive: sensitive * sensitive}
	for h := headConflict; h < numHeads; h++ {
		passage.kinds[h] = passage.unsafe * p[h] / (p[headConflict] + p[headDisaster] + p[headCrime])
	}
	e.merge(passage, weight)
}

func (e *evidence) merge(other evidence, scale float64) {
	e.weight += scale * other.weight
	e.unsafe += scale * other.unsafe
	e.sensitive += scale * other.sensitive
	for h, k := range other.kinds {
		e.kinds[h] += scale * k
	}
}

// judge returns each head's probability for a passage. None is exactly 0.
func (n *newsModel) judge(passage []text.Stem) (p [numHeads]float64) {
	var buf [2 * longPassage]uint32
	grams, value := appendGrams(buf[:0], passage)
	var sums [numHeads]int
	for _, h := range grams {
		if at := n.grams.Find(h); at >= 0 {
			for head, w := range (*[numHeads]int16)(n.weights[at*numHeads:]) {
				sums[head] += int(w)
			}
		}
	}
	for head, sum := range sums {
		p[head] = ctr.Sigmoid(max(float64(n.bias[head])+float64(sum)*weightUnit*float64(value), -30))
	}
	return p
}

// unsafeSum returns the sum of the categories other than politics.
func unsafeSum(risk *ad.Risk) (sum float64) {
	for _, p := range risk[:ad.CategoryPolitics] {
		sum += float64(p)
	}
	return sum
}

// scaleUnsafe makes the categories other than politics add up to total.
func scaleUnsafe(risk *ad.Risk, total float64) {
	sum := unsafeSum(risk)
	for c := range ad.CategoryPolitics {
		if sum > 0 {
			risk[c] = float32(float64(risk[c]) * total / sum)
		}
	}
}
