package decide

import "github.com/adloop/adloop/internal/ad"

// Questions returns the campaign's pending candidates.
func (s *Snapshot) Questions() (questions []ad.Question) {
	for _, m := range s.pending {
		questions = append(questions, ad.Question{Candidate: *m.Candidate, Brand: s.Campaign.Brand, Anchor: s.Candidate(m.Parent).Creative})
	}
	return questions
}
