// Package chart writes a report as one HTML page with inline SVG. The page runs no script,
// requests nothing, follows the reader's light or dark theme, and shows all text as text.
package chart

import (
	"bytes"
	_ "embed"
	"fmt"
	"html/template"
	"io"
)

//go:embed page.html
var pageSource string

var pageTemplate = template.Must(template.New("page").Parse(pageSource))

// A Page is a report.
type Page struct {
	Title, Intro string
	Sections     []Section
}

// A Section is a figure with its heading and a note on how to read it. Figure may be nil.
type Section struct {
	Heading, Note string
	Figure        Figure
}

// A Figure is an Intervals, a Lines or a Table.
type Figure interface {
	// layOut returns the name of the figure's template, and the data for it.
	layOut() (name string, data any, err error)
}

// A Table is rows of text under a header.
type Table struct {
	Header []string
	Rows   [][]string
}

func (t Table) layOut() (string, any, error) { return "table", t, nil }

// Write writes the page, or nothing if a figure is faulty.
func (p Page) Write(w io.Writer) error {
	type laidOut struct {
		Section
		Template string
		Data     any
	}
	sections := make([]laidOut, len(p.Sections))
	for i, section := range p.Sections {
		if sections[i].Section = section; section.Figure == nil {
			continue
		}
		var err error
		if sections[i].Template, sections[i].Data, err = section.Figure.layOut(); err != nil {
			return fmt.Errorf("chart %q: %w", section.Heading, err)
		}
	}
	var page bytes.Buffer
	if err := pageTemplate.Execute(&page, map[string]any{"Title": p.Title, "Intro": p.Intro, "Sections": sections}); err != nil {
		return err
	}
	_, err := page.WriteTo(w)
	return err
}
