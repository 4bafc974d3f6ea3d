package table

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math/bits"
)

// noSeparator splits nothing, since the byte is not valid UTF-8. One-column files use it.
const noSeparator = 0xFF

// errShort says that a row runs past the text in hand.
var errShort = errors.New("the row is incomplete")

// A dialect is the way one CSV file is written.
type dialect struct {
	separator byte
	newline   byte
	crlf      bool
}

// A span is a cell's place in its row.
type span struct{ start, end int32 }

// A csvScanner splits text into records, in place. encoding/csv allocates for each record, is several
// times slower, and takes bare quotes only in a mode in which an open quote swallows the file silently.
type csvScanner struct {
	dialect
	text    *window
	row     []byte
	cells   []span
	escaped []int // the cells of this record that are not yet their own text

	readOnly bool // leave those cells as they are
}

func (s *csvScanner) at(i int) []byte { return s.row[s.cells[i].start:s.cells[i].end] }

// scan reads the next record that is not blank, and returns its line or io.EOF.
func (s *csvScanner) scan() (int, error) {
	for {
		line := s.text.line
		err := s.record()
		if err == nil {
			if !isBare(s.at(0)) && s.blankFrom(0) {
				continue
			}
			return line, nil
		}
		if errors.Is(err, errShort) {
			err = s.text.more()
		}
		if err != nil {
			return 0, err
		}
	}
}

func (s *csvScanner) blankFrom(first int) bool {
	for i := first; i < len(s.cells); i++ {
		if len(trim(s.at(i))) > 0 {
			return false
		}
	}
	return true
}

func (s *csvScanner) record() error {
	rest := s.text.rest()
	end := bytes.IndexByte(rest, s.newline)
	size := end + 1
	if end < 0 {
		switch {
		case !s.text.atEOF():
			return errShort
		case len(rest) == 0:
			return io.EOF
		}
		end, size = len(rest), len(rest)
	}
	if s.text.hasQuote(end) {
		return s.quotedRecord(rest, end)
	}
	s.row = rest
	if s.split(rest[:end]); len(s.cells) > MaxColumns {
		return tooWide(s.text.line)
	}
	s.text.start += size
	s.text.line++
	return nil
}

// split finds the cells of a line with no quotes, eight bytes at a time.
func (s *csvScanner) split(line []byte) {
	const ones, low7 = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f
	pattern := ones * uint64(s.separator)
	cells, start, i := s.cells[:0], int32(0), 0
	for ; i+8 <= len(line) && len(cells) <= MaxColumns; i += 8 {
		word := binary.LittleEndian.Uint64(line[i:]) ^ pattern
		for zeros := ^((word&low7 + low7) | word | low7); zeros != 0; zeros &= zeros - 1 {
			end := int32(i + bits.TrailingZeros64(zeros)>>3)
			cells, start = append(cells, span{start, end}), end+1
		}
	}
	for ; i < len(line) && len(cells) <= MaxColumns; i++ {
		if line[i] == s.separator {
			cells, start = append(cells, span{start, int32(i)}), int32(i+1)
		}
	}
	end := int32(len(line))
	if end > start && line[end-1] == '\r' {
		end--
	}
	s.cells = append(cells, span{start, end})
}

// quotedRecord reads a record whose first line, which ends at lineEnd, holds a quote.
// It changes nothing in the text until the whole record is in hand.
func (s *csvScanner) quotedRecord(rest []byte, lineEnd int) error {
	s.row, s.cells, s.escaped = rest, s.cells[:0], s.escaped[:0]
	lines, end := 1, -1
	for end < lineEnd {
		if len(s.cells) == MaxColumns {
			return tooWide(s.text.line)
		}
		start := end + 1
		cell, after, err := s.quotedCell(start, lineEnd)
		if err != nil {
			return err
		}
		if end = after; end < 0 {
			end = indexFrom(rest[:lineEnd], start, s.separator)
			cell = span{int32(start), int32(end)}
		}
		s.cells = append(s.cells, cell)
		if end > lineEnd {
			lines += bytes.Count(rest[lineEnd:end], []byte{s.newline})
			if lineEnd = indexFrom(rest, end, s.newline); lineEnd == len(rest) && !s.text.atEOF() {
				return errShort
			}
		}
	}
	if s.readOnly {
		s.escaped = s.escaped[:0]
	}
	for _, i := range s.escaped {
		s.cells[i].end = s.cells[i].start + int32(s.unescape(s.at(i)))
	}
	s.text.start += min(lineEnd+1, len(rest))
	s.text.line += lines
	return nil
}

// quotedCell returns the inside of the quoted cell at start, and the place of the separator or line
// end after it. That place is -1 if the cell is plain text, which may start with a quotation.
func (s *csvScanner) quotedCell(start, lineEnd int) (inside span, after int, err error) {
	row := s.row
	open := s.skipPadding(start)
	if open >= lineEnd || row[open] != '"' {
		return span{}, -1, nil
	}
	closing, doubled := indexFrom(row, open+1, '"'), false
	for closing+1 < len(row) && row[closing+1] == '"' {
		closing, doubled = indexFrom(row, closing+2, '"'), true
	}
	after = s.skipPadding(closing + 1)
	switch {
	case after >= len(row) && !s.text.atEOF():
		return span{}, 0, errShort
	case closing == len(row):
		return span{}, 0, faultf(s.text.line, "a quote is opened and never closed: %s", quote(row[open:lineEnd]))
	case after == len(row) || row[after] == s.separator || row[after] == s.newline:
		if doubled || s.crlf && closing > lineEnd {
			s.escaped = append(s.escaped, len(s.cells))
		}
		return span{int32(open + 1), int32(closing)}, after, nil
	case closing > lineEnd || row[closing-1] == '\\':
		return span{}, 0, faultf(s.text.line, `a quote is not closed at the end of its cell: %s; inside quotes, write a quote as ""`, quote(row[open:lineEnd]))
	}
	return span{}, -1, nil
}

func (s *csvScanner) skipPadding(i int) int {
	for ; i < len(s.row); i++ {
		if c := s.row[i]; c != ' ' && c != '\t' && c != '\r' || c == s.separator || c == s.newline {
			break
		}
	}
	return i
}

// unescape halves doubled quotes and, in a CRLF file, turns CRLF into LF. It returns the new length.
func (s *csvScanner) unescape(cell []byte) (n int) {
	for i := 0; i < len(cell); i++ {
		if cell[i] == '"' || s.crlf && cell[i] == '\r' && i+1 < len(cell) && cell[i+1] == '\n' {
			i++
		}
		cell[n] = cell[i]
		n++
	}
	return n
}

// indexFrom returns the place of the first c at or after start, or len(text).
func indexFrom(text []byte, start int, c byte) int {
	if i := bytes.IndexByte(text[start:], c); i >= 0 {
		return start + i
	}
	return len(text)
}
