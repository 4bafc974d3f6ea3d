package table

import "strings"

// A shape is the text around the values of an object: what stands before each, and what follows the last.
// Most rows have that of the row before, and are then split without a tokenizer.
type shape struct {
	leads []lead
	end   string
}

// A lead is the text from the end of one value to the start of the next, with the key's place in it.
type lead struct {
	text string
	key  span
}

// learnShape takes the shape of the object that was just split.
func (s *jsonScanner) learnShape() {
	s.shape.leads = s.shape.leads[:0]
	var from int32
	for i, m := range s.members {
		text, room := s.object[from:m.value.start], s.shape.leads[:cap(s.shape.leads)]
		l := lead{key: span{m.key.start - from, m.key.end - from}}
		if i < len(room) && room[i].text == string(text) {
			l.text = room[i].text
		} else {
			l.text = string(text)
		}
		s.shape.leads, from = append(s.shape.leads, l), m.value.end
	}
	if end := s.object[from:]; s.shape.end != string(end) {
		s.shape.end = string(end)
	}
}

// splitByShape is split for an object of the known shape with only plain values. It reports false for any other text.
func (s *jsonScanner) splitByShape(object []byte) bool {
	text, members, at := view(object), s.members[:0], 0
	for _, l := range s.shape.leads {
		start := at + len(l.text)
		if start >= len(text) || text[at:start] != l.text {
			return false
		}
		size := plainValueSize(text[start:])
		if size == 0 {
			return false
		}
		members = append(members, member{span{int32(at) + l.key.start, int32(at) + l.key.end}, span{int32(start), int32(start + size)}})
		at = start + size
	}
	if len(members) == 0 || !strings.HasPrefix(text[at:], s.shape.end) {
		return false
	}
	s.members, s.object = members, object[:at+len(s.shape.end)]
	return true
}

// plainValueSize measures the number, literal or string without escapes that text starts with, or returns 0.
func plainValueSize(text string) int {
	if text[0] == '"' {
		for i := 1; i < len(text) && text[i] >= ' ' && text[i] != '\\'; i++ {
			if text[i] == '"' {
				return i + 1
			}
		}
		return 0
	} else if text[0] <= '9' {
		return numberSize(text)
	}
	for _, literal := range [...]string{"null", "true", "false"} {
		if strings.HasPrefix(text, literal) {
			return len(literal)
		}
	}
	return 0
}

// numberSize leaves out an exponent, so that what follows the number fits no shape.
func numberSize(text string) int {
	start := 0
	if text[0] == '-' {
		start = 1
	}
	end := digitsEnd(text, start)
	if end == start || text[start] == '0' && end > start+1 {
		return 0
	}
	if end+1 < len(text) && text[end] == '.' && text[end+1]-'0' <= 9 {
		return digitsEnd(text, end+2)
	}
	return end
}

func digitsEnd(text string, at int) int {
	for at < len(text) && text[at]-'0' <= 9 {
		at++
	}
	return at
}
