// Package table reads and writes users' tables: CSV, JSON Lines and Parquet.
//
// The reader takes files as people really save them, streams them in flat memory, and refuses with
// the file, line and cause whatever it would otherwise have to guess. docs/files.md has the rules.
package table

import (
	"fmt"
	"io"
)

// Limits on what a file may hold.
const (
	MaxRowBytes = 16 << 20
	MaxColumns  = 10_000
	MaxNesting  = 64
)

// A Column is one that the caller wants to read.
type Column struct {
	Name string
	// Aliases are tried in order when the file has no column called Name.
	Aliases  []string
	Required bool
	// A file that lacks the column is refused if it has an unknown one that may be meant for it:
	// one of the Lookalikes, or the Name with up to Typos letters wrong.
	Lookalikes []string
	Typos      int
}

// Options say what to look for in a file.
type Options struct {
	Columns []Column
	// Rename maps our column names to the file's. An unknown name on either side is an error.
	Rename map[string]string
	// Headerless is the column order of a CSV file without a header. If nil, a header is required.
	Headerless []string
	// Recognise, if set, is shown a CSV file's first row. It returns the columns' names if that row is data
	// of a known format without a header, and otherwise nil.
	Recognise func(separator byte, cells []string) []string
	// DateOrder is "dmy" or "mdy". If empty, 03/04/2026 is read only where its column shows the order.
	DateOrder string
	// Stdin is read when the path is "-". The default is os.Stdin.
	Stdin io.Reader
	// MaxUnpacked, if set, refuses gzip and Parquet whose content has more bytes than this.
	MaxUnpacked int64
	// Name stands for the path in errors, if set.
	Name string
}

// An Error is a fault of the user's file. Line is 0 if the fault has no line; in Parquet it is the row.
type Error struct {
	File    string
	Line    int
	Message string
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.File + ": " + e.Message
	}
	return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Message)
}

// faultf returns an Error that the Reader completes with the file's name.
func faultf(line int, format string, args ...any) error {
	return &Error{Line: line, Message: fmt.Sprintf(format, args...)}
}

func tooLong(line int) error {
	return faultf(line, "the row is longer than the limit of %d MiB, or has a quote that is never closed", MaxRowBytes>>20)
}

func tooLarge(limit int64) error {
	return faultf(0, "unpacked, the file is larger than the limit of %d MiB; split it", limit>>20)
}

func tooWide(line int) error {
	return faultf(line, "there are more columns than the limit of %d", MaxColumns)
}

func tooDeep(line int) error {
	return faultf(line, "values are nested deeper than the limit of %d levels", MaxNesting)
}

// quote shows a user's text in a message, escaped and cut short.
func quote[T string | []byte](text T) string {
	const most = 60
	short := fmt.Sprintf("%.*q", most, text)
	if short != fmt.Sprintf("%.*q", most+1, text) {
		short += "…"
	}
	return short
}
