package table

import (
	"cmp"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"
)

// A parquetSource yields a Parquet file's rows. It decodes a column only when its cells are asked for.
type parquetSource struct {
	file    *parquet.File
	halves  halfFloats
	columns []parquetColumn
	fail    func(error) error // reports damage found while reading a cell

	row, last int64 // counted from 1
	keepFrom  int64 // in a part, a row before which no part still reads
}

func openParquet(in *input, fail func(error) error) (_ *parquetSource, _ *header, err error) {
	content, err := in.randomAccess()
	if err != nil {
		return nil, nil, err
	}
	defer recoverDamage(0, &err)
	file, err := parquet.OpenFile(content, content.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true), parquet.ReadBufferSize(64<<10))
	if err != nil {
		return nil, nil, damaged(0, err)
	}
	if len(file.Schema().Columns()) > MaxColumns {
		return nil, nil, tooWide(0)
	}
	var rows, size int64
	for _, group := range file.Metadata().RowGroups {
		rows, size = rows+group.NumRows, size+group.TotalByteSize
	}
	if rows != file.NumRows() {
		return nil, nil, damaged(0, "its row counts disagree")
	} else if size > in.maxUnpacked {
		return nil, nil, tooLarge(in.maxUnpacked)
	}
	s := &parquetSource{file: file, halves: findHalfFloats(file), fail: fail, last: rows}
	var titles []string
	for _, node := range file.Root().Columns() {
		if depth(node) > MaxNesting {
			return nil, nil, tooDeep(0)
		}
		if !strings.HasPrefix(node.Name(), "__index_level_") { // pandas' unnamed index
			titles, s.columns = append(titles, node.Name()), append(s.columns, s.newColumn(node))
		}
	}
	return s, newHeader(0, titles), nil
}

func depth(node *parquet.Column) (levels int) {
	for _, child := range node.Columns() {
		levels = max(levels, depth(child))
	}
	return levels + 1
}

func (s *parquetSource) next() (int, error) {
	if s.row >= s.last {
		return 0, io.EOF
	}
	s.row++
	return int(s.row), nil
}

func (s *parquetSource) cell(column int) []byte { return s.columns[column].text() }

func (s *parquetSource) sample(column int) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		var err error // It is met again in its own row.
		rows := &parquetSource{file: s.file, halves: s.halves, fail: func(damage error) error { err = damage; return damage }}
		c := rows.newColumn(s.columns[column].node)
		defer c.close()
		for rows.row = 1; rows.row <= min(s.file.NumRows(), 10*lookAheadRows); rows.row++ {
			if text := c.text(); err != nil || !yield(text) {
				return
			}
		}
	}
}

// isFlat reports whether no column is nested, so that several threads can share the pages.
func (s *parquetSource) isFlat() bool {
	return !slices.ContainsFunc(s.columns, func(c parquetColumn) bool { return c.nested != nil })
}

// newPart returns a source that shares the pages of s, and has no rows yet.
func (s *parquetSource) newPart(fail func(error) error) *parquetSource {
	part := &parquetSource{file: s.file, halves: s.halves, columns: slices.Clone(s.columns), fail: fail}
	for i := range part.columns {
		part.columns[i].source, part.columns[i].buffer = part, nil
	}
	return part
}

// cutInto moves the next rows to part, or returns io.EOF. So many earlier parts may still be read.
func (s *parquetSource) cutInto(part *parquetSource, running int) error {
	if s.row >= s.last {
		return io.EOF
	}
	part.row, part.last, part.keepFrom = s.row, min(s.row+partRows, s.last), max(s.row+1-int64(running)*partRows, 1)
	s.row = part.last
	return nil
}

func (s *parquetSource) progress() float64 { return float64(s.row+1) / float64(max(s.last, 0)+1) }

func (s *parquetSource) close() {
	for i := range s.columns {
		s.columns[i].close()
	}
	s.last = min(s.last, s.row)
}

func damaged(row int64, cause any) error {
	if fault, ok := cause.(*Error); ok {
		return faultf(cmp.Or(fault.Line, int(row)), "%s", fault.Message)
	}
	return faultf(int(row), "the Parquet file is damaged or cut short: %s", quote(fmt.Sprint(cause)))
}

// recoverDamage turns a panic into an error, since the library indexes by numbers from the file.
func recoverDamage(row int64, err *error) {
	if cause := recover(); cause != nil {
		*err = damaged(row, cause)
	}
}
