package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/adloop/adloop/ctr/c45"
	"github.com/adloop/adloop/internal/chart"
)

// A treeRule is a segment in which a class is more or less common than in all rows.
type treeRule struct {
	Label      string   `json:"label"`
	Direction  string   `json:"direction"` // most or least
	Conditions []string `json:"conditions"`
	Rows       float64  `json:"rows"`
	Rate       float64  `json:"rate"`        // in the training rows
	Predicted  float64  `json:"probability"` // which discounts luck, under smooth pruning
	Lift       float64  `json:"lift"`        // Rate over that of all rows
}

// A ruleList is the segments at one extreme of one class. No two of them share a row.
type ruleList struct {
	class     int
	direction string
	rules     []treeRule
}

// A ruleSegment is a segment with its place in the tree.
type ruleSegment struct {
	c45.Segment
	parent *ruleSegment // nil below the root
}

// ruleSegments returns the segments with rows enough to act on: a thousandth of all and, under smooth
// pruning, as many as would hold five of the rarer outcome.
func (t ctrTree) ruleSegments() (segments []*ruleSegment) {
	root := t.Root()
	least := root.Rows / 1000
	if t.Pruning() == c45.Smooth {
		least = max(least, 5/(1-slices.Max(root.Probabilities)))
	}
	var collect func(s c45.Segment, parent *ruleSegment)
	collect = func(s c45.Segment, parent *ruleSegment) {
		for _, b := range s.Branches() {
			if b.Rows >= least {
				segment := &ruleSegment{b, parent}
				segments = append(segments, segment)
				collect(b, segment)
			}
		}
	}
	collect(root, nil)
	return segments
}

// ruleLists returns about top rules, or all for 0: who clicks most and least or, for other labels, where each is commonest.
func (t ctrTree) ruleLists(top int) (lists []ruleList) {
	if s := t.schema; s.Clicks {
		lists = []ruleList{{class: s.Positive, direction: "most"}, {class: s.Positive, direction: "least"}}
	} else {
		for class := range s.Classes {
			lists = append(lists, ruleList{class: class, direction: "most"})
		}
	}
	segments := t.ruleSegments()
	for i := range lists {
		lists[i].fill(t, slices.Clone(segments), (top+len(lists)-1)/len(lists))
	}
	return slices.DeleteFunc(lists, func(l ruleList) bool { return len(l.rules) == 0 })
}

func (l *ruleList) fill(t ctrTree, segments []*ruleSegment, top int) {
	root, sign := t.Root(), 1.0
	if l.direction == "least" {
		sign = -1
	}
	overall := root.Counts[l.class] / root.Rows
	slices.SortStableFunc(segments, func(a, b *ruleSegment) int {
		return cmp.Or(cmp.Compare(sign*b.Probabilities[l.class], sign*a.Probabilities[l.class]), cmp.Compare(b.Rows, a.Rows))
	})
	taken, above := map[*ruleSegment]bool{}, map[*ruleSegment]bool{}
	for _, s := range segments {
		rate, path := s.Counts[l.class]/s.Rows, s.path()
		if sign*(rate-overall) <= 0 || above[s] || slices.ContainsFunc(path, func(p *ruleSegment) bool { return taken[p] }) {
			continue
		}
		taken[s] = true
		for _, p := range path {
			above[p] = true
		}
		l.rules = append(l.rules, treeRule{t.schema.Classes[l.class], l.direction, inWords(path), s.Rows, rate, s.Probabilities[l.class], rate / overall})
		if len(l.rules) == top {
			break
		}
	}
}

// path returns a segment's ancestors from the top, and then itself.
func (s *ruleSegment) path() (path []*ruleSegment) {
	for ; s != nil; s = s.parent {
		path = append(path, s)
	}
	slices.Reverse(path)
	return path
}

// inWords spells the conditions of a path, without the bounds that later ones tighten.
func inWords(path []*ruleSegment) (words []string) {
	for i, s := range path {
		c := s.Condition
		if slices.ContainsFunc(path[i+1:], func(later *ruleSegment) bool {
			return later.Condition.Attribute == c.Attribute && (later.Condition.Relation == c.Relation || later.Condition.Relation == c45.Is)
		}) {
			continue
		}
		switch c.Relation {
		case c45.Is:
			words = append(words, c.Attribute+" is "+c.Value)
		case c45.AtMost:
			words = append(words, c.Attribute+" is at most "+c45.FormatNumber(c.Threshold))
		case c45.Above:
			words = append(words, c.Attribute+" is above "+c45.FormatNumber(c.Threshold))
		default:
			words = append(words, c.String())
		}
	}
	return words
}

func (t ctrTree) ruleSections(top int) (sections []chart.Section) {
	s, root := t.schema, t.Root()
	for _, list := range t.ruleLists(top) {
		heading := fmt.Sprintf("Where %s is %s %s often", s.Label, s.Classes[list.class], list.direction)
		if s.Clicks && s.outcome() == "a click" {
			heading = "Who clicks " + list.direction
		}
		rules := chart.Table{Header: []string{s.rateName(list.class), "Times the average", "Rows", "Segment"}}
		for _, r := range list.rules {
			rules.Rows = append(rules.Rows, []string{rateText(r.Rate), fmt.Sprintf("%.2f", r.Lift), weightText(r.Rows), strings.Join(r.Conditions, ", and ")})
		}
		note := fmt.Sprintf("The average over all %s training rows is %s.", weightText(root.Rows), rateText(root.Counts[list.class]/root.Rows))
		sections = append(sections, chart.Section{Heading: heading, Note: note, Figure: rules})
	}
	return sections
}
