package table

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"iter"
	"slices"
	"strings"
)

// A csvSource yields the rows under a CSV file's header.
type csvSource struct {
	csvScanner
	layout layout
	head   []byte // the first rows, as they are in the file

	decimal     decimalMark
	totalLine   int
	labelIsData bool
	sawData     bool // a row was not one of totals
	isPart      bool // its end need not be the file's
}

func openCSV(text *window, wanted wishlist) (*csvSource, *header, error) {
	found, err := findLayout(text, wanted)
	if err != nil {
		return nil, nil, err
	}
	text.start += found.body.offset
	text.line = found.body.line
	s := &csvSource{csvScanner: csvScanner{dialect: found.dialect, text: text}, layout: found}
	s.head = bytes.Clone(wholeLines(text, found.newline))
	return s, found.header, nil
}

func (s *csvSource) next() (int, error) {
	for {
		line, err := s.scan()
		if err != nil {
			if errors.Is(err, io.EOF) && !s.isPart {
				err = cmp.Or(s.totalsFault(), err)
			}
			return 0, err
		}
		if len(s.cells) != len(s.layout.header.titles) {
			if err := s.checkWidth(line); err != nil {
				return 0, err
			}
		}
		if !s.repeatsHeader() {
			s.watchForTotals(line)
			return line, nil
		}
	}
}

var totalLabels = []string{"total", "totals", "grand total", "sum", "summe", "gesamt"}

// watchForTotals notes where a run of totals starts. Only at the end of the file are they a fault,
// and not if the label has also stood among the data.
func (s *csvSource) watchForTotals(line int) {
	switch {
	case !s.labelIsData && s.looksLikeTotal():
		s.totalLine = cmp.Or(s.totalLine, line)
	case s.totalLine > 0:
		s.totalLine, s.labelIsData = 0, true
	default:
		s.sawData = true
	}
}

// totalsFault is for the end of the file.
func (s *csvSource) totalsFault() error {
	if s.totalLine == 0 {
		return nil
	}
	return faultf(s.totalLine, "the file ends with what looks like a row of totals; remove it, or move it up if it is data")
}

// looksLikeTotal reports whether the row is a label such as "Total", then numbers and no words.
func (s *csvSource) looksLikeTotal() (found bool) {
	label := trim(s.at(0))
	if len(label) == 0 || label[0]|0x20 != 't' && label[0]|0x20 != 'g' && label[0]|0x20 != 's' {
		return false
	}
	label, _, _ = bytes.Cut(label, []byte(":"))
	if !slices.ContainsFunc(totalLabels, func(word string) bool { return strings.EqualFold(view(label), word) }) {
		return false
	}
	for i := 1; i < len(s.cells); i++ {
		if cell := view(trim(s.at(i))); isNumber(cell) {
			found = true
		} else if strings.Trim(cell, "-") != "" {
			return false
		}
	}
	return found
}

// checkWidth lets a row differ from the header only by empty cells at the end that the file's
// first rows have too. Any others may come from a separator inside unquoted text.
func (s *csvSource) checkWidth(line int) error {
	got, want := len(s.cells), len(s.layout.header.titles)
	switch {
	case got < want:
		return faultf(line, "the row has %d of the %d cells expected: %s", got, want, quote(s.row[:s.cells[got-1].end]))
	case got <= s.layout.padded && (s.layout.unnamedEnd || s.blankFrom(want)):
		return nil
	}
	return faultf(line, "the row has %d cells where %d are expected; put quotes around text or numbers that hold %q", got, want, s.separator)
}

// repeatsHeader reports whether the row is the header again, as in files that were joined end to end.
func (s *csvSource) repeatsHeader() bool {
	titles := s.layout.header.titles
	if s.layout.headerless || len(titles) < 2 {
		return false
	}
	for i := len(titles) - 1; i >= 0; i-- {
		cell := trim(s.at(i))
		if i == 0 {
			cell = bytes.Trim(cell, "\ufeff\"")
		}
		if string(cell) != titles[i] {
			return false
		}
	}
	return true
}

func (s *csvSource) cell(column int) []byte { return unguard(s.at(column)) }

func (s *csvSource) sample(column int) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		rows := csvSource{csvScanner: csvScanner{dialect: s.dialect, text: windowOn(s.head, 1)}, layout: s.layout}
		for {
			if _, err := rows.next(); err != nil {
				return
			}
			for i := range s.layout.header.titles {
				if (i == column || column == everyColumn) && !yield(rows.cell(i)) {
					return
				}
			}
		}
	}
}
