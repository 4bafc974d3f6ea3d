package cli

import (
	"github.com/spf13/cobra"

	"github.com/adloop/adloop/internal/store"
)

func (a *app) eraseCommand() *cobra.Command {
	return withDB(&cobra.Command{
		Use: "erase USER_ID...", Short: "Forget some users, in the database and in the archives", Args: arguments(1, 1<<30),
		RunE: func(command *cobra.Command, ids []string) error {
			return a.changing(command.Context(), store.Options{}, func(db *store.Store) error {
				erased, err := db.Erase(command.Context(), ids)
				if err != nil {
					return err
				}
				return a.print(erased, func(s sheet) {
					s.line("Took the user out of %s in the database and %d in archives, and deleted %s.",
						count(erased.Decisions, "decision"), erased.ArchivedDecisions, count(erased.OtherRows, "other row"))
				})
			})
		},
	})
}

func (a *app) compactCommand() *cobra.Command {
	return withDB(&cobra.Command{
		Use: "compact", Short: "Rewrite a SQLite file without its free space; a server cannot log meanwhile", Args: arguments(0, 0),
		RunE: func(command *cobra.Command, _ []string) error {
			return a.reading(command.Context(), func(db *store.Store) error {
				if err := db.Compact(command.Context()); err != nil {
					return err
				}
				return a.print(map[string]bool{"compacted": true}, func(s sheet) { s.line("Compacted %s.", a.db) })
			})
		},
	})
}
