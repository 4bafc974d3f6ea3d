package table

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
)

const (
	// maxTitleRows is how many rows, empty ones aside, may stand above the header.
	maxTitleRows = 30
	// layoutRows is how many rows the separator and the header are judged from.
	layoutRows = 100
)

// separators are in order of preference: a comma is the likeliest to stand inside a cell.
const separators = "\t;,|"

// separatorLine is the hint that Excel reads from a file's first line.
var separatorLine = regexp.MustCompile(`^(?i)"?sep=([\t -~])"?[,;\t]*(\r\n|\n|\r)`)

// A layout says how a CSV file is written, what its columns are, and where its rows start.
type layout struct {
	dialect
	header     *header
	headerless bool
	body       position
	padded     int  // how many cells a row may have, with empty ones at the end
	unnamedEnd bool // the header itself has those cells, so they may hold notes
}

type position struct{ offset, line int }

// A record is one of the file's first rows.
type record struct {
	cells      []string
	start, end position
}

func (r record) width() int { return len(r.cells) }

// used is the width without empty cells at the end.
func (r record) used() int {
	n := len(r.cells)
	for r.cells[n-1] == "" {
		n--
	}
	return n
}

// A reading is the file's first rows, split by one separator.
type reading struct {
	dialect
	records []record
	err     error // what ended the records early
}

func findLayout(text *window, wanted wishlist) (layout, error) {
	// Reading on until two lines are in hand lets a very long header through.
	for bytes.Count(text.rest(), []byte{'\n'}) < 2 && bytes.Count(text.rest(), []byte{'\r'}) < 2 && !text.atEOF() {
		if err := text.more(); err != nil {
			if bytes.ContainsAny(text.rest(), "\r\n") {
				break // The fault is met again on its own line.
			}
			return layout{}, err
		}
	}
	candidates := separators
	if hint := separatorLine.FindSubmatch(text.rest()); hint != nil {
		candidates = string(hint[1])
		text.start += len(hint[0])
		text.line++
	}
	var readings []reading
	for _, separator := range []byte(candidates) {
		readings = append(readings, read(text, separator))
	}
	if found, ok := layoutByFormat(readings, wanted); ok {
		return found, nil
	}
	if found, ok := layoutByNames(readings, wanted); ok {
		return found, nil
	}
	return layoutByShape(readings, wanted)
}

func read(text *window, separator byte) reading {
	r := reading{dialect: dialect{separator: separator, newline: '\n'}}
	if i := bytes.IndexAny(text.rest(), "\r\n"); i >= 0 && text.rest()[i] == '\r' {
		if r.crlf = bytes.HasPrefix(bytes.TrimLeft(text.rest()[i:], "\r"), []byte{'\n'}); !r.crlf {
			r.newline = '\r'
		}
	}
	s := csvScanner{dialect: r.dialect, text: windowOn(wholeLines(text, r.newline), text.line)}
	for len(r.records) < layoutRows {
		line, err := s.scan()
		if err != nil {
			r.err = err
			break
		}
		row := record{start: position{s.text.end - len(s.row), line}, end: position{s.text.start, s.text.line}}
		for i := range s.cells {
			row.cells = append(row.cells, string(trim(s.at(i))))
		}
		r.records = append(r.records, row)
	}
	return r
}

// wholeLines returns the text in hand, without a last line that is cut off.
func wholeLines(text *window, newline byte) []byte {
	if text.atEOF() {
		return text.rest()
	}
	return text.rest()[:bytes.LastIndexByte(text.rest(), newline)+1]
}

// layoutByFormat lets the caller name the columns of a format that it knows.
func layoutByFormat(readings []reading, wanted wishlist) (layout, bool) {
	for _, r := range readings {
		if wanted.recognise == nil || len(r.records) == 0 {
			continue
		}
		row := r.records[0]
		if names := wanted.recognise(r.separator, row.cells); names != nil {
			return layout{dialect: r.dialect, header: newHeader(row.start.line, names), headerless: true, body: row.start, padded: row.width()}, true
		}
	}
	return layout{}, false
}

// layoutByNames takes for the header the row that names the most wanted columns, and all required ones.
func layoutByNames(readings []reading, wanted wishlist) (best layout, ok bool) {
	var bestScore []int
	for _, r := range readings {
		for i, row := range r.records[:min(len(r.records), maxTitleRows+1)] {
			met, complete := wanted.match(newHeader(0, row.cells))
			// One name, right under a row as wide as its own, is more likely a value than a header.
			if met == 0 || !complete || met == 1 && r.continuesTable(i) {
				continue
			}
			// A title may be a column's name too, but it is not as wide as the table.
			full := 0
			if row.used() > 1 && r.evenFrom(i) {
				full = 1
			}
			if score := []int{met, full, -row.start.line, row.used()}; slices.Compare(score, bestScore) > 0 {
				best, bestScore = r.layoutAt(i), score
			}
		}
	}
	return best, bestScore != nil
}

// continuesTable reports whether row i has several cells, and the line before it has as many.
func (r reading) continuesTable(i int) bool {
	row := r.records[i]
	return i > 0 && row.used() > 1 && r.records[i-1].end.line == row.start.line && r.records[i-1].used() >= row.used()
}

// evenFrom reports whether rows follow row i, and all are as wide as it is.
func (r reading) evenFrom(i int) bool {
	below := r.records[i+1:]
	return len(below) > 0 && !slices.ContainsFunc(below, func(row record) bool { return row.width() != r.records[i].width() })
}

// firstFullRow returns the first row that is as wide as most.
func (r reading) firstFullRow() int {
	usual, _ := commonest(r.records, record.used)
	return slices.IndexFunc(r.records, func(row record) bool { return row.used() >= usual })
}

// layoutByShape takes the separator that gives the most rows one width, and the first full row.
func layoutByShape(readings []reading, wanted wishlist) (layout, error) {
	best := slices.MaxFunc(readings, func(a, b reading) int { return cmp.Compare(a.regularity(), b.regularity()) })
	for _, r := range readings {
		// A first row that cannot be split is not thereby a single column.
		if len(r.records) > 0 || best.regularity() > 0 {
			continue
		}
		if errors.Is(r.err, io.EOF) {
			return layout{}, faultf(0, "the file is empty")
		}
		return layout{}, r.err
	}
	first := best.firstFullRow()
	found := best.layoutAt(first)
	if met, _ := wanted.match(found.header); met > 0 || wanted.headerless == nil || best.looksLikeHeader(first) {
		return found, nil
	}
	row := best.records[first]
	if row.used() > len(wanted.headerless) {
		return found, nil
	}
	// Without a header, a short first row is a title only if it is a single cell; others are faulty data.
	for first > 0 && best.records[first-1].used() > 1 {
		first--
	}
	found.header = newHeader(row.start.line, wanted.headerless[:row.used()])
	if _, complete := wanted.match(found.header); !complete {
		return layout{}, faultf(row.start.line, "the file has no header, and %d cells a row where %s are expected", row.used(), newHeader(0, wanted.headerless))
	}
	found.headerless, found.unnamedEnd, found.body = true, false, best.records[first].start
	return found, nil
}

// regularity counts the rows of the commonest width, unless that is a single cell.
func (r reading) regularity() int {
	if width, rows := commonest(r.records, record.width); width > 1 {
		return rows
	}
	return 0
}

// looksLikeHeader reports whether row i has no number yet stands above a column of numbers, or no digit above one of ids.
func (r reading) looksLikeHeader(i int) bool {
	const fewRows = 5
	return r.standsOut(i, isNumber) || len(r.records)-i > fewRows && r.standsOut(i, func(cell string) bool { return strings.ContainsAny(cell, "0123456789") })
}

// standsOut reports whether no cell of row i is of a kind, and all cells of some column below it are.
func (r reading) standsOut(i int, isOfKind func(string) bool) bool {
	below := r.records[i+1:]
	if len(below) == 0 || slices.ContainsFunc(r.records[i].cells, isOfKind) {
		return false
	}
	for column := range r.records[i].used() {
		if !slices.ContainsFunc(below, func(row record) bool { return column >= row.width() || !isOfKind(row.cells[column]) }) {
			return true
		}
	}
	return false
}

func (r reading) layoutAt(i int) layout {
	row := r.records[i]
	found := layout{dialect: r.dialect, header: newHeader(row.start.line, row.cells[:row.used()]), body: row.end, padded: row.width()}
	found.unnamedEnd = row.width() > row.used() && row.used() > 1
	if row.width() == 1 {
		found.separator = noSeparator
	} else if usual, _ := commonest(r.records[i+1:], record.width); usual > found.padded {
		found.padded, found.unnamedEnd = usual, false
	}
	return found
}

// commonest returns the size that most records have, the larger in a tie, and how many have it.
func commonest(records []record, size func(record) int) (best, rows int) {
	counts := map[int]int{}
	for _, row := range records {
		n := size(row)
		if counts[n]++; counts[n] > rows || counts[n] == rows && n > best {
			best, rows = n, counts[n]
		}
	}
	return best, rows
}
