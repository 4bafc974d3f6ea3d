package cli

import (
	"context"
	"errors"
	"fmt"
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

func (t *tableFlags) open(path string, columns ...table.Column) (*table.Reader, error) {
	o, err := t.options(columns...)
	if err != nil {
		return nil, err
	}
	return table.Open(path, o)
}

func required(name string, aliases ...string) table.Column {
	return table.Column{Name: name, Aliases: aliases, Required: true}
}

func optional(name string, aliases ...string) table.Column {
	return table.Column{Name: name, Aliases: aliases}
}

// check turns a fault of the current row's values into the reader's error.
func check(r *table.Reader, err error) {
	if err != nil {
		_ = r.Failf("%v", err) // the reader keeps it
	}
}

// orElse reads a cell that may be empty.
func orElse[T any](f table.Field, read func(table.Field) T, fallback T) T {
	if f.Empty() {
		return fallback
	}
	return read(f)
}

func withDB(command *cobra.Command) *cobra.Command {
	command.PersistentFlags().String("db", "adloop.db", "the database `file`")
	return command
}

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
	err = errors.Join(body(db), db.Close())
	if _, fromDriver := errors.AsType[driverError](err); fromDriver {
		return fmt.Errorf("%s: %w", path, err)
	}
	return err
}
