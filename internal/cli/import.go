package cli

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/store"
	"github.com/adloop/adloop/internal/table"
)

// An importKind is one kind of file that can be imported.
type importKind struct {
	name, short, long string
	unit              string // what is counted
	columns           []table.Column
	headerless        []string
	embeddings        bool
	strict            bool // a column that is not read is worth a warning, since it may be a misspelt one
	// read yields the file's rows, which are written later and so must share no memory with the reader.
	// It returns a fault, or leaves it with the reader.
	read func(run *importRun, r *table.Reader, yield func(store.ImportRow) bool) error
}

// An importRun is one import command.
type importRun struct {
	tableFlags
	importKind
	embedder string
	id       string // of a campaign whose rows name none
	dryRun   bool

	ctx     context.Context
	db      *store.Store // nil while the file is being checked
	now     time.Time
	threads int
	rows    int64 // yielded so far

	// What checking has learned of the whole file.
	digest   uint64 // of its decisions that have no id
	lastRows map[articleFact]int64
}

func (run *importRun) checking() bool { return run.db == nil }

func (a *app) importCommand() *cobra.Command {
	var commands []*cobra.Command
	for _, kind := range []importKind{campaignImport, labelImport, articleImport, segmentImport, decisionImport, touchImport} {
		run := &importRun{importKind: kind}
		command := &cobra.Command{
			Use: kind.name + " FILE", Short: kind.short, Long: kind.short + ".\n\n" + kind.long, Args: arguments(1, 1),
			RunE: func(command *cobra.Command, args []string) error { return a.runImport(command.Context(), run, args[0]) },
		}
		run.register(command)
		run.registerDates(command)
		command.Flags().BoolVar(&run.dryRun, "dry-run", false, "check the file and count what would change, but change nothing")
		if kind.name == campaignImport.name {
			command.Flags().StringVar(&run.id, "id", "", "the campaign's `id`, for a file that has none")
		}
		if kind.embeddings {
			command.Flags().StringVar(&run.embedder, "embedder", "", "the `name` of the model that made the embedding column")
		}
		commands = append(commands, command)
	}
	return withDB(group("import", "Load a file into the database, all of it or nothing", commands...))
}

type importResult struct {
	Kind      string `json:"kind"`
	Rows      int64  `json:"rows"`
	Imported  int64  `json:"imported"`
	Unchanged int64  `json:"unchanged"`
	DryRun    bool   `json:"dry_run"`
}

// runImport reads the file twice: once to check every row, and only then to write.
func (a *app) runImport(ctx context.Context, run *importRun, path string) error {
	scratch, err := os.MkdirTemp("", "adloop-import-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch) //nolint:errcheck // the system clears what is left
	o, err := run.options(run.importKind.columns...)
	if err != nil {
		return err
	}
	paceCollector(struct{}{})
	o.Headerless, run.ctx, run.now, run.threads = run.headerless, ctx, time.Now(), a.threads
	if run.id != "" {
		o.Columns = append([]table.Column{optional("id", o.Columns[0].Aliases...)}, o.Columns[1:]...)
	}
	if path, o.Name, err = rereadable(ctx, path, scratch); err != nil {
		return err
	}
	for _, err := range a.importRows(run, path, o, "checking") {
		if err != nil {
			return err
		}
	}
	if run.dryRun && ad.CodeOf(a.reading(ctx, func(*store.Store) error { return nil })) == ad.NotFound {
		a.db = filepath.Join(scratch, "empty.db")
	}
	return a.changing(ctx, store.Options{Create: true}, func(db *store.Store) error {
		run.db = db
		imported, err := db.Import(ctx, readAhead(a.importRows(run, path, o, "importing")), run.dryRun, run.now)
		if err != nil {
			if imported > 0 {
				a.warn("Imported only %s. Run the same command again to add the rest.", count(imported, "row"))
			}
			return err
		}
		result := importResult{run.name, run.rows, imported, run.rows - imported, run.dryRun}
		return a.print(result, func(s sheet) {
			verb := "Imported"
			if run.dryRun {
				verb = "Would import"
			}
			s.line("%s %d of %s; %d unchanged.", verb, result.Imported, count(result.Rows, run.unit), result.Unchanged)
		})
	})
}

func (a *app) importRows(run *importRun, path string, o table.Options, doing string) iter.Seq2[store.ImportRow, error] {
	return func(yield func(store.ImportRow, error) bool) {
		r, err := table.Open(path, o)
		if err != nil {
			yield(nil, err)
			return
		}
		defer r.Close() //nolint:errcheck // it was only read
		progress, finish := a.progress(doing)
		defer finish()
		if run.rows = 0; run.strict && run.checking() {
			for _, name := range r.Unread(o.Columns) {
				a.warn("%s: the column %q is not one that this import reads, and is left out.", o.Name, name)
			}
		}
		wanted := true
		err = run.read(run, r, func(row store.ImportRow) bool {
			if r.Err() != nil || run.ctx.Err() != nil {
				return false
			}
			run.rows++
			progress(r.Progress())
			wanted = yield(row, nil)
			return wanted
		})
		if fault, ok := errors.AsType[*table.Error](err); ok {
			fault.File = o.Name
		}
		if err = cmp.Or(r.Err(), err, run.ctx.Err()); err != nil && wanted {
			yield(nil, err)
		}
	}
}

// readAhead parses rows on a thread of their own, while the database writes those before them.
func readAhead(rows iter.Seq2[store.ImportRow, error]) iter.Seq2[store.ImportRow, error] {
	const batchRows, batchesAhead = 128, 4
	return func(yield func(store.ImportRow, error) bool) {
		batches, stop := make(chan []store.ImportRow, batchesAhead), make(chan struct{})
		var readErr error
		var reading sync.WaitGroup
		reading.Go(func() {
			defer close(batches)
			batch := make([]store.ImportRow, 0, batchRows)
			send := func() bool {
				select {
				case batches <- batch:
					batch = make([]store.ImportRow, 0, batchRows)
					return true
				case <-stop:
					return false
				}
			}
			for row, err := range rows {
				if readErr = err; err != nil {
					return
				} else if batch = append(batch, row); len(batch) == batchRows && !send() {
					return
				}
			}
			send()
		})
		defer reading.Wait()
		defer close(stop)
		for batch := range batches {
			for _, row := range batch {
				if !yield(row, nil) {
					return
				}
			}
		}
		if readErr != nil {
			yield(nil, readErr)
		}
	}
}

// maxEmbeddingDims is above what any embedder gives.
const maxEmbeddingDims = 16_384

// embeddingParser reads the embedding column. All its vectors must have one length, and a named embedder.
func (run *importRun) embeddingParser(r *table.Reader) func() ad.Embedding {
	field, dims := r.Field("embedding"), 0
	return func() ad.Embedding {
		if field.Missing() {
			return ad.Embedding{}
		}
		vector := field.Floats()
		if dims == 0 {
			dims = len(vector)
		}
		switch {
		case len(vector) == 0:
			return ad.Embedding{}
		case run.embedder == "":
			_ = r.Failf("the file has embeddings, so --embedder must name the model that made them")
		case len(vector) > maxEmbeddingDims:
			_ = r.Failf("the embedding has %d numbers, and the limit is %d", len(vector), maxEmbeddingDims)
		case len(vector) != dims:
			_ = r.Failf("the embedding has %d numbers, and those before it have %d", len(vector), dims)
		}
		return ad.Embedding{Embedder: run.embedder, Vector: vector}
	}
}
