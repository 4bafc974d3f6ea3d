package cli

import (
	"bytes"
	"math"
	"strings"
	"time"

	"github.com/adloop/adloop/ctr"
	"github.com/adloop/adloop/internal/table"
)

// A ctrRow is a row as a model sees it. It is valid until the next one is read.
type ctrRow struct {
	class  int
	weight float64
	// By column of the schema: a category is in cells, empty if missing, and a number is in numbers, NaN if missing.
	cells   [][]byte
	numbers []float64
}

// mostWeight keeps sums of weights finite.
const mostWeight = 1e100

// ctrRows makes a model's rows from one reader's. Faults stay with the reader.
type ctrRows struct {
	ctrRow
	schema       *ctrSchema
	reader       *table.Reader
	labelled     bool
	takesUnseen  bool // a new label is ctr.UnseenClass, and no fault
	label, weigh table.Field
	classes      map[string]int
	noClick      int           // 0 or -1
	plain        []table.Field // by column: those of categories as the file has them
	others       []ctrField    // numbers, truths and times
}

type ctrField struct {
	table.Field
	column int
	// The latest time, which the next row most likely has too.
	text, derived []byte
}

// rowsOf starts on a reader, or a part of one, that was opened with the columns that s.wanted(labelled) declares.
func (s *ctrSchema) rowsOf(r *table.Reader, labelled bool) *ctrRows {
	rows := &ctrRows{schema: s, reader: r, labelled: labelled, classes: map[string]int{}, plain: make([]table.Field, len(s.Columns))}
	rows.ctrRow = ctrRow{weight: 1, cells: make([][]byte, len(s.Columns)), numbers: make([]float64, len(s.Columns))}
	if labelled {
		if rows.label = r.Field(s.Label); s.Weight != "" {
			rows.weigh = r.Field(s.Weight)
		}
	}
	if s.Truths && strings.HasPrefix(s.Classes[1-s.Positive], "-") {
		rows.noClick = -1
	}
	for class, name := range s.Classes {
		rows.classes[name] = class
	}
	for i, c := range s.Columns {
		if c.Kind == categoryKind && c.Truths[0] == "" {
			rows.plain[i] = r.Field(c.Source)
		} else {
			rows.others = append(rows.others, ctrField{Field: r.Field(c.Source), column: i})
		}
	}
	return rows
}

// next reads a row into r.ctrRow. It returns false at the end, and at a fault.
func (r *ctrRows) next() bool {
	if !r.reader.Next() {
		return false
	}
	if r.labelled {
		if r.class = r.readClass(); r.schema.Weight != "" {
			if r.weight = r.weigh.Float(); r.weight < 0 || r.weight > mostWeight {
				_ = r.reader.Failf("%s is %g; a weight must be from 0 to %g", r.schema.Weight, r.weight, mostWeight)
			}
		}
	}
	r.reader.Cells(r.plain, r.cells)
	for i, cell := range r.cells {
		if n := len(category(cell)); n < len(cell) {
			r.cells[i] = cell[:n]
		}
	}
	for i := range r.others {
		field := &r.others[i]
		if c := &r.schema.Columns[field.column]; c.Kind == numberKind {
			r.numbers[field.column] = r.readNumber(field.Field, c)
		} else if c.Kind == categoryKind {
			r.cells[field.column] = field.respell(c.Truths)
		} else {
			r.cells[field.column] = field.derive(r.reader, c)
		}
	}
	return r.reader.Err() == nil
}

// category returns nothing for "?", and 12 for the 12.0 that pandas writes in a column with gaps.
func category(cell []byte) []byte {
	if n := len(cell); n == 1 && cell[0] == '?' {
		return nil
	} else if n > 2 && cell[n-2] == '.' && cell[n-1] == '0' {
		return cell[:n-2]
	}
	return cell
}

func (r *ctrRows) readNumber(field table.Field, c *ctrColumn) float64 {
	if field.Missing() {
		return math.NaN()
	}
	x, ok := field.Number()
	if !ok {
		_ = r.reader.Failf("%s %.60q is not a finite number, as the column's other values are; if they are categories, train with --categorical %[1]s", c.Source, field.Bytes())
	}
	return x
}

// truthOf reads a spelling of 1 or 0, or the -1 that Vowpal Wabbit and LIBSVM write for 0.
func truthOf(label table.Field) (truth int, ok bool) {
	if text := label.Bytes(); len(text) == 1 && text[0]-'0' <= 1 {
		return int(text[0] - '0'), true
	}
	x, ok := label.Number()
	return int(x), ok && (x == 0 || x == 1 || x == -1)
}

func (r *ctrRows) readClass() int {
	s := r.schema
	if s.Truths {
		if truth, ok := truthOf(r.label); ok && (truth == 1 || truth == r.noClick) {
			return s.Positive ^ int(oneIf(truth != 1))
		}
	} else if class, ok := r.classes[string(category(r.label.Bytes()))]; ok {
		return class
	} else if r.takesUnseen && s.isNewClass(category(r.label.Bytes())) {
		return ctr.UnseenClass
	}
	refuseLabel(r.reader, s, r.label)
	return 0
}

func refuseLabel(r *table.Reader, s *ctrSchema, label table.Field) {
	switch text := label.Bytes(); {
	case len(category(text)) == 0:
		_ = r.Failf("%s is empty; every row to train or score on needs its label", s.Label)
	case s.Truths:
		_ = r.Failf("%s %.60q is not a label such as 0 or 1; of two other labels, name the click with --positive", s.Label, text)
	default:
		_ = r.Failf("%s %.60q is not one of the labels %.60q", s.Label, text, s.Classes[:min(len(s.Classes), 10)])
	}
}

// respell returns one of two words for any spelling of false or true, and other text as it is.
func (f *ctrField) respell(words [2]string) []byte {
	if truth, ok := truthOf(f.Field); ok && truth >= 0 {
		f.derived = append(f.derived[:0], words[truth]...)
		return f.derived
	}
	return category(f.Bytes())
}

// avazuHour reads a time such as 14102100, which is YYMMDDHH.
func avazuHour(cell []byte) (time.Time, bool) {
	const layout = "06010215"
	if len(cell) != len(layout) {
		return time.Time{}, false
	}
	t, err := time.Parse(layout, string(cell))
	return t, err == nil
}

// derive returns the hour of day or the day of week of a time.
func (f *ctrField) derive(r *table.Reader, c *ctrColumn) []byte {
	cell := category(f.Bytes())
	if table.IsGap(cell) {
		return nil
	} else if bytes.Equal(cell, f.text) {
		return f.derived
	}
	t, ok := avazuHour(cell)
	if !ok && c.Hours && len(cell) <= 8 {
		_ = r.Failf("%s %q is not an hour such as 14102100, which is YYMMDDHH", c.Source, cell)
	} else if !ok || !c.Hours {
		t = f.Time()
	}
	if f.text = append(f.text[:0], cell...); c.Kind == hourKind {
		f.derived = append(f.derived[:0], '0'+byte(t.Hour()/10), '0'+byte(t.Hour()%10))
	} else {
		f.derived = append(f.derived[:0], t.Weekday().String()...)
	}
	return f.derived
}
