package table

import (
	"errors"
	"io"
	"slices"

	"github.com/parquet-go/jsonlite"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

// A nestedColumn gives the cells of a column of lists, structs or maps as JSON.
type nestedColumn struct {
	node   *parquet.Column
	halves halfFloats
	leaves []*leafCursor
	row    int64 // of the text in buffer
	buffer []byte
	scalar []byte            // room for one of the values inside buffer
	unused [][]parquet.Value // for each leaf, what the row's JSON has yet to use
}

func newNestedColumn(file *parquet.File, node *parquet.Column, halves halfFloats) *nestedColumn {
	c := &nestedColumn{node: node, halves: halves}
	eachLeaf(node, func(leaf *parquet.Column) {
		c.leaves = append(c.leaves, &leafCursor{pages: pageStream{file: file, leaf: leaf}})
	})
	c.unused = make([][]parquet.Value, len(c.leaves))
	return c
}

func eachLeaf(node *parquet.Column, visit func(*parquet.Column)) {
	if node.Leaf() {
		visit(node)
	}
	for _, child := range node.Columns() {
		eachLeaf(child, visit)
	}
}

func (c *nestedColumn) close() {
	for _, leaf := range c.leaves {
		leaf.releasePage()
		leaf.pages.close()
	}
}

func (c *nestedColumn) text(row int64) (_ []byte, err error) {
	defer recoverDamage(row, &err)
	if c.row < row && len(c.leaves) > 0 {
		for ; c.row < row; c.row++ {
			for i, leaf := range c.leaves {
				if err := leaf.takeRow(row); err != nil {
					return nil, err
				}
				c.unused[i] = leaf.row
			}
		}
		c.buffer = c.appendField(c.buffer[:0], c.node, false)
	}
	if string(c.buffer) == "null" {
		return nil, nil
	}
	return c.buffer, nil
}

// pending returns the unused values of the first leaf under node, whose levels say what node holds next.
func (c *nestedColumn) pending(node *parquet.Column) *[]parquet.Value {
	for !node.Leaf() {
		node = node.Columns()[0]
	}
	return &c.unused[node.Index()-c.leaves[0].pages.leaf.Index()]
}

// appendField appends node's next value, which is an array if node repeats.
// A wrapper is a group that only holds a list's element.
func (c *nestedColumn) appendField(to []byte, node *parquet.Column, wrapper bool) []byte {
	values := c.pending(node)
	if (*values)[0].DefinitionLevel() < node.MaxDefinitionLevel() {
		eachLeaf(node, func(leaf *parquet.Column) { c.take(leaf) })
		if node.Repeated() {
			return append(to, "[]"...)
		}
		return append(to, "null"...)
	}
	if !node.Repeated() {
		return c.appendValue(to, node)
	}
	for to = append(to, '['); ; to = append(to, ',') {
		if wrapper {
			to = c.appendField(to, node.Columns()[0], false)
		} else {
			to = c.appendValue(to, node)
		}
		if len(*values) == 0 || (*values)[0].RepetitionLevel() < node.MaxRepetitionLevel() {
			return append(to, ']')
		}
	}
}

func (c *nestedColumn) take(leaf *parquet.Column) *parquet.Value {
	values := c.pending(leaf)
	value := &(*values)[0]
	*values = (*values)[1:]
	return value
}

// appendValue appends a value that is there. A map comes as an array of objects with key and value.
func (c *nestedColumn) appendValue(to []byte, node *parquet.Column) []byte {
	if node.Leaf() {
		text, isString := scalarText(&c.scalar, c.take(node), c.halves.meaningOf(node))
		switch {
		case isString:
			return jsonlite.AppendQuote(to, view(text))
		case text == nil:
			return append(to, "null"...)
		}
		return append(to, text...)
	}
	children := node.Columns()
	switch c.halves.meaningOf(node).(type) {
	case *format.ListType, *format.MapType:
		// Old writers repeat the element itself, and mark that by these names.
		inner := children[0]
		return c.appendField(to, inner, len(inner.Columns()) == 1 && inner.Name() != "array" && inner.Name() != node.Name()+"_tuple")
	}
	before := byte('{')
	for _, child := range children {
		to = append(jsonlite.AppendQuote(append(to, before), child.Name()), ':')
		to, before = c.appendField(to, child, false), ','
	}
	return append(to, '}')
}

// A leafCursor streams the values of one leaf.
type leafCursor struct {
	pages  pageStream
	page   parquet.Page
	values parquet.ValueReader
	batch  []parquet.Value
	taken  int // how many of the batch takeRow has used
	row    []parquet.Value
}

// takeRow puts the next row's values, which may span pages, in c.row.
func (c *leafCursor) takeRow(row int64) error {
	c.row = c.row[:0]
	for size := 0; size <= MaxRowBytes; c.taken++ {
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
		if size += 8; value.Kind() >= parquet.ByteArray {
			size += len(value.ByteArray())
		}
		c.row = append(c.row, value.Clone())
	}
	return cellTooLong(int(row))
}

func (c *leafCursor) refill() (err error) {
	defer recoverDamage(0, &err)
	c.batch, c.taken = slices.Grow(c.batch[:0], 256), 0
	if c.values == nil {
		c.releasePage()
		if c.page, err = c.pages.next(); err != nil {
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
