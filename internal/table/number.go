package table

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

const (
	errNotNumber = complaint("is not a finite number")
	errNotWhole  = complaint("is not a whole number")
	errTooLarge  = complaint("is too large to be read exactly")
)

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

func isNumber(text string) bool {
	_, pointFits := parseWithMark(text, '.')
	_, commaFits := parseWithMark(text, ',')
	return pointFits || commaFits
}

// minusSigns stand before and after a negative number.
var minusSigns = [...][2]string{{"-", ""}, {"−", ""}, {"(", ")"}, {"", "-"}}

// parseWithMark reads a number that may have a currency sign, grouped digits and a percent sign.
func parseWithMark(text string, mark decimalMark) (float64, bool) {
	var buffer [64]byte
	plain := buffer[:0]
	text, percent := strings.CutSuffix(text, "%")
	text = trimCurrency(text)
	for _, minus := range minusSigns {
		if len(text) > len(minus[0])+len(minus[1]) && strings.HasPrefix(text, minus[0]) && strings.HasSuffix(text, minus[1]) {
			text, plain = trimCurrency(text[len(minus[0]):len(text)-len(minus[1])]), append(plain, '-')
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

const (
	currencySigns = "$€£¥₹"
	currencyCodes = "USD EUR GBP CHF JPY CAD AUD INR"
)

func trimCurrency(text string) string {
	if len(text) > 0 && text[0]-'0' <= 9 && text[len(text)-1]-'0' <= 9 {
		return text
	}
	const around = currencySigns + " \u00a0\u202f"
	text = strings.Trim(text, around)
	switch n := len(text); {
	case n > 4 && text[3] == ' ' && isCurrencyCode(text[:3]):
		text = text[3:]
	case n > 4 && isCurrencyCode(text[n-3:]):
		text = text[:n-3]
	}
	return strings.Trim(text, around)
}

func isCurrencyCode(text string) bool {
	return len(text) == 3 && text[0]-'A' < 26 && strings.Index(currencyCodes, text)%4 == 0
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
