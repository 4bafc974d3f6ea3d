package table

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"strings"
)

var totalLabels = []string{"total", "totals", "totale", "totaal", "total general", "grand total", "sum", "summe", "gesamt", "gesamtergebnis"}

// mayBeTotalLabel is quick, and holds for all text that starts with one of totalLabels, or with All.
func mayBeTotalLabel(text []byte) bool {
	if len(text) < 3 {
		return false
	}
	start := uint32(text[0])<<16 | uint32(text[1])<<8 | uint32(text[2]) | 0x202020
	return start == 't'<<16|'o'<<8|'t' || start == 'g'<<16|'r'<<8|'a' || start == 's'<<16|'u'<<8|'m' || start == 'g'<<16|'e'<<8|'s' ||
		start == 'a'<<16|'l'<<8|'l'
}

// A totalsWatch follows the rows that look like totals and cannot be shown to be. Only at the end of
// the file are they a fault, and not if the label has also stood among the data.
type totalsWatch struct {
	above       func() []columnSummary // of the first rows; nil if totals are not to be looked for
	line        int                    // where the latest run of such rows starts
	isWhole     bool                   // the first rows are the whole file
	labelIsData bool
	sawData     bool // a row was not one of them
}

// A columnSummary is what a column holds in a file's first rows, apart from those that look like totals.
type columnSummary struct {
	sums     [2]float64 // with a decimal point and with a comma; NaN unless the rows are the whole file
	numbers  int
	allWords bool
}

// skipsTotals reports whether the row is surely one of totals, and notes it if it only may be.
func (s *csvSource) skipsTotals(line int) bool {
	w := &s.totals
	looks := w.above != nil && s.looksLikeTotal()
	switch {
	case looks && s.provesTotal():
		return true
	case (looks || w.isWhole && s.sumsTheRest()) && !w.labelIsData:
		w.line = cmp.Or(w.line, line)
	case w.line > 0:
		w.line, w.labelIsData = 0, true
	default:
		w.sawData = true
	}
	return false
}

// afresh returns a watch for a part of the same file.
func (w *totalsWatch) afresh() totalsWatch { return totalsWatch{above: w.above, isWhole: w.isWhole} }

// follow does for a part what skipsTotals does for a row.
func (w *totalsWatch) follow(part totalsWatch) {
	if w.labelIsData = w.labelIsData || part.labelIsData || w.line > 0 && part.sawData; w.labelIsData {
		w.line = 0
	} else {
		w.line = cmp.Or(w.line, part.line)
	}
}

// fault is for the end of the file.
func (w *totalsWatch) fault() error {
	if w.line == 0 {
		return nil
	}
	return faultf(w.line, "the last row could be data or a row of totals; remove it, or move it up if it is data")
}

func (s *csvSource) hasTotalLabel() bool {
	label := trim(s.at(0))
	if !mayBeTotalLabel(label) {
		return false
	}
	label, _, _ = bytes.Cut(label, []byte(":"))
	return slices.ContainsFunc(totalLabels, func(word string) bool { return strings.EqualFold(view(label), word) })
}

// looksLikeTotal reports whether the row is a label such as "Total", then numbers and no words.
func (s *csvSource) looksLikeTotal() (found bool) {
	if !s.hasTotalLabel() {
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

// sumsTheRest reports whether the row has no label, as from a spreadsheet's AutoSum, or pandas' All, and then only the other rows' sums.
func (s *csvSource) sumsTheRest() (found bool) {
	const fewNumbers = 3
	if label := view(trim(s.at(0))); label != "" && !strings.EqualFold(label, "all") {
		return false
	}
	for i, column := range s.totals.above() { // which count this row too
		cell, isHalf := view(trim(s.at(i))), false
		if i == 0 || cell == "" {
			continue
		}
		for k, mark := range decimalMarks {
			total, ok := parseWithMark(cell, mark)
			isHalf = isHalf || ok && column.numbers > fewNumbers && math.Abs(2*total-column.sums[k]) < 0.01
			found = found || isHalf && total != 0
		}
		if !isHalf {
			return false
		}
	}
	return found
}

// provesTotal reports whether a row that looks like totals lacks the words that all others have,
// or has more columns' sums than whole numbers that are no sums.
func (s *csvSource) provesTotal() bool {
	evidence := 0
	for i, above := range s.totals.above() {
		cell := view(trim(s.at(i)))
		if i > 0 && above.allWords && !isNumber(cell) {
			return true
		}
		agrees, differs := false, false
		for k, mark := range decimalMarks {
			if total, ok := parseWithMark(cell, mark); ok && above.numbers > 1 {
				// The cells may be rounded to cents, and their total not.
				agrees = agrees || math.Abs(total-above.sums[k]) < min(0.005*float64(above.numbers), 1e-4*math.Abs(total))
				differs = differs || total == math.Trunc(total) && above.sums[k] == math.Trunc(above.sums[k]) && total != above.sums[k]
			}
		}
		if agrees {
			evidence++
		} else if differs {
			evidence--
		}
	}
	return evidence > 0
}

// summarise returns nothing if a label such as "Total" is also a name in the first column.
func (s *csvSource) summarise() []columnSummary {
	columns := make([]columnSummary, len(s.layout.header.titles))
	for rows, first := s.firstRows(), true; ; {
		if _, err := rows.next(); err != nil {
			return columns
		} else if rows.looksLikeTotal() {
			continue
		} else if rows.hasTotalLabel() {
			return nil
		}
		for i := range columns {
			c, cell := &columns[i], view(trim(rows.at(i)))
			numeric := isNumber(cell)
			if c.allWords = (c.allWords || first) && !numeric && !IsGap(trim(rows.at(i))); !numeric {
				continue
			}
			c.numbers++
			for k, mark := range decimalMarks {
				value, ok := parseWithMark(cell, mark)
				if c.sums[k] += value; !ok || !s.totals.isWhole {
					c.sums[k] = math.NaN()
				}
			}
		}
		first = false
	}
}
