package model

import (
	"math"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/text"
)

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

// risk judges the title and each passage of the body, and joins the findings with the word lists'.
func (n *newsModel) risk(r reading) ad.Risk {
	var buf [64]finding
	findings := buf[:0]
	if len(r.title) > 0 {
		findings = append(findings, n.judge(r.title))
	}
	for rest := r.body; len(rest) > 0; {
		size := nextPassage(rest)
		findings, rest = append(findings, n.judge(rest[:size])), rest[size:]
	}
	if len(findings) == 0 {
		return ad.Risk{}
	}
	page := overall(findings, len(r.title) > 0)
	page.unsafe = max(page.unsafe, opening(findings), worstStretch(findings))

	risk := r.listed
	for kind, share := range page.kinds {
		risk[kind] = float32(page.unsafe * share)
	}
	// The lists and the regressions are separate witnesses, so their union is not their sum.
	safe := 1 - page.unsafe
	for _, p := range r.listed {
		safe *= 1 - float64(p)
	}
	scaleUnsafe(&risk, 1-safe)
	risk[ad.CategoryPolitics] = float32(min(page.politics, safe))
	if unsafeSum(&r.foreign) > 1-safe { // what the English model makes of such a page is noise
		return r.foreign
	}
	return risk
}

// titleShare is the title's part in the verdict on a page that also has text.
const titleShare = 0.3

// overall takes the weighted root mean square of the findings. So a page is blocked when about a
// quarter of it is plainly unsafe: a report is, though most of its quotes and background look
// harmless, and a stray sentence is not.
func overall(findings []finding, titled bool) (page finding) {
	if len(findings) == 1 {
		return findings[0]
	}
	var total float64
	add := func(f finding, weight float64) {
		total += weight
		page.unsafe += weight * f.unsafe * f.unsafe
		page.politics += weight * f.politics * f.politics
		for kind, share := range f.kinds {
			page.kinds[kind] += weight * f.unsafe * f.unsafe * share
		}
	}
	body := findings
	if titled {
		body = findings[1:]
	}
	for i, f := range body {
		add(f, 1+2/float64(1+i))
	}
	if titled {
		add(findings[0], total*titleShare/(1-titleShare))
	}
	for kind := range page.kinds {
		page.kinds[kind] /= page.unsafe
	}
	page.unsafe = math.Sqrt(page.unsafe / total)
	page.politics = math.Sqrt(page.politics / total)
	return page
}

// opening is the risk of the title and lead, which no length of harmless text after them can dilute.
func opening(findings []finding) (unsafe float64) {
	for i, weight := range [...]float64{0.4, 0.35, 0.25} {
		if i < len(findings) {
			unsafe += weight * findings[i].unsafe
		}
	}
	return unsafe
}

// worstStretch is the risk of the worst 200 words or so. It is discounted, since a long page has
// many stretches that could look bad by chance.
func worstStretch(findings []finding) float64 {
	const passages, discount = 6, 0.75
	var sum, worst float64
	for i, f := range findings {
		if sum += f.unsafe; i >= passages {
			sum -= findings[i-passages].unsafe
		}
		worst = max(worst, sum)
	}
	return discount * worst / passages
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
	if sum := unsafeSum(risk); sum > 0 {
		for c := range ad.CategoryPolitics {
			risk[c] = float32(float64(risk[c]) * total / sum)
		}
	}
}
