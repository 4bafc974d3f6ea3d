package table

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"net/http"
	"os"
	"sync/atomic"

	"github.com/klauspost/pgzip"
)

const (
	gzipMagic    = "\x1f\x8b"
	parquetMagic = "PAR1"
)

// otherFormats names, by their first bytes, the files that people bring and we do not read.
var otherFormats = map[string]string{
	"PK\x03\x04":       "a spreadsheet or ZIP archive; save the sheet as CSV, or unpack the archive",
	"\xd0\xcf\x11\xe0": "an Excel workbook; save the sheet as CSV",
	"\x28\xb5\x2f\xfd": "compressed with Zstandard; unpack it, or use gzip",
	"```":              "inside a Markdown fence; remove its first and last lines",
	"BZh91AY&SY":       "compressed with bzip2; unpack it, or use gzip",
	"ARROW1\x00":       "in Arrow's or Feather's format; save it as Parquet",
	"\x80\x05\x95":     "a Python pickle; save it as Parquet or CSV",
	"\xfd7zXZ":         "compressed with xz; unpack it, or use gzip",
}

// An input is the bytes of a file or of standard input.
type input struct {
	content *bufio.Reader // after decompression
	raw     io.Reader
	file    *os.File // nil for standard input
	spool   *os.File // a temporary copy, for Parquet that arrives as a stream
	unnamed bool     // the copy is removed already
	gzipped bool
	size    int64 // 0 if unknown
	read    atomic.Int64

	unzipped    io.Closer
	maxUnpacked int64
}

func openInput(path string, o Options) (*input, error) {
	in := &input{raw: o.Stdin, maxUnpacked: cmp.Or(o.MaxUnpacked, math.MaxInt64)}
	switch {
	case path != "-":
		file, err := os.Open(path)
		if err != nil {
			return nil, readFault(0, err)
		}
		in.file, in.raw = file, file
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			in.size = info.Size()
		}
	case o.Stdin == nil:
		in.raw = os.Stdin
	}
	in.content = bufio.NewReaderSize(in, 64<<10)
	if in.startsWith(gzipMagic) {
		unzipped, err := pgzip.NewReaderN(in.content, sampleBytes, 4) // It unpacks ahead, on a thread of its own.
		if err != nil {
			return in, readFault(0, err)
		}
		in.content, in.gzipped, in.unzipped = bufio.NewReaderSize(http.MaxBytesReader(nil, unzipped, in.maxUnpacked), 64<<10), true, unzipped
	}
	// Peek hands over a read error only once, so it has to be reported here.
	if _, err := in.content.Peek(16); err != nil && !errors.Is(err, io.EOF) {
		return in, readFault(0, err)
	}
	for magic, advice := range otherFormats {
		if in.startsWith(magic) {
			return in, faultf(0, "this file is %s", advice)
		}
	}
	return in, nil
}

// Read counts the bytes that it passes on.
func (in *input) Read(p []byte) (int, error) {
	n, err := in.raw.Read(p)
	in.read.Add(int64(n))
	return n, err
}

func (in *input) startsWith(magic string) bool {
	head, _ := in.content.Peek(len(magic))
	return string(head) == magic
}

// isParquet asks for a control byte after the magic, since a CSV header may start with PAR1 too.
func (in *input) isParquet() bool {
	head, _ := in.content.Peek(16)
	return in.startsWith(parquetMagic) && bytes.ContainsFunc(head, func(c rune) bool { return c < ' ' && c != '\t' && c != '\n' && c != '\r' })
}

// randomAccess returns the content as a file, copying it to a temporary one if it is a stream.
func (in *input) randomAccess() (*io.SectionReader, error) {
	if in.size > 0 && !in.gzipped {
		return io.NewSectionReader(in.file, 0, in.size), nil
	}
	var err error
	if in.spool, err = os.CreateTemp("", "adloop-*.parquet"); err != nil {
		return nil, fmt.Errorf("copying Parquet input: %w", err)
	}
	in.unnamed = os.Remove(in.spool.Name()) == nil // Where an open file can be removed, not even a kill leaves it behind.
	size, err := io.Copy(in.spool, in.content)
	if failed, ok := errors.AsType[*fs.PathError](err); ok && failed.Path == in.spool.Name() {
		return nil, fmt.Errorf("copying Parquet input: %w", err)
	} else if err != nil {
		return nil, readFault(0, err)
	}
	return io.NewSectionReader(in.spool, 0, size), nil
}

func (in *input) progress() float64 {
	if in.size == 0 {
		return -1
	}
	return min(1, float64(in.read.Load())/float64(in.size))
}

func (in *input) close() (err error) {
	if in.spool != nil {
		if err = in.spool.Close(); !in.unnamed {
			err = errors.Join(err, os.Remove(in.spool.Name()))
		}
	}
	if in.file != nil {
		err = errors.Join(err, in.file.Close())
	}
	if in.unzipped != nil {
		go in.unzipped.Close() //nolint:errcheck // It waits for its read, which on a pipe may never end.
	}
	in.spool, in.file, in.unzipped = nil, nil, nil
	return err
}

// readFault puts an error of the file system or of gzip into a user's words.
func readFault(line int, err error) error {
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return faultf(0, "%v", failed.Err)
	}
	if large, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return tooLarge(large.Limit)
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return faultf(line, "the file is cut short; copy or download it again")
	}
	return faultf(line, "the file is damaged or cannot be read: %v", err)
}
