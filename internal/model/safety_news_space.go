package model

import (
	"github.com/adloop/adloop/ctr"
	"github.com/adloop/adloop/internal/text"
)

// A newsSpace numbers the features that the news model is trained on: the grams, then the subjects.
// A subject's weight is shared by its words, so those that the news seldom uses learn from the rest.
type newsSpace struct {
	grams       text.Index
	info        []gramInfo // by position in grams
	plain, grim uint32     // as in newsModel
	subjects    int
}

type gramInfo struct {
	trust    float32 // scales the feature; the less, the more evidence its weight needs
	subject  int     // counted from 1; 0 for none
	plain    bool    // it speaks of harm
	everyday bool    // its subject is not a category of risk
}

const (
	minItems     = 3 // that a gram must occur in, unless it is listed
	subjectTrust = 0.5
)

func newNewsSpace(passages [][]text.Stem) *newsSpace {
	s := &newsSpace{}
	for hash := range wordlists().marked(grim | literal) {
		s.add(hash, 1).plain = true
	}
	s.plain = uint32(s.grams.Len())
	for hash := range wordlists().marked(grim) {
		s.add(hash, 1)
	}
	s.grim = uint32(s.grams.Len())
	for _, subject := range text.Subjects() {
		s.subjects++
		for _, term := range subject.Terms {
			if info := s.add(term, 1); info.subject == 0 {
				info.subject, info.everyday = s.subjects, isEveryday(subject)
			}
		}
	}
	trust := gramTrust(passages)
	items := map[uint32]int{}
	for _, p := range passages {
		for _, gram := range appendGrams(nil, p) {
			if items[gram.Index]++; items[gram.Index] == minItems {
				s.add(gram.Index, trust[gram.Index])
			}
		}
	}
	return s
}

// add returns the gram's entry. One that is there already keeps its trust.
func (s *newsSpace) add(hash uint32, trust float32) *gramInfo {
	at := s.grams.Add(hash)
	if at == len(s.info) {
		s.info = append(s.info, gramInfo{trust: trust})
	}
	return &s.info[at]
}

// gramTrust trusts pairs and vague words less than other words, and names too: they would teach
// that Mexico or Nigeria is unsafe whatever is said of it.
func gramTrust(passages [][]text.Stem) map[uint32]float32 {
	const pairTrust, vagueTrust, nameTrust = 0.8, 0.5, 0.5
	capitals := map[uint32]int{}
	for _, p := range passages {
		for _, stem := range p {
			if !stem.Capital {
				capitals[stem.Hash] -= 3
			} else if !stem.Opens {
				capitals[stem.Hash]++
			}
		}
	}
	isName := func(stem text.Stem) bool { return stem.Weight > 0 && capitals[stem.Hash] > 0 }
	trust := map[uint32]float32{}
	for _, p := range passages {
		for i, stem := range p {
			if trust[stem.Hash] = max(stem.Weight, vagueTrust); isName(stem) {
				trust[stem.Hash] = nameTrust
			}
			if i > 0 {
				pair := text.Pair(p[i-1].Hash, stem.Hash)
				if trust[pair] = pairTrust; isName(stem) || isName(p[i-1]) {
					trust[pair] *= nameTrust
				}
			}
		}
	}
	return trust
}

func (s *newsSpace) size() int { return s.grams.Len() + s.subjects }

// known returns the grams of a passage that the space holds, indexed by position.
func (s *newsSpace) known(passage []text.Stem) (grams []ctr.Feature) {
	for _, gram := range appendGrams(nil, passage) {
		if at := s.grams.Find(gram.Index); at >= 0 {
			grams = append(grams, ctr.Feature{Index: uint32(at), Value: gram.Value})
		}
	}
	return grams
}

// appendFeatures appends a gram's own feature, scaled, and that of its subject.
func (s *newsSpace) appendFeatures(dst []ctr.Feature, gram ctr.Feature, scale float32) []ctr.Feature {
	info := s.info[gram.Index]
	dst = append(dst, ctr.Feature{Index: gram.Index, Value: gram.Value * info.trust * scale})
	if info.subject > 0 {
		dst = append(dst, ctr.Feature{Index: uint32(s.grams.Len() + info.subject - 1), Value: gram.Value * subjectTrust})
	}
	return dst
}
