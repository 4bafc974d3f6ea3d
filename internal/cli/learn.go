package cli

import (
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/learn"
	"github.com/adloop/adloop/internal/store"
)

func (a *app) learnCommand() *cobra.Command {
	return withDB(&cobra.Command{
		Use: "learn [safety|quality|clicks]...", Short: "Retrain models now, and promote those that beat the live ones", RunE: a.learn,
	})
}

func (a *app) learner(db *store.Store) learn.Learner {
	return learn.Learner{Store: db, Seed: a.seed, Now: time.Now}
}

func (a *app) learn(command *cobra.Command, args []string) error {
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
	return a.changing(command.Context(), store.Options{}, func(db *store.Store) (err error) {
		runs := make([]ad.Run, len(loops))
		for i, loop := range loops {
			if runs[i], err = a.learner(db).Run(command.Context(), loop); err != nil {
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
