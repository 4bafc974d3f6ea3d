package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/table"
)

// isStdout reports whether the value of a flag such as --out stands for standard output.
func isStdout(path string) bool { return path == "" || path == "-" }

// unwrittenKinds are endings under which a table or a page would not open.
var unwrittenKinds = []string{".xlsx", ".xls", ".ods", ".pdf", ".png", ".feather"}

// checkOutput refuses, before any work is done, a file that cannot be made or that is the database or an input.
func (a *app) checkOutput(flag, path string, inputs ...string) error {
	if path == "-" && a.json {
		return ad.Errorf(ad.Invalid, "%s needs a file, since --json prints one object and nothing else", flag)
	} else if isStdout(path) {
		return nil
	}
	if kind := strings.ToLower(filepath.Ext(path)); slices.Contains(unwrittenKinds, kind) {
		return ad.Errorf(ad.Invalid, "%s %s: adloop writes no %s files; a table is .csv, .jsonl or .parquet, and a report .html", flag, path, kind)
	}
	if folder, err := os.Stat(filepath.Dir(path)); err != nil || !folder.IsDir() {
		return ad.Errorf(ad.Invalid, "%s %s: there is no folder %s", flag, path, filepath.Dir(path))
	}
	if a.db != "" {
		inputs = append([]string{a.db, a.db + "-wal", a.db + "-shm"}, inputs...)
	}
	out, _ := os.Stat(path) // a file that is not there is no input
	for _, input := range inputs {
		if in, err := os.Stat(input); err == nil && out != nil && os.SameFile(in, out) {
			return ad.Errorf(ad.Invalid, "%s %s would overwrite a file that the command reads", flag, path)
		}
	}
	return nil
}

func (a *app) writeOutput(path string, write func(io.Writer) error) error {
	if isStdout(path) {
		return write(a.stdout)
	}
	return writeFile(path, write)
}

// formatOf returns the format that a file's name asks for, and whether it is to be gzipped.
func formatOf(path string) (format string, gzipped bool) {
	name, gzipped := strings.CutSuffix(strings.ToLower(path), ".gz")
	switch filepath.Ext(name) {
	case ".jsonl", ".ndjson", ".json":
		return "jsonl", gzipped
	case ".parquet":
		return "parquet", gzipped
	}
	return "csv", gzipped
}

// writeZipped is writeOutput, with gzip if the file's name asks for it.
func (a *app) writeZipped(path string, write func(io.Writer) error) error {
	if _, gzipped := formatOf(path); !gzipped {
		return a.writeOutput(path, write)
	}
	return a.writeOutput(path, func(w io.Writer) error {
		zipped := gzip.NewWriter(w)
		return cmp.Or(write(zipped), zipped.Close())
	})
}

// writeTable writes the rows that fill appends. An empty format goes by the file's name.
func (a *app) writeTable(path, format string, headings []table.Heading, fill func(*table.Writer) error) error {
	named, _ := formatOf(path)
	return a.writeZipped(path, func(w io.Writer) error {
		out, err := table.NewWriter(w, cmp.Or(format, named), headings)
		if err != nil {
			return err
		}
		if err := fill(out); err != nil {
			return err
		}
		return out.Close()
	})
}

// writeFile makes a file whole or not at all. What is not a plain file, such as a pipe, is written in place.
func writeFile(path string, write func(io.Writer) error) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	draft, flags, mode := fmt.Sprintf("%s.%08x.part", path, rand.Uint32()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, os.FileMode(0o666)
	if info, err := os.Stat(path); err == nil {
		if mode = info.Mode().Perm(); !info.Mode().IsRegular() {
			draft, flags = path, os.O_WRONLY
		}
	}
	file, err := os.OpenFile(draft, flags, mode)
	if err != nil {
		return ad.Errorf(ad.Invalid, "cannot write %s: %v", path, errors.Unwrap(err))
	}
	if err = write(file); draft == path {
		return errors.Join(err, file.Close())
	} else if err == nil {
		err = file.Sync() // or a power cut could leave the new name on a part of the content
	}
	if err = errors.Join(err, file.Close()); err == nil {
		err = os.Rename(draft, path)
	}
	if err != nil {
		_ = os.Remove(draft) // the first error is the cause
	}
	return err
}
