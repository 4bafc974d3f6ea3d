package table

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"

	"github.com/parquet-go/parquet-go"
)

// A parquetSource yields a Parquet file's rows. It decodes a column only when its cells are asked for.
type parquetSource struct {
	file    *parquet.File
	columns []*parquetColumn
	row     int64
	fail    func(error) error // reports damage found while reading a cell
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
	var rows int64
	for _, group := range file.RowGroups() {
		rows += group.NumRows()
	}
	if rows != file.NumRows() {
		return nil, nil, damaged(0, "its row counts disagree")
	}
	s := &parquetSource{file: file, fail: fail}
	halves := halfFloatLeaves(file)
	var titles []string
	for _, node := range file.Root().Columns() {
		if depth(node) > MaxNesting {
			return nil, nil, tooDeep(0)
		}
		if !strings.HasPrefix(node.Name(), "__index_level_") { // pandas' unnamed index
			titles, s.columns = append(titles, node.Name()), append(s.columns, newParquetColumn(node, halves))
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
	if s.row >= s.file.NumRows() {
		return 0, io.EOF
	}
	s.row++
	return int(s.row), nil
}

func (s *parquetSource) cell(column int) []byte {
	text, err := s.columns[column].text(s.row)
	if err != nil {
		_ = s.fail(err)
	}
	return text
}

// number returns the cell if it is a finite number that means nothing more, such as a date.
func (s *parquetSource) number(column int) (float64, bool) {
	c := s.columns[column]
	if !c.numeric {
		return 0, false
	}
	value, err := c.leaves[0].at(s.row)
	if err != nil {
		_ = s.fail(err)
		return 0, false
	}
	switch value.Kind() {
	case parquet.Double:
		return value.Double(), isFinite(value.Double())
	case parquet.Int64:
		return float64(value.Int64()), true
	case parquet.Int32:
		return float64(value.Int32()), true
	}
	return 0, false
}

func (s *parquetSource) sample(column int) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		c := newParquetColumn(s.columns[column].node, s.columns[column].halves)
		defer c.close()
		for row := range min(s.file.NumRows(), 10*lookAheadRows) {
			if text, err := c.text(row + 1); err != nil || !yield(text) {
				return
			}
		}
	}
}

func (s *parquetSource) progress() float64 {
	return float64(s.row+1) / float64(max(s.file.NumRows(), 0)+1)
}

func (s *parquetSource) close() {
	for _, c := range s.columns {
		c.close()
	}
}

// A leafCursor streams the values of one of the columns in which Parquet stores primitive values.
type leafCursor struct {
	node   *parquet.Column
	pages  parquet.Pages
	page   parquet.Page
	values parquet.ValueReader
	batch  []parquet.Value
	before int64 // how many values came before the batch
	taken  int   // how many of the batch takeRow has used
	row    []parquet.Value
}

// at returns the value in a row, counted from 1, of a column that does not repeat. Rows only go forward.
func (c *leafCursor) at(row int64) (*parquet.Value, error) {
	for row > c.before+int64(len(c.batch)) {
		if err := c.refill(); err != nil {
			return nil, damaged(row, err)
		}
	}
	return &c.batch[row-c.before-1], nil
}

// takeRow puts the next row's values, which may span pages, in c.row.
func (c *leafCursor) takeRow(row int64) error {
	for c.row = c.row[:0]; len(c.row) <= MaxRowBytes/8; c.taken++ {
		for c.taken == len(c.batch) {
			if err := c.refill(); errors.Is(err, io.EOF) && len(c.row) > 0 {
				return nil
			} else if err != nil {
				return damaged(row, err)
			}
		}
		value := c.batch[c.taken]
		if value.RepetitionLevel() == 0 && len(c.row) > 0 {
			return nil
		}
		c.row = append(c.row, value.Clone())
	}
	return tooLong(int(row))
}

func (c *leafCursor) refill() (err error) {
	defer recoverDamage(0, &err)
	if c.pages == nil {
		c.pages, c.batch = c.node.Pages(), make([]parquet.Value, 0, 256)
	}
	c.before, c.batch, c.taken = c.before+int64(len(c.batch)), c.batch[:0], 0
	if c.values == nil {
		c.releasePage()
		if c.page, err = c.pages.ReadPage(); err != nil {
			return err
		}
		c.values = c.page.Values()
	}
	n, err := c.values.ReadValues(c.batch[:cap(c.batch)])
	if c.batch = c.batch[:n]; errors.Is(err, io.EOF) || n == 0 && err == nil {
		c.values, err = nil, nil
	}
	return err
}

func (c *leafCursor) releasePage() {
	if c.page != nil {
		parquet.Release(c.page)
		c.page = nil
	}
}

func (c *leafCursor) close() {
	if c.releasePage(); c.pages != nil {
		_ = c.pages.Close() // Nothing was written.
	}
}

func damaged(row int64, cause any) error {
	if fault, ok := cause.(*Error); ok {
		return fault
	}
	return faultf(int(row), "the Parquet file is damaged or cut short: %s", quote(fmt.Sprint(cause)))
}

// recoverDamage turns a panic into an error, since the library indexes by numbers from the file.
func recoverDamage(row int64, err *error) {
	if cause := recover(); cause != nil {
		*err = damaged(row, cause)
	}
}
