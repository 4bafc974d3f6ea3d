package table

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"
)

// A Span is the rows between two byte offsets of a file, so that several machines can share it. The zero Span is all rows.
type Span struct{ From, To int64 }

// Spans divides a newly opened file into at most n spans, at line ends, reading only around the cuts. Only
// uncompressed UTF-8 CSV has more than one. A cut may fall inside a quoted cell, which EndsInQuotes then shows.
func (r *Reader) Spans(n int) (spans []Span, err error) {
	size := r.input.size
	if r.csv == nil || r.input.gzipped || size == 0 || n < 2 {
		return []Span{{}}, nil
	}
	var start [3]byte
	var from int64
	if _, _ = r.input.file.ReadAt(start[:], 0); start[0] >= 0xFE { // UTF-16
		return []Span{{}}, nil
	} else if string(start[:]) == "\ufeff" {
		from = int64(len(start))
	}
	for line := 1; line < r.csv.text.line && err == nil; line++ {
		from, err = r.lineAfter(from)
	}
	for ; n > 0 && from < size && err == nil; n-- {
		span := Span{From: from}
		span.To, err = r.lineAfter(from + (size-from)/int64(n))
		spans, from = append(spans, span), span.To
	}
	if err != nil {
		return nil, r.fail(readFault(0, err))
	} else if len(spans) < 2 {
		return []Span{{}}, nil
	}
	return spans, nil
}

// lineAfter returns the offset that follows the next line end, or else the file's size.
func (r *Reader) lineAfter(offset int64) (int64, error) {
	for text := bufio.NewReader(io.NewSectionReader(r.input.file, offset, r.input.size-offset)); ; {
		line, err := text.ReadSlice(r.csv.newline)
		if offset += int64(len(line)); err == nil || errors.Is(err, io.EOF) {
			return offset, nil
		} else if !errors.Is(err, bufio.ErrBufferFull) {
			return 0, err
		}
	}
}

// Narrow makes a newly opened file yield only the rows of one of its Spans, or of several joined.
// The span's lines are numbered from line on; 0 stands for the number that the file's first span has.
func (r *Reader) Narrow(span Span, line int) error {
	if span == (Span{}) {
		return nil
	} else if r.csv == nil || r.input.gzipped || span.To > r.input.size {
		return r.fail(faultf(0, "the file changed while it was being read"))
	}
	if line == 0 {
		line = r.csv.text.line
	}
	r.csv.isPart = span.To < r.input.size
	r.csv.text = &window{from: io.NewSectionReader(r.input.file, span.From, span.To-span.From), buffer: r.csv.text.buffer, line: line}
	r.csv.text.fill()
	return nil
}

// NextLine returns the number of the first line of CSV that has not been read, or 0 for other formats.
func (r *Reader) NextLine() int {
	if r.csv == nil {
		return 0
	}
	return r.csv.text.line
}

// EndsInQuotes reports whether the reader's error is only that its span ends inside a quoted cell.
// The span must then be joined to the next, and whatever was read from that one alone is void.
func (r *Reader) EndsInQuotes() bool {
	fault, ok := errors.AsType[*Error](r.err)
	return ok && r.csv != nil && r.csv.isPart && strings.HasPrefix(fault.Message, "a quote is opened and never closed")
}

// Replay calls read on a row that another Reader has read, whose fields had these Bytes.
// They are parsed by this file's spelling of numbers and times. Next must not be called afterwards.
func (r *Reader) Replay(fields []Field, cells [][]byte, line int, read func()) {
	source, parquet := r.source, r.parquet
	defer func() { r.source, r.parquet, r.onRow = source, parquet, false }()
	row := replayedRow{source, map[int][]byte{}}
	if r.csv != nil {
		r.csv.row, r.csv.cells = bytes.Join(cells, nil), make([]span, len(r.header.titles))
	}
	var end int32
	for i, f := range fields {
		start := end
		if end += int32(len(cells[i])); r.csv != nil && f.c.index != absent {
			r.csv.cells[f.c.index] = span{start, end}
		}
		row.cells[f.c.index] = cells[i]
	}
	r.source, r.parquet, r.line, r.onRow = row, nil, line, true
	read()
}

type replayedRow struct {
	source
	cells map[int][]byte
}

func (r replayedRow) cell(column int) []byte { return r.cells[column] }
