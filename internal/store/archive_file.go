package store

import (
	"cmp"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"os"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress/zstd"

	"github.com/adloop/adloop/internal/ad"
)

// rowGroupBytes bounds memory: a row group is held until it is complete.
const rowGroupBytes = 32 << 20

// Most of a file is random ids and dictionaries, which a higher level hardly shrinks.
var archiveCodec = &zstd.Codec{Level: zstd.SpeedFastest}

// An orderedGroup keeps its fields in the given order, where a parquet.Group sorts them.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

func archiveSchema() *parquet.Schema {
	root := orderedGroup{Group: parquet.Group{}}
	for _, c := range archiveColumns {
		root.Group[c.name] = parquet.Optional(c.node)
		root.fields = append(root.fields, parquet.Group{c.name: root.Group[c.name]}.Fields()...)
	}
	return parquet.NewSchema("decisions", root)
}

// An archiveWriter writes records, in order of id, and counts them in the file's row of the table.
type archiveWriter struct {
	file    *archiveFile
	writer  *parquet.GenericWriter[any]
	values  []parquet.Value
	grouped int
	written digest
}

func newArchiveWriter(to io.Writer, f *archiveFile) *archiveWriter {
	return &archiveWriter{file: f, written: newDigest(maphash.MakeSeed()),
		writer: parquet.NewGenericWriter[any](to, archiveSchema(), parquet.Compression(archiveCodec))}
}

func (w *archiveWriter) append(rows []logRecord) error {
	if len(rows) == 0 {
		return nil
	}
	for i, column := range w.writer.ColumnWriters() {
		w.values = w.values[:0]
		for r := range rows {
			value, defined := archiveColumns[i].get(&rows[r]), 1
			if value.IsNull() {
				defined = 0
			}
			w.grouped += w.written.add(i, value)
			w.values = append(w.values, value.Level(0, defined, i))
		}
		if _, err := column.WriteRowValues(w.values); err != nil {
			return err
		}
	}
	for i := range rows {
		w.file.count(&rows[i])
	}
	if w.grouped < rowGroupBytes {
		return nil
	}
	w.grouped = 0
	return w.writer.Flush()
}

func (f *archiveFile) count(r *logRecord) {
	f.decisions++
	if r.Reason == ad.Imported {
		f.imported++
	}
	if r.Events[ad.Impression] {
		f.impressions++
	}
	if r.Events[ad.Click] {
		f.clicks++
	}
}

func (w *archiveWriter) close() error { return w.writer.Close() }

// verify reads the file as later readers will, and compares every cell with what was written.
func (w *archiveWriter) verify(file *os.File) error {
	r, err := newArchiveReader(file, w.file.bytes, columnsFor(everyDetail))
	if err != nil {
		return err
	}
	read := newDigest(w.written.seed)
	err = r.each(func(rows []logRecord) error {
		for i := range archiveColumns {
			for r := range rows {
				read.add(i, archiveColumns[i].get(&rows[r]))
			}
		}
		return nil
	})
	if err == nil && !slices.Equal(read.columns, w.written.columns) {
		return errors.New("its cells differ")
	}
	return err
}

// A digest has a hash of each column's cells, in their order.
type digest struct {
	seed    maphash.Seed
	columns []uint64
}

func newDigest(seed maphash.Seed) digest { return digest{seed, make([]uint64, len(archiveColumns))} }

// add returns about how many bytes the cell takes.
func (d digest) add(column int, v parquet.Value) (size int) {
	hash := uint64(1)
	if v.Kind() == parquet.ByteArray {
		hash, size = maphash.Bytes(d.seed, v.ByteArray()), len(v.ByteArray())
	} else if !v.IsNull() {
		hash, size = v.Uint64()+2, 4
	}
	d.columns[column] = d.columns[column]*0x9e3779b97f4a7c15 + hash
	return size
}

// An archiveReader reads some columns of a file, a page of records at a time.
type archiveReader struct {
	file    *os.File
	columns []archiveColumn
	indexes []int              // of the columns in the file
	groups  []parquet.RowGroup // those not begun
	chunks  []parquet.ColumnChunkValueReader
	left    int64 // rows of the current group
	values  []parquet.Value
	rows    []logRecord
}

func newArchiveReader(file *os.File, size int64, wanted func(*archiveColumn) bool) (*archiveReader, error) {
	contents, err := parquet.OpenFile(file, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return nil, err
	}
	r := &archiveReader{file: file, groups: contents.RowGroups(), values: make([]parquet.Value, logPageRows)}
	for _, c := range archiveColumns {
		if leaf, found := contents.Schema().Lookup(c.name); found && wanted(&c) {
			r.columns, r.indexes = append(r.columns, c), append(r.indexes, leaf.ColumnIndex)
		}
	}
	return r, nil
}

// read opens an archive, which the caller must close.
func (m manifest) read(f archiveFile, wanted func(*archiveColumn) bool) (*archiveReader, error) {
	file, err := m.open(f)
	if err != nil {
		return nil, err
	}
	r, err := newArchiveReader(file, f.bytes, wanted)
	if err != nil {
		_ = file.Close() // it was only read
		return nil, m.problem(f, fmt.Sprintf("is damaged (%v)", err))
	}
	return r, nil
}

// each visits the pages of an archive.
func (m manifest) each(f archiveFile, wanted func(*archiveColumn) bool, visit func([]logRecord) error) error {
	r, err := m.read(f, wanted)
	if err != nil {
		return err
	}
	defer r.close()
	return r.each(visit)
}

func (r *archiveReader) each(visit func([]logRecord) error) error {
	for {
		rows, err := r.next()
		if err != nil || len(rows) == 0 {
			return err
		}
		if err := visit(rows); err != nil {
			return err
		}
	}
}

// next returns no rows at the end. They are valid until the next call.
func (r *archiveReader) next() ([]logRecord, error) {
	for r.left == 0 {
		if r.endGroup(); len(r.groups) == 0 {
			return nil, nil
		}
		for _, i := range r.indexes {
			r.chunks = append(r.chunks, parquet.NewColumnChunkValueReader(r.groups[0].ColumnChunks()[i]))
		}
		r.left, r.groups = r.groups[0].NumRows(), r.groups[1:]
	}
	count := int(min(r.left, logPageRows))
	r.left, r.rows = r.left-int64(count), append(r.rows[:0], make([]logRecord, count)...)
	shared := texts{}
	for i, c := range r.columns {
		for rows := r.rows; len(rows) > 0; {
			n, err := r.chunks[i].ReadValues(r.values[:len(rows)])
			if n == 0 {
				return nil, fmt.Errorf("%s: column %s: %w", r.file.Name(), c.name, cmp.Or(err, io.ErrNoProgress))
			}
			for k := range r.values[:n] {
				if v := &r.values[k]; !v.IsNull() {
					c.set(&rows[k], *v, shared)
				}
			}
			rows = rows[n:]
		}
		if c.name == slateIDColumn {
			new(slateCache).share(r.rows)
		}
	}
	return r.rows, nil
}

func (r *archiveReader) endGroup() {
	for _, chunk := range r.chunks {
		_ = chunk.Close() // it only gives back buffers
	}
	r.chunks = r.chunks[:0]
}

func (r *archiveReader) close() {
	r.endGroup()
	_ = r.file.Close() // it was only read
}
