package cli

import (
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/learn"
	"github.com/adloop/adloop/internal/store"
)

type learnFlags struct {
	calls    int
	language languageFlags
}

func (a *app) learnCommand() *cobra.Command {
	var f learnFlags
	command := &cobra.Command{
		Use: "learn [safety|quality|clicks|weights|prompts]...", Short: "Retrain models now, and promote those that beat the live ones",
		Long: "Retrain models now, and promote those that beat the live ones.\n\n" +
			"The language models are those that the server last ran with, unless flags name others.",
		RunE: func(command *cobra.Command, args []string) error { return a.learn(command, args, &f) },
	}
	command.Flags().IntVar(&f.calls, "calls", learn.DefaultCalls, "the most calls to a language model that compiling the prompts makes")
	f.language.register(command)
	return withDB(command)
}

func (a *app) learner(db *store.Store) learn.Learner {
	return learn.Learner{Store: db, Seed: a.seed, Now: time.Now}
}

func (a *app) learn(command *cobra.Command, args []string, f *learnFlags) error {
	if f.calls < learn.FewestCalls {
		return ad.Errorf(ad.Invalid, "--calls must be at least %d, not %d", learn.FewestCalls, f.calls)
	}
	loops := ad.Loops
	if len(args) > 0 {
		loops = make([]ad.Loop, len(args))
	}
	for i, name := range args {
		var err error
		if loops[i], err = ad.ParseLoop(name); err != nil {
			return err
		}
	}
	paceCollector(struct{}{})
	return a.changing(command.Context(), store.Options{}, func(db *store.Store) (err error) {
		learner, runs := a.learner(db), make([]ad.Run, len(loops))
		if learner.Language, err = f.language.forCommand(command.Context(), db); err != nil {
			return err
		}
		for i, loop := range loops {
			var finish func()
			learner.Calls = f.calls
			learner.Waits = func(loop ad.Loop) { a.warn("The %s loop is running already; waiting for it.", loop) }
			learner.Progress, finish = a.progress(string(loop))
			runs[i], err = learner.Run(command.Context(), loop)
			if finish(); err != nil && loop == ad.PromptsLoop {
				a.warn("The answers so far are kept, and adloop learn prompts goes on from them.")
			}
			if err != nil {
				return err
			}
		}
		return a.print(map[string]any{"runs": runs}, func(s sheet) {
			s.row("LOOP", "VERSION", "PROMOTED", "REASON")
			for _, run := range runs {
				version := "-"
				if run.Version > 0 {
					version = strconv.Itoa(run.Version)
				}
				s.row(run.Loop, version, run.Promoted, run.Reason)
			}
		})
	})
}
