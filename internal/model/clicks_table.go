package model

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/adloop/adloop/internal/ad"
)

// A context is a user feature, a topic or a segment, each as name=value. No user feature's name holds a '='.
const topicName, segmentName = "=topic", "=segment"

var topicContexts = func() (contexts [ad.MaxTopics + 1]string) {
	for topic := range contexts {
		contexts[topic] = fmt.Sprintf("%s=%d", topicName, topic)
	}
	return contexts
}()

func contextName(context string) string {
	for i := 1; i < len(context); i++ {
		if context[i] == '=' {
			return context[:i]
		}
	}
	return context
}

// countedFast reports whether the fast part counts each creative's clicks by the contexts of that name.
func countedFast(name string) bool { return name == topicName || name == segmentName }

func appendContexts(dst []string, row *ClickRow) []string {
	if row.Topic > 0 && row.Topic <= ad.MaxTopics {
		dst = append(dst, topicContexts[row.Topic])
	}
	return append(dst, row.Features...)
}

const (
	// maxContexts is the number of contexts, the most clicked, that training tells apart.
	maxContexts = 128
	// fewestContextClicks keeps out features such as ids, of which nothing can be learned.
	fewestContextClicks = 20
	// maxClickCount is far above any real count, and keeps sums of squares finite.
	maxClickCount = 1e15
)

// A clickTable holds the rows that have impressions, by column.
type clickTable struct {
	groups    []string
	creatives []*ClickCreative // by member
	groupOf   []int32          // by member

	rows                []*ClickRow
	member              []int32
	impressions, clicks []float64
	dimensions          []clickDimension
}

// A clickDimension is the contexts of one name.
type clickDimension struct {
	name     string
	contexts []string // the first is empty and stands for any other, or none
	value    []uint8  // by row: a place in contexts
}

func (r *ClickRow) check() error {
	switch {
	case r.Creative == nil:
		return errors.New("it has no creative")
	case r.Topic > ad.MaxTopics:
		return fmt.Errorf("its topic is %d; the last is %d", r.Topic, ad.MaxTopics)
	case !(r.Impressions >= 0 && r.Impressions <= maxClickCount):
		return fmt.Errorf("it has %v impressions; they must be from 0 to %g", r.Impressions, maxClickCount)
	case !(r.Clicks >= 0 && r.Clicks <= r.Impressions*(1+1e-9)): // sums of weights may differ by rounding
		return fmt.Errorf("it has %v clicks in %v impressions", r.Clicks, r.Impressions)
	}
	for _, feature := range r.Features {
		if feature == "" || feature[0] == '=' && contextName(feature) != segmentName {
			return fmt.Errorf("its feature %.80q has no name", feature)
		}
	}
	return nil
}

// newClickTable numbers the groups and members. It leaves the dimensions to addDimensions.
func newClickTable(rows []ClickRow) (*clickTable, error) {
	t := &clickTable{
		rows: make([]*ClickRow, 0, len(rows)), member: make([]int32, 0, len(rows)),
		impressions: make([]float64, 0, len(rows)), clicks: make([]float64, 0, len(rows)),
	}
	groups, members := map[string]int32{}, map[[3]string]int32{}
	byAddress := map[*ClickCreative]int32{} // spares most rows the hashing of their text
	for i := range rows {
		row := &rows[i]
		if err := row.check(); err != nil {
			return nil, ad.Errorf(ad.Invalid, "click row %d (group %.80q): %v", i+1, row.Group, err)
		}
		if row.Impressions < 1e-9 {
			continue
		}
		member, seen := byAddress[row.Creative]
		if !seen || t.groups[t.groupOf[member]] != row.Group {
			key := [3]string{row.Group, row.Creative.ID, row.Creative.Text}
			if member, seen = members[key]; !seen {
				if _, seen := groups[row.Group]; !seen {
					groups[row.Group], t.groups = int32(len(t.groups)), append(t.groups, row.Group)
				}
				member = int32(len(t.creatives))
				members[key], t.creatives, t.groupOf = member, append(t.creatives, row.Creative), append(t.groupOf, groups[row.Group])
			}
			byAddress[row.Creative] = member
		}
		t.rows, t.member = append(t.rows, row), append(t.member, member)
		t.impressions, t.clicks = append(t.impressions, row.Impressions), append(t.clicks, math.Min(row.Clicks, row.Impressions))
	}
	return t, nil
}

func (t *clickTable) addDimensions() {
	type place struct{ dimension, value int }
	places := map[string]place{}
	for _, context := range t.commonContexts() {
		name := contextName(context)
		i := slices.IndexFunc(t.dimensions, func(d clickDimension) bool { return d.name == name })
		if i < 0 {
			i = len(t.dimensions)
			t.dimensions = append(t.dimensions, clickDimension{name, []string{""}, make([]uint8, len(t.rows))})
		}
		d := &t.dimensions[i]
		places[context], d.contexts = place{i, len(d.contexts)}, append(d.contexts, context)
	}
	var contexts []string
	for i, row := range t.rows {
		contexts = appendContexts(contexts[:0], row)
		for _, context := range contexts {
			if p, ok := places[context]; ok {
				t.dimensions[p.dimension].value[i] = uint8(p.value)
			}
		}
	}
}

func (t *clickTable) commonContexts() []string {
	clicks := map[string]float64{}
	var contexts, common []string
	for _, row := range t.rows {
		if row.Clicks > 0 {
			contexts = appendContexts(contexts[:0], row)
			for _, context := range contexts {
				clicks[context] += row.Clicks
			}
		}
	}
	for context, n := range clicks {
		if n >= fewestContextClicks {
			common = append(common, context)
			if contextName(context) == topicName {
				clicks[context] = math.Inf(1) // features never crowd out topics
			}
		}
	}
	slices.SortFunc(common, func(a, b string) int {
		return cmp.Or(cmp.Compare(clicks[b], clicks[a]), strings.Compare(a, b))
	})
	return common[:min(len(common), maxContexts)]
}

// A clickCount is clicks beside the clicks that were expected.
type clickCount struct{ clicks, expected float64 }

func (c *clickCount) add(clicks, expected float64) {
	c.clicks += clicks
	c.expected += expected
}

// ratio is the posterior mean of clicks over expected, under a Gamma prior of that shape and mean 1.
func (c clickCount) ratio(shape float64) float64 { return (shape + c.clicks) / (shape + c.expected) }

// logRatio returns an unshrunk estimate of the ratio's log, and its variance. It is linear in the
// clicks near the likely ratio, so that a count of 0 is weak evidence and not an infinite one.
func (c clickCount) logRatio() (estimate, variance float64) {
	likely := c.ratio(usualOwnShape)
	return math.Log(likely) + c.clicks/(c.expected*likely) - 1, 1 / (c.expected * likely)
}
