package table

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const errNotTime = complaint("is not a date or time; write it like 2026-03-04 or 2026-03-04T15:30:00Z")

type dateOrder byte

const (
	orderUnexamined dateOrder = iota
	orderUnknown
	dayFirst
	monthFirst
)

var dateOrders = map[string]dateOrder{"": orderUnexamined, "dmy": dayFirst, "mdy": monthFirst}

// A numericTime is what a column's plain numbers stand for.
type numericTime byte

const (
	numericUnexamined numericTime = iota
	unixTime
	compactDate // 20260304, 202603041530 or 20260304153000
	serialDay   // days since 1900 or 1904, as spreadsheets count
)

func (c *column) parseTime(text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, errNotTime
	}
	if len(text) >= 10 && text[4] == '-' && text[7] == '-' {
		year, ok1 := shortDigits(text[:4])
		month, ok2 := shortDigits(text[5:7])
		day, ok3 := shortDigits(text[8:10])
		if ok1 && ok2 && ok3 {
			return onDay(int(year), int(month), int(day), text[10:])
		}
	}
	if whole, fraction, ok := splitNumber(text); ok {
		return c.parseNumericTime(text, whole, fraction)
	}
	return c.parseSpelledTime(text)
}

// splitNumber returns the whole part of an unsigned number, and its fraction in billionths.
func splitNumber(text string) (whole, fraction int64, ok bool) {
	digits := leadingDigits(text)
	if digits == 0 {
		return 0, 0, false
	}
	fraction, rest := cutFraction(text[digits:])
	if rest != "" {
		// Floats are printed like 1.7725e+09, but Excel's 1.77E+12 has lost the time's digits.
		if !strings.HasPrefix(rest, "e+") || len(text) > 24 {
			return 0, 0, false
		}
		value, ok := plainFloat(text)
		if !ok {
			return 0, 0, false
		}
		return splitNumber(strconv.FormatFloat(value, 'f', -1, 64))
	}
	whole, err := strconv.ParseInt(text[:digits], 10, 64)
	return whole, fraction, err == nil
}

func (c *column) parseNumericTime(text string, whole, fraction int64) (time.Time, error) {
	if c.numeric == numericUnexamined {
		c.numeric = numericKind(text)
		for cell := range c.reader.source.sample(c.index) {
			if _, _, ok := splitNumber(view(cell)); ok && numericKind(view(cell)) != c.numeric {
				c.numeric = unixTime
			}
		}
	}
	switch {
	case c.numeric == compactDate:
		return parseCompact(text)
	case c.numeric == serialDay:
		return time.Time{}, complaint("could be a spreadsheet's day number or Unix seconds; format the column as dates, such as 2026-03-04")
	case whole < 1e11:
		return time.Unix(whole, fraction).UTC(), nil
	case whole < 1e14:
		return time.UnixMilli(whole).Add(time.Duration(fraction / 1e3)).UTC(), nil
	case whole < 1e17:
		return time.UnixMicro(whole).UTC(), nil
	}
	return time.Unix(0, whole).UTC(), nil
}

func numericKind(text string) numericTime {
	if _, err := parseCompact(text); err == nil {
		return compactDate
	}
	const year1990, year2060 = 32874, 58441
	if whole, _, _ := splitNumber(text); whole >= year1990 && whole < year2060 {
		return serialDay
	}
	return unixTime
}

func parseCompact(text string) (time.Time, error) {
	if n := len(text); n != 8 && n != 12 && n != 14 || text[:2] != "19" && text[:2] != "20" {
		return time.Time{}, errNotTime
	}
	t, err := time.Parse("20060102150405"[:len(text)], text)
	if err != nil {
		return time.Time{}, errNotTime
	}
	return t, nil
}

var (
	weekday    = regexp.MustCompile(`^(?i)(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +`)
	basicISO   = regexp.MustCompile(`^(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)(.*)$`)
	dayMonth   = regexp.MustCompile(`^(\d\d?)(?:st|nd|rd|th|\.)?[ /-]?([A-Za-z]{3,9})\.?,?[ /-]?(\d{4}|\d\d)(\D.*|)$`)
	monthDay   = regexp.MustCompile(`^([A-Za-z]{3,9})\.?[ /-](\d\d?)(?:st|nd|rd|th)?,?[ /-](\d{4})(\D.*|)$`)
	unixLayout = regexp.MustCompile(`^([A-Za-z]{3}) +(\d\d?)( \d\d:.*) (\d{4})$`)
)

func (c *column) parseSpelledTime(text string) (time.Time, error) {
	if date, ok := splitDate(text); ok {
		return c.orderDate(date)
	}
	if m := basicISO.FindStringSubmatch(text); m != nil {
		return onDay(atoi(m[1]), atoi(m[2]), atoi(m[3]), " "+m[4]+":"+m[5]+":"+m[6]+m[7])
	}
	text = text[len(weekday.FindString(text)):]
	if m := dayMonth.FindStringSubmatch(text); m != nil {
		return onDay(fullYear(m[3]), monthNamed(m[2]), atoi(m[1]), m[4])
	}
	if m := monthDay.FindStringSubmatch(text); m != nil {
		return onDay(atoi(m[3]), monthNamed(m[1]), atoi(m[2]), m[4])
	}
	if m := unixLayout.FindStringSubmatch(text); m != nil {
		return onDay(atoi(m[4]), monthNamed(m[1]), atoi(m[2]), m[3])
	}
	return time.Time{}, errNotTime
}

// A digitDate is three numbers in an order yet to be found, such as 3/4/2026.
type digitDate struct {
	parts     [3]string
	separator byte
	clock     string
}

func splitDate(text string) (d digitDate, ok bool) {
	for i := range d.parts {
		n := leadingDigits(text)
		if d.parts[i], text = text[:n], text[n:]; n == 0 || n == 3 || n > 4 {
			return d, false
		}
		if i == 2 {
			break
		}
		if text == "" || !strings.Contains("/.-", text[:1]) || i == 1 && text[0] != d.separator {
			return d, false
		}
		d.separator, text = text[0], strings.TrimPrefix(text[1:], " ")
	}
	d.clock = text
	return d, len(d.parts[0]) == 4 || len(d.parts[2]) > 1
}

// shownOrder returns the order that the date must be in, if only one fits.
func (d digitDate) shownOrder() dateOrder {
	switch first, second := atoi(d.parts[0]), atoi(d.parts[1]); {
	case first > 12 && first <= 31 && second <= 12:
		return dayFirst
	case first <= 12 && second > 12:
		return monthFirst
	}
	return orderUnknown
}

func (c *column) orderDate(d digitDate) (time.Time, error) {
	first, second, year := atoi(d.parts[0]), atoi(d.parts[1]), fullYear(d.parts[2])
	if len(d.parts[0]) == 4 {
		return onDay(first, second, atoi(d.parts[2]), d.clock)
	}
	if c.order == orderUnexamined {
		c.order = orderUnknown
		for cell := range c.reader.source.sample(c.index) {
			if other, ok := splitDate(view(cell)); ok && c.order == orderUnknown {
				c.order = other.shownOrder()
			}
		}
	}
	shown := d.shownOrder()
	if c.order == orderUnknown {
		// Wherever dates are written with full stops, the day comes first.
		if c.order = shown; shown == orderUnknown && d.separator == '.' {
			c.order = dayFirst
		}
	}
	switch {
	case shown != orderUnknown && shown != c.order:
		return time.Time{}, complaint("has its day and month in the other order than --date-order or the column's other dates")
	case c.order == monthFirst:
		return onDay(year, first, second, d.clock)
	}
	t, err := onDay(year, second, first, d.clock)
	if err == nil && c.order == orderUnknown && first != second {
		err = complaint(fmt.Sprintf("could be %d %v or %v %d; pass --date-order dmy or mdy", first, time.Month(second), time.Month(first), second))
	}
	return t, err
}

// monthNamed returns 0 for what is not the start of an English month's name.
func monthNamed(name string) int {
	for month := time.January; month <= time.December; month++ {
		if full := month.String(); len(name) <= len(full) && strings.EqualFold(name, full[:len(name)]) {
			return int(month)
		}
	}
	return 0
}

// fullYear places a two-digit year between 1969 and 2068, as POSIX does.
func fullYear(digits string) int {
	year := atoi(digits)
	if len(digits) == 2 {
		return 1969 + (year+31)%100
	}
	return year
}

func atoi(digits string) int {
	value, _ := shortDigits(digits)
	return int(value)
}

func leadingDigits(text string) (n int) {
	for n < len(text) && text[n]-'0' <= 9 {
		n++
	}
	return n
}
