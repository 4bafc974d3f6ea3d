package cli

import (
	"cmp"
	"context"
	"encoding"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/artifact"
	"github.com/adloop/adloop/internal/creative"
	"github.com/adloop/adloop/internal/learn"
	"github.com/adloop/adloop/internal/model"
	"github.com/adloop/adloop/internal/store"
)

// A modelAction works on the version that the arguments LOOP [VERSION] name, by default the live one.
type modelAction func(context.Context, *store.Store, ad.Model) error

func (a *app) modelsCommand() *cobra.Command {
	onModel := func(use, short string, most int, action modelAction) *cobra.Command {
		return &cobra.Command{Use: use, Short: short, Args: arguments(1, most), RunE: func(command *cobra.Command, args []string) error {
			return a.changing(command.Context(), store.Options{}, func(db *store.Store) error {
				m, err := findModel(command.Context(), db, args)
				if err != nil {
					return err
				}
				return action(command.Context(), db, m)
			})
		}}
	}
	setLive := func(pinned bool) modelAction {
		return func(ctx context.Context, db *store.Store, m ad.Model) error {
			return a.showLive(ctx, db, m.Loop, db.SetLive(ctx, m.Loop, m.Version, pinned))
		}
	}
	var out string
	export := onModel("export LOOP [VERSION]", "Write a version, by default the live one, to a file", 2,
		func(_ context.Context, _ *store.Store, m ad.Model) error { return a.exportModel(m, out) })
	export.Flags().StringVar(&out, "out", "", "the `file` to write (default the artifact's name, such as perf_model_v3.bin)")

	return withDB(group("models", "List, move and choose the versions of the learned models",
		&cobra.Command{Use: "list", Short: "List the versions, with why each was or was not promoted", Args: arguments(0, 0), RunE: a.listModels},
		export,
		&cobra.Command{Use: "import FILE", Short: "Add a model file as a new version; pin makes it live", Args: arguments(1, 1), RunE: a.importModel},
		onModel("pin LOOP [VERSION]", "Make a version live, and keep it so until it is unpinned", 2, setLive(true)),
		onModel("unpin LOOP", "Let better versions replace the live one again", 1, setLive(false)),
		onModel("trial prompts VERSION", "Let a prompt program write a fifth of new drafts until reviewers decide; the live version ends a trial", 2, a.startTrial),
		onModel("rollback LOOP", "Return to the version that was live before", 1, func(ctx context.Context, db *store.Store, m ad.Model) error {
			return a.showLive(ctx, db, m.Loop, db.Rollback(ctx, m.Loop))
		}),
	))
}

func findModel(ctx context.Context, db *store.Store, args []string) (ad.Model, error) {
	loop, err := ad.ParseLoop(args[0])
	if err != nil {
		return ad.Model{}, err
	} else if len(args) == 1 {
		return db.LiveModel(ctx, loop)
	}
	version, err := strconv.Atoi(strings.TrimPrefix(args[1], "v"))
	if err != nil {
		return ad.Model{}, ad.Errorf(ad.Invalid, "%q is not a version such as 3", args[1])
	}
	return db.Model(ctx, loop, version)
}

type modelVersion struct {
	Loop       ad.Loop `json:"loop"`
	Version    int     `json:"version"`
	Live       bool    `json:"live"`
	Pinned     bool    `json:"pinned"`
	Challenger bool    `json:"challenger"`
	File       string  `json:"file"`
	Run        *ad.Run `json:"run,omitempty"` // that made it
}

func describeModel(m ad.Model) modelVersion {
	return modelVersion{Loop: m.Loop, Version: m.Version, Live: m.Live, Pinned: m.Pinned, Challenger: m.Challenger, File: m.Loop.FileName(m.Version)}
}

func (m modelVersion) state() string {
	switch {
	case m.Pinned:
		return "live, pinned"
	case m.Live:
		return "live"
	case m.Challenger:
		return "on trial"
	}
	return "-"
}

func (a *app) showLive(ctx context.Context, db *store.Store, loop ad.Loop, changeErr error) error {
	live, err := db.LiveModel(ctx, loop)
	if err = cmp.Or(changeErr, err); err != nil {
		return err
	}
	m := describeModel(live)
	return a.print(m, func(s sheet) { s.line("Version %d of the %s model is %s.", m.Version, m.Loop, m.state()) })
}

func (a *app) startTrial(ctx context.Context, db *store.Store, m ad.Model) error {
	run, err := a.learner(db).StartTrial(ctx, m)
	if err != nil {
		return err
	}
	return a.print(run, func(s sheet) { s.line("Version %d: %s.", run.Version, run.Reason) })
}

func (a *app) listModels(command *cobra.Command, _ []string) error {
	ctx := command.Context()
	return a.reading(ctx, func(db *store.Store) error {
		models, err := db.Models(ctx)
		if err != nil {
			return err
		}
		runs := map[ad.Loop][]ad.Run{}
		for _, loop := range ad.Loops {
			if runs[loop], err = db.Runs(ctx, loop, 100_000); err != nil {
				return err
			}
		}
		versions := make([]modelVersion, len(models))
		for i, m := range models {
			versions[i] = describeModel(m)
			if at := slices.IndexFunc(runs[m.Loop], func(r ad.Run) bool { return r.Version == m.Version }); at >= 0 && m.Version > 0 {
				versions[i].Run = &runs[m.Loop][at]
			}
		}
		return a.print(map[string]any{"models": versions}, func(s sheet) {
			s.row("LOOP", "VERSION", "STATE", "MADE", "NOTE")
			for _, m := range versions {
				if m.Run == nil {
					s.row(m.Loop, m.Version, m.state(), "-", "built in")
				} else {
					s.row(m.Loop, m.Version, m.state(), m.Run.At.Format(time.DateTime), m.Run.Reason)
				}
			}
		})
	})
}

func (a *app) exportModel(m ad.Model, path string) (err error) {
	if m.Version == 0 {
		builtin := map[ad.Loop]encoding.BinaryMarshaler{
			ad.SafetyLoop: model.BuiltinSafety(), ad.WeightsLoop: (*model.Weights)(nil), ad.PromptsLoop: creative.BuiltinProgram(),
		}[m.Loop]
		if builtin == nil {
			return ad.Errorf(ad.NotFound, "version 0 of the %s model has learned nothing, so it has no file", m.Loop)
		}
		if m.Artifact, err = builtin.MarshalBinary(); err != nil {
			return err
		}
	}
	described := describeModel(m)
	described.File = cmp.Or(path, described.File)
	if err := a.checkOutput("--out", described.File); err != nil {
		return err
	}
	if err := a.writeOutput(described.File, func(w io.Writer) error {
		_, err := w.Write(m.Artifact)
		return err
	}); err != nil || path == "-" {
		return err
	}
	return a.print(described, func(s sheet) { s.line("Wrote %s.", described.File) })
}

func (a *app) importModel(command *cobra.Command, args []string) error {
	file, name, err := openInput(command.Context(), args[0])
	if err != nil {
		return err
	}
	defer file.Close() //nolint:errcheck // it was only read
	content, err := artifact.Read(file)
	if err != nil {
		return ad.Errorf(ad.Invalid, "%v", err)
	}
	loop, content, err := learn.Identify(content)
	if err != nil {
		return ad.Errorf(ad.Invalid, "%s: %v", name, err)
	}
	return withStore(command.Context(), a.db, store.Options{Create: true}, func(db *store.Store) error {
		run, err := a.learner(db).Import(command.Context(), loop, content)
		if err != nil {
			return err
		}
		return a.print(describeModel(ad.Model{Loop: loop, Version: run.Version}), func(s sheet) {
			s.line("Added version %d of the %s model. To serve it: adloop models pin %[2]s %[1]d", run.Version, loop)
			if loop == ad.PromptsLoop {
				s.line("To let reviewers decide: adloop models trial prompts %d", run.Version)
			}
		})
	})
}
