package table

import (
	"bytes"
	"maps"
	"slices"
)

// newPart returns a source with the columns of s, and no text yet.
func (s *jsonSource) newPart() *jsonSource {
	part := newJSONSource(&window{})
	part.head, part.keys, part.byMatch, part.watched, part.row = s.head, slices.Clone(s.keys), maps.Clone(s.byMatch), slices.Clone(s.watched), s.row
	return part
}

// cutInto moves whole objects to part, or returns io.EOF.
func (s *jsonSource) cutInto(part *jsonSource) error {
	if s.wholeLines() == 0 && len(s.text.rest()) < sampleBytes/2 {
		_ = s.text.more() // The scan below meets the error again.
	}
	first := s.text.line
	if size := s.wholeLines(); size > 0 {
		part.text.hold(s.text.rest()[:size], first)
		s.text.advance(size)
		return nil
	}
	// In any other layout, the objects have to be read to be told apart.
	var text []byte
	for at := first; len(text) < sampleBytes && s.cutErr == nil; {
		var line int
		if line, s.cutErr = s.scan(); s.cutErr == nil {
			text = append(append(text, bytes.Repeat([]byte{'\n'}, line-at)...), s.object...)
			at = s.text.line
		}
	}
	if text == nil {
		return s.cutErr
	}
	part.text.hold(text, first)
	return nil
}

// wholeLines returns the size of the text in hand up to the last place where one line closes an object and
// the next opens another. In valid JSON, that is never inside a value.
func (s *jsonSource) wholeLines() int {
	text := s.text.rest()
	if s.inArray || s.cutErr != nil {
		return 0
	} else if s.text.atEOF() {
		return len(text)
	}
	for {
		end := bytes.LastIndex(text, []byte("\n{"))
		if text = text[:max(end, 0)]; end < 0 || bytes.HasSuffix(bytes.TrimRight(text, " \r\n"), []byte("}")) {
			return end + 1
		}
	}
}
