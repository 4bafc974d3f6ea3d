package table

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/parquet-go/jsonlite"
)

// A Kind is the type of a written column.
type Kind int

// The kinds of column, each filled by the Writer's appender of that type, or by Null.
const (
	Text Kind = iota
	Integer
	Real
	Timestamp
	JSON
)

// A Heading names a written column.
type Heading struct {
	Name string
	Kind Kind
}

// A sink writes cells in one file format.
type sink interface {
	text(column int, value string)
	integer(column int, value int64)
	real(column int, value float64)
	timestamp(column int, value time.Time)
	json(column int, value []byte)
	null(column int)
	endRow() error
	close() error
}

// A Writer writes a table in bounded memory. Append each row's cells in column order, then call EndRow.
// The first error is kept, and returned by EndRow and Close.
type Writer struct {
	sink     sink
	headings []Heading
	cells    int // in the row so far
	err      error
}

var errClosed = errors.New("table: the writer is closed")

// NewWriter starts a table in the format "csv", "jsonl" or "parquet".
func NewWriter(w io.Writer, format string, headings []Heading) (*Writer, error) {
	names := map[string]bool{}
	for _, h := range headings {
		if names[h.Name] || h.Kind < Text || h.Kind > JSON {
			return nil, fmt.Errorf("table: column %q is repeated or of no known kind", h.Name)
		}
		names[h.Name] = true
	}
	if len(headings) == 0 {
		return nil, errors.New("table: no columns to write")
	}
	writer := &Writer{headings: headings}
	switch format {
	case "csv":
		writer.sink = newCSVSink(w, headings)
	case "jsonl":
		writer.sink = newJSONSink(w, headings)
	case "parquet":
		writer.sink = newParquetSink(w, headings)
	default:
		return nil, fmt.Errorf("unknown format %q; choose csv, jsonl or parquet", format)
	}
	return writer, nil
}

// Text appends text. Bytes that are not UTF-8 become U+FFFD.
func (w *Writer) Text(value string) {
	if !utf8.ValidString(value) {
		value = strings.ToValidUTF8(value, "\uFFFD")
	}
	if w.accepts(Text) {
		w.sink.text(w.cells-1, value)
	}
}

// Int appends a whole number.
func (w *Writer) Int(value int64) {
	if w.accepts(Integer) {
		w.sink.integer(w.cells-1, value)
	}
}

// Float appends a number with all its precision. NaN and the infinities become null.
func (w *Writer) Float(value float64) {
	if !isFinite(value) {
		w.Null()
	} else if w.accepts(Real) {
		w.sink.real(w.cells-1, value)
	}
}

// Time appends a time in UTC, cut to the millisecond.
func (w *Writer) Time(value time.Time) {
	if w.accepts(Timestamp) {
		w.sink.timestamp(w.cells-1, value.UTC())
	}
}

// JSON appends one JSON value. An empty one becomes null.
func (w *Writer) JSON(value []byte) {
	switch {
	case len(value) == 0:
		w.Null()
	case !w.accepts(JSON):
	case jsonlite.Valid(view(value)) && utf8.Valid(value):
		w.sink.json(w.cells-1, value)
	default:
		w.err = fmt.Errorf("table: invalid JSON in column %q", w.headings[w.cells-1].Name)
	}
}

// Null appends a missing value to a column of any kind.
func (w *Writer) Null() {
	if w.accepts(w.headings[min(w.cells, len(w.headings)-1)].Kind) {
		w.sink.null(w.cells - 1)
	}
}

// accepts moves on by one cell, and reports whether that cell is of the given kind.
func (w *Writer) accepts(kind Kind) bool {
	if w.err == nil && (w.cells == len(w.headings) || w.headings[w.cells].Kind != kind) {
		w.err = fmt.Errorf("table: cell %d does not fit the headings", w.cells+1)
	}
	w.cells++
	return w.err == nil
}

// EndRow completes the row.
func (w *Writer) EndRow() error {
	if w.err == nil && w.cells != len(w.headings) {
		w.err = fmt.Errorf("table: a row has %d of %d cells", w.cells, len(w.headings))
	}
	if w.cells = 0; w.err == nil {
		w.err = w.sink.endRow()
	}
	return w.err
}

// Close writes what is buffered. It does not close the underlying writer, and may be called again.
func (w *Writer) Close() error {
	switch {
	case errors.Is(w.err, errClosed):
		return nil
	case w.err != nil:
	case w.cells > 0:
		w.err = errors.New("table: the last row was not ended")
	default:
		if w.err = w.sink.close(); w.err == nil {
			w.err = errClosed
			return nil
		}
	}
	return w.err
}
