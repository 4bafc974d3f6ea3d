package cli

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/learn"
	"github.com/adloop/adloop/internal/store"
)

func (a *app) exportFinetuneCommand(f *exportFlags) *cobra.Command {
	var task string
	var holdout float64
	command := &cobra.Command{
		Use: "finetune", Short: "Write reviewers' verdicts as JSON Lines for supervised fine-tuning", Args: arguments(0, 0),
		Long: "Write reviewers' verdicts as JSON Lines for supervised fine-tuning.\n\n" +
			"A judge is never tested on labels that have been exported for one. Keep some back with --holdout, or wait for new reviews.",
		RunE: func(command *cobra.Command, _ []string) error {
			ctx := command.Context()
			if task != "judge" && task != "writer" {
				return ad.Errorf(ad.Invalid, "--task must be judge or writer, not %q", task)
			} else if !(holdout >= 0 && holdout < 1) {
				return ad.Errorf(ad.Invalid, "--holdout must be from 0 to below 1, not %g", holdout)
			}
			return exportLines(ctx, a, f, func(db *store.Store, verdicts []learn.Verdict) ([]learn.Lesson, error) {
				if verdicts = learn.KeepBack(verdicts, holdout); task == "writer" {
					return learn.WriterLessons(verdicts), nil
				}
				return learn.JudgeLessons(verdicts), learn.NoteExported(ctx, db, verdicts)
			})
		},
	}
	command.Flags().StringVar(&task, "task", "judge", "what the model is to learn: judge, for --judge-model, or writer, for --llm-model")
	command.Flags().Float64Var(&holdout, "holdout", 0, "the `share` of the ads to keep back, on which a judge can be tested at once")
	return command
}

func (a *app) exportPreferencesCommand(f *exportFlags) *cobra.Command {
	return &cobra.Command{
		Use: "preferences", Short: "Write pairs of an approved and a rejected ad as JSON Lines for DPO", Args: arguments(0, 0),
		RunE: func(command *cobra.Command, _ []string) error {
			return exportLines(command.Context(), a, f, func(_ *store.Store, verdicts []learn.Verdict) ([]learn.Preference, error) {
				return learn.Preferences(verdicts), nil
			})
		},
	}
}

// exportLines writes what derive makes of the verdicts, one JSON object a line.
func exportLines[Line any](ctx context.Context, a *app, f *exportFlags, derive func(*store.Store, []learn.Verdict) ([]Line, error)) error {
	format, _ := formatOf(f.out)
	if named := strings.ToLower(f.out); format == "csv" && !strings.Contains(named, ".csv") {
		format = "jsonl"
	}
	if format = strings.ToLower(cmp.Or(f.format, format)); format != "jsonl" {
		return ad.Errorf(ad.Invalid, "trainers read JSON Lines, so this is written only as jsonl, not %s", format)
	}
	return f.write(ctx, a, format, func(db *store.Store) (int, error) {
		verdicts, err := learn.Verdicts(ctx, db)
		if err != nil {
			return 0, err
		}
		lines, err := derive(db, verdicts)
		if err != nil {
			return 0, err
		} else if len(lines) == 0 {
			a.warn("The %s give nothing to write.", count(len(verdicts), "reviewed ad"))
		}
		return len(lines), a.writeZipped(f.out, func(w io.Writer) error {
			buffered := bufio.NewWriter(w)
			encoder := json.NewEncoder(buffered)
			encoder.SetEscapeHTML(false)
			for _, line := range lines {
				if err := encoder.Encode(line); err != nil {
					return err
				}
			}
			return buffered.Flush()
		})
	})
}
