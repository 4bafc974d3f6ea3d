package main

import (
	"fmt"

	"github.com/adloop/adloop/ctr"
	"github.com/adloop/adloop/internal/ad"
)

// A score says how the default screen does on some rows.
type score struct {
	auc                    float64
	unsafe, safe, politics share // blocked
	named                  share // of the blocked unsafe rows, those given their own category
	political              share // of the politics rows, those blocked once politics is
}

type share struct{ hits, total int }

func (s *share) add(hit bool) {
	s.total++
	if hit {
		s.hits++
	}
}

func (s share) percent() float64 { return 100 * float64(s.hits) / float64(s.total) }

func (s share) String() string {
	if s.total == 0 {
		return "no"
	}
	return fmt.Sprintf("%.1f%% of %d", s.percent(), s.total)
}

func (s score) String() string {
	return fmt.Sprintf("AUC %.4f; blocks %v unsafe, %v safe, %v politics; names the category of %v; finds %v politics",
		s.auc, s.unsafe, s.safe, s.politics, s.named, s.political)
}

func measure(rows []row, risk func(text string) ad.Risk) (s score, err error) {
	screen, strict := ad.DefaultScreen(), ad.DefaultScreen()
	strict.Blocks[ad.CategoryPolitics] = true
	var probabilities, labels []float64
	for _, r := range rows {
		if r.mixed && r.Heading != "politics" {
			continue
		}
		risk := risk(r.Text)
		verdict := screen.Judge(risk)
		switch {
		case r.mixed:
			s.politics.add(verdict.Blocked)
			s.political.add(strict.Judge(risk).Blocked)
		case r.unsafe:
			s.unsafe.add(verdict.Blocked)
			if verdict.Blocked {
				s.named.add(verdict.Category.String() == r.Heading)
			}
			probabilities, labels = append(probabilities, verdict.Probability), append(labels, 1)
		default:
			s.safe.add(verdict.Blocked)
			probabilities, labels = append(probabilities, verdict.Probability), append(labels, 0)
		}
	}
	s.auc, err = ctr.AUC(probabilities, labels, nil)
	return s, err
}
