package table

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"time"

	"github.com/google/uuid"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

// halfFloats tells, by index, the leaves of that type, which the library shows as plain bytes.
type halfFloats map[int]bool

func findHalfFloats(file *parquet.File) halfFloats {
	halves := halfFloats{}
	for _, element := range file.Metadata().Schema {
		if element.Type.Valid {
			_, isHalf := element.LogicalType.Value.(*format.Float16Type)
			halves[len(halves)] = isHalf
		}
	}
	return halves
}

func (h halfFloats) meaningOf(node *parquet.Column) format.LogicalTypeValue {
	if h[node.Index()] {
		return &format.Float16Type{}
	}
	if logical := node.Type().LogicalType(); logical != nil {
		return logical.Value
	}
	return nil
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
		to, isString = sinceEpoch(value.Int64(), tickOf(m)).AppendFormat(to, time.RFC3339Nano), true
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

func tickOf(stamp *format.TimestampType) time.Duration {
	switch stamp.Unit.Value.(type) {
	case *format.MilliSeconds:
		return time.Millisecond
	case *format.MicroSeconds:
		return time.Microsecond
	}
	return time.Nanosecond
}

func sinceEpoch(count int64, tick time.Duration) time.Time {
	switch tick {
	case time.Millisecond:
		return time.UnixMilli(count).UTC()
	case time.Microsecond:
		return time.UnixMicro(count).UTC()
	}
	return time.Unix(0, count).UTC()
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
