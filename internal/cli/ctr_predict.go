package cli

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/table"
)

func (a *app) ctrShowCommand() *cobra.Command {
	var top int
	command := &cobra.Command{
		Use: "show MODEL", Short: "Print a tree's rules, or a model's strongest features", Args: arguments(1, 1),
		RunE: func(command *cobra.Command, args []string) error {
			if top < 0 {
				return ad.Errorf(ad.Invalid, "--top must be 0 or more, not %d", top)
			}
			m, err := readCTRModel(command.Context(), args[0])
			if err != nil {
				return err
			}
			result := m.summary()
			maps.Copy(result, m.model.explanation(top))
			return a.print(result, func(s sheet) {
				s.line("%s of %s.", ctrModelNames[m.Kind], m.Schema.Label)
				m.model.show(s, top)
				s.tables(m.columnTables())
			})
		},
	}
	command.Flags().IntVar(&top, "top", 20, "show `N` rules or features; 0 shows all")
	return command
}

type ctrPredictFlags struct {
	tableFlags
	keep []string
	out  string
}

func (a *app) ctrPredictCommand() *cobra.Command {
	var f ctrPredictFlags
	command := &cobra.Command{
		Use: "predict MODEL FILE", Short: "Write each row's predicted label and its probability", Args: arguments(2, 2),
		Long: "Write row,prediction,probability for each row of FILE, which needs no label.\n\n" +
			"The probability is that of a click. If the labels are not clicks, it is that of the prediction.",
		RunE: func(command *cobra.Command, args []string) error { return a.ctrPredict(command.Context(), args, &f) },
	}
	f.register(command)
	f.registerDates(command)
	command.Flags().StringSliceVar(&f.keep, "keep", nil, "copy these `columns` to the output")
	command.Flags().StringVar(&f.out, "out", "", "write to this `file`: CSV, or by its name JSON Lines, Parquet or gzip")
	return command
}

// predictions are those of some consecutive rows.
type predictions struct {
	classes       []int
	probabilities []float64
	kept          []string // row by row
}

func (a *app) ctrPredict(ctx context.Context, args []string, f *ctrPredictFlags) error {
	headings := []table.Heading{{Name: "row", Kind: table.Integer}, {Name: "prediction"}, {Name: "probability", Kind: table.Real}}
	var kept []table.Column
	for _, name := range f.keep {
		if slices.ContainsFunc(headings, func(h table.Heading) bool { return table.NameKey(h.Name) == table.NameKey(name) }) {
			return ad.Errorf(ad.Invalid, "--keep: the output already has a column %q; give it another name with --column NAME=%[1]s --keep NAME", name)
		}
		headings, kept = append(headings, table.Heading{Name: name}), append(kept, required(name))
	}
	if args[0] == "-" && args[1] == "-" {
		return ad.Errorf(ad.Invalid, "MODEL and FILE cannot both be standard input")
	}
	m, err := readCTRModel(ctx, args[0])
	if err = cmp.Or(err, a.checkOutput("--out", f.out, args...)); err != nil {
		return err
	}
	columns := slices.DeleteFunc(m.Schema.wanted(false), func(c table.Column) bool { return hasName(f.keep, c.Name) })
	r, err := f.openCTRTable(ctx, args[1], "", f.withRenamed(append(columns, kept...)))
	if err != nil {
		return err
	}
	defer r.Close() //nolint:errcheck // it was only read
	for _, c := range columns {
		if !c.Required && !r.Has(c.Name) {
			a.warn("%s has no column %s, so it is taken as missing in every row.", args[1], c.Name)
		}
	}
	progress, finish := func(float64) {}, func() {}
	if !isStdout(f.out) || !isTerminal(a.stdout) {
		progress, finish = a.progress("predicting")
	}
	defer finish()
	var rows int64
	each := func(write func(prediction string, probability float64, kept []string) error) error {
		return table.InParts(r, a.threads, func(part *table.Reader) predictions { return m.predictPart(part, f.keep) }, func(p predictions) (err error) {
			for i := 0; i < len(p.classes) && err == nil; i++ {
				rows++
				err = write(m.Schema.Classes[p.classes[i]], p.probabilities[i], p.kept[i*len(f.keep):][:len(f.keep)])
			}
			progress(r.Progress())
			return cmp.Or(err, ctx.Err())
		})
	}
	if a.json && isStdout(f.out) {
		all := []map[string]any{}
		err := each(func(prediction string, probability float64, kept []string) error {
			row := map[string]any{"row": rows, "prediction": prediction, "probability": probability}
			for i, cell := range kept {
				row[f.keep[i]] = cell
			}
			if all = append(all, row); rows > mostJSONPredictions {
				return ad.Errorf(ad.Invalid, "--json prints up to %d predictions; write more with --out FILE.jsonl", mostJSONPredictions)
			}
			return nil
		})
		if finish(); err != nil {
			return err
		}
		return a.print(map[string]any{"rows": rows, "predictions": all}, nil)
	}
	err = a.writeTable(f.out, "", headings, func(w *table.Writer) error {
		return each(func(prediction string, probability float64, kept []string) error {
			w.Int(rows)
			w.Text(prediction)
			w.Float(probability)
			for _, cell := range kept {
				w.Text(cell)
			}
			return w.EndRow()
		})
	})
	if finish(); err != nil || isStdout(f.out) {
		return err
	}
	return a.print(map[string]any{"rows": rows}, func(s sheet) { s.line("Wrote %s to %s.", count(rows, "prediction"), f.out) })
}

// mostJSONPredictions bounds the one object that --json holds in memory.
const mostJSONPredictions = 1_000_000

func (m *ctrSaved) predictPart(r *table.Reader, keep []string) (p predictions) {
	var kept []table.Field
	for _, name := range keep {
		kept = append(kept, r.Field(name))
	}
	predict, decider, probabilities := m.model.predictor(), m.decider(), make([]float64, len(m.Schema.Classes))
	for rows := m.Schema.rowsOf(r, false); rows.next(); {
		predict(&rows.ctrRow, probabilities)
		class := decider.Decide(probabilities)
		if p.classes = append(p.classes, class); m.Schema.Clicks {
			class = m.Schema.Positive
		} else if one := slices.Index(m.Schema.Classes, "1"); one >= 0 && len(m.Schema.Classes) == 2 {
			class = one
		}
		p.probabilities = append(p.probabilities, probabilities[class])
		for _, field := range kept {
			p.kept = append(p.kept, field.String())
		}
	}
	return p
}
