package table

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"unsafe"

	"github.com/parquet-go/jsonlite"
)

// errMalformed says that an object is wrong or incomplete; diagnose tells which.
var errMalformed = errors.New("malformed JSON")

// A member is the place of a key, with its quotes, and of its value.
type member struct{ key, value span }

// A jsonScanner splits text into valid objects and their members.
type jsonScanner struct {
	text     *window
	inArray  bool
	object   []byte
	members  []member
	shape    shape
	reshaped bool // the keys may differ from those of the object before
}

// scan reads the next object that has members, and returns its line or io.EOF.
func (s *jsonScanner) scan() (int, error) {
	for {
		err := s.skipToObject()
		if err == nil {
			if err = s.split(s.text.rest()); err == nil {
				line := s.text.line
				if s.text.advance(len(s.object)); len(s.members) == 0 {
					continue
				}
				return line, nil
			}
		}
		if errors.Is(err, errMalformed) {
			err = s.diagnose()
		}
		if errors.Is(err, errShort) {
			err = s.text.more()
		}
		if err != nil {
			return 0, err
		}
	}
}

func (s *jsonScanner) skipToObject() error {
	text := s.text
	for ; text.start < text.end; text.start++ {
		switch c := text.buffer[text.start]; {
		case c == '{':
			return nil
		case c == '\n':
			text.line++
		case c == '[' && !s.inArray, c == ']' && s.inArray:
			s.inArray = !s.inArray
		case c != ' ' && c != '\t' && c != '\r' && c != ',':
			return faultf(text.line, "expected a JSON object, found %s", quote(text.rest()[:indexFrom(text.rest(), 0, '\n')]))
		}
	}
	switch {
	case !text.atEOF():
		return errShort
	case s.inArray:
		return faultf(text.line, "the file ends before its array is closed; is it cut short?")
	}
	return io.EOF
}

// split finds the object at the start of text, and its members.
func (s *jsonScanner) split(text []byte) error {
	if s.splitByShape(text) {
		return nil
	}
	s.reshaped = true
	tokens := jsonlite.Tokenize(view(text))
	next := func() string {
		token, _ := tokens.Next()
		return token
	}
	s.members = s.members[:0]
	next()
	token := next()
	for more := token != "}"; more; {
		key, colon, value := token, next(), next()
		if colon != ":" || value == "" || key[0] != '"' || !jsonlite.Valid(key) {
			return errMalformed
		}
		m := member{spanIn(text, key), spanIn(text, value)}
		if value == "{" || value == "[" {
			closing, err := s.skipNested(tokens)
			if err != nil {
				return err
			}
			m.value.end = spanIn(text, closing).end
			value = view(text[m.value.start:m.value.end])
		}
		if !jsonlite.Valid(value) && value != "NaN" {
			return errMalformed
		}
		if s.members = append(s.members, m); len(s.members) > MaxColumns {
			return tooWide(s.text.line)
		}
		token = next()
		if more = token == ","; more {
			token = next()
		} else if token != "}" {
			return errMalformed
		}
	}
	s.object = text[:spanIn(text, token).end]
	s.learnShape()
	return nil
}

// skipNested returns the token that closes the value just opened.
func (s *jsonScanner) skipNested(tokens *jsonlite.Tokenizer) (string, error) {
	for depth := 2; depth <= MaxNesting; {
		switch token, ok := tokens.Next(); {
		case !ok:
			return "", errMalformed
		case token == "{" || token == "[":
			depth++
		case token == "}" || token == "]":
			if depth--; depth == 1 {
				return token, nil
			}
		}
	}
	return "", tooDeep(s.text.line)
}

// diagnose has the standard library say what is wrong with the object in hand.
func (s *jsonScanner) diagnose() error {
	// NaN is let through as a missing value, so it must not be blamed.
	text := bytes.ReplaceAll(s.text.rest(), []byte("NaN"), []byte(" 0 "))
	err := json.NewDecoder(bytes.NewReader(text)).Decode(new(json.RawMessage))
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		at := int(syntax.Offset) - 1
		// A line that merely stops short is noticed only on the next one.
		if first := indexFrom(text, 0, '\n'); at == first+1 && text[at] == '{' {
			return faultf(s.text.line, "invalid JSON: the object is not closed")
		}
		return faultf(s.text.lineAt(at), "invalid JSON: %v", syntax)
	}
	if err == nil {
		return faultf(s.text.line, "invalid JSON: NaN is not a number")
	}
	if !s.text.atEOF() {
		return errShort
	}
	return faultf(s.text.line, "the file ends before this object is closed; is it cut short?")
}

// spanIn returns the place of a token that points into text.
func spanIn(text []byte, token string) span {
	start := int32(uintptr(unsafe.Pointer(unsafe.StringData(token))) - uintptr(unsafe.Pointer(unsafe.SliceData(text))))
	return span{start, start + int32(len(token))}
}
