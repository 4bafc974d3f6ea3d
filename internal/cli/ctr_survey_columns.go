package cli

import (
	"bytes"
	"cmp"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/adloop/adloop/ctr"
	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/table"
)

const (
	// headRows set the scale of a column of numbers. Being the first, they are the same for a file and for its start.
	headRows = 1000
	// mostStrays is how many other values a column may show before it is no longer tried as numbers.
	mostStrays = 20

	roundedIDs = "its ids are rounded, as in 1.23457E+15"
)

var (
	namedLikeID   = regexp.MustCompile(`(?i:(^|[ _-])(id|zip|zipcode|postcode|code))$|[a-z]I[dD]$`)
	namedLikeTime = regexp.MustCompile(`(?i:(^|[ _-])(hour|time|timestamp|datetime|date|day|ts|at)([ _-]|$))|[a-z](Hour|Time|Timestamp|Date|At)$`)
	afterTheClick = []string{"conversion", "conversions", "converted"}
)

// A columnSurvey finds what one of the file's columns holds.
type columnSurvey struct {
	name   string
	field  table.Field
	reader *table.Reader
	unused string // why, if that is clear from the start
	tree   bool
	plain  bool // for textbook C4.5
	isID   bool // by its name
	count  bool // its numbers are known not to be codes

	// What the cells so far allow.
	mayBeNumbers, mayBeHours, mayBeTimes bool
	timeName, hasClock                   bool
	present, numbers, strays             int
	mayBeTruths                          bool
	truths                               [2]string // the first spellings of false and true

	head  []float64
	cells []sampledCell
}

// A sampledCell has the hash of its text, 0 if missing, and its number or Unix time, NaN if it has none.
type sampledCell struct {
	hash   uint64
	number float64
}

// surveyColumns starts on all columns but label and weight.
func surveyColumns(r *table.Reader, file string, f *ctrFlags) (columns []*columnSurvey, err error) {
	taken := []string{r.Field(f.label).Title()}
	if f.weight != "" {
		if hasName(taken, r.Field(f.weight).Title()) {
			return nil, ad.Errorf(ad.Invalid, "--weight and --label name the same column")
		}
		taken = append(taken, r.Field(f.weight).Title())
	}
	categories, counts := knownColumns(r)
	names := r.Names()
	for i, title := range r.Titles() {
		if table.NameKey(names[i]) == table.NameKey(title) {
			names[i] = title
		}
		name := names[i]
		if hasName(taken, title) {
			continue
		}
		c := &columnSurvey{name: name, tree: f.model == treeModel, plain: f.plain(), reader: r, field: r.Field(name), count: hasName(counts, name), timeName: namedLikeTime.MatchString(name)}
		if hasName(f.ignore, name) {
			c.unused = "named by --ignore"
		} else if !f.plain() && table.NameKey(f.label) == "click" && hasName(afterTheClick, name) && !hasName(f.categorical, name) {
			c.unused = "known only after the click"
		}
		c.isID = !f.plain() && namedLikeID.MatchString(name)
		c.mayBeNumbers = c.unused == "" && !hasName(f.categorical, name) && !hasName(categories, name) && !c.isID
		c.mayBeTruths, c.mayBeTimes = c.mayBeNumbers, c.mayBeNumbers && !f.plain()
		c.mayBeHours = c.mayBeTimes && c.timeName
		columns = append(columns, c)
	}
	for _, name := range slices.Concat(f.ignore, f.categorical) {
		if !hasName(names, name) {
			return nil, ad.Errorf(ad.Invalid, "%s has no column %q for --ignore or --categorical; it has %.60q", file, name, names[:min(len(names), 50)])
		}
	}
	return columns, r.Err()
}

// add looks at the current row's cell, and adds it to the sample if it is kept.
func (c *columnSurvey) add(row int, kept bool) {
	text, cell := category(c.field.Bytes()), sampledCell{number: math.NaN()}
	if len(text) > 0 {
		if cell.hash = ctr.Hash(0, text); c.mayBeTruths {
			c.asTruth(text)
		}
	}
	if c.isID && c.unused == "" && table.IsRoundedID(text) {
		c.unused = roundedIDs
	}
	if (c.mayBeNumbers || c.mayBeTimes) && !table.IsGap(text) {
		c.present++
		if cell.number = c.asTime(text); !c.mayBeHours && !c.mayBeTimes && c.mayBeNumbers {
			cell.number = c.asNumber(text)
		}
	}
	if row < headRows && len(c.head) == row {
		c.head = append(c.head, cell.number)
	}
	if kept {
		c.cells = append(c.cells, cell)
	}
}

var dateShape = regexp.MustCompile(`\d{4}|\d[./-]\d+[./-]\d|[A-Za-z]{3}[ -]\d\d$`)

// asTime returns the cell's Unix time. The column's first value decides whether it holds times, and how they are written.
func (c *columnSurvey) asTime(text []byte) float64 {
	if c.present == 1 {
		_, isHour := avazuHour(text)
		x, isNumber := c.field.Number()
		// 20260304 is a date, and other numbers are times only by their column's name, from 1990 on.
		isDate := len(text) == 8 && x >= 1990e4 && x < 2100e4 && (!isHour || !strings.Contains(strings.ToLower(c.name), "hour"))
		// A spreadsheet's day number is taken for a time too, so that it is refused as one.
		isSerial := x > 32874 && x < 58441 && hasName([]string{"time", "timestamp", "date", "datetime"}, c.name)
		c.mayBeHours = c.mayBeHours && isHour && !isDate
		c.mayBeTimes = c.mayBeTimes && (isNumber && c.timeName && (isDate || isSerial || x > 6e8) || !isNumber && dateShape.Match(text)) && c.field.IsTime()
		c.hasClock = c.mayBeHours || isNumber && !isDate
	}
	if c.mayBeHours {
		if t, ok := avazuHour(text); ok {
			return float64(t.Unix())
		}
	}
	if c.mayBeTimes && c.field.IsTime() {
		c.hasClock = c.hasClock || bytes.IndexByte(text, ':') >= 0
		return float64(c.field.Time().Unix())
	}
	return math.NaN() // reading the row refuses it, if the column holds times
}

func (c *columnSurvey) asNumber(text []byte) float64 {
	if x, ok := c.field.Number(); ok && !looksLikeCode(text) {
		c.numbers++
		return x
	}
	c.strays++
	c.mayBeNumbers = c.strays < mostStrays
	return math.NaN()
}

// looksLikeCode tells text that only reads as a number: yes, 007, the hash 1e334455, or an id too long to be exact.
func looksLikeCode(text []byte) bool {
	plain, hasDigit := true, false
	for _, c := range text {
		plain, hasDigit = plain && (c < '+' || c > '.'), hasDigit || c-'0' <= 9 // + , - and . are neighbours
	}
	return !hasDigit || plain && (len(text) > 15 || len(text) > 1 && text[0] == '0' && text[1]-'0' <= 9 || len(text) >= 8 && bytes.IndexByte(text, 'e') > 0)
}

func (c *columnSurvey) isTime() bool { return (c.mayBeHours || c.mayBeTimes) && c.present > 0 }

// isNumber also holds for a column of many different numbers and a stray word, which reading then refuses with its line.
func (c *columnSurvey) isNumber() bool {
	if !c.mayBeNumbers || c.numbers <= mostStrays*c.strays || c.plain && c.strays > 0 {
		return false
	}
	values := map[uint64]bool{}
	for i := 0; c.strays > 0 && i < len(c.cells); i++ {
		values[c.cells[i].hash] = true
	}
	return c.strays == 0 || len(values) > mostStrays+c.strays
}

// isFlag reports whether a column of 0 and 1 is to be learned as one of false and true is. A tree splits both alike anyway.
func (c *columnSurvey) isFlag() bool {
	has := func(x float64) bool {
		return slices.ContainsFunc(c.cells, func(cell sampledCell) bool { return cell.number == x })
	}
	other := func(cell sampledCell) bool { return cell.number != 0 && cell.number != 1 && !math.IsNaN(cell.number) }
	return !c.tree && !c.count && c.isNumber() && !slices.ContainsFunc(c.cells, other) && has(0) && has(1)
}

// asTruth notes whether the column has just one word for true and one for false, in any letter case.
func (c *columnSurvey) asTruth(text []byte) {
	truth, ok := truthOf(c.field)
	if c.mayBeTruths = ok && text[0]|0x20-'a' < 26; c.mayBeTruths {
		c.truths[truth] = cmp.Or(c.truths[truth], string(text))
		c.mayBeTruths = strings.EqualFold(c.truths[truth], string(text))
	}
}

// uselessBecause returns why the column is to be dropped, if it is. A time always stays, as later rows will differ in it.
func (c *columnSurvey) uselessBecause() string {
	if c.unused != "" || c.plain || c.isTime() || len(c.cells) < 2 {
		return c.unused
	}
	var values idIndex // but for the missing one
	present, numbers := 0, c.isNumber()
	counter := numbers
	for i, cell := range c.cells {
		if cell.hash != 0 {
			// A few repeats settle all that is asked of the values.
			if present++; values.size < 2 || !numbers && present-values.size <= len(c.cells)/100+1 {
				values.add(idSlot{key: cell.hash, check: 1}, 0)
			}
		}
		counter = counter && cell.number == math.Trunc(cell.number) && (i == 0 || cell.number > c.cells[i-1].number)
	}
	const enoughRows = 20
	switch {
	case present == 0:
		return "empty"
	case values.size == 1 && present == len(c.cells):
		return "constant: it has one value"
	case present >= enoughRows && counter:
		return "identifier: it counts up from row to row"
	case present >= enoughRows && !numbers && float64(values.size) >= 0.998*float64(present):
		return "identifier: every row has its own value"
	}
	return ""
}

// columns returns what the model makes of the column, given those before it.
func (c *columnSurvey) columns(before *ctrSchema) []ctrColumn {
	switch {
	case c.isTime():
		prefix := ""
		if slices.ContainsFunc(before.Columns, func(other ctrColumn) bool { return other.Kind == weekdayKind }) || c.reader.Has("hour_of_day") || c.reader.Has("day_of_week") {
			prefix = c.name + "_"
		}
		return []ctrColumn{
			{Name: prefix + "hour_of_day", Source: c.name, Kind: hourKind, Hours: c.mayBeHours},
			{Name: prefix + "day_of_week", Source: c.name, Kind: weekdayKind, Hours: c.mayBeHours},
		}[oneIf(!c.hasClock):]
	case c.isFlag():
		return []ctrColumn{{Name: c.name, Source: c.name, Kind: categoryKind, Truths: [2]string{"0", "1"}}}
	case c.isNumber():
		head := slices.DeleteFunc(slices.Clone(c.head), math.IsNaN)
		column := ctrColumn{Name: c.name, Source: c.name, Kind: numberKind, Centre: middle(head)}
		column.Codes = !c.count && !slices.ContainsFunc(head, func(x float64) bool { return x != math.Trunc(x) })
		for i, x := range head {
			head[i] = min(math.Abs(x-column.Centre), math.MaxFloat64)
		}
		column.Spread = cmp.Or(middle(slices.DeleteFunc(head, func(x float64) bool { return x == 0 })), 1)
		return []ctrColumn{column}
	case c.mayBeTruths && c.truths[0] != "" && c.truths[1] != "":
		return []ctrColumn{{Name: c.name, Source: c.name, Kind: categoryKind, Truths: c.truths}}
	}
	return []ctrColumn{{Name: c.name, Source: c.name, Kind: categoryKind}}
}

// middle sorts values and returns their median, or 0 if there are none.
func middle(values []float64) float64 {
	if slices.Sort(values); len(values) == 0 {
		return 0
	}
	return values[len(values)/2]
}

// keys returns a number for each sampled cell, equal where the model's column would see them as alike.
func (c *columnSurvey) keys(column ctrColumn) []uint64 {
	keys := make([]uint64, len(c.cells))
	for i, cell := range c.cells {
		switch t := time.Unix(int64(cell.number), 0).UTC(); {
		case column.Kind == categoryKind:
			keys[i] = cell.hash
		case math.IsNaN(cell.number):
			keys[i] = math.MaxInt64
		case i > 0 && cell.number == c.cells[i-1].number:
			keys[i] = keys[i-1]
		case column.Kind == hourKind:
			keys[i] = uint64(t.Hour())
		case column.Kind == weekdayKind:
			keys[i] = uint64(t.Weekday())
		default:
			keys[i] = uint64(int64(math.Round(2 * column.scaled(cell.number))))
		}
	}
	return keys
}

// scaled puts a number on a scale that is even near the column's middle and logarithmic in its tails.
func (c *ctrColumn) scaled(x float64) float64 {
	const farthest = 50
	return min(max(math.Asinh((x-c.Centre)/c.Spread), -farthest), farthest)
}
