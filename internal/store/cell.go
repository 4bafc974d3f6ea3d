package store

import (
	"bytes"
	"database/sql"
	"fmt"
	"math"
	"reflect"
	"unsafe"
)

// The kinds of cell. Backups hold these numbers.
const (
	nullCell = iota
	integerCell
	realCell
	textCell
	bytesCell
)

// A cell is a stored value. Truth values are integers.
type cell struct {
	kind   byte
	number int64 // the bits of a real
	bytes  []byte
}

func (c *cell) real() float64 {
	if c.kind == integerCell {
		return float64(c.number)
	}
	return math.Float64frombits(uint64(c.number))
}

// set reports false for a value of no known type. The cell shares the value's bytes, which it must not change.
func (c *cell) set(value any) bool {
	switch v := value.(type) {
	case nil:
		c.kind = nullCell
	case int64:
		c.kind, c.number = integerCell, v
	case float64:
		c.kind, c.number = realCell, int64(math.Float64bits(v))
	case string:
		c.kind, c.bytes = textCell, unsafe.Slice(unsafe.StringData(v), len(v))
	case []byte:
		if c.kind, c.bytes = bytesCell, v; v == nil {
			c.kind = nullCell
		}
	case bool:
		if c.kind, c.number = integerCell, 0; v {
			c.number = 1
		}
	default:
		return c.setNamed(reflect.ValueOf(v))
	}
	return true
}

func (c *cell) setNamed(v reflect.Value) bool {
	switch {
	case v.CanInt():
		return c.set(v.Int())
	case v.CanUint():
		return c.set(int64(v.Uint()))
	case v.CanFloat():
		return c.set(v.Float())
	case v.Kind() == reflect.String:
		return c.set(v.String())
	case v.Kind() == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8:
		return c.set(v.Bytes())
	case v.Kind() == reflect.Pointer && v.IsNil():
		return c.set(nil)
	}
	return v.Kind() == reflect.Pointer && c.set(v.Elem().Interface())
}

// scanCells is the Scan of database/sql. Only orEmpty, or a pointer to bytes or to a pointer, takes a null.
func scanCells(row []cell, dest []any) error {
	if len(row) != len(dest) {
		return fmt.Errorf("%d columns are scanned into %d places", len(row), len(dest))
	}
	for i := range row {
		if !row[i].get(dest[i]) {
			return fmt.Errorf("column %d has a value that does not fit a %T", i+1, dest[i])
		}
	}
	return nil
}

// orEmpty is a place to scan text into that takes a null as "".
type orEmpty struct{ text *string }

func (c *cell) get(dest any) bool {
	switch d := dest.(type) {
	case orEmpty:
		if c.kind != nullCell {
			return c.get(d.text)
		}
		*d.text = ""
		return true
	case *int64:
		*d = c.number
		return c.kind == integerCell
	case *float64:
		*d = c.real()
		return c.kind == integerCell || c.kind == realCell
	case *string:
		if c.kind >= textCell && *d != string(c.bytes) {
			*d = string(c.bytes)
		}
		return c.kind >= textCell
	case *[]byte:
		*d = bytes.Clone(c.bytes)
		return c.kind >= textCell || c.kind == nullCell
	case *sql.RawBytes:
		*d = c.bytes
		return c.kind >= textCell || c.kind == nullCell
	case *bool:
		*d = c.number != 0
		return c.kind == integerCell
	}
	return c.getNamed(reflect.ValueOf(dest).Elem())
}

func (c *cell) getNamed(v reflect.Value) bool {
	switch {
	case v.Kind() == reflect.Pointer:
		if v.SetZero(); c.kind == nullCell {
			return true
		}
		v.Set(reflect.New(v.Type().Elem()))
		return c.get(v.Interface())
	case c.kind == integerCell && v.CanInt() && !v.OverflowInt(c.number):
		v.SetInt(c.number)
	case c.kind == integerCell && v.CanUint() && c.number >= 0 && !v.OverflowUint(uint64(c.number)):
		v.SetUint(uint64(c.number))
	case (c.kind == integerCell || c.kind == realCell) && v.CanFloat():
		v.SetFloat(c.real())
	case c.kind >= textCell && v.Kind() == reflect.String:
		v.SetString(string(c.bytes))
	case (c.kind >= textCell || c.kind == nullCell) && v.Kind() == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8:
		v.SetBytes(bytes.Clone(c.bytes))
	default:
		return false
	}
	return true
}
