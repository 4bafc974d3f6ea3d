package model

import (
	"slices"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/artifact"
	"github.com/adloop/adloop/internal/text"
)

const clicksVersion = 1

// MarshalBinary returns the model's file.
func (m *Clicks) MarshalBinary() ([]byte, error) {
	if m == nil {
		return nil, ad.Errorf(ad.Invalid, "there is no click model to save")
	}
	var e encoder
	hashes, rarity := m.space.grams.Parts()
	putSlice(&e, hashes)
	putSlice(&e, rarity)
	putSlice(&e, m.space.terms.Hashes())
	putSlice(&e, m.space.traits.Hashes())

	putSlice(&e, m.levels.keys)
	e.put(uint8(len(m.levels.contexts)))
	for _, context := range m.levels.contexts {
		putSlice(&e, []byte(context))
	}
	putSlice(&e, m.levels.logs)

	putSlice(&e, m.keys)
	putSlice(&e, m.memberOf)
	putSlice(&e, m.own)
	m.wording.encode(&e)
	e.put(uint8(len(m.slants)))
	for _, s := range m.slants {
		putSlice(&e, []byte(s.context))
		s.encode(&e)
		putSlice(&e, s.fitted)
	}
	return e.seal(artifact.Clicks, clicksVersion)
}

// LoadClicks reverses MarshalBinary.
func LoadClicks(file []byte) (*Clicks, error) {
	d, err := unseal(file, artifact.Clicks, clicksVersion)
	if err != nil {
		return nil, err
	}
	m := &Clicks{}
	grams, ok := text.VocabularyFromParts(getSlice[uint32](d), getSlice[float32](d))
	if d.require(ok); !ok {
		return nil, d.finish()
	}
	m.space.grams, m.space.terms = grams, decodeIndex(d)
	m.space.traits = decodeIndex(d)

	var count uint8
	m.levels.keys = getSlice[uint64](d)
	d.get(&count)
	for range count {
		m.levels.contexts = append(m.levels.contexts, string(getSlice[byte](d)))
	}
	m.levels.logs = getBounded(d, (len(m.levels.keys)+1)*(len(m.levels.contexts)+1))

	m.keys, m.memberOf = getSlice[uint64](d), getSlice[uint32](d)
	members := len(m.keys)
	d.require(len(m.memberOf) == members && !slices.ContainsFunc(m.memberOf, func(g uint32) bool { return int64(g) >= int64(len(m.levels.keys)) }))
	m.own = getBounded(d, members)
	m.wording = decodeClickScorer(d, m.space.size(), members)
	d.get(&count)
	for range count {
		m.slants = append(m.slants, clickSlant{
			string(getSlice[byte](d)), decodeClickScorer(d, m.space.terms.Len(), members), getBounded(d, members),
		})
	}
	if err := d.finish(); err != nil {
		return nil, err
	}
	m.index()
	return m, nil
}

func (s *clickScorer) encode(e *encoder) {
	putSlice(e, s.weights)
	e.put(s.bias)
	putSlice(e, s.members)
}

func decodeClickScorer(d *decoder, size, members int) clickScorer {
	s := clickScorer{weights: getSlice[float32](d)}
	d.get(&s.bias)
	d.require((s.weights == nil || len(s.weights) == size) && artifact.Plausible(s.weights...) && artifact.Plausible(s.bias))
	s.members = getBounded(d, members)
	return s
}

// getBounded reads n logs. No real one is large enough for its exponential to overflow.
func getBounded(d *decoder, n int) []float32 {
	logs := getSlice[float32](d)
	d.require(len(logs) == n && !slices.ContainsFunc(logs, func(x float32) bool { return !(-200 < x && x < 200) }))
	return logs
}
