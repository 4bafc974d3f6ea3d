package table

import (
	"bytes"
	"errors"
	"hash/maphash"
	"math"
	"slices"
	"strings"
	"time"
)

// everyColumn asks a source for the sample of all its columns.
const everyColumn = -2

// A Field reads one column of the current row. Its typed accessors record an error in the Reader,
// and return a zero value, when the cell is empty or malformed.
type Field struct{ c *column }

// A column is one of the file's columns, with what has been learned of its spelling.
type column struct {
	reader  *Reader
	name    string // as it was asked for
	title   string
	index   int
	present bool

	decimal        decimalMark
	pointIsDecimal bool
	isAmount       bool
	besideWhole    bool // some of its numbers have no mark at all
	order          dateOrder
	numeric        numericTime
	// The places of the time layouts that fitted last.
	dayLayout, yearLayout, clockLayout int
	// The latest day that was not in ISO's form, which the next row most likely has too.
	lastDay  string
	lastDate time.Time
	// The same for ISO days, with the Unix time at which it starts.
	isoDay      [len(time.DateOnly)]byte
	isoMidnight int64
}

// Bytes returns the cell's trimmed text without copying it. It is valid until Next is called.
func (f Field) Bytes() []byte {
	r := f.c.reader
	if f.c.index == absent || !r.onRow {
		return nil
	}
	if r.csv != nil {
		if cell := r.csv.at(f.c.index); isBare(cell) {
			return cell
		}
	} else if r.parquet != nil {
		p := &r.parquet.columns[f.c.index]
		if i := p.place(); p.allText && i < uint(p.count) {
			return p.bytes(int(i))
		}
		return p.text()
	}
	return r.source.cell(f.c.index)
}

// isBare holds for most cells, and only for those with neither padding nor a guard.
func isBare(cell []byte) bool { return len(cell) > 0 && cell[0]-'(' < 88 && cell[len(cell)-1]-'!' < 95 }

// Cells sets each of cells to the Bytes of the field in its place, faster than a call for each.
// The zero Field gives nil.
func (r *Reader) Cells(fields []Field, cells [][]byte) {
	var row []byte
	var spans []span
	if r.csv != nil && r.onRow {
		row, spans = r.csv.row, r.csv.cells
	}
	cells = cells[:len(fields)]
	for i, f := range fields {
		if f.c == nil {
			cells[i] = nil
		} else if at := f.c.index; uint(at) >= uint(len(spans)) {
			cells[i] = f.Bytes()
		} else if cell := row[spans[at].start:spans[at].end]; isBare(cell) {
			cells[i] = cell
		} else {
			cells[i] = r.csv.cell(at)
		}
	}
}

// Title returns the column's name as the file spells it.
func (f Field) Title() string { return f.c.title }

// Empty reports whether the cell is blank, null or absent.
func (f Field) Empty() bool { return !f.isStoredValue() && len(f.Bytes()) == 0 }

// Missing is Empty for a column of numbers, truths or times, in which words such as NA and NULL stand for no value.
func (f Field) Missing() bool { return !f.isStoredValue() && IsGap(f.Bytes()) }

// Null is Empty for a column of names. NULL and #N/A name nothing, whereas NA and None may.
func (f Field) Null() bool {
	cell := f.Bytes()
	return IsGap(cell) && (len(cell) == 0 || slices.Contains(nullWords, view(cell)))
}

// nullWords are as databases, spreadsheets and pandas spell them.
var nullWords = []string{"NULL", "null", `\N`, "#N/A", "<NA>", "NaN", "nan"}

var gapWords = []string{"?", "-", "--", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", `\n`}

// IsGap reports whether a trimmed cell is one that Field.Missing holds for.
func IsGap(cell []byte) bool {
	return len(cell) == 0 || len(cell) <= 4 && cell[len(cell)-1]-'0' > 9 &&
		slices.ContainsFunc(gapWords, func(gap string) bool { return strings.EqualFold(view(cell), gap) })
}

// String returns the cell's trimmed text, which is safe to keep. Nested values come as JSON.
func (f Field) String() string { return f.c.reader.strings.get(f.Bytes()) }

// Float returns the cell as a finite number.
func (f Field) Float() float64 {
	if c, r := f.c, f.c.reader; r.csv != nil && r.onRow && c.index != absent {
		// Most numbers need no trimming.
		text := view(r.csv.at(c.index))
		if value, ok := quickDecimal(text); ok && (c.pointIsDecimal || !couldBeThousands(text)) {
			return value
		}
	} else if p := f.stored(); p != nil {
		if i := p.place(); i < uint(len(p.doubles)) && isFinite(p.doubles[i]) {
			return p.doubles[i]
		}
	}
	if value, ok := f.stored().number(); ok {
		return value
	}
	text := f.Bytes()
	value, err := f.c.parseFloat(view(text))
	if err != nil {
		f.refuse(text, err)
	}
	return value
}

// Amount is Float for money or a total, in which the mark that the file is not expected to have groups thousands.
func (f Field) Amount() float64 {
	f.c.isAmount = true
	return f.Float()
}

// Number is like Float for a column that may hold anything: it records an error only for a number that is unclear, such as 1,234.
func (f Field) Number() (value float64, ok bool) {
	if value, ok := f.stored().number(); ok {
		return value, true
	}
	text := f.Bytes()
	value, err := f.c.parseFloat(view(text))
	if err != nil && !errors.Is(err, errNotNumber) {
		f.refuse(text, err)
	}
	return value, err == nil
}

// Int returns the cell as a whole number, which may be spelled 12.0.
func (f Field) Int() int64 {
	if c, r := f.c, f.c.reader; r.csv != nil && r.onRow && c.index != absent {
		if value, ok := shortDigits(view(r.csv.at(c.index))); ok {
			return value
		}
	} else if p := f.stored(); p != nil && p.numeric {
		if i := p.place(); i < uint(len(p.int64s)) {
			return p.int64s[i]
		}
	}
	if value, ok := f.stored().number(); ok && isExactInteger(value) {
		return int64(value)
	}
	text := f.Bytes()
	value, err := f.c.parseInt(view(text))
	if err != nil {
		f.refuse(text, err)
	}
	return value
}

// Bool returns the cell as a truth value: true, yes or 1, false, no or 0, in any letter case.
func (f Field) Bool() bool {
	if value, ok := f.stored().number(); ok && (value == 0 || value == 1) {
		return value == 1
	}
	text := f.Bytes()
	if value, ok := parseBool(view(text)); ok {
		return value
	}
	value, err := f.c.parseFloat(view(text))
	if err != nil || value != 0 && value != 1 {
		f.refuse(text, complaint("is not true or false, yes or no, 1 or 0"))
		return false
	}
	return value == 1
}

// Time returns the cell as a time in UTC. A time without an offset is taken to be in UTC.
func (f Field) Time() time.Time {
	if p := f.stored(); p != nil && p.tick != 0 {
		if i := p.place(); i < uint(len(p.int64s)) {
			return sinceEpoch(p.int64s[i], p.tick)
		}
	} else if t, ok := f.c.quickISO(view(f.Bytes())); ok {
		return t
	}
	t, _ := f.localTime()
	return t.UTC()
}

// IsTime reports whether the cell is meant as a time, though Time may still find it unclear. It records no error.
func (f Field) IsTime() bool {
	_, err := f.c.parseTime(view(f.Bytes()))
	return !errors.Is(err, errNotTime)
}

// Date returns the cell's day as YYYY-MM-DD, in the cell's own offset if it has one.
func (f Field) Date() string {
	if t, ok := f.localTime(); ok {
		return t.Format(time.DateOnly)
	}
	return ""
}

func (f Field) localTime() (time.Time, bool) {
	if t, ok := f.stored().time(); ok {
		return t, true
	}
	text := f.Bytes()
	t, err := f.c.parseTime(view(text))
	if err != nil {
		f.refuse(text, err)
		return time.Time{}, false
	}
	return t, true
}

// Floats returns a list of finite numbers, such as [0.1,0.2] or NumPy's [0.1 0.2], in a new slice.
func (f Field) Floats() []float32 {
	text := f.Bytes()
	list, opened := bytes.CutPrefix(text, []byte("["))
	list, closed := bytes.CutSuffix(list, []byte("]"))
	if !opened || !closed {
		f.refuse(text, complaint("is not a list of numbers such as [0.1,0.2]"))
		return nil
	}
	commas := bytes.Count(list, []byte(","))
	items := strings.SplitSeq(view(list), ",")
	if commas == 0 {
		items = strings.FieldsSeq(view(list))
	}
	values := make([]float32, 0, commas+1)
	for item := range items {
		value, ok := plainFloat(strings.TrimSpace(item))
		if !ok || !isFinite(float64(float32(value))) {
			f.refuse(text, complaint("holds "+quote(item)+", which is not a finite number"))
			return nil
		}
		values = append(values, float32(value))
	}
	return values
}

// stored returns the column if the file is Parquet, whose numbers and times need no parsing.
func (f Field) stored() *parquetColumn {
	if r := f.c.reader; r.parquet != nil && r.onRow && f.c.index != absent {
		return &r.parquet.columns[f.c.index]
	}
	return nil
}

func (f Field) isStoredValue() bool {
	_, ok := f.stored().number()
	if !ok {
		_, ok = f.stored().time()
	}
	return ok
}

// A complaint says what is wrong with a value, in words that follow it.
type complaint string

func (c complaint) Error() string { return string(c) }

func (f Field) refuse(text []byte, why error) {
	r := f.c.reader
	if len(text) == 0 {
		_ = r.Failf("%s is empty", f.c.title)
	} else {
		_ = r.Failf("%s %s %v", f.c.title, quote(text), why)
	}
}

func isFinite(value float64) bool { return math.Abs(value) <= math.MaxFloat64 }

// truthWords are in lower case, and include what spreadsheets write in several languages.
var truthWords = map[string]bool{
	"true": true, "yes": true, "t": true, "y": true, "on": true, "ja": true, "oui": true,
	"wahr": true, "vrai": true, "verdadero": true, "verdadeiro": true, "vero": true, "waar": true,
	"false": false, "no": false, "f": false, "n": false, "off": false, "nein": false, "non": false,
	"falsch": false, "faux": false, "falso": false, "onwaar": false,
}

func parseBool(text string) (value, ok bool) {
	var lower [len("verdadeiro")]byte
	if len(text) == 1 && text[0]-'0' <= 1 {
		return text[0] == '1', true
	} else if len(text) > len(lower) {
		return false, false
	}
	for i := range len(text) {
		lower[i] = text[i] | 0x20
	}
	value, ok = truthWords[string(lower[:len(text)])]
	return value, ok
}

// A stringCache spares the allocation for short values that repeat, such as segments and channels.
type stringCache [4096]string

var cacheSeed = maphash.MakeSeed()

func (c *stringCache) get(text []byte) string {
	if len(text) <= 1 || len(text) > 64 {
		return string(text)
	}
	slot := &c[maphash.Bytes(cacheSeed, text)%uint64(len(c))]
	if *slot != string(text) {
		*slot = string(text)
	}
	return *slot
}
