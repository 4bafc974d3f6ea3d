package cli

import (
	"slices"

	"github.com/adloop/adloop/internal/chart"
)

// texts is row for cells that are text.
func (s sheet) texts(row []string) {
	cells := make([]any, len(row))
	for i, cell := range row {
		cells[i] = cell
	}
	s.row(cells...)
}

// block writes rows after an empty line.
func (s sheet) block(rows [][]string) {
	s.row()
	for _, row := range rows {
		s.texts(row)
	}
}

// tables writes sections that hold tables, each after an empty line.
func (s sheet) tables(sections []chart.Section) {
	for _, section := range sections {
		s.line("")
		if s.line("%s", section.Heading); section.Note != "" {
			s.line("%s", section.Note)
		}
		t, _ := section.Figure.(chart.Table)
		for _, row := range slices.Concat([][]string{t.Header}, t.Rows) {
			s.texts(slices.Concat([]string{""}, row))
		}
	}
}
