package table

import (
	"iter"
	"strings"
)

// A decimalMark is '.' or ',', or one of these.
type decimalMark byte

const (
	markUnexamined decimalMark = iota
	markUnknown
)

var decimalMarks = [...]decimalMark{'.', ','}

func (m decimalMark) other() decimalMark { return '.' + ',' - m }

// settleMark finds the decimal mark of a number such as 1,234 or 1.234, which fits either.
func (c *column) settleMark(text string, whole bool) decimalMark {
	if c.decimal == markUnexamined {
		c.examineMark()
	}
	usual, separator := decimalMark('.'), byte(noSeparator)
	if csv := c.reader.csv; csv != nil {
		separator = csv.separator
	}
	if separator == ';' {
		usual = ','
	}
	// Beside 950, 1.250 may well be 1250, except between commas, which go with decimal points.
	doubted := c.besideWhole && separator != ',' && separator != noSeparator
	c.pointIsDecimal = c.decimal == '.' || c.decimal == markUnknown && usual == '.' && !doubted
	switch hasUsual := strings.IndexByte(text, byte(usual)) >= 0; {
	case c.decimal != markUnknown:
		return c.decimal
	case hasUsual && !doubted && whole && c.reader.csv != nil: // a count of 100.000 is seldom meant as 100
		return markUnknown
	case hasUsual && !doubted:
		return usual
	case hasUsual && whole:
		return usual.other()
	case !hasUsual && (whole || c.isAmount || trimCurrency(text) != text || c.besideWhole && (separator == ',' || separator == ';')):
		return usual
	}
	return markUnknown
}

// examineMark looks at the column's first rows, and if they do not tell, at the other columns'.
func (c *column) examineMark() {
	csv := c.reader.csv
	if c.decimal = markShownBy(c.reader.source.sample(c.index)); c.decimal != markUnknown || csv == nil {
		return
	}
	for cell := range csv.sample(c.index) {
		if _, ok := shortDigits(trimCurrency(view(cell))); ok {
			c.besideWhole = true
			break
		}
	}
	if csv.decimal == markUnexamined {
		csv.decimal = markShownBy(csv.sample(everyColumn))
	}
	// Stray cells, such as a list "1,2", do not alone change what a point means between commas.
	if csv.decimal != ',' || csv.separator != ',' || c.besideWhole {
		c.decimal = csv.decimal
	}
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
