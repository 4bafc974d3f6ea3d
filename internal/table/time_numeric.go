package table

import (
	"strconv"
	"strings"
	"time"
)

// A numericTime is what a column's plain numbers stand for.
type numericTime byte

const (
	numericUnexamined numericTime = iota
	unixTime
	compactDate // 20260304, 2026030415, 202603041530 or 20260304153000
	compactHour // 26030415
	serialDay   // days since 1900 or 1904, as spreadsheets count
)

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
	case c.numeric == compactHour:
		return parseCompact("20" + text)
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
	} else if _, err := parseCompact("20" + text); err == nil && len(text) == 8 {
		return compactHour
	}
	const year1990, year2060 = 32874, 58441
	if whole, _, _ := splitNumber(text); whole >= year1990 && whole < year2060 {
		return serialDay
	}
	return unixTime
}

func parseCompact(text string) (time.Time, error) {
	// Ten digits that start with 19 are Unix seconds from 2030 on.
	if n := len(text); n < 8 || n > 14 || n%2 != 0 || text[:2] != "20" && (text[:2] != "19" || n == 10) {
		return time.Time{}, errNotTime
	}
	t, err := time.Parse("20060102150405"[:len(text)], text)
	if err != nil {
		return time.Time{}, errNotTime
	}
	return t, nil
}

// splitNumber returns the whole part of an unsigned number, and its fraction in billionths.
func splitNumber(text string) (whole, fraction int64, ok bool) {
	if whole, ok = shortDigits(text); ok {
		return whole, 0, true
	}
	// Floats are printed like 1.7725e+09, but Excel's 1.77E+12 has lost the time's digits.
	if strings.Contains(text, "e+") {
		if value, ok := plainFloat(text); ok {
			text = strconv.FormatFloat(value, 'f', -1, 64)
		}
	}
	digits, decimals := text, ""
	if mark := strings.IndexAny(text, ".,"); mark >= 0 {
		digits, decimals = text[:mark], text[mark+1:]
	}
	if digits == "" || strings.TrimLeft(digits, "0123456789") != "" || strings.TrimLeft(decimals, "0123456789") != "" {
		return 0, 0, false
	}
	decimals = decimals[:min(len(decimals), 9)]
	fraction, _ = shortDigits(decimals)
	whole, err := strconv.ParseInt(digits, 10, 64)
	return whole, fraction * int64(powersOfTen[9-len(decimals)]), err == nil
}
