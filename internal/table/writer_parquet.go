package table

import (
	"io"
	"time"

	"github.com/parquet-go/parquet-go"
)

const (
	// rowGroupBytes bounds memory: a row group is held until it is complete.
	rowGroupBytes = 32 << 20
	batchRows     = 512
	batchBytes    = 1 << 20
)

var parquetTypes = [...]parquet.Node{
	Text:      parquet.String(),
	Integer:   parquet.Int(64),
	Real:      parquet.Leaf(parquet.DoubleType),
	Timestamp: parquet.Timestamp(parquet.Millisecond),
	JSON:      parquet.JSON(),
}

// A parquetSink gathers a batch of rows, and hands it to the library column by column.
type parquetSink struct {
	writer  *parquet.GenericWriter[any]
	columns [][]parquet.Value
	texts   []byte // what the batch's values point into
	grouped int    // bytes in the row group so far
}

// An orderedGroup keeps its fields in the given order, where a parquet.Group sorts them.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

func newParquetSink(to io.Writer, headings []Heading) *parquetSink {
	root := orderedGroup{Group: parquet.Group{}}
	for _, h := range headings {
		node := parquet.Optional(parquetTypes[h.Kind])
		root.Group[h.Name] = node
		root.fields = append(root.fields, parquet.Group{h.Name: node}.Fields()...)
	}
	writer := parquet.NewGenericWriter[any](to, parquet.NewSchema("table", root), parquet.Compression(&parquet.Snappy))
	return &parquetSink{writer: writer, columns: make([][]parquet.Value, len(headings))}
}

func (s *parquetSink) add(column int, value parquet.Value) {
	s.columns[column] = append(s.columns[column], value.Level(0, 1, column))
}

func (s *parquetSink) text(column int, value string) {
	start := len(s.texts)
	s.texts = append(s.texts, value...)
	s.add(column, parquet.ByteArrayValue(s.texts[start:]))
}

func (s *parquetSink) integer(column int, value int64) { s.add(column, parquet.Int64Value(value)) }

func (s *parquetSink) real(column int, value float64) { s.add(column, parquet.DoubleValue(value)) }

func (s *parquetSink) timestamp(column int, value time.Time) { s.integer(column, value.UnixMilli()) }

func (s *parquetSink) json(column int, value []byte) { s.text(column, view(value)) }

func (s *parquetSink) null(column int) {
	s.columns[column] = append(s.columns[column], parquet.NullValue().Level(0, 0, column))
}

func (s *parquetSink) endRow() error {
	if len(s.columns[0]) < batchRows && len(s.texts) < batchBytes {
		return nil
	}
	if err := s.writeBatch(); err != nil || s.grouped < rowGroupBytes {
		return err
	}
	s.grouped = 0
	return s.writer.Flush()
}

func (s *parquetSink) writeBatch() error {
	for i, column := range s.writer.ColumnWriters() {
		if _, err := column.WriteRowValues(s.columns[i]); err != nil {
			return err
		}
		s.grouped += 8 * len(s.columns[i])
		s.columns[i] = s.columns[i][:0]
	}
	s.grouped += len(s.texts)
	s.texts = s.texts[:0]
	return nil
}

func (s *parquetSink) close() error {
	if err := s.writeBatch(); err != nil {
		return err
	}
	return s.writer.Close()
}
