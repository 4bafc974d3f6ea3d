package cli

import (
	"cmp"
	"context"
	"errors"
	"math"

	"github.com/spf13/cobra"

	"github.com/adloop/adloop/ctr"
	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/learn"
	"github.com/adloop/adloop/internal/model"
	"github.com/adloop/adloop/internal/store"
	"github.com/adloop/adloop/internal/table"
	"github.com/adloop/adloop/internal/text"
)

type screenFlags struct {
	tableFlags
	threshold float64
	block     []string
	out       string
}

func (a *app) screenCommand() *cobra.Command {
	var f screenFlags
	command := &cobra.Command{
		Use: "screen FILE", Short: "Tell which articles in a table are unsafe for ads", Args: arguments(1, 1),
		Long: "Tell which articles in a table are unsafe for ads.\n\nIt reads the columns text and, if present, title and unsafe, and writes CSV with\n" +
			"row (from 0), unsafe_probability, blocked and category. With --json it prints a summary.",
		RunE: func(command *cobra.Command, args []string) error { return a.screen(command.Context(), args[0], f) },
	}
	f.register(command)
	command.Flags().Float64Var(&f.threshold, "threshold", ad.DefaultScreen().Threshold, "block above this probability")
	command.Flags().StringSliceVar(&f.block, "block", nil, "the `categories` to block (default all but politics)")
	command.Flags().StringVar(&f.out, "out", "", "write the rows to this `file`")
	command.Flags().String("db", "", "use the live safety model of this `database` (default the built-in model)")
	return command
}

func (a *app) safetyModel(ctx context.Context) (safety *model.Safety, err error) {
	if a.db == "" {
		return model.BuiltinSafety(), nil
	}
	err = a.reading(ctx, func(db *store.Store) error {
		live, err := db.LiveModel(ctx, ad.SafetyLoop)
		if err == nil {
			safety, err = learn.Safety(live)
		}
		return err
	})
	return safety, err
}

// A screened row has a label of NaN if it has none.
type screened struct {
	ad.Verdict
	unjudged bool // it is empty, or not in English
	label    float64
}

func (a *app) screen(ctx context.Context, path string, f screenFlags) error {
	screen, screenErr := (&ad.SafetySettings{Threshold: &f.threshold, Block: f.block}).Screen()
	safety, safetyErr := a.safetyModel(ctx)
	if err := cmp.Or(screenErr, safetyErr, a.checkOutput("--out", f.out, path)); err != nil {
		return err
	}
	r, err := f.open(ctx, path, required("text", "body", "content"), optional("title", "headline"), optional("unsafe"))
	if err != nil {
		return err
	}
	defer r.Close() //nolint:errcheck // it was only read
	rows, err := a.screenRows(ctx, r, func(page ad.Page) ad.Verdict { return screen.Judge(safety.Risk(page)) })
	if err != nil {
		return err
	}
	summary := summariseScreened(rows, a.json)
	if summary.Unjudged > 0 {
		a.warn("%s: %d of %s are empty or not in English, so they are screened by word lists at most.", path, summary.Unjudged, count(len(rows), "row"))
	}
	if !a.json || f.out != "" {
		if err := a.writeTable(f.out, "", screenedHeadings, func(out *table.Writer) error { return writeScreened(out, rows) }); err != nil || !a.json {
			return err
		}
	}
	return a.print(summary, nil)
}

// screenBatchBytes is how much text is read before the threads share it out.
const screenBatchBytes = 2 << 20

func (a *app) screenRows(ctx context.Context, r *table.Reader, judge func(ad.Page) ad.Verdict) (rows []screened, err error) {
	title, body, unsafe := r.Field("title"), r.Field("text"), r.Field("unsafe")
	progress, finish := a.progress("screening")
	defer finish()
	for more := true; more && ctx.Err() == nil; progress(r.Progress()) {
		var pages []ad.Page
		for size := 0; size < screenBatchBytes; {
			if more = r.Next(); !more {
				break
			}
			page, row := ad.Page{Title: title.String(), Text: body.String()}, screened{label: math.NaN()}
			if !unsafe.Missing() {
				row.label = float64(oneIf(unsafe.Bool()))
			}
			pages, rows, size = append(pages, page), append(rows, row), size+len(page.Title)+len(page.Text)+64
		}
		batch := rows[len(rows)-len(pages):]
		inParallel(a.threads, len(pages), func(i int) {
			page := pages[i].Clip()
			batch[i].Verdict, batch[i].unjudged = judge(page), page == ad.Page{} || !text.IsEnglish(page.Title+"\n"+page.Text)
		})
	}
	return rows, errors.Join(r.Err(), ctx.Err())
}

func oneIf(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

var screenedHeadings = []table.Heading{
	{Name: "row", Kind: table.Integer}, {Name: "unsafe_probability", Kind: table.Real}, {Name: "blocked", Kind: table.Integer}, {Name: "category"},
}

func writeScreened(out *table.Writer, rows []screened) error {
	for i, row := range rows {
		out.Int(int64(i))
		out.Float(math.Round(row.Probability*1e8) / 1e8)
		out.Int(oneIf(row.Blocked))
		switch {
		case row.Blocked:
			out.Text(row.Category.String())
		case row.unjudged:
			out.Text("unjudged")
		default:
			out.Null()
		}
		if err := out.EndRow(); err != nil {
			return err
		}
	}
	return nil
}

type screenSummary struct {
	Rows          int            `json:"rows"`
	Blocked       int            `json:"blocked"`
	BlockedShare  float64        `json:"blocked_share"`
	Unjudged      int            `json:"unjudged"`
	Categories    map[string]int `json:"categories"`
	AUC           *float64       `json:"auc,omitempty"`            // if there are labels of both kinds
	UnsafeBlocked *float64       `json:"unsafe_blocked,omitempty"` // the share of the rows labelled unsafe
	SafeBlocked   *float64       `json:"safe_blocked,omitempty"`
}

func summariseScreened(rows []screened, scored bool) screenSummary {
	s := screenSummary{Rows: len(rows), Categories: map[string]int{}}
	var scores, labels []float64
	var labelled, blocked [2]float64
	for _, row := range rows {
		if row.Blocked {
			s.Blocked++
			s.Categories[row.Category.String()]++
		}
		s.Unjudged += int(oneIf(row.unjudged))
		if scored && !math.IsNaN(row.label) {
			scores, labels = append(scores, row.Probability), append(labels, row.label)
			labelled[int(row.label)]++
			blocked[int(row.label)] += float64(oneIf(row.Blocked))
		}
	}
	s.BlockedShare = float64(s.Blocked) / float64(max(s.Rows, 1))
	if auc, err := ctr.AUC(scores, labels, nil); err == nil {
		s.AUC = &auc
	}
	for label, share := range []**float64{&s.SafeBlocked, &s.UnsafeBlocked} {
		if labelled[label] > 0 {
			*share = new(blocked[label] / labelled[label])
		}
	}
	return s
}
