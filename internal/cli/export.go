package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/store"
	"github.com/adloop/adloop/internal/table"
)

type exportFlags struct{ format, out string }

func (a *app) exportCommand() *cobra.Command {
	var f exportFlags
	command := group("export", "Write stored data as a table, or as a file to fine-tune a model on",
		a.exportDecisionsCommand(&f), a.exportLabelsCommand(&f), a.exportJourneysCommand(&f), a.exportFinetuneCommand(&f), a.exportPreferencesCommand(&f))
	command.PersistentFlags().StringVar(&f.format, "format", "", "csv, jsonl or parquet (default by the name of --out, or csv)")
	command.PersistentFlags().StringVar(&f.out, "out", "", "the `file` to write (default standard output)")
	return withDB(command)
}

// An exportColumn says how one cell of a row is written.
type exportColumn[Row any] struct {
	table.Heading
	write func(*table.Writer, Row)
}

func textColumn[Row any](name string, get func(Row) string) exportColumn[Row] {
	return exportColumn[Row]{table.Heading{Name: name, Kind: table.Text}, func(w *table.Writer, row Row) { w.Text(get(row)) }}
}

func flagColumn[Row any](name string, get func(Row) bool) exportColumn[Row] {
	return exportColumn[Row]{table.Heading{Name: name, Kind: table.Integer}, func(w *table.Writer, row Row) { w.Int(oneIf(get(row))) }}
}

// numberColumn leaves a cell empty for NaN.
func numberColumn[Row any](name string, get func(Row) float64) exportColumn[Row] {
	return exportColumn[Row]{table.Heading{Name: name, Kind: table.Real}, func(w *table.Writer, row Row) { w.Float(get(row)) }}
}

func jsonColumn[Row any](name string, get func(Row) []byte) exportColumn[Row] {
	return exportColumn[Row]{table.Heading{Name: name, Kind: table.JSON}, func(w *table.Writer, row Row) { w.JSON(get(row)) }}
}

// export writes the rows that scan visits.
func export[Row any](ctx context.Context, a *app, f *exportFlags, columns []exportColumn[Row], scan func(*store.Store, func(Row) error) error) error {
	named, _ := formatOf(f.out)
	format := strings.ToLower(cmp.Or(f.format, named))
	if format != "csv" && format != "jsonl" && format != "parquet" {
		return ad.Errorf(ad.Invalid, "--format must be csv, jsonl or parquet, not %q", f.format)
	}
	headings := make([]table.Heading, len(columns))
	for i, c := range columns {
		headings[i] = c.Heading
	}
	return f.write(ctx, a, format, func(db *store.Store) (rows int, err error) {
		err = a.writeTable(f.out, format, headings, func(out *table.Writer) error {
			return scan(db, func(row Row) error {
				for _, c := range columns {
					c.write(out, row)
				}
				rows++
				return cmp.Or(out.EndRow(), ctx.Err())
			})
		})
		return rows, err
	})
}

// write checks where the rows go, and has body write them. With a file to write, it also prints a summary.
func (f *exportFlags) write(ctx context.Context, a *app, format string, body func(*store.Store) (rows int, err error)) error {
	if a.json && isStdout(f.out) {
		return ad.Errorf(ad.Invalid, "--json prints a summary, so the rows need --out; for rows as JSON, use --format jsonl")
	} else if err := a.checkOutput("--out", f.out); err != nil {
		return err
	}
	return a.reading(ctx, func(db *store.Store) error {
		rows, err := body(db)
		if err != nil || isStdout(f.out) {
			return err
		}
		return a.print(map[string]any{"rows": rows, "file": f.out, "format": format}, func(s sheet) { s.line("Wrote %s to %s.", count(rows, "row"), f.out) })
	})
}
