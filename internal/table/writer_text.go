package table

import (
	"bytes"
	"encoding/json"
	"io"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/parquet-go/jsonlite"
)

// A lineSink holds what CSV and JSON Lines share: a row is a line, and each cell follows a fixed prefix.
type lineSink struct {
	to       io.Writer
	buffer   []byte
	prefixes []string
	ending   string
}

func (s *lineSink) start(column int) []byte { return append(s.buffer, s.prefixes[column]...) }

func (s *lineSink) integer(column int, value int64) {
	s.buffer = strconv.AppendInt(s.start(column), value, 10)
}

func (s *lineSink) real(column int, value float64) {
	s.buffer = appendFloat(s.start(column), value, 64)
}

func (s *lineSink) endRow() error {
	if s.buffer = append(s.buffer, s.ending...); len(s.buffer) < 64<<10 {
		return nil
	}
	return s.close()
}

func (s *lineSink) close() error {
	_, err := s.to.Write(s.buffer)
	s.buffer = s.buffer[:0]
	return err
}

// appendFloat writes the shortest exact form, with an exponent only where JSON encoders use one.
func appendFloat(to []byte, value float64, bits int) []byte {
	if size := math.Abs(value); size != 0 && (size < 1e-6 || size >= 1e21) {
		return strconv.AppendFloat(to, value, 'e', -1, bits)
	}
	return strconv.AppendFloat(to, value, 'f', -1, bits)
}

// appendTime writes a UTC time with exactly three decimals, so that text order is time order.
func appendTime(to []byte, t time.Time) []byte {
	to = t.AppendFormat(to, time.RFC3339) // This layout has a fast path in package time.
	ms := t.Nanosecond() / 1e6
	return append(to[:len(to)-1], '.', byte('0'+ms/100), byte('0'+ms/10%10), byte('0'+ms%10), 'Z')
}

type csvSink struct{ lineSink }

func newCSVSink(to io.Writer, headings []Heading) *csvSink {
	s := &csvSink{lineSink{to: to, ending: "\n", prefixes: make([]string, len(headings))}}
	for i, h := range headings {
		if i > 0 {
			s.prefixes[i] = ","
		}
		s.text(i, h.Name)
	}
	s.buffer = append(s.buffer, s.ending...)
	return s
}

// needsQuotes includes the separators of other locales, whose spreadsheets would start a cell there.
var needsQuotes = [256]bool{'"': true, ',': true, ';': true, '\t': true, '\r': true, '\n': true}

func (s *csvSink) text(column int, value string) {
	to := s.start(column)
	quoted := false
	for i := 0; i < len(value) && !quoted; i++ {
		quoted = needsQuotes[value[i]]
	}
	if quoted {
		to = append(to, '"')
	}
	if mustGuard(value) {
		to = append(to, guard)
	}
	if !quoted {
		s.buffer = append(to, value...)
		return
	}
	for piece := range strings.SplitSeq(value, `"`) {
		to = append(append(to, piece...), '"', '"')
	}
	s.buffer = to[:len(to)-1]
}

func (s *csvSink) timestamp(column int, value time.Time) {
	s.buffer = appendTime(s.start(column), value)
}

func (s *csvSink) json(column int, value []byte) { s.text(column, view(value)) }

func (s *csvSink) null(column int) { s.buffer = s.start(column) }

type jsonSink struct{ lineSink }

func newJSONSink(to io.Writer, headings []Heading) *jsonSink {
	s := &jsonSink{lineSink{to: to, ending: "}\n"}}
	before := "{"
	for _, h := range headings {
		s.prefixes = append(s.prefixes, string(jsonlite.AppendQuote([]byte(before), h.Name))+":")
		before = ","
	}
	return s
}

func (s *jsonSink) text(column int, value string) {
	s.buffer = jsonlite.AppendQuote(s.start(column), value)
}

func (s *jsonSink) timestamp(column int, value time.Time) {
	s.buffer = append(appendTime(append(s.start(column), '"'), value), '"')
}

func (s *jsonSink) json(column int, value []byte) {
	line := bytes.NewBuffer(s.start(column))
	_ = json.Compact(line, value) // The Writer has checked it.
	s.buffer = line.Bytes()
}

func (s *jsonSink) null(column int) { s.buffer = append(s.start(column), "null"...) }
