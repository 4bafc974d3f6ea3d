// Package cli is the adloop command: flags in, text or JSON out.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"sync"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/table"
)

// An app holds what all commands share.
type app struct {
	stdout, stderr io.Writer
	json           bool
	seed           uint64
	threads        int
	db             string
	started        bool // the command line was accepted
}

// Main runs the command that os.Args names and returns its exit status.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the program at once

	a := &app{stdout: os.Stdout, stderr: os.Stderr}
	command, err := a.root().ExecuteContextC(ad.WithActor(ctx, "command line"))
	_, badFile := errors.AsType[*table.Error](err)
	switch code := ad.CodeOf(err); {
	case err == nil:
		return 0
	case !a.started:
		a.warn("%v\nRun '%s --help' for usage.", strings.TrimSpace(err.Error()), command.CommandPath())
		return 2
	case ctx.Err() != nil:
		a.warn("interrupted")
		return 1
	case badFile || code != ad.Internal && code != ad.Unavailable:
		a.warn("%v", err)
		return 2
	}
	a.warn("%v", err)
	return 1
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:          "adloop",
		Short:        "Pick the ad for each page, fit it to the article, keep it safe, and learn what works",
		Version:      version(),
		SilenceUsage: true, SilenceErrors: true,
		PersistentPreRunE: a.start,
	}
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print one JSON object")
	root.PersistentFlags().Uint64Var(&a.seed, "seed", 1, "seed of the random numbers")
	root.PersistentFlags().IntVar(&a.threads, "threads", 0, "CPU threads to use (default all)")
	addSection(root, "Try it", a.demoCommand(), a.sampleCommand())
	addSection(root, "Serve ads", a.serveCommand(), a.keysCommand(), a.peopleCommand(), a.importCommand(), a.exportCommand(),
		a.reportCommand(), a.generateCommand(), a.similarCommand(), a.learnCommand(), a.modelsCommand())
	addSection(root, "Analyse files, or the server's log", a.ctrCommand(), a.attributeCommand(), a.evaluateCommand(),
		a.recommendCommand(), a.simulateCommand(), a.replayCommand(), a.screenCommand())
	addSection(root, "Keep the data", a.keepingCommands()...)
	addSection(root, "This program", a.versionCommand(), a.completionCommand(), helpCommand(root))
	attachHelp(root)
	attachCompletion(root)
	return root
}

// fromEnvironment is the annotation of a flag that any command also reads from the environment.
const fromEnvironment = "environment"

// start finishes reading the command line. Every flag of serve, and --db everywhere, may come from the environment.
func (a *app) start(command *cobra.Command, _ []string) (err error) {
	command.Flags().VisitAll(func(f *pflag.Flag) {
		name := "ADLOOP_" + strings.ToUpper(strings.ReplaceAll(f.Name, "-", "_"))
		_, annotated := f.Annotations[fromEnvironment]
		if value := os.Getenv(name); value != "" && !f.Changed && (annotated || f.Name == "db" || command.Name() == "serve") {
			if setErr := command.Flags().Set(f.Name, value); setErr != nil {
				err = fmt.Errorf("%s: %w", name, setErr)
			}
		}
	})
	if db := command.Flags().Lookup("db"); db != nil { // its default differs between commands
		if a.db = db.Value.String(); a.db == "" && db.DefValue != "" {
			return errors.New("--db is empty")
		}
	}
	if a.threads < 0 || a.threads > 1024 {
		return fmt.Errorf("--threads must be from 1 to 1024, not %d", a.threads)
	} else if a.threads > 0 {
		runtime.GOMAXPROCS(a.threads)
	}
	a.threads = runtime.GOMAXPROCS(0)
	err = errors.Join(err, missingFlags(command))
	a.started = err == nil
	return err
}

// inParallel calls do for each index below n, and gives each thread an equal run of them.
func inParallel(threads, n int, do func(i int)) {
	var running sync.WaitGroup
	for thread := range threads {
		running.Go(func() {
			for i := thread * n / threads; i < (thread+1)*n/threads; i++ {
				do(i)
			}
		})
	}
	running.Wait()
}
