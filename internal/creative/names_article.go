package creative

import (
	"strings"
	"sync"

	"github.com/adloop/adloop/internal/ad"
)

// A source is an article, as evidence of what a draft's words are.
type source struct {
	words    []word
	headings []bool // for each word, whether capitals are the style of its line
	steering []bool // for each word, whether its passage speaks to a model
}

// readSource returns a function that reads the article when it is first called.
func readSource(article ad.Page) func() *source {
	return sync.OnceValue(func() *source {
		s, page := &source{}, article.Clip()
		for line := range strings.Lines(page.Title + "\n" + page.Text) {
			words := split(line)
			heading, until := isTitled(words), 0
			marks := make([]bool, len(words))
			for i := range words {
				if meanings()["steering"].at(words, i) > 0 {
					// The order itself often follows the sentence that calls for attention.
					start, end := sentence(words, i)
					for range 2 {
						if end < len(words) {
							_, end = sentence(words, end)
						}
					}
					for until = max(until, start); until < end; until++ {
						marks[until] = true
					}
				}
				s.headings = append(s.headings, heading)
			}
			s.words, s.steering = append(s.words, words...), append(s.steering, marks...)
		}
		return s
	})
}

// tells reports whether the article has a word.
func (s *source) tells(w word) bool { return contains(s.words, []word{w}) }

// A usage is how an article writes a word or a name.
type usage struct {
	lower, capital int  // mentions in lower case, and with a capital that only a name would have
	the            bool // "the Fjordvik Marathon"
	of             bool // "the inns of Fjordvik"
	place          bool // "in Fjordvik"
	sold           bool // "zentrix sells", in any case
	firm           bool // "Zentrix sells"
}

func (s *source) use(run []word) (u usage) {
	for i := range s.words {
		end := i + len(run)
		if s.words[i].stem != run[0].stem || !startsWith(s.words[i:], run) || s.steering[i] {
			continue
		}
		w := s.words[i]
		var next word
		if end < len(s.words) && s.words[end].joined() {
			next = s.words[end]
		}
		acts := next.text != "" && names()["after"].at(s.words, end) > 0
		sold := acts || names()["before"].before(s.words, i)
		switch {
		case !w.capital():
			u.lower++
			u.sold = u.sold || acts || sold && !s.words[i-1].is("with", "like", "use", "try")
		case s.headings[i]:
		case w.opens && len(run) == 1:
			u.firm = u.firm || acts && !w.ordinary()
		case s.words[end-1].capital():
			u.capital++
			u.firm = u.firm || acts && !next.is("offers", "makes") || sold && !acts && !s.words[i-1].is("with", "like", "than") && !next.capital()
			u.the = u.the || i > 0 && s.words[i-1].is("the")
			alone := !sold && next.weight < 1 && !next.capital()
			u.of = u.of || alone && i > 0 && s.words[i-1].is("of", "from")
			u.place = u.place || alone && names()["at"].before(s.words, i)
		}
	}
	return u
}

// firm reports whether the article treats a name as a firm's or a person's, and never as a place.
func (s *source) firm(run []word) bool {
	use := s.use(run)
	return use.firm && !use.place
}

// short reports whether a word in capitals is the article's short form of a thing, as in "an SLR".
func (s *source) short(w word) bool {
	for i, own := range s.words {
		if own.stem == w.stem && len(w.text) <= len("SLRs") && own.shouted() && !s.steering[i] && i > 0 && s.words[i-1].is("a", "an", "your") && !w.ordinary() {
			return !s.use([]word{w}).firm
		}
	}
	return false
}
