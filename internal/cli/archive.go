package cli

import (
	"cmp"
	"context"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/store"
)

func archiveFolderFlag(flags *pflag.FlagSet, folder *string) {
	flags.StringVar(folder, "archive-dir", "", "the `folder` for archives, which the database remembers (default, on SQLite, its file's name and -archive)")
	_ = flags.SetAnnotation("archive-dir", fromEnvironment, nil) // it exists
}

// useArchiveFolder records a folder that is named, and makes it this process's.
func useArchiveFolder(ctx context.Context, db *store.Store, folder string) error {
	if folder == "" {
		return nil
	}
	db.UseArchiveFolder(folder)
	return db.SetArchiveFolder(ctx, folder)
}

func (a *app) archiveCommand() *cobra.Command {
	var olderThan age
	var before, folder string
	command := &cobra.Command{
		Use: "archive --older-than 90d", Short: "Move old decisions to Parquet files, and keep their totals", Args: arguments(0, 0),
		RunE: func(command *cobra.Command, _ []string) error {
			ctx, now, aged := command.Context(), time.Now(), command.Flags().Changed("older-than")
			cutoff, err := parseTime("--before", before)
			if aged {
				cutoff = now.Add(-time.Duration(olderThan))
			}
			if aged && before != "" || !aged && before == "" && folder == "" {
				return ad.Errorf(ad.Invalid, "give either --older-than, as in 90d, or --before, as in %s", now.AddDate(0, -3, 0).Format(time.DateOnly))
			} else if cutoff.After(now) {
				return ad.Errorf(ad.Invalid, "--before %s has not come yet", before)
			} else if err != nil {
				return err
			}
			return a.reading(ctx, func(db *store.Store) error {
				if err := useArchiveFolder(ctx, db, folder); err != nil {
					return err
				}
				return a.archive(ctx, db, cutoff, now)
			})
		},
	}
	command.Flags().Var(&olderThan, "older-than", "archive the decisions that are older than this, as in 90d")
	command.Flags().StringVar(&before, "before", "", "archive the decisions before this `time`, as 2027-03-01 or 2027-03-01T12:00:00Z")
	archiveFolderFlag(command.Flags(), &folder)
	return withDB(command)
}

func (a *app) archive(ctx context.Context, db *store.Store, before, now time.Time) error {
	progress, finish := a.progress("archiving")
	done, err := db.Archive(ctx, before, now, progress)
	finish()
	window, windowErr := db.RewardWindow(ctx)
	if err = cmp.Or(err, windowErr); err != nil {
		return err
	} else if done.Decisions > 0 && now.Sub(before) < window {
		a.warn("Some of these decisions may still have been waiting for their events, which no longer count.")
	}
	return a.print(done, func(s sheet) {
		s.line("Archived %s to %s in %s.", count(done.Decisions, "decision"), count(len(done.Files), "file"), done.Folder)
	})
}
