package table

import (
	"math"
	"time"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

// A parquetColumn gives one top-level column's cells in the current row of its source.
type parquetColumn struct {
	flatPage // the latest that was asked for
	source   *parquetSource
	node     *parquet.Column
	meaning  format.LogicalTypeValue
	numeric  bool          // its numbers mean nothing more, such as a date
	tick     time.Duration // the unit of a flat column of timestamps

	// One of these is nil.
	queue  *pageQueue
	nested *nestedColumn

	buffer   []byte
	buffered int64 // the value whose text is in buffer, if the column has 64-bit integers
}

func (s *parquetSource) newColumn(node *parquet.Column) parquetColumn {
	c := parquetColumn{source: s, node: node, meaning: s.halves.meaningOf(node)}
	if !node.Leaf() || node.Repeated() {
		c.nested = newNestedColumn(s.file, node, s.halves)
		return c
	}
	integer, isInteger := c.meaning.(*format.IntType)
	c.numeric = c.meaning == nil || isInteger && integer.IsSigned
	if stamp, ok := c.meaning.(*format.TimestampType); ok {
		c.tick = tickOf(stamp)
	}
	c.queue = &pageQueue{stream: pageStream{file: s.file, leaf: node}}
	return c
}

// place returns the cell's place among the values of the page in hand. Some cells have none: one that is
// null, one in a later page and one that is nested get a number past all values.
func (c *parquetColumn) place() uint {
	i := uint(c.source.row - c.first)
	if c.slots == nil {
		return i
	} else if i < uint(len(c.slots)) {
		return uint(c.slots[i])
	}
	return math.MaxUint
}

// slot returns the cell's place among the values, or nullSlot. The column must be flat, and rows only go forward.
func (c *parquetColumn) slot() int {
	if c.source.row < c.first+c.rows {
		return int(c.place())
	}
	return c.slotInNextPage()
}

func (c *parquetColumn) slotInNextPage() int {
	s := c.source
	keepFrom := s.keepFrom
	if keepFrom == 0 {
		keepFrom = s.row
	}
	var err error
	if c.flatPage, err = c.queue.pageAt(s.row, keepFrom); err != nil {
		_ = s.fail(err)
		return nullSlot
	}
	return c.slot()
}

// number returns the cell if it is a finite number that needs no parsing. Like time, it takes a nil column.
func (c *parquetColumn) number() (float64, bool) {
	if c == nil || !c.numeric {
		return 0, false
	}
	switch i := c.slot(); {
	case i == nullSlot:
	case i < len(c.doubles):
		return c.doubles[i], isFinite(c.doubles[i])
	case i < len(c.int64s):
		return float64(c.int64s[i]), true
	case i < len(c.int32s):
		return float64(c.int32s[i]), true
	}
	return 0, false
}

// time returns the cell if it is a timestamp.
func (c *parquetColumn) time() (time.Time, bool) {
	if c != nil && c.tick != 0 {
		if i := c.slot(); uint(i) < uint(len(c.int64s)) {
			return sinceEpoch(c.int64s[i], c.tick), true
		}
	}
	return time.Time{}, false
}

func (c *parquetColumn) text() []byte {
	if c.nested != nil {
		text, err := c.nested.text(c.source.row)
		if err != nil {
			_ = c.source.fail(err)
		}
		return c.checked(text)
	}
	i := c.slot()
	switch {
	case i == nullSlot:
		return nil
	case c.allText:
		return c.bytes(i)
	case i < len(c.int64s) && c.int64s[i] == c.buffered && len(c.buffer) > 0: // Ids and times often repeat.
		return c.buffer
	}
	value := c.value(i)
	text, _ := scalarText(&c.buffer, &value, c.meaning)
	if i < len(c.int64s) {
		c.buffered = c.int64s[i]
		return text
	}
	return c.checked(text)
}

func (c *parquetColumn) checked(text []byte) []byte {
	switch row := int(c.source.row); {
	case len(text) > MaxRowBytes:
		_ = c.source.fail(cellTooLong(row))
	case !utf8.Valid(text):
		_ = c.source.fail(faultf(row, "%s is not UTF-8 text", c.node.Name()))
	default:
		return trim(text)
	}
	return nil
}

func cellTooLong(row int) error {
	return faultf(row, "a cell is longer than the limit of %d MiB", MaxRowBytes>>20)
}

func (c *parquetColumn) close() {
	if c.flatPage = (flatPage{}); c.nested != nil {
		c.nested.close()
	} else {
		c.queue.close()
	}
}
