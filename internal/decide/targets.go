package decide

import (
	"iter"
	"math/bits"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/text"
)

// A Set holds places in a list of campaigns.
type Set []uint64

// NewSet returns an empty set with room for n campaigns.
func NewSet(n int) Set { return make(Set, (n+63)/64) }

// Add puts a campaign in the set.
func (s Set) Add(i int) { s[i>>6] |= 1 << (i & 63) }

// Remove takes a campaign out.
func (s Set) Remove(i int) { s[i>>6] &^= 1 << (i & 63) }

// Has reports whether a campaign is in the set.
func (s Set) Has(i int) bool { return s[i>>6]>>(i&63)&1 != 0 }

// Keep takes out all that are not in the other set.
func (s Set) Keep(other Set) {
	for i := range s {
		s[i] &= other[i]
	}
}

// RemoveAll takes out all that are in the other set.
func (s Set) RemoveAll(other Set) {
	for i := range s {
		s[i] &^= other[i]
	}
}

// First returns the lowest place in the set, or -1.
func (s Set) First() int {
	for i := range s.All() {
		return i
	}
	return -1
}

// All yields the campaigns in order.
func (s Set) All() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i, word := range s {
			for ; word != 0; word &= word - 1 {
				if !yield(i<<6 | bits.TrailingZeros64(word)) {
					return
				}
			}
		}
	}
}

// A Criterion is one list of a campaign's targeting.
type Criterion int

// The criteria.
const (
	ByPlacement Criterion = iota
	BySite
	BySegment
	ByDevice
	ByTopic
	ByKeyword
	ByExcludedKeyword
	numCriteria
)

// A Slot is what targeting knows of a request.
type Slot struct {
	Placement, Site, Segment, Device string

	URL      string
	Article  *ad.Article // nil if none is named
	Supplied *ad.Page    // its text, if that has yet to be read
	Topic    string      // as the page declares them
	Keywords []string

	terms  []uint32
	topics []string
}

// Targets finds the campaigns of a list whose targeting admits a slot. It is immutable.
type Targets struct {
	all      Set
	criteria [numCriteria]criterion
}

type criterion struct {
	silent  Set // the campaigns whose list is empty
	values  map[string][]int32
	phrases map[uint32][]phrase // by their first term
}

type phrase struct {
	campaign int
	terms    []uint32
}

// Lists returns a campaign's list for each criterion.
func Lists(c *ad.Campaign) [numCriteria][]string {
	t := c.Targeting
	if t == nil {
		t = &ad.Targeting{}
	}
	return [...][]string{c.Placements, t.Sites, t.Segments, t.Devices, t.Topics, t.Keywords, t.ExcludeKeywords}
}

func checkKeywords(c *ad.Campaign) error {
	for by, field := range map[Criterion]string{ByKeyword: "keywords", ByExcludedKeyword: "exclude_keywords"} {
		for i, keyword := range Lists(c)[by] {
			if len(text.Terms(keyword)) == 0 {
				return ad.Errorf(ad.Invalid, "targeting.%s[%d]: %q has only words too common to tell articles apart", field, i, keyword)
			}
		}
	}
	return nil
}

// NewTargets indexes checked campaigns.
func NewTargets(campaigns []*ad.Campaign) *Targets {
	t := &Targets{all: NewSet(len(campaigns))}
	for by := range t.criteria {
		t.criteria[by] = criterion{NewSet(len(campaigns)), map[string][]int32{}, map[uint32][]phrase{}}
	}
	for i, campaign := range campaigns {
		t.all.Add(i)
		for by, list := range Lists(campaign) {
			c := &t.criteria[by]
			if len(list) == 0 {
				c.silent.Add(i)
			}
			for _, entry := range list {
				if Criterion(by) < ByKeyword {
					c.values[fold(entry)] = append(c.values[fold(entry)], int32(i))
				} else if terms := text.Terms(entry); len(terms) > 0 {
					c.phrases[terms[0]] = append(c.phrases[terms[0]], phrase{i, terms})
				}
			}
		}
	}
	return t
}

func fold(s string) string { return strings.ToLower(strings.TrimSpace(s)) }

// Match returns the campaigns that admit a slot. It reuses the room in buffer.
func (t *Targets) Match(s *Slot, buffer Set) Set {
	buffer = append(append(buffer[:0], t.all...), t.all...)
	matched, passing := buffer[:len(t.all)], buffer[len(t.all):]
	for by := range numCriteria {
		if t.pass(by, s, passing) {
			matched.Keep(passing)
		}
	}
	return matched
}

// Failures returns, for each campaign that does not admit a slot, the first criterion that it fails.
func (t *Targets) Failures(s *Slot) map[int]Criterion {
	failures, passing := map[int]Criterion{}, slices.Clone(t.all)
	for by := numCriteria - 1; by >= 0; by-- {
		if t.pass(by, s, passing) {
			for i := range t.all.All() {
				if !passing.Has(i) {
					failures[i] = by
				}
			}
		}
	}
	return failures
}

// pass fills in the campaigns that meet a criterion, unless no campaign sets it.
func (t *Targets) pass(by Criterion, s *Slot, passing Set) bool {
	c := &t.criteria[by]
	if len(c.values) == 0 && len(c.phrases) == 0 {
		return false
	}
	copy(passing, c.silent)
	admit := func(value string) {
		for _, i := range c.values[fold(value)] {
			passing.Add(int(i))
		}
	}
	switch by {
	case ByPlacement:
		if admit(s.Placement); s.Placement == "" { // the caller named the campaign, and no place
			return false
		}
	case BySite:
		for host := s.Site; host != ""; _, host, _ = strings.Cut(host, ".") {
			admit(host)
		}
	case BySegment:
		admit(s.Segment)
	case ByDevice:
		admit(s.Device)
	case ByTopic:
		for _, topic := range s.Topics() {
			admit(topic)
		}
	case ByKeyword:
		c.eachPhrase(s, passing.Add)
	default:
		copy(passing, t.all)
		c.eachPhrase(s, passing.Remove)
	}
	return true
}

// eachPhrase visits the campaign of each phrase whose terms the slot all has.
func (c *criterion) eachPhrase(s *Slot, visit func(campaign int)) {
	terms := s.allTerms()
	for _, first := range terms {
		for _, p := range c.phrases[first] {
			if !slices.ContainsFunc(p.terms[1:], func(term uint32) bool { return !slices.Contains(terms, term) }) {
				visit(p.campaign)
			}
		}
	}
}

// allTerms returns the terms of the article's main words, of its declared keywords and of its URL.
func (s *Slot) allTerms() []uint32 {
	if s.terms != nil {
		return s.terms
	}
	s.terms = append(make([]uint32, 0, 2*ad.ArticleTerms), text.Terms(text.URLWords(s.URL)+"\n"+strings.Join(s.Keywords, "\n"))...)
	if s.Supplied != nil {
		s.terms = append(s.terms, text.TopTerms(s.Supplied.Title, s.Supplied.Text, ad.ArticleTerms)...)
	} else if s.Article != nil {
		s.terms = append(s.terms, s.Article.Terms[:]...)
	}
	slices.Sort(s.terms)
	s.terms = slices.Compact(s.terms)
	return s.terms
}

// Topics returns the topic that the page declares, the first folder of its URL, its built-in subjects and its learned topic's number.
func (s *Slot) Topics() []string {
	if s.topics != nil {
		return s.topics
	}
	s.topics = append(make([]string, 0, 6), s.Topic)
	path, _, _ := strings.Cut(s.URL, "?")
	if parts := strings.SplitN(path, "/", 5); len(parts) > 3 {
		section, _ := url.PathUnescape(parts[3]) // one that is malformed names nothing
		if _, err := strconv.Atoi(section); err != nil {
			s.topics = append(s.topics, section)
		}
	}
	s.topics = text.AppendSubjects(s.topics, s.allTerms())
	if s.Article != nil && s.Article.Topic != 0 {
		s.topics = append(s.topics, strconv.Itoa(int(s.Article.Topic)))
	}
	s.topics = slices.DeleteFunc(s.topics, func(topic string) bool { return topic == "" })
	return s.topics
}
