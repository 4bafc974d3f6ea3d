package table

import (
	"cmp"
	"errors"
	"io"
	"iter"
)

// A source yields the rows of one file format.
type source interface {
	// next moves to the next row and returns its line, or io.EOF.
	next() (line int, err error)
	// cell returns the text of a column in the current row, valid until next is called.
	cell(column int) []byte
	// sample yields a column's cells in the file's first rows.
	sample(column int) iter.Seq[[]byte]
}

// A Reader streams the rows of one file. It is not safe for concurrent use.
type Reader struct {
	name    string
	input   *input
	source  source
	header  *header
	onRow   bool
	line    int
	err     error
	columns map[string]*column
	renamed map[string]string // our names, by the match keys of the file's
	strings stringCache

	rationed bool // Next ends a part once the ration of rows is used up
	ration   int

	dateOrder dateOrder
	again     *rereader
	// The source again, by its own type, for what only that format has. Two of the three are nil.
	csv     *csvSource
	json    *jsonSource
	parquet *parquetSource
}

// Open opens the file at path, or standard input for "-", tells its format from its content,
// and finds its columns.
func Open(path string, o Options) (*Reader, error) {
	r := &Reader{name: cmp.Or(o.Name, path), columns: map[string]*column{}, renamed: map[string]string{}}
	if r.name == "-" {
		r.name = "stdin"
	}
	if err := r.open(path, o); err != nil {
		_ = r.Close() // The first error is the one to report.
		return nil, r.fail(err)
	}
	return r, nil
}

func (r *Reader) open(path string, o Options) (err error) {
	var known bool
	if r.dateOrder, known = dateOrders[o.DateOrder]; !known {
		return faultf(0, "--date-order is %s; it must be dmy or mdy", quote(o.DateOrder))
	}
	wanted, err := newWishlist(o)
	if err != nil {
		return err
	}
	if r.input, err = openInput(path, o); err != nil {
		return err
	}
	if r.input.size > 0 {
		r.again = &rereader{path: path, options: o, orders: map[string]dateOrder{}}
	}
	if err = r.openSource(wanted); err != nil {
		return err
	}
	if err = r.bind(wanted); err != nil {
		return err
	}
	return r.refuseLookalikes(o.Columns)
}

func (r *Reader) openSource(wanted wishlist) (err error) {
	if r.input.isParquet() {
		r.parquet, r.header, err = openParquet(r.input, r.fail)
		r.source = r.parquet
		return err
	}
	text, err := openWindow(r.input.content)
	if err != nil {
		return err
	}
	if jsonStart.Match(text.rest()) {
		r.json, r.header, err = openJSON(text)
		r.source = r.json
		return err
	}
	r.csv, r.header, err = openCSV(text, wanted)
	r.source = r.csv
	return err
}

// Close releases the file. It leaves standard input open.
func (r *Reader) Close() error {
	r.onRow = false
	if r.parquet != nil {
		r.parquet.close()
	}
	if r.input == nil {
		return nil
	}
	return r.input.close()
}

// Next moves to the next row that is not empty. It returns false at the end or after the first error.
func (r *Reader) Next() bool {
	r.onRow = false
	if r.err != nil || r.rationed && r.ration == 0 {
		return false
	}
	line, err := r.source.next()
	if err != nil {
		if !errors.Is(err, io.EOF) {
			_ = r.fail(err)
		}
		return false
	}
	r.line, r.onRow = line, true
	r.ration--
	return true
}

// Err returns the first error, including those of Failf and of the fields' accessors.
func (r *Reader) Err() error { return r.err }

// Line returns the line on which the current row starts, or for Parquet its number, counted from 1.
func (r *Reader) Line() int { return r.line }

// Failf returns an *Error at the current line, and records it if it is the first.
func (r *Reader) Failf(format string, args ...any) error {
	return r.fail(faultf(r.line, format, args...))
}

func (r *Reader) fail(err error) error {
	if fault, ok := errors.AsType[*Error](err); ok {
		fault.File = r.name
	}
	if r.err == nil {
		r.err = err
	}
	return err
}

// Progress returns the share of the input that has been read, or -1 if its size is unknown.
func (r *Reader) Progress() float64 {
	if r.parquet != nil {
		return r.parquet.progress()
	}
	return r.input.progress()
}
