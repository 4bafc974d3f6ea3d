package cli

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/learn"
	"github.com/adloop/adloop/internal/store"
)

func archiveFolderFlag(flags *pflag.FlagSet, folder *string) {
	flags.StringVar(folder, "archive-dir", "", "the `folder` for archives, which the database remembers (default, on SQLite, its file's name and -archive)")
}

func (a *app) archiveCommand() *cobra.Command {
	var olderThan age
	var before, folder string
	var lost []string
	command := &cobra.Command{
		Use: "archive --older-than 90d", Short: "Move old decisions to Parquet files, and keep their totals", Args: arguments(0, 0),
		RunE: func(command *cobra.Command, _ []string) error {
			ctx, now, aged := command.Context(), time.Now(), command.Flags().Changed("older-than")
			cutoff, err := parseTime("--before", before)
			if aged {
				cutoff = now.Add(-time.Duration(olderThan))
			}
			if len(lost) > 0 && (aged || before+folder != "") {
				return ad.Errorf(ad.Invalid, "--forget goes with no other flag of archive")
			} else if len(lost) > 0 {
				return a.reading(ctx, func(db *store.Store) error { return a.forgetArchives(ctx, db, lost) })
			} else if aged && before != "" || !aged && before == "" && folder == "" {
				return ad.Errorf(ad.Invalid, "give either --older-than, as in 90d, or --before, as in %s", now.AddDate(0, -3, 0).Format(time.DateOnly))
			} else if cutoff.After(now) {
				return ad.Errorf(ad.Invalid, "--before %s has not come yet", before)
			} else if err != nil {
				return err
			}
			paceCollector(struct{}{})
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
	command.Flags().StringSliceVar(&lost, "forget", nil, "give up these `files`, which are lost or deleted, so that the rest can be read")
	archiveFolderFlag(command.Flags(), &folder)
	return withDB(command)
}

// useArchiveFolder records a folder that the command line names. One from the environment may be a copy, so it is only offered.
func useArchiveFolder(ctx context.Context, db *store.Store, folder string) error {
	if folder != "" {
		db.UseArchiveFolder(folder)
		return db.SetArchiveFolder(ctx, folder)
	} else if archiveOverride() != "" {
		return db.OfferArchiveFolder(ctx, archiveOverride())
	}
	return nil
}

// stillNeeded returns for how long decisions must stay in the database, and why.
func stillNeeded(ctx context.Context, db *store.Store) (needed time.Duration, why string, err error) {
	window, err := db.RewardWindow(ctx)
	campaigns, campaignsErr := db.Campaigns(ctx)
	if i := slices.IndexFunc(campaigns, (*ad.Campaign).LearnsFromCredit); i >= 0 && window < learn.CreditHorizon {
		return learn.CreditHorizon, "the campaign " + campaigns[i].ID + " learns from their conversions", cmp.Or(err, campaignsErr)
	}
	return window, "their clicks may still come", cmp.Or(err, campaignsErr)
}

func (a *app) archive(ctx context.Context, db *store.Store, before, now time.Time) error {
	needed, why, err := stillNeeded(ctx, db)
	if err != nil {
		return err
	} else if now.Sub(before) < needed {
		a.warn("The decisions of the last %s stay in the database, since %s.", new(age(needed)), why)
		before = now.Add(-needed)
	}
	progress, finish := a.progress("archiving")
	done, err := db.Archive(ctx, before, now, progress)
	if finish(); err != nil {
		return err
	}
	return a.print(done, func(s sheet) {
		s.line("Archived %s to %s in %s.", count(done.Decisions, "decision"), count(len(done.Files), "file"), done.Folder)
	})
}

func (a *app) forgetArchives(ctx context.Context, db *store.Store, names []string) error {
	var lost int64
	for _, name := range names {
		decisions, err := db.ForgetArchive(ctx, name)
		if err != nil {
			return err
		}
		lost += decisions
	}
	return a.print(map[string]any{"decisions": lost, "files": names}, func(s sheet) {
		s.line("Forgot %s with %s. The sums still count them, so adloop check will differ.", count(len(names), "archive"), count(lost, "decision"))
	})
}
