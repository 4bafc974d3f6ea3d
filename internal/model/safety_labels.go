package model

import (
	"math"
	"slices"

	"github.com/adloop/adloop/ctr"
	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/artifact"
	"github.com/adloop/adloop/internal/stats"
	"github.com/adloop/adloop/internal/text"
)

// A correction shifts the log odds that a whole page is unsafe. It has no bias and no weight for
// stop words, so pages that are unlike every label keep their verdict.
type correction struct {
	terms      text.Index
	shift      []float32   // by term
	categories []byte      // those that the unsafe labels name
	votes      [][]float32 // for each category, by term; none if there is one category
}

// maxCorrectionTerms bounds the size of a correction.
const maxCorrectionTerms = 1 << 18

// TrainSafety returns the built-in model corrected by labels. Training draws no random numbers, so
// the result does not depend on the seed.
func TrainSafety(labels []ad.SafetyLabel, _ uint64) (*Safety, error) {
	if len(labels) == 0 {
		return nil, ad.Errorf(ad.Invalid, "there are no safety labels to learn from")
	}
	m := &Safety{news: BuiltinSafety().news, correction: &correction{}}
	c := m.correction
	examples := make([]ctr.Example, len(labels))
	var unsafe []ctr.Example
	var named []byte
	for i, l := range labels {
		r := read(l.Page, nil)
		risk := m.news.risk(r)
		examples[i] = ctr.Example{Features: pageFeatures(r, c.learnTerm), Weight: 1, Offset: softLogit(unsafeSum(&risk))}
		if !l.Unsafe {
			continue
		}
		category := ad.DefaultScreen().Judge(l.Overrule(ad.Risk{})).Category
		examples[i].Label = 1
		unsafe, named = append(unsafe, examples[i]), append(named, byte(category))
	}
	balance(examples, len(unsafe))

	// Few labels must each count for much, or they could not overturn a verdict.
	options := ctr.Options{Size: c.terms.Len(), L2: 0.007 * math.Sqrt(float64(len(labels))), NoBias: true}
	if err := c.fitShift(examples, options); err != nil {
		return nil, err
	}
	if err := c.fitVotes(unsafe, named, options); err != nil {
		return nil, err
	}
	return m, nil
}

// fitVotes learns which category an unsafe page gets, from examples and the category that each names.
func (c *correction) fitVotes(unsafe []ctr.Example, named []byte, options ctr.Options) error {
	c.categories = slices.Compact(slices.Sorted(slices.Values(named)))
	if len(c.categories) == 0 {
		c.categories = []byte{byte(ad.CategoryOther)}
	}
	if len(c.categories) == 1 {
		return nil
	}
	for _, category := range c.categories {
		for i := range unsafe {
			unsafe[i].Label, unsafe[i].Offset = 0, 0
			if named[i] == category {
				unsafe[i].Label = 1
			}
		}
		fit, err := ctr.Fit(unsafe, options)
		if err != nil {
			return err
		}
		c.votes = append(c.votes, fit.Weights)
	}
	return nil
}

// balance keeps a site that is nearly all safe from teaching that every word is a little safe, or
// the reverse. The rarer label gets more weight. Where that cannot even them out, the commoner
// labels that the model already agrees with hold its verdict in place instead of pushing it further.
func balance(examples []ctr.Example, positives int) {
	const maxWeight = 10
	counts := [2]float64{float64(len(examples) - positives), float64(positives)}
	for i := range examples {
		e := &examples[i]
		others := counts[1-int(e.Label)] / counts[int(e.Label)]
		e.Weight = min(max(others, 1), maxWeight)
		if p := ctr.Sigmoid(e.Offset); math.Abs(e.Label-p) < 0.5 {
			e.Label = p + (e.Label-p)*min(others*maxWeight, 1)
		}
	}
}

// fitShift fits the shifts. Those of words of harm are slow to move, so that a murder novel that is
// labelled safe teaches that novels are safe, and not that murder is.
func (c *correction) fitShift(examples []ctr.Example, options ctr.Options) error {
	const harmTrust = 0.15
	harm := text.NewIndex(slices.Collect(wordlists().marked(grim)))
	for _, subject := range text.Subjects() {
		if isHarm(subject) {
			harm.Add(subject.Hash)
		}
	}
	trust := slices.Repeat([]float32{1}, c.terms.Len())
	for _, hash := range harm.Hashes() {
		if at := c.terms.Find(hash); at >= 0 {
			trust[at] = harmTrust
		}
	}
	for _, e := range examples {
		for i, f := range e.Features {
			e.Features[i].Value *= trust[f.Index]
		}
	}
	fit, err := ctr.Fit(examples, options)
	if err != nil {
		return err
	}
	for at, w := range fit.Weights {
		c.shift = append(c.shift, w*trust[at])
	}
	return nil
}

func (c *correction) learnTerm(hash uint32) int {
	if c.terms.Len() < maxCorrectionTerms {
		return c.terms.Add(hash)
	}
	return c.terms.Find(hash)
}

// pageFeatures returns the unit vector of a page's terms, less those to which position gives -1.
func pageFeatures(r reading, position func(hash uint32) int) []ctr.Feature {
	terms := text.Weigh(r.title, r.body)
	features := make([]ctr.Feature, 0, len(terms.Index))
	for i, hash := range terms.Index {
		if at := position(hash); at >= 0 {
			features = append(features, ctr.Feature{Index: uint32(at), Value: terms.Value[i]})
		}
	}
	return features
}

// softness is the log odds beyond which softLogit draws them in.
const softness = 3

// softLogit returns the log odds of p with the extremes drawn in, so that labels can overturn them.
func softLogit(p float64) float64 {
	p = min(max(p, 1e-7), 1-1e-7)
	return softness * math.Asinh(stats.Logit(p)/softness)
}

// softSigmoid reverses softLogit.
func softSigmoid(soft float64) float64 {
	return ctr.Sigmoid(max(min(softness*math.Sinh(soft/softness), 30), -30))
}

// apply lowers all unsafe categories alike, or gives what it adds to the categories that the labels name.
func (c *correction) apply(risk ad.Risk, r reading) ad.Risk {
	features := pageFeatures(r, c.terms.Find)
	before := unsafeSum(&risk)
	if before == 0 || len(features) == 0 {
		return risk
	}
	after := softSigmoid(softLogit(before) + (&ctr.Logistic{Weights: c.shift}).Logit(features))
	if after <= before {
		scaleUnsafe(&risk, after)
		return risk
	}
	winner, most := 0, math.Inf(-1)
	for i, weights := range c.votes {
		if vote := (&ctr.Logistic{Weights: weights}).Logit(features); vote > most {
			winner, most = i, vote
		}
	}
	p := &risk[c.categories[winner]]
	*p = min(*p+float32(after-before), 1)
	risk[ad.CategoryPolitics] = min(risk[ad.CategoryPolitics], float32(1-after)) // or all would add up to more than 1
	return risk
}

func (c *correction) encode(e *encoder) {
	putSlice(e, c.terms.Hashes())
	putSlice(e, c.shift)
	putSlice(e, c.categories)
	for _, weights := range c.votes {
		putSlice(e, weights)
	}
}

func decodeCorrection(d *decoder) *correction {
	c := &correction{terms: decodeIndex(d)}
	weights := func() []float32 {
		w := getSlice[float32](d)
		d.require(len(w) == c.terms.Len() && artifact.Plausible(w...))
		return w
	}
	c.shift, c.categories = weights(), getSlice[byte](d)
	n := len(c.categories)
	d.require(n > 0 && n <= int(ad.NumCategories) && slices.Max(c.categories) < byte(ad.NumCategories))
	for i := 0; n > 1 && i < n && !d.failed; i++ {
		c.votes = append(c.votes, weights())
	}
	return c
}
