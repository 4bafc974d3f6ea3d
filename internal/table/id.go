package table

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"
)

const errRoundedID = complaint("is an id that a spreadsheet or pandas has rounded, so that different ones look alike; load the column as text, and save it again")

// ID is like String for a cell that names something. It gives 12 for the 12.0 that pandas writes in a column
// with gaps, 100000 for R's 1e+05 and 007 for ="007", and records an error for an id that has lost digits.
func (f Field) ID() string { return f.c.reader.strings.get(f.IDBytes()) }

// IDBytes is ID without the copy. It is valid until Next is called.
func (f Field) IDBytes() []byte {
	text := f.Bytes()
	if isPlainID(text) {
		return text
	}
	id, exact := respellID(text)
	if p := f.stored(); p != nil && len(p.doubles) > 0 {
		value, _ := p.number()
		exact = value < 1<<53
	}
	if !exact {
		f.refuse(text, errRoundedID)
	}
	return id
}

// isPlainID is quick, and holds for most ids that need no respelling.
func isPlainID(text []byte) bool {
	n := len(text)
	return n < 3 || n < 16 && text[n-2] >= '0' && text[n-1] >= '0' && (n < 5 || text[n-3] != '+')
}

// PlainID returns a trimmed text as Field.ID spells it.
func PlainID(text []byte) []byte {
	id, _ := respellID(text)
	return id
}

// IsRoundedID reports whether Field.ID refuses the text, such as 1.23457E+15.
func IsRoundedID(text []byte) bool {
	_, exact := respellID(text)
	return !exact
}

var scientific = regexp.MustCompile(`^\d([.,]\d+)?[eE]\+\d\d$`)

func respellID(text []byte) (id []byte, exact bool) {
	switch n := len(text); {
	case n > 2 && text[n-1] == '0' && (text[n-2] == '.' || text[n-2] == ','):
		if _, ok := shortDigits(view(text[:n-2])); ok {
			return text[:n-2], true
		}
	case n > 3 && text[n-1] == '"' && bytes.HasPrefix(text, []byte(`="`)):
		return text[2 : n-1], true
	case n > 4 && text[n-3] == '+' && scientific.Match(text):
		// Spreadsheets write a capital E, and cut digits from 1E+11 on. Others keep all that a float has.
		value, _ := strconv.ParseFloat(strings.Replace(string(text), ",", ".", 1), 64)
		if !isExactInteger(value) || value >= 1e11 && text[n-4] == 'E' {
			return text, false
		}
		return strconv.AppendInt(nil, int64(value), 10), true
	}
	return text, true
}
