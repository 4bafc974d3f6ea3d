package ad

import (
	"slices"
	"strings"
)

// A Category is a kind of content that a campaign can keep away from.
type Category uint8

// The categories. Their order is part of the stored format.
const (
	CategoryConflict Category = iota
	CategoryDisaster
	CategoryCrime
	CategoryAdult
	CategoryHate
	CategoryGambling
	CategoryOther // unsafe by the user's own labels, with no category named
	CategoryPolitics
	NumCategories
)

var categoryNames = []string{"conflict", "disaster", "crime", "adult", "hate", "gambling", "other", "politics"}

func (c Category) String() string { return categoryNames[c] }

// ParseCategory reads a category's name in any letter case.
func ParseCategory(name string) (Category, error) {
	i := slices.Index(categoryNames, strings.ToLower(strings.TrimSpace(name)))
	if i < 0 {
		return 0, Errorf(Invalid, "%.80q is not a category; use %s", name, strings.Join(categoryNames, ", "))
	}
	return Category(i), nil
}

// Risk holds, for each category, the probability that a text belongs to it.
type Risk [NumCategories]float32

// A Screen is a campaign's safety setting in the form that is applied to a Risk.
type Screen struct {
	Threshold float64
	Blocks    [NumCategories]bool
}

// DefaultScreen blocks every category but politics.
func DefaultScreen() Screen {
	s := Screen{Threshold: 0.5}
	for c := range NumCategories {
		s.Blocks[c] = c != CategoryPolitics
	}
	return s
}

// A Verdict is what a Screen makes of a Risk.
type Verdict struct {
	Probability float64  // that the text is in any blocked category
	Category    Category // the likeliest blocked category
	Blocked     bool
}

// Judge adds up the blocked categories and compares the sum with the threshold.
func (s Screen) Judge(risk Risk) Verdict {
	var v Verdict
	top := float32(-1)
	for c, p := range risk {
		if !s.Blocks[c] {
			continue
		}
		v.Probability += float64(p)
		if p > top {
			top, v.Category = p, Category(c)
		}
	}
	v.Probability = min(v.Probability, 1)
	v.Blocked = v.Probability > s.Threshold
	return v
}
