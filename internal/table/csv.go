package table

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"iter"
	"sync"
)

// A csvSource yields the rows under a CSV file's header.
type csvSource struct {
	csvScanner
	layout layout
	head   []byte // the first rows, as they are in the file

	decimal decimalMark
	totals  totalsWatch
	isPart  bool // its end need not be the file's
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
	s.totals.isWhole = text.atEOF()
	s.totals.above = sync.OnceValue(s.summarise)
	return s, found.header, nil
}

func (s *csvSource) next() (int, error) {
	for {
		line, err := s.scan()
		if err != nil {
			if errors.Is(err, io.EOF) && !s.isPart {
				err = cmp.Or(s.totals.fault(), err)
			}
			return 0, err
		}
		if len(s.cells) != len(s.layout.header.titles) {
			if err := s.checkWidth(line); err != nil {
				return 0, err
			}
		}
		if s.isPlainlyData() {
			s.totals.sawData = true
			return line, nil
		}
		if !s.repeatsHeader() && !s.skipsTotals(line) {
			return line, nil
		}
	}
}

// isPlainlyData is quick, and holds for most rows that are neither the header again nor totals.
func (s *csvSource) isPlainlyData() bool {
	first := s.at(0)
	return isBare(first) && string(first) != s.layout.header.titles[0] && s.totals.line == 0 && !mayBeTotalLabel(first)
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

// firstRows reads the head again, with any totals in it.
func (s *csvSource) firstRows() *csvSource {
	return &csvSource{csvScanner: csvScanner{dialect: s.dialect, text: windowOn(s.head, 1)}, layout: s.layout}
}

func (s *csvSource) sample(column int) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for rows := s.firstRows(); ; {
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
