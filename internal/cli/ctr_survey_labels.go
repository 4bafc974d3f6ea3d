package cli

import (
	"slices"
	"strings"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/table"
)

// A labelSurvey finds the classes.
type labelSurvey struct {
	flags  *ctrFlags
	reader *table.Reader
	field  table.Field
	// truths says that nothing but 0 and 1 may be a label, so that not every row need be looked at.
	truths bool
	places map[string]int
	labels []surveyedLabel
}

type surveyedLabel struct {
	text, spelt string
	rows        int
	truth       int
	isTruth     bool
}

func newLabelSurvey(r *table.Reader, f *ctrFlags) *labelSurvey {
	return &labelSurvey{flags: f, reader: r, field: r.Field(f.label), places: map[string]int{}}
}

// add notes the current row's label, and returns its place in l.labels.
func (l *labelSurvey) add() int {
	text := category(l.field.Bytes())
	place, known := l.places[string(text)]
	if !known {
		label, f := surveyedLabel{text: string(text), spelt: l.field.String()}, l.flags
		if label.truth, label.isTruth = truthOf(l.field); l.labels == nil {
			l.truths = f.positive == "" && (table.NameKey(f.label) == "click" || f.model != treeModel && label.isTruth)
		}
		switch {
		case len(text) == 0 || l.truths && !label.isTruth:
			refuseLabel(l.reader, &ctrSchema{Label: f.label, Truths: true}, l.field)
		case !l.truths && len(l.labels) == 2 && f.positive != "":
			_ = l.reader.Failf("%s %.60q is a third label after %.60q and %.60q; --positive is for two", f.label, text, l.labels[0].text, l.labels[1].text)
		case !l.truths && len(l.labels) == 2 && f.model != treeModel:
			_ = l.reader.Failf("%s %.60q is a third label after %.60q and %.60q; only --model c45 takes more than two", f.label, text, l.labels[0].text, l.labels[1].text)
		case len(l.labels) == mostClasses:
			_ = l.reader.Failf("%s has more different labels than the limit of %d", f.label, mostClasses)
		}
		place = len(l.labels)
		l.places[label.text], l.labels = place, append(l.labels, label)
	}
	l.labels[place].rows++
	return place
}

// settle sets the schema's classes, and returns the class of each label.
func (l *labelSurvey) settle(s *ctrSchema, name string) (classOf []int, err error) {
	truths, allTruths := map[int]bool{}, true
	for _, label := range l.labels {
		truths[label.truth], allTruths = true, allTruths && label.isTruth
	}
	if l.truths || allTruths && truths[1] && len(truths) == 2 && l.flags.positive == "" {
		return l.settleTruths(s), nil
	}
	for class, label := range l.labels {
		s.Classes, classOf = append(s.Classes, label.text), append(classOf, class)
	}
	switch s.Positive = -1; {
	case len(s.Classes) == 1:
		return nil, (&ctrSaved{Schema: s, ClassWeights: []float64{1}}).checkClasses(name)
	case l.flags.positive != "":
		s.Clicks = true
		if s.Positive = slices.IndexFunc(s.Classes, func(class string) bool { return strings.EqualFold(class, l.flags.positive) }); s.Positive < 0 {
			return nil, ad.Errorf(ad.Invalid, "--positive %q is not one of the labels %.60q", l.flags.positive, s.Classes)
		}
	case len(s.Classes) == 2:
		s.Positive = int(oneIf(l.labels[1].rows <= l.labels[0].rows))
	}
	return classOf, nil
}

func (l *labelSurvey) settleTruths(s *ctrSchema) (classOf []int) {
	s.Truths, s.Clicks, s.Positive = true, true, int(oneIf(l.labels[0].truth != 1))
	s.Classes = []string{"0", "0"}
	s.Classes[s.Positive] = "1"
	classOf = make([]int, len(l.labels))
	for i, label := range slices.Backward(l.labels) { // the first spelling stays
		classOf[i] = s.Positive ^ int(oneIf(label.truth != 1))
		s.Classes[classOf[i]] = label.spelt
	}
	return classOf
}

// isSortedByLabel reports whether a sample's two classes, in the file's order, take turns a tenth as often as by chance.
func isSortedByLabel(classes []int) bool {
	const fewRows, fewTurns = 1000, 30
	ones, turns := 0, 0
	for i, class := range classes {
		if ones += class; i > 0 && class != classes[i-1] {
			turns++
		}
	}
	byChance := 2 * ones * (len(classes) - ones) / max(len(classes), 1)
	return len(classes) >= fewRows && byChance >= fewTurns && 10*turns < byChance
}
