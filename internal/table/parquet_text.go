package table

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"
	"github.com/parquet-go/jsonlite"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

// A parquetColumn gives one top-level column's cells as text, nested ones as JSON.
type parquetColumn struct {
	node    *parquet.Column
	halves  map[int]bool
	leaves  []*leafCursor
	flat    bool
	numeric bool
	meaning format.LogicalTypeValue
	row     int64 // of the text in buffer, if nested
	buffer  []byte
	scalar  []byte            // room for one of the values inside buffer
	unused  [][]parquet.Value // for each leaf, what the row's JSON has yet to use
}

func newParquetColumn(node *parquet.Column, halves map[int]bool) *parquetColumn {
	c := &parquetColumn{node: node, halves: halves, flat: node.Leaf() && !node.Repeated()}
	c.meaning = c.meaningOf(node)
	eachLeaf(node, func(leaf *parquet.Column) { c.leaves = append(c.leaves, &leafCursor{node: leaf}) })
	c.unused = make([][]parquet.Value, len(c.leaves))
	integer, isInteger := c.meaning.(*format.IntType)
	c.numeric = c.flat && (c.meaning == nil || isInteger && integer.IsSigned)
	return c
}

// halfFloatLeaves returns the indexes of the leaves of that type, which the library shows as plain bytes.
func halfFloatLeaves(file *parquet.File) map[int]bool {
	halves := map[int]bool{}
	for _, element := range file.Metadata().Schema {
		if element.Type.Valid {
			_, isHalf := element.LogicalType.Value.(*format.Float16Type)
			halves[len(halves)] = isHalf
		}
	}
	return halves
}

func (c *parquetColumn) meaningOf(node *parquet.Column) format.LogicalTypeValue {
	if c.halves[node.Index()] {
		return &format.Float16Type{}
	}
	if logical := node.Type().LogicalType(); logical != nil {
		return logical.Value
	}
	return nil
}

func eachLeaf(node *parquet.Column, visit func(*parquet.Column)) {
	if node.Leaf() {
		visit(node)
	}
	for _, child := range node.Columns() {
		eachLeaf(child, visit)
	}
}

func (c *parquetColumn) close() {
	for _, leaf := range c.leaves {
		leaf.close()
	}
}

func (c *parquetColumn) text(row int64) (text []byte, err error) {
	if c.flat {
		var value *parquet.Value
		if value, err = c.leaves[0].at(row); err == nil {
			text, _ = scalarText(&c.buffer, value, c.meaning)
		}
	} else {
		text, err = c.nested(row)
	}
	switch {
	case err != nil:
		return nil, err
	case len(text) > MaxRowBytes:
		return nil, tooLong(int(row))
	case !utf8.Valid(text):
		return nil, faultf(int(row), "%s is not UTF-8 text", c.node.Name())
	}
	return trim(text), nil
}

func (c *parquetColumn) nested(row int64) (_ []byte, err error) {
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
func (c *parquetColumn) pending(node *parquet.Column) *[]parquet.Value {
	for !node.Leaf() {
		node = node.Columns()[0]
	}
	return &c.unused[node.Index()-c.leaves[0].node.Index()]
}

// appendField appends node's next value, which is an array if node repeats.
// A wrapper is a group that only holds a list's element.
func (c *parquetColumn) appendField(to []byte, node *parquet.Column, wrapper bool) []byte {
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

func (c *parquetColumn) take(leaf *parquet.Column) *parquet.Value {
	values := c.pending(leaf)
	value := &(*values)[0]
	*values = (*values)[1:]
	return value
}

// appendValue appends a value that is there. A map comes as an array of objects with key and value.
func (c *parquetColumn) appendValue(to []byte, node *parquet.Column) []byte {
	if node.Leaf() {
		text, isString := scalarText(&c.scalar, c.take(node), c.meaningOf(node))
		switch {
		case isString:
			return jsonlite.AppendQuote(to, view(text))
		case text == nil:
			return append(to, "null"...)
		}
		return append(to, text...)
	}
	children := node.Columns()
	switch c.meaningOf(node).(type) {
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

// scalarText returns a primitive value's text, in buffer if need be, and whether JSON would quote it.
// Null and NaN have no text.
func scalarText(buffer *[]byte, value *parquet.Value, meaning format.LogicalTypeValue) (text []byte, isString bool) {
	if value.IsNull() {
		return nil, false
	}
	kind, to := value.Kind(), (*buffer)[:0]
	switch m := meaning.(type) {
	case *format.DecimalType:
		to = appendDecimal(to, value, int(m.Scale))
	case *format.UUIDType:
		if id, err := uuid.FromBytes(value.ByteArray()); err == nil {
			to, isString = append(to, id.String()...), true
		}
	case *format.Float16Type:
		single := parquet.FloatValue(halfFloat(value.ByteArray()))
		return scalarText(buffer, &single, nil)
	case *format.DateType:
		to, isString = time.Unix(int64(value.Int32())*86400, 0).UTC().AppendFormat(to, time.DateOnly), true
	case *format.TimestampType:
		to, isString = sinceEpoch(value.Int64(), m.Unit).UTC().AppendFormat(to, time.RFC3339Nano), true
	case *format.IntType:
		if !m.IsSigned && kind == parquet.Int64 {
			to = strconv.AppendUint(to, value.Uint64(), 10)
		} else if !m.IsSigned {
			to = strconv.AppendUint(to, uint64(value.Uint32()), 10)
		}
	}
	if len(to) == 0 {
		switch kind {
		case parquet.Boolean:
			to = strconv.AppendBool(to, value.Boolean())
		case parquet.Int32:
			to = strconv.AppendInt(to, int64(value.Int32()), 10)
		case parquet.Int64:
			to = strconv.AppendInt(to, value.Int64(), 10)
		case parquet.Int96:
			to, isString = julianTime(value.ByteArray()).UTC().AppendFormat(to, time.RFC3339Nano), true
		case parquet.Float, parquet.Double:
			number, bits := value.Double(), 64
			if kind == parquet.Float {
				number, bits = float64(value.Float()), 32
			}
			if math.IsNaN(number) {
				return nil, false
			}
			to, isString = appendFloat(to, number, bits), !isFinite(number)
		default:
			return value.ByteArray(), true
		}
	}
	*buffer = to
	return to, isString
}

// halfFloat reads IEEE 754 half precision, in which embeddings are often kept.
func halfFloat(raw []byte) float32 {
	if len(raw) != 2 || raw[1]&0x7c == 0x7c {
		return float32(math.NaN())
	}
	bits := uint32(binary.LittleEndian.Uint16(raw))
	return math.Float32frombits(bits&0x8000<<16|bits&0x7fff<<13) * 0x1p112
}

func sinceEpoch(count int64, unit format.TimeUnit) time.Time {
	switch unit.Value.(type) {
	case *format.MilliSeconds:
		return time.UnixMilli(count)
	case *format.MicroSeconds:
		return time.UnixMicro(count)
	}
	return time.Unix(0, count)
}

// julianTime reads the timestamps of Spark and Impala: nanoseconds of the day, then the Julian day.
func julianTime(raw []byte) time.Time {
	const unixEpoch = 2440588
	days := int64(binary.LittleEndian.Uint32(raw[8:])) - unixEpoch
	return time.Unix(days*86400, int64(binary.LittleEndian.Uint64(raw)))
}

func appendDecimal(to []byte, value *parquet.Value, scale int) []byte {
	var unscaled big.Int
	switch value.Kind() {
	case parquet.Int32:
		unscaled.SetInt64(int64(value.Int32()))
	case parquet.Int64:
		unscaled.SetInt64(value.Int64())
	case parquet.ByteArray, parquet.FixedLenByteArray: // big-endian two's complement
		raw := value.ByteArray()
		if unscaled.SetBytes(raw); len(raw) > 0 && raw[0] >= 0x80 {
			unscaled.Sub(&unscaled, new(big.Int).Lsh(big.NewInt(1), uint(8*len(raw))))
		}
	}
	const widest = 76 // digits of the widest decimal in use
	if scale < 0 || scale > widest {
		return fmt.Appendf(to, "%ve%d", &unscaled, -scale)
	}
	divisor := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)
	return append(to, new(big.Rat).SetFrac(&unscaled, divisor).FloatString(scale)...)
}
