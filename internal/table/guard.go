package table

import (
	"bytes"
	"regexp"
	"strings"
	"unicode"
	"unsafe"
)

// guard is put before CSV text that a spreadsheet would otherwise run as a formula.
const guard = '\''

// needsGuard also holds for text that only looks guarded, so that unguard is an exact inverse.
func needsGuard(text string) bool {
	for _, c := range text {
		if strings.ContainsRune("=+-@＝＋－＠\t\r", c) {
			return true
		}
		if c != guard && !unicode.IsSpace(c) {
			break
		}
	}
	return false
}

var signedNumber = regexp.MustCompile(`^[+-](\d+(\.\d+)?)?$`)

// mustGuard spares a number with its sign, and a sign alone. No spreadsheet runs those, and labels and ids are written so.
func mustGuard(text string) bool { return needsGuard(text) && !signedNumber.MatchString(text) }

// unguard returns a CSV cell without its padding and its guard.
func unguard(cell []byte) []byte {
	text := trim(cell)
	if len(text) > 0 && text[0] == guard && needsGuard(view(cell[bytes.IndexByte(cell, guard)+1:])) {
		return trim(text[1:])
	}
	return text
}

// trim is bytes.TrimSpace, with the usual case inlined.
func trim(cell []byte) []byte {
	if len(cell) > 0 && cell[0]-'!' < 95 && cell[len(cell)-1]-'!' < 95 {
		return cell
	}
	return bytes.TrimSpace(cell)
}

// view returns text as a string without copying it. The string must not be kept.
func view(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }
