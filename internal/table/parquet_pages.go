package table

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// A Parquet page is unpacked whole, so these bound the memory that a small file can ask for.
const (
	maxPageBytes  = 512 << 20
	maxPageValues = maxPageBytes / 8
)

// A pageStream yields the pages of one leaf, which is a column of primitive values, through all row groups.
type pageStream struct {
	file  *parquet.File
	leaf  *parquet.Column
	group int // the next to open
	pages parquet.Pages
}

func (s *pageStream) next() (page parquet.Page, err error) {
	defer recoverDamage(0, &err)
	for {
		if s.pages != nil {
			if page, err = s.pages.ReadPage(); !errors.Is(err, io.EOF) {
				return page, err
			}
			s.close()
		}
		if s.group == len(s.file.RowGroups()) {
			return nil, io.EOF
		}
		group := s.file.RowGroups()[s.group]
		if s.group++; group.NumRows() > 0 {
			if err = s.checkPages(&s.file.Metadata().RowGroups[s.group-1]); err != nil {
				return nil, err
			}
			s.pages = group.ColumnChunks()[s.leaf.Index()].Pages()
		}
	}
}

// checkPages reads the headers of the leaf's pages in a row group, since the library allocates whatever they ask for.
func (s *pageStream) checkPages(group *format.RowGroup) error {
	chunk := &group.Columns[s.leaf.Index()].MetaData
	start := chunk.DataPageOffset
	if chunk.DictionaryPageOffset != 0 {
		start = chunk.DictionaryPageOffset
	}
	section, buffered := io.NewSectionReader(s.file, start, chunk.TotalCompressedSize), bufio.NewReaderSize(nil, 512)
	var values int64
	for at := int64(0); at < section.Size(); {
		var header format.PageHeader
		buffered.Reset(section)
		if err := thrift.NewDecoder(new(thrift.CompactProtocol).NewReader(buffered)).Decode(&header); err != nil {
			return err
		}
		held := max(header.DataPageHeader.V.NumValues, header.DataPageHeaderV2.V.NumValues)
		if max(header.CompressedPageSize, header.UncompressedPageSize) > maxPageBytes || max(held, header.DictionaryPageHeader.V.NumValues) > maxPageValues {
			return faultf(0, "a page of %s is larger than the limit of %d MiB; write the file with smaller pages or row groups", quote(s.leaf.Path()[0]), maxPageBytes>>20)
		}
		values += int64(held)
		at, _ = section.Seek(int64(max(header.CompressedPageSize, 0))-int64(buffered.Buffered()), io.SeekCurrent) // It lands past the header.
	}
	if s.leaf.MaxRepetitionLevel() == 0 && values != group.NumRows {
		return errors.New("its row counts disagree")
	}
	return nil
}

func (s *pageStream) close() {
	if s.pages != nil {
		_ = s.pages.Close() // Nothing was written.
		s.pages = nil
	}
}

// plainValues are those of a page or of its dictionary, where the library has put them.
type plainValues struct {
	kind    parquet.Kind
	count   int
	data    []byte
	offsets []uint32 // of byte arrays in data
	width   int      // of the other kinds
	allText bool     // each is UTF-8 text with no padding, and within the limit

	// The data again, if it is of that kind.
	doubles []float64
	int64s  []int64
	int32s  []int32
}

// newPlainValues panics if there are fewer than count.
func newPlainValues(leaf *parquet.Column, from encoding.Values, count int) plainValues {
	v := plainValues{kind: leaf.Type().Kind(), count: count}
	switch v.data, v.offsets = from.Data(); v.kind {
	case parquet.Double:
		v.doubles = slices.Clip(from.Double())[:count]
	case parquet.Int64:
		v.int64s = slices.Clip(from.Int64())[:count]
	case parquet.Int32:
		v.int32s = slices.Clip(from.Int32())[:count]
	case parquet.Boolean:
		v.data = slices.Clip(v.data)[:(count+7)/8]
	case parquet.ByteArray:
		v.offsets = slices.Clip(v.offsets)[:count+1]
		_, isDecimal := halfFloats(nil).meaningOf(leaf).(*format.DecimalType)
		v.allText = !isDecimal && isBareText(v.data, v.offsets)
	default:
		if v.width = leaf.Type().Length(); v.kind != parquet.FixedLenByteArray {
			v.width /= 8
		}
		v.data = slices.Clip(v.data)[:count*v.width]
	}
	return v
}

func isBareText(data []byte, offsets []uint32) bool {
	start := offsets[0]
	for _, end := range offsets[1:] {
		cell := data[start:end]
		if len(cell) > MaxRowBytes || len(cell) > 0 && !isBare(cell) && (!utf8.RuneStart(cell[0]) || len(trim(cell)) < len(cell)) {
			return false
		}
		start = end
	}
	return utf8.Valid(data[offsets[0]:start])
}

func (v *plainValues) bytes(i int) []byte { return v.data[v.offsets[i]:v.offsets[i+1]] }

func (v *plainValues) value(i int) parquet.Value {
	switch v.kind {
	case parquet.Double:
		return parquet.DoubleValue(v.doubles[i])
	case parquet.Int64:
		return parquet.Int64Value(v.int64s[i])
	case parquet.Int32:
		return parquet.Int32Value(v.int32s[i])
	case parquet.Boolean:
		return parquet.BooleanValue(v.data[i/8]>>(i%8)&1 != 0)
	case parquet.ByteArray:
		return parquet.ByteArrayValue(v.bytes(i))
	}
	return v.kind.Value(v.data[i*v.width:][:v.width])
}

const nullSlot = -1

// A flatPage is some rows of a column that does not repeat.
type flatPage struct {
	plainValues
	first, rows int64
	slots       []int32 // each row's place among the values, unless that is its own
	page        parquet.Page
	gathered    bool // its values are a copy of its own
}

// A pageQueue holds the pages of a flat column that its readers, which may be several, still need.
type pageQueue struct {
	lock   sync.Mutex
	stream pageStream
	pages  []flatPage
	rows   int64 // decoded so far
	err    error

	dictionary parquet.Dictionary
	entries    plainValues // of the dictionary
	spare      plainValues // of a released page
}

// pageAt returns the page with a row, counted from 1. No reader may use a row before keepFrom again.
func (q *pageQueue) pageAt(row, keepFrom int64) (flatPage, error) {
	q.lock.Lock()
	defer q.lock.Unlock()
	for q.release(keepFrom); q.rows < row && q.err == nil; q.release(keepFrom) {
		q.err = q.decode()
	}
	for _, p := range q.pages {
		if row < p.first+p.rows {
			return p, nil
		}
	}
	return flatPage{}, damaged(row, q.err)
}

func (q *pageQueue) release(keepFrom int64) {
	for len(q.pages) > 0 && q.pages[0].first+q.pages[0].rows <= keepFrom {
		if parquet.Release(q.pages[0].page); q.pages[0].gathered {
			q.spare = q.pages[0].plainValues
		}
		q.pages = slices.Delete(q.pages, 0, 1)
	}
}

func (q *pageQueue) decode() (err error) {
	defer recoverDamage(0, &err)
	page, err := q.stream.next()
	if err != nil {
		return err
	}
	p := flatPage{first: q.rows + 1, rows: page.NumValues(), page: page}
	levels := page.DefinitionLevels()
	present := int(p.rows) - bytes.Count(levels, []byte{0})
	switch dictionary := page.Dictionary(); {
	case present == 0:
	case dictionary == nil:
		p.plainValues = newPlainValues(q.stream.leaf, page.Data(), present)
	default:
		if dictionary != q.dictionary {
			q.dictionary, q.entries = dictionary, newPlainValues(q.stream.leaf, dictionary.Page().Data(), dictionary.Len())
		}
		indexes := page.Data()
		p.plainValues, p.slots = q.entries, indexes.Int32()[:present]
		if err := q.lookUp(&p); err != nil {
			return err
		}
	}
	if present < int(p.rows) {
		p.slots = spreadSlots(p.slots, levels)
	}
	q.pages, q.rows = append(q.pages, p), q.rows+p.rows
	return nil
}

// lookUp takes a page's numbers from their dictionary, since one loop waits far less for memory than a look for each row.
func (q *pageQueue) lookUp(p *flatPage) error {
	switch p.kind {
	case parquet.Double:
		p.doubles, q.spare.doubles = gather(q.spare.doubles, p.doubles, p.slots), nil
	case parquet.Int64:
		p.int64s, q.spare.int64s = gather(q.spare.int64s, p.int64s, p.slots), nil
	default:
		if slices.ContainsFunc(p.slots, func(slot int32) bool { return uint32(slot) >= uint32(p.count) }) {
			return errors.New("a value is not in its dictionary")
		}
		return nil
	}
	p.slots, p.gathered = nil, true
	return nil
}

// gather panics at a slot that is out of range.
func gather[T any](room, entries []T, slots []int32) []T {
	room = slices.Grow(room[:0], len(slots))[:len(slots)]
	for i, slot := range slots {
		room[i] = entries[slot]
	}
	return room
}

// spreadSlots returns the slots of all rows, given those of the rows that are not null.
func spreadSlots(present []int32, levels []byte) []int32 {
	slots, next := make([]int32, len(levels)), int32(0)
	for i, level := range levels {
		if level == 0 {
			slots[i] = nullSlot
			continue
		}
		if slots[i] = next; present != nil {
			slots[i] = present[next]
		}
		next++
	}
	return slots
}

func (q *pageQueue) close() {
	q.release(q.rows + 1)
	q.stream.close()
}
