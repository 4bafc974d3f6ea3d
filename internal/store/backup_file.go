package store

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"regexp"
	"sync/atomic"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/adloop/adloop/internal/ad"
)

// A backup is a first line that names its format, a Zstandard stream of records, and the SHA-256 of those two.
// A record is a byte for its kind, its length as a varint, and its body. The first is the contents, as JSON.
// Then each archive and each table, in the order of the contents, has any number of blocks and an end, whose
// body is the number of its bytes or rows as a varint. A table's block holds whole rows, cell after cell.
// A cell is a byte for its kind, and then nothing, a signed varint, 8 little-endian bytes, or a length and bytes.
const (
	backupPrefix = "adloop backup "
	backupLine   = backupPrefix + "1\n"

	contentsRecord = 'C'
	blockRecord    = 'B'
	endRecord      = 'E'

	blockBytes     = 256 << 10
	maxRecordBytes = 256 << 20 // the largest row is a model, of a quarter of that
	backupWindow   = 1 << 20
	maxColumns     = 1000
	rowsAtOnce     = 32
)

type backupContents struct {
	Schema   int64         `json:"schema"`
	MadeAt   time.Time     `json:"made_at"`
	Archives []string      `json:"archives"`
	LeftOut  int           `json:"archives_left_out"`
	Tables   []backupTable `json:"tables"`
}

type backupTable struct {
	Name    string   `json:"name"`
	Columns []string `json:"columns"`
}

var (
	plainName   = regexp.MustCompile(`^[a-z_][a-z0-9_]*$`)
	archiveName = regexp.MustCompile(`^decisions-[\w-]+\.parquet$`)
)

// A backupWriter keeps its first error, which close returns.
type backupWriter struct {
	to     io.Writer
	sum    hash.Hash
	stream *zstd.Encoder
	block  []byte
	count  uint64
	err    error
}

func newBackupWriter(to io.Writer, contents backupContents) *backupWriter {
	w := &backupWriter{to: to, sum: sha256.New()}
	summed := io.MultiWriter(to, w.sum)
	_, w.err = io.WriteString(summed, backupLine)
	w.stream, _ = zstd.NewWriter(summed, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(backupWindow), zstd.WithEncoderCRC(false)) // the options are valid
	spelt, _ := json.Marshal(contents)                                                                                                            // it holds only text and numbers
	w.record(contentsRecord, spelt)
	return w
}

func (w *backupWriter) record(kind byte, body []byte) {
	for _, part := range [][]byte{binary.AppendUvarint([]byte{kind}, uint64(len(body))), body} {
		if w.err == nil {
			_, w.err = w.stream.Write(part)
		}
	}
}

func (w *backupWriter) row(cells []cell) error {
	block := w.block
	for i := range cells {
		switch c := &cells[i]; c.kind {
		case nullCell:
			block = append(block, nullCell)
		case integerCell:
			block = binary.AppendVarint(append(block, integerCell), c.number)
		case realCell:
			block = binary.LittleEndian.AppendUint64(append(block, realCell), uint64(c.number))
		default:
			block = append(binary.AppendUvarint(append(block, c.kind), uint64(len(c.bytes))), c.bytes...)
		}
	}
	if w.block, w.count = block, w.count+1; len(block) >= blockBytes {
		w.flush()
	}
	return w.err
}

// Write adds bytes of an archive.
func (w *backupWriter) Write(p []byte) (int, error) {
	w.record(blockRecord, p)
	w.count += uint64(len(p))
	return len(p), w.err
}

func (w *backupWriter) flush() {
	if len(w.block) > 0 {
		w.record(blockRecord, w.block)
		w.block = w.block[:0]
	}
}

// end ends a table or an archive.
func (w *backupWriter) end() {
	w.flush()
	w.record(endRecord, binary.AppendUvarint(nil, w.count))
	w.count = 0
}

func (w *backupWriter) close() error {
	if err := cmp.Or(w.err, w.stream.Close()); err != nil {
		return err
	}
	_, err := w.to.Write(w.sum.Sum(nil))
	return err
}

// A backupReader reads the parts of a backup in their order.
type backupReader struct {
	backupContents
	name   string
	file   countedReader
	stream *zstd.Decoder
	from   *bufio.Reader
	body   bytes.Buffer

	onBlock func() // may be nil
}

// A countedReader says how far the decompressor, which runs ahead on its own, has got.
type countedReader struct {
	io.Reader
	count atomic.Int64
}

func (r *countedReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	r.count.Add(int64(n))
	return n, err
}

// newBackupReader checks the whole file's checksum first. The caller must close it.
func newBackupReader(file io.ReaderAt, size int64, name string) (*backupReader, error) {
	r := &backupReader{name: name}
	start := make([]byte, len(backupLine))
	if _, err := file.ReadAt(start, 0); err != nil && !errors.Is(err, io.EOF) {
		return nil, ad.Errorf(ad.Invalid, "cannot read the backup: %v", err)
	} else if !bytes.HasPrefix(start, []byte(backupPrefix)) {
		return nil, ad.Errorf(ad.Invalid, "%s: not an adloop backup", name)
	}
	summed := size - sha256.Size
	sum, stated := sha256.New(), make([]byte, sha256.Size)
	if summed >= int64(len(backupLine)) {
		_, copyErr := io.CopyBuffer(sum, io.NewSectionReader(file, 0, summed), make([]byte, blockBytes))
		if _, err := file.ReadAt(stated, summed); cmp.Or(copyErr, err) != nil {
			return nil, fmt.Errorf("cannot read the backup: %w", cmp.Or(copyErr, err))
		}
	}
	if !bytes.Equal(sum.Sum(nil), stated) {
		return nil, ad.Errorf(ad.Invalid, "%s: the backup is damaged or cut short: its checksum is wrong", name)
	} else if string(start) != backupLine {
		return nil, ad.Errorf(ad.Invalid, "%s: the backup is of a later format; use a newer adloop", name)
	}
	r.file.Reader = io.NewSectionReader(file, int64(len(backupLine)), summed-int64(len(backupLine)))
	r.stream, _ = zstd.NewReader(&r.file, zstd.WithDecoderMaxWindow(8*backupWindow)) // the option is valid
	r.from = bufio.NewReader(r.stream)
	if err := r.readContents(); err != nil {
		r.close()
		return nil, err
	}
	return r, nil
}

func (r *backupReader) close() { r.stream.Close() }

func (r *backupReader) damaged(cause any) error {
	return ad.Errorf(ad.Invalid, "%s: the backup is damaged: %v", r.name, cause)
}

func (r *backupReader) readContents() error {
	kind, body, err := r.record()
	if err != nil {
		return err
	} else if kind != contentsRecord || json.Unmarshal(body, &r.backupContents) != nil || r.Schema < 1 {
		return r.damaged("its contents cannot be read")
	}
	// Names go into statements and paths.
	for _, t := range r.Tables {
		if len(t.Columns) > maxColumns {
			return r.damaged("a table has too many columns")
		}
		for _, name := range append([]string{t.Name}, t.Columns...) {
			if !plainName.MatchString(name) || len(t.Columns) == 0 {
				return r.damaged(fmt.Sprintf("it has the name %.80q", name))
			}
		}
	}
	for _, name := range r.Archives {
		if !archiveName.MatchString(name) {
			return r.damaged(fmt.Sprintf("it has the name %.80q", name))
		}
	}
	return nil
}

// record returns a body that is valid until the next call. Memory grows with the bytes that come, not with those that are announced.
func (r *backupReader) record() (kind byte, body []byte, err error) {
	kind, kindErr := r.from.ReadByte()
	size, err := binary.ReadUvarint(r.from)
	if err = cmp.Or(kindErr, err); err == nil && size > maxRecordBytes {
		err = fmt.Errorf("a row is longer than the limit of %d MiB", maxRecordBytes>>20)
	} else if r.body.Reset(); err == nil {
		_, err = io.CopyN(&r.body, r.from, int64(size))
	}
	if err != nil {
		return 0, nil, r.damaged(err)
	}
	return kind, r.body.Bytes(), nil
}

// blocks visits those of the next part. Visit returns how many rows or bytes each has.
func (r *backupReader) blocks(part string, visit func([]byte) (int, error)) (count int64, _ error) {
	for {
		kind, body, err := r.record()
		if err != nil {
			return 0, err
		} else if kind != blockRecord {
			if stated, size := binary.Uvarint(body); kind != endRecord || size <= 0 || stated != uint64(count) {
				return 0, r.damaged(part + " is not whole")
			}
			return count, nil
		}
		if r.onBlock != nil {
			r.onBlock()
		}
		n, err := visit(body)
		if count += int64(n); err != nil {
			return 0, err
		}
	}
}

// rows visits those of the next table, up to rowsAtOnce at a time. The cells are valid during the visit only.
func (r *backupReader) rows(t backupTable, visit func([]cell) error) (int64, error) {
	cells := make([]cell, rowsAtOnce*len(t.Columns))
	return r.blocks(t.Name, func(block []byte) (rows int, _ error) {
		for len(block) > 0 {
			n := 0
			for ; n < len(cells) && len(block) > 0; n++ {
				size := cells[n].decode(block)
				if size == 0 {
					return 0, r.damaged("a row of " + t.Name + " cannot be read")
				}
				block = block[size:]
			}
			if rows += n / len(t.Columns); n%len(t.Columns) != 0 {
				return 0, r.damaged("a row of " + t.Name + " is cut short")
			} else if err := visit(cells[:n]); err != nil {
				return 0, err
			}
		}
		return rows, nil
	})
}

// decode returns how many bytes the cell takes, or 0 if they are no cell.
func (c *cell) decode(from []byte) int {
	if len(from) == 0 {
		return 0
	}
	c.kind, from = from[0], from[1:]
	switch c.kind {
	case nullCell:
		return 1
	case integerCell:
		var size int
		if c.number, size = binary.Varint(from); size > 0 {
			return 1 + size
		}
	case realCell:
		if len(from) >= 8 {
			c.number = int64(binary.LittleEndian.Uint64(from))
			return 1 + 8
		}
	case textCell, bytesCell:
		if length, size := binary.Uvarint(from); size > 0 && length <= uint64(len(from)-size) {
			c.bytes = from[size : size+int(length)]
			return 1 + size + int(length)
		}
	}
	return 0
}

// finish fails if anything follows the last table.
func (r *backupReader) finish() error {
	if _, err := r.from.ReadByte(); !errors.Is(err, io.EOF) {
		return r.damaged("it does not end after its last table")
	}
	return nil
}
