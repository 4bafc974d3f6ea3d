package cli

import (
	"cmp"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/store"
)

var errBackupStream = ad.Errorf(ad.Invalid, "a backup is a file, not a stream, since it is read twice")

func (a *app) backupCommand() *cobra.Command {
	var verify, withoutArchives bool
	command := &cobra.Command{
		Use: "backup FILE", Short: "Copy everything, keys included, to one file, even while serving", Args: arguments(1, 1),
		RunE: func(command *cobra.Command, args []string) (err error) {
			var b store.Backup
			did := "Wrote and verified"
			switch {
			case isStdout(args[0]):
				return errBackupStream
			case verify:
				did = "Verified"
				b, err = store.VerifyBackup(command.Context(), args[0])
			default:
				if err := a.checkOutput("the backup", args[0]); err != nil {
					return err
				}
				progress, finish := a.progress("backing up")
				b, err = store.WriteBackup(command.Context(), a.db, args[0], store.BackupOptions{
					WithoutArchives: withoutArchives, ArchiveFolder: archiveOverride(), Now: time.Now(), Progress: progress,
				})
				finish()
			}
			if err != nil {
				return err
			}
			return a.print(b, func(s sheet) { s.line("%s %s: %s.", did, args[0], describeBackup(b)) })
		},
	}
	command.Flags().BoolVar(&verify, "verify", false, "only read FILE and say whether it is whole")
	command.Flags().BoolVar(&withoutArchives, "without-archives", false, "leave out the archives, which you then copy yourself")
	return withDB(command)
}

func describeBackup(b store.Backup) string {
	var rows int64
	for _, n := range b.Rows {
		rows += n
	}
	text := fmt.Sprintf("%s in %s", count(b.Rows["decisions"], "decision"), count(rows, "row"))
	if b.Archives > 0 {
		text += ", and " + count(b.Archives, "archive")
	} else if b.ArchivesLeftOut > 0 {
		text += ", without " + count(b.ArchivesLeftOut, "archive")
	}
	return text + ", as of " + b.MadeAt.Format(time.DateTime) + " UTC"
}

func (a *app) restoreCommand() *cobra.Command {
	var folder string
	command := &cobra.Command{
		Use: "restore FILE", Short: "Make a new database, SQLite or Postgres, of a backup", Args: arguments(1, 1),
		RunE: func(command *cobra.Command, args []string) error {
			if isStdout(args[0]) {
				return errBackupStream
			}
			progress, finish := a.progress("restoring")
			b, archives, err := store.Restore(command.Context(), args[0], a.db, store.RestoreOptions{ArchiveFolder: cmp.Or(folder, archiveOverride()), Progress: progress})
			if finish(); err != nil {
				return err
			}
			if b.ArchivesLeftOut > 0 && archives == "" {
				a.warn("The backup has no archives. Name their folder with: adloop archive --archive-dir FOLDER")
			} else if b.ArchivesLeftOut > 0 {
				a.warn("The backup has no archives. They belong in %s.", archives)
			}
			return a.print(b, func(s sheet) { s.line("Restored %s: %s.", store.Name(a.db), describeBackup(b)) })
		},
	}
	archiveFolderFlag(command.Flags(), &folder)
	return withDB(command)
}
