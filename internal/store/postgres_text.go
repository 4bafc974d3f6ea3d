package store

import (
	"bytes"
	"fmt"
	"reflect"
	"strings"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
)

// Postgres's text holds neither NUL nor invalid UTF-8. Each such byte is stored as one of the last 256 code points,
// which no script uses, and so is each byte of one of those. Any text thus comes back as it was.
const (
	firstEscape = 0x10ff00
	escapeLead  = 0xf4 // the first byte of each in UTF-8
)

func escapeText(text string) string {
	if strings.IndexByte(text, 0) < 0 && strings.IndexByte(text, escapeLead) < 0 && utf8.ValidString(text) {
		return text
	}
	var escaped []byte
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if r == 0 || r >= firstEscape || r == utf8.RuneError && size == 1 {
			r, size = firstEscape+rune(text[0]), 1
		}
		escaped, text = utf8.AppendRune(escaped, r), text[size:]
	}
	return string(escaped)
}

func unescapeText(escaped []byte) []byte {
	if bytes.IndexByte(escaped, escapeLead) < 0 {
		return escaped
	}
	var text []byte
	for _, r := range string(escaped) {
		if r >= firstEscape {
			text = append(text, byte(r-firstEscape))
		} else {
			text = utf8.AppendRune(text, r)
		}
	}
	return text
}

// encodeValues escapes texts. It copies bytes, since a caller may reuse them before they are sent.
func encodeValues(values []any) []any {
	encoded := make([]any, len(values))
	for i, value := range values {
		switch v := value.(type) {
		case nil, int64, float64, bool:
		case []byte:
			value = bytes.Clone(v)
		case string:
			if escaped := escapeText(v); len(escaped) != len(v) {
				value = escaped
			}
		case []string:
			texts := make([]string, len(v))
			for j := range v {
				texts[j] = escapeText(v[j])
			}
			value = texts
		default:
			if named := reflect.ValueOf(v); named.Kind() == reflect.String {
				value = escapeText(named.String())
			}
		}
		encoded[i] = value
	}
	return encoded
}

// decodedRows reverses encodeValues.
type decodedRows struct{ pgx.Rows }

// Scan leaves to pgx, which takes several times as long, only the types that no cell holds.
func (r decodedRows) Scan(dest ...any) error {
	values, fields := r.RawValues(), r.FieldDescriptions()
	if len(values) != len(dest) {
		return fmt.Errorf("%d columns are scanned into %d places", len(values), len(dest))
	}
	var c cell
	for i, value := range values {
		f := &fields[i]
		if (f.Format == pgtype.BinaryFormatCode || f.DataTypeOID == pgtype.TextOID) && c.fromPostgres(f.DataTypeOID, value) && c.get(dest[i]) {
			continue
		} else if err := r.Conn().TypeMap().Scan(f.DataTypeOID, f.Format, value, dest[i]); err != nil {
			return fmt.Errorf("column %d: %w", i+1, err)
		}
	}
	return nil
}
