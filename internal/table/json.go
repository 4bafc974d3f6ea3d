package table

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"regexp"

	"github.com/parquet-go/jsonlite"
)

// lookAheadRows is the most rows whose keys make up a JSON file's header.
const lookAheadRows = 1000

// A jsonSource yields objects that follow one another, alone or in arrays.
type jsonSource struct {
	jsonScanner
	head     []byte // the first rows, as they are in the file
	inLines  bool   // the file starts with an object, not an array
	empty    bool   // the file has no rows, and so cannot show its columns
	keys     []jsonKey
	byMatch  map[string]int // places in keys
	byToken  map[string]seenKey
	keyBytes int
	previous []seenKey // the keys of the row before, which this one most likely has too
	watched  [][]int   // for each column, the keys that may hold it
	row      int
	unquoted []byte
	cutErr   error // what follows the last part
}

// A jsonKey is all the spellings of one key, with its latest value.
type jsonKey struct {
	title   string
	watched bool
	row     int
	value   span
}

type seenKey struct {
	token string
	key   int
}

// jsonStart also matches JSON under comments, so that they are refused as such and not taken for titles.
var jsonStart = regexp.MustCompile(`^(?:\s*(?://|#).*\n)*\s*(?:\[\s*(?:\{|\]\s*$)|\{)`)

func newJSONSource(text *window) *jsonSource {
	return &jsonSource{jsonScanner: jsonScanner{text: text}, byMatch: map[string]int{}, byToken: map[string]seenKey{}}
}

func openJSON(text *window) (*jsonSource, *header, error) {
	for {
		// The copy claims no end of file that the original lacks, so a row cut by the window is no fault.
		ahead := newJSONSource(windowOn(text.rest(), text.line))
		if !text.atEOF() {
			ahead.text.err = errShort
		}
		var err error
		for ahead.row < lookAheadRows && err == nil {
			_, err = ahead.next()
		}
		if errors.Is(err, errShort) && ahead.row == 0 {
			if err = text.more(); err == nil {
				continue
			}
		}
		if err != nil && !errors.Is(err, errShort) && !errors.Is(err, io.EOF) {
			return nil, nil, err
		}
		if ahead.row == 1 && errors.Is(err, io.EOF) && holdsWholeTable(ahead.text.buffer) {
			return nil, nil, faultf(0, `the file is one object of lists or objects, and not an object for each row; in pandas, pass orient="records" to to_json`)
		}
		s := newJSONSource(text)
		s.head, s.empty = ahead.text.buffer, ahead.row == 0
		s.inLines = bytes.HasPrefix(bytes.TrimSpace(s.head), []byte("{"))
		var titles []string
		for _, key := range ahead.keys {
			titles = append(titles, key.title)
		}
		return s, newHeader(0, titles), nil
	}
}

// holdsWholeTable reports whether all of an object's values are nested, as when each is a column.
func holdsWholeTable(object []byte) bool {
	var members map[string]json.RawMessage
	if json.Unmarshal(object, &members) != nil {
		return false
	}
	for _, value := range members {
		if value[0] != '{' && value[0] != '[' {
			return false
		}
	}
	return len(members) > 0
}

func (s *jsonSource) keyFor(title string) int {
	key, known := s.byMatch[matchKey(title)]
	if !known {
		key = len(s.keys)
		s.byMatch[matchKey(title)] = key
		s.keys = append(s.keys, jsonKey{title: title})
	}
	return key
}

// watch returns a new column, which in each row is the first of the named keys to be there.
func (s *jsonSource) watch(names []string) int {
	var keys []int
	for _, name := range names {
		key := s.keyFor(name)
		keys, s.keys[key].watched = append(keys, key), true
	}
	s.watched = append(s.watched, keys)
	return len(s.watched) - 1
}

func (s *jsonSource) next() (int, error) {
	line, err := s.scan()
	if err != nil {
		return 0, err
	}
	s.row++
	s.unquoted = s.unquoted[:0]
	for i, m := range s.members {
		if i == len(s.previous) {
			s.previous = append(s.previous, seenKey{})
		}
		if token := s.object[m.key.start:m.key.end]; s.reshaped && s.previous[i].token != string(token) {
			if s.previous[i], err = s.lookUp(token, line); err != nil {
				return 0, err
			}
		}
		key := &s.keys[s.previous[i].key]
		if key.row == s.row && key.watched {
			return 0, faultf(line, "the key %s is there twice; rename or remove one", quote(key.title))
		}
		key.row, key.value = s.row, m.value
	}
	s.reshaped = false
	return line, nil
}

func (s *jsonSource) lookUp(token []byte, line int) (seenKey, error) {
	if seen, known := s.byToken[string(token)]; known {
		return seen, nil
	}
	if s.keyBytes += len(token); len(s.byToken) == MaxColumns || s.keyBytes > MaxRowBytes {
		return seenKey{}, tooWide(line)
	}
	seen := seenKey{token: string(token), key: s.keyFor(string(s.unquote(token)))}
	s.byToken[seen.token] = seen
	return seen, nil
}

func (s *jsonSource) cell(column int) []byte {
	for _, i := range s.watched[column] {
		key := &s.keys[i]
		if key.row != s.row {
			continue
		}
		value := s.object[key.value.start:key.value.end]
		switch value[0] {
		case '"':
			return s.unquote(value)
		case 'n', 'N': // null, or Python's NaN
			return nil
		}
		return value
	}
	return nil
}

// unquote returns the trimmed text of a valid JSON string.
func (s *jsonSource) unquote(token []byte) []byte {
	if bytes.IndexByte(token, '\\') < 0 {
		return trim(token[1 : len(token)-1])
	}
	start := len(s.unquoted)
	text, err := jsonlite.AppendUnquote(s.unquoted, view(token))
	if err != nil {
		// Half of a surrogate pair, from text cut short, is the one valid string that jsonlite refuses.
		var repaired string
		_ = json.Unmarshal(token, &repaired)
		text = append(s.unquoted, repaired...)
	}
	s.unquoted = text
	return trim(text[start:])
}

func (s *jsonSource) sample(column int) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		rows := newJSONSource(windowOn(s.head, 1))
		var names []string
		for _, key := range s.watched[column] {
			names = append(names, s.keys[key].title)
		}
		for own := rows.watch(names); ; {
			if _, err := rows.next(); err != nil || !yield(rows.cell(own)) {
				return
			}
		}
	}
}
