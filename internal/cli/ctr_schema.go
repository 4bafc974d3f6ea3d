package cli

import (
	"slices"
	"strings"

	"github.com/adloop/adloop/internal/table"
)

// mostClasses is the limit on different labels.
const mostClasses = 255

// A ctrSchema says how a file's rows become a model's. It is saved with the model, as JSON.
type ctrSchema struct {
	Label  string `json:"label"`
	Weight string `json:"weight,omitempty"`
	// Classes are the labels as the file spells them, in order of first appearance.
	Classes []string `json:"classes"`
	// Positive is the class of a click. Of two other classes it is the rarer, and of more it is -1.
	Positive int `json:"positive"`
	// Clicks says that Positive was named or is a spelling of 1. Truths says that any spelling of 0 and 1 is a label.
	Clicks bool `json:"clicks"`
	Truths bool `json:"truths"`

	Columns []ctrColumn  `json:"columns"` // in the file's order
	Dropped []ctrDropped `json:"dropped"`
}

// A columnKind says how a column is made from a cell. All but numberKind give categories.
type columnKind string

const (
	categoryKind columnKind = "category"
	numberKind   columnKind = "number"
	hourKind     columnKind = "hour"    // of the day, 00 to 23
	weekdayKind  columnKind = "weekday" // Monday to Sunday
)

// A ctrColumn is one of a model's inputs.
type ctrColumn struct {
	Name   string     `json:"name"`
	Source string     `json:"source"` // the file's column
	Kind   columnKind `json:"kind"`
	// Truths are the words of a category of false and true. Other spellings are read as these.
	Truths [2]string `json:"truths,omitzero"`
	// Hours says that times are written like 14102100.
	Hours bool `json:"hours,omitempty"`
	// Optional lets a file to predict on lack the column.
	Optional bool `json:"optional,omitempty"`

	// Relevance is the share of the constant model's log loss that this column alone saves, on unseen rows.
	Relevance float64 `json:"relevance"`
	// Distinct is the number of different values for each sampled row: near 1 for a near-identifier.
	Distinct float64 `json:"distinct"`

	// Of a column of numbers: their middle and spread in the first rows, and whether they could be codes.
	Centre float64 `json:"centre,omitempty"`
	Spread float64 `json:"spread,omitempty"`
	Codes  bool    `json:"codes,omitempty"`
}

// A ctrDropped is a column that the model does not use.
type ctrDropped struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

// drop removes the columns for which why gives a reason. Call it before reading rows.
func (s *ctrSchema) drop(why func(ctrColumn) string) {
	s.Columns = slices.DeleteFunc(s.Columns, func(c ctrColumn) bool {
		reason := why(c)
		if reason != "" {
			s.Dropped = append(s.Dropped, ctrDropped{c.Name, reason})
		}
		return reason != ""
	})
}

// isNewClass reports whether an unknown label may be a class that training lacked, and not a misspelt one.
func (s *ctrSchema) isNewClass(label []byte) bool {
	return !s.Clicks && len(label) > 0 && !slices.ContainsFunc(s.Classes, func(class string) bool { return strings.EqualFold(class, string(label)) })
}

func (s *ctrSchema) valid() bool {
	two := len(s.Classes) == 2
	return (two && (s.Positive == 0 || s.Positive == 1) || len(s.Classes) > 2 && s.Positive == -1 && !s.Clicks && !s.Truths) &&
		len(s.Classes) <= mostClasses && len(s.Columns) <= 2*table.MaxColumns &&
		!slices.ContainsFunc(s.Columns, func(c ctrColumn) bool {
			return !slices.Contains([]columnKind{categoryKind, numberKind, hourKind, weekdayKind}, c.Kind) || c.Kind == numberKind && !(c.Spread > 0)
		})
}

// labelColumn declares the label to a reader.
func labelColumn(name string) table.Column {
	if table.NameKey(name) == "click" {
		return required(name, "clicked", "is_click", "label")
	}
	return required(name)
}

// wanted declares the columns that rows are made from, with or without label and weight.
func (s *ctrSchema) wanted(labelled bool) (columns []table.Column) {
	if labelled {
		if columns = append(columns, labelColumn(s.Label)); s.Weight != "" {
			columns = append(columns, required(s.Weight))
		}
	}
	for i, c := range s.Columns {
		if i == 0 || c.Source != s.Columns[i-1].Source {
			columns = append(columns, table.Column{Name: c.Source, Required: !c.Optional})
		}
	}
	return columns
}
