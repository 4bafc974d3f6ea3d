package decide

import (
	"math"

	"github.com/adloop/adloop/internal/ad"
)

// Questions returns the campaign's pending candidates. articles is a sample of those that its readers
// have seen lately, one for each view, and traffic is its share of the site's.
//
// A verdict teaches Ĉ most where Ĉ is least sure and the wording is least like any that people have judged.
// It changes most for readers where the candidate would be shown most. The two count alike.
func (s *Snapshot) Questions(articles []ad.Article, traffic float64) []ad.Question {
	questions := make([]ad.Question, len(s.pending))
	for i := range s.pending {
		m, fitting, nearest := &s.pending[i], 0.0, 0.0
		for j := range articles {
			if m.fits(&articles[j]) {
				fitting++
			}
		}
		for j := s.anchors; j < len(s.members); j++ {
			if s.members[j].Reviewed {
				nearest = max(nearest, m.likeness(&s.members[j]))
			}
		}
		doubt := 4 * m.quality * (1 - m.quality) * (1 - nearest/2)
		reach := traffic * (fitting + 0.5) / float64(len(articles)+1)
		questions[i] = ad.Question{
			Candidate: *m.Candidate, Brand: s.Campaign.Brand, Anchor: s.members[m.anchor].Creative,
			Priority: doubt + math.Sqrt(reach*m.quality),
		}
	}
	return questions
}

// Pending returns the number of candidates that wait for review.
func (p *Pool) Pending() int { return len(p.pending) }
