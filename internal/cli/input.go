package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/engine"
	"github.com/adloop/adloop/internal/store"
	"github.com/adloop/adloop/internal/table"
)

// tableFlags are the flags of every command that reads a table.
type tableFlags struct {
	columns   []string
	dateOrder string
}

func (t *tableFlags) register(command *cobra.Command) {
	command.Flags().StringArrayVar(&t.columns, "column", nil, "read column NAME from the file's column THEIRS, as `NAME=THEIRS`; may repeat")
}

func (t *tableFlags) registerDates(command *cobra.Command) {
	command.Flags().StringVar(&t.dateOrder, "date-order", "", "how to read 03/04/2026: dmy or mdy")
}

func (t *tableFlags) options(columns ...table.Column) (table.Options, error) {
	o := table.Options{Columns: columns, Rename: map[string]string{}, DateOrder: t.dateOrder}
	for _, pair := range t.columns {
		ours, theirs, ok := strings.Cut(pair, "=")
		if !ok {
			return o, ad.Errorf(ad.Invalid, "--column %q must be written NAME=THEIRS", pair)
		}
		o.Rename[ours] = theirs
	}
	return o, nil
}

// renames reports whether --column names one of our columns.
func (t *tableFlags) renames(name string) bool {
	o, _ := t.options() // opening the table reports a fault
	return hasName(slices.Collect(maps.Keys(o.Rename)), name)
}

func (t *tableFlags) open(ctx context.Context, path string, columns ...table.Column) (*table.Reader, error) {
	o, err := t.options(columns...)
	if err != nil {
		return nil, err
	}
	return openTable(ctx, path, o)
}

func openTable(ctx context.Context, path string, o table.Options) (*table.Reader, error) {
	if path == "-" {
		o.Stdin = stdin(ctx)
	}
	return table.Open(path, o)
}

// openInput opens a file, or standard input for "-", and returns its name for errors.
func openInput(ctx context.Context, path string) (input io.ReadCloser, name string, err error) {
	if path == "-" {
		return io.NopCloser(stdin(ctx)), "standard input", nil
	}
	if input, err = os.Open(path); err != nil {
		return nil, "", ad.Errorf(ad.Invalid, "%s: %v", path, errors.Unwrap(err))
	}
	return input, path, nil
}

// readsOnce reports whether a path is a pipe. If it is nothing at all, the table reader words the error.
func readsOnce(path string) bool {
	info, err := os.Stat(path)
	return path == "-" || err == nil && !info.Mode().IsRegular() && !info.IsDir()
}

// rereadable copies a pipe to a file in dir. It returns the path to read and the name for errors.
func rereadable(ctx context.Context, path, dir string) (readable, name string, err error) {
	if !readsOnce(path) {
		return path, path, nil
	}
	source, name, err := openInput(ctx, path)
	if err != nil {
		return "", "", err
	}
	defer source.Close() //nolint:errcheck // it was only read
	readable = filepath.Join(dir, "input")
	file, err := os.Create(readable)
	if err != nil {
		return "", "", err
	}
	_, err = io.Copy(file, source)
	return readable, name, errors.Join(err, file.Close())
}

// stdin returns standard input, with reads that end when the context does, so that Ctrl-C works while a command waits for it.
func stdin(ctx context.Context) io.Reader {
	if info, err := os.Stdin.Stat(); err == nil && info.Mode().IsRegular() {
		return os.Stdin
	}
	reader, writer := io.Pipe()
	context.AfterFunc(ctx, func() { writer.CloseWithError(ctx.Err()) })
	go func() {
		_, err := io.Copy(writer, os.Stdin)
		writer.CloseWithError(err)
	}()
	return reader
}

func required(name string, aliases ...string) table.Column {
	return table.Column{Name: name, Aliases: aliases, Required: true}
}

func optional(name string, aliases ...string) table.Column {
	return table.Column{Name: name, Aliases: aliases}
}

// notAs refuses a file that has a column under a misspelt name or one of these, where leaving it out would change the result.
func notAs(c table.Column, lookalikes ...string) table.Column {
	c.Typos, c.Lookalikes = len(c.Name)/6, lookalikes
	return c
}

// check turns a fault of the current row's values into the reader's error.
func check(r *table.Reader, err error) {
	if err != nil {
		_ = r.Failf("%v", err) // the reader keeps it
	}
}

// idBytes reads a cell that names something. For an empty one it records a fault, and returns a stand-in.
func idBytes(r *table.Reader, f table.Field, name string) []byte {
	if id := f.IDBytes(); len(id) > 0 {
		return id
	}
	_ = r.Failf("%s is empty", name)
	return []byte(name)
}

// givenID reads the id of a user, a record or a channel, which unlike a segment is never called NA or NULL.
func givenID(f table.Field) string { return orElse(f, table.Field.ID, "") }

// givenName reads a cell that may be called NA, such as a segment, but not NULL.
func givenName(f table.Field, read func(table.Field) string) string {
	if f.Null() {
		return ""
	}
	return read(f)
}

// orElse reads a value that may be missing.
func orElse[T any](f table.Field, read func(table.Field) T, fallback T) T {
	if f.Missing() {
		return fallback
	}
	return read(f)
}

func withDB(command *cobra.Command) *cobra.Command {
	command.PersistentFlags().String("db", "adloop.db", "the `database`: a SQLite file or a postgres:// URL")
	return command
}

// dbFromEnvironment reports whether --db, if it is set, may not have been typed.
func (a *app) dbFromEnvironment() bool { return os.Getenv("ADLOOP_DB") == a.db }

// reading runs body on the database, which must exist.
func (a *app) reading(ctx context.Context, body func(*store.Store) error) error {
	return withStore(ctx, a.db, store.Options{}, body)
}

// changing runs body on the database, and then gives a server that runs on it the time to notice.
func (a *app) changing(ctx context.Context, o store.Options, body func(*store.Store) error) error {
	return withStore(ctx, a.db, o, func(db *store.Store) error {
		if err := body(db); err != nil {
			return err
		}
		serving, err := db.Serving(ctx)
		if serving {
			time.Sleep(3 * engine.SyncEvery)
		}
		return err
	})
}

// A driverError comes from the database's driver, which does not say what file it is about.
type driverError interface {
	error
	Code() int
}

func withStore(ctx context.Context, path string, o store.Options, body func(*store.Store) error) error {
	db, err := store.Open(ctx, path, o)
	if err != nil {
		return err
	}
	db.UseArchiveFolder(archiveOverride())
	err = errors.Join(body(db), db.Close())
	if _, fromDriver := errors.AsType[driverError](err); fromDriver {
		return fmt.Errorf("%s: %w", store.Name(path), err)
	}
	return err
}
