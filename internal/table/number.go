package table

import (
	"fmt"
	"iter"
	"math"
	"strconv"
	"strings"
)

const (
	errNotNumber = complaint("is not a finite number")
	errNotWhole  = complaint("is not a whole number")
	errTooLarge  = complaint("is too large to be read exactly")
)

// A decimalMark is '.' or ',', or one of these.
type decimalMark byte

const (
	markUnexamined decimalMark = iota
	markUnknown
)

func (m decimalMark) other() decimalMark { return '.' + ',' - m }

func (c *column) parseFloat(text string) (float64, error) {
	if value, ok := plainFloat(text); ok && (c.pointIsDecimal || !couldBeThousands(text)) {
		return value, nil
	}
	return c.parseSpelled(text, false)
}

func (c *column) parseInt(text string) (int64, error) {
	if value, ok := shortDigits(text); ok {
		return value, nil
	}
	if value, err := strconv.ParseInt(strings.TrimSuffix(text, ".0"), 10, 64); err == nil {
		return value, nil
	}
	value, err := c.parseSpelled(text, true)
	switch {
	case err != nil:
		return 0, err
	case value != math.Trunc(value):
		return 0, errNotWhole
	case !isExactInteger(value):
		return 0, errTooLarge
	}
	return int64(value), nil
}

func isExactInteger(value float64) bool { return math.Abs(value) < 1<<53 && value == math.Trunc(value) }

// shortDigits reads from 1 to 18 digits.
func shortDigits(text string) (value int64, ok bool) {
	for i := range len(text) {
		digit := text[i] - '0'
		if digit > 9 {
			return 0, false
		}
		value = value*10 + int64(digit)
	}
	return value, len(text) > 0 && len(text) <= 18
}

// plainFloat reads a finite number as programs write it.
func plainFloat(text string) (float64, bool) {
	if value, ok := quickDecimal(text); ok {
		return value, true
	}
	// ParseFloat allocates its errors, and takes Go's 0x1p3.
	if len(text) > 2 && (text[1]|0x20 == 'x' || text[2]|0x20 == 'x') || strings.IndexByte(text, ',') >= 0 {
		return 0, false
	}
	value, err := strconv.ParseFloat(text, 64)
	return value, err == nil && isFinite(value)
}

// couldBeThousands reports whether a plain number is shaped like 1.234.
func couldBeThousands(text string) bool {
	return len(text) >= 5 && len(text) <= 8 && text[len(text)-4] == '.' && text[0] != '0'
}

// parseSpelled reads a number as people and spreadsheets write it.
func (c *column) parseSpelled(text string, whole bool) (float64, error) {
	asPoint, pointFits := parseWithMark(text, '.')
	asComma, commaFits := parseWithMark(text, ',')
	switch {
	case pointFits && commaFits && asPoint != asComma:
		switch c.settleMark(text, whole) {
		case '.':
			return asPoint, nil
		case ',':
			return asComma, nil
		}
		return 0, complaint(fmt.Sprintf("could be %v or %v; write it without a thousands separator, or with a fourth decimal",
			min(asPoint, asComma), max(asPoint, asComma)))
	case pointFits:
		return asPoint, nil
	case commaFits:
		return asComma, nil
	}
	if truth, ok := parseBool(text); !ok {
		return 0, errNotNumber
	} else if truth {
		return 1, nil
	}
	return 0, nil
}

// settleMark finds the decimal mark of a number such as 1,234 or 1.234, which fits either.
func (c *column) settleMark(text string, whole bool) decimalMark {
	usual := decimalMark('.')
	if csv := c.reader.csv; csv != nil && csv.separator == ';' {
		usual = ','
	}
	if c.decimal == markUnexamined {
		if c.decimal = markShownBy(c.reader.source.sample(c.index)); c.decimal == markUnknown && c.reader.csv != nil {
			c.decimal = c.reader.csv.fileMark()
		}
	}
	c.pointIsDecimal = c.decimal == '.' || c.decimal == markUnknown && usual == '.'
	switch {
	case c.decimal != markUnknown:
		return c.decimal
	case whole || strings.IndexByte(text, byte(usual)) >= 0:
		return usual
	}
	return markUnknown
}

// fileMark returns the decimal mark that all columns together show.
func (s *csvSource) fileMark() decimalMark {
	if s.decimal == markUnexamined {
		// Stray cells, such as a list "1,2", do not change what a point means between commas.
		if s.decimal = markShownBy(s.sample(everyColumn)); s.decimal == ',' && s.separator == ',' {
			s.decimal = markUnknown
		}
	}
	return s.decimal
}

// markShownBy returns the only decimal mark with which all the numbers among cells can be read.
func markShownBy(cells iter.Seq[[]byte]) decimalMark {
	shown := markUnknown
	for cell := range cells {
		_, pointFits := parseWithMark(view(cell), '.')
		_, commaFits := parseWithMark(view(cell), ',')
		if pointFits == commaFits {
			continue
		}
		mark := decimalMark(',')
		if pointFits {
			mark = '.'
		}
		if shown == mark.other() {
			return markUnknown
		}
		shown = mark
	}
	return shown
}

func isNumber(text string) bool {
	_, pointFits := parseWithMark(text, '.')
	_, commaFits := parseWithMark(text, ',')
	return pointFits || commaFits
}

// parseWithMark reads a number that may have a currency sign, grouped digits and a percent sign.
func parseWithMark(text string, mark decimalMark) (float64, bool) {
	var buffer [64]byte
	plain := buffer[:0]
	text, percent := strings.CutSuffix(text, "%")
	text = trimCurrency(text)
	for _, minus := range [...]string{"-", "−"} {
		if rest, negative := strings.CutPrefix(text, minus); negative {
			text, plain = trimCurrency(rest), append(plain, '-')
			break
		}
	}
	if len(plain) == 0 {
		text = strings.TrimPrefix(text, "+")
	}
	if text == "" || text[0]-'0' > 9 && text[0] != byte(mark) {
		return 0, false
	}
	integer, fraction, hasMark := strings.Cut(text, string(rune(mark)))
	plain, ok := appendUngrouped(plain, integer, rune(mark.other()))
	if !ok || strings.ContainsAny(fraction, ".,") {
		return 0, false
	}
	if hasMark {
		plain = append(append(plain, '.'), fraction...)
	}
	if percent {
		plain = append(plain, "e-2"...)
	}
	return plainFloat(string(plain))
}

func trimCurrency(text string) string {
	if len(text) > 0 && text[0]-'0' <= 9 && text[len(text)-1]-'0' <= 9 {
		return text
	}
	return strings.Trim(text, "$€£¥₹ \u00a0\u202f")
}

// appendUngrouped appends integer without its thousands separators, if they stand where they should:
// before the last three digits, and before every three (or in India two) before those.
func appendUngrouped(plain []byte, integer string, grouping rune) ([]byte, bool) {
	run, groups := 0, 0
	for _, c := range integer {
		switch c {
		case grouping, ' ', '\'', '’', '\u00a0', '\u202f':
			indian := c == ',' && run == 2
			if integer[0] == '0' || run == 0 || run > 3 || groups > 0 && run != 3 && !indian {
				return nil, false
			}
			run, groups = 0, groups+1
		default:
			if c > '~' {
				return nil, false
			}
			plain, run = append(plain, byte(c)), run+1
		}
	}
	return plain, groups == 0 || run == 3
}
