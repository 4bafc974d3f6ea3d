package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/adloop/adloop/internal/store"
)

func (a *app) signingKeysCommand() *cobra.Command {
	kept := age(90 * oneDay)
	rotate := &cobra.Command{
		Use: "rotate", Short: "Sign with a new key; links that are out keep working", Args: arguments(0, 0),
		RunE: func(command *cobra.Command, _ []string) error {
			return a.changeSigningKeys(command.Context(), func(db *store.Store) error {
				return db.RotateSigningKey(command.Context(), time.Now(), time.Duration(kept))
			})
		},
	}
	rotate.Flags().Var(&kept, "keep", "how long the last key's links keep working")
	drop := &cobra.Command{
		Use: "drop ID|all", Short: "End a leaked key's links at once; a new key replaces the one in use", Args: arguments(1, 1),
		RunE: func(command *cobra.Command, args []string) error {
			return a.changeSigningKeys(command.Context(), func(db *store.Store) error { return db.DropSigningKey(command.Context(), time.Now(), args[0]) })
		},
	}
	list := &cobra.Command{
		Use: "list", Short: "List the keys whose links work, without their secrets", Args: arguments(0, 0),
		RunE: func(command *cobra.Command, _ []string) error {
			return a.reading(command.Context(), func(db *store.Store) error { return a.listSigningKeys(command.Context(), db) })
		},
	}
	return withDB(group("signing-keys", "List, rotate and drop the keys that sign event URLs", list, rotate, drop))
}

func (a *app) changeSigningKeys(ctx context.Context, change func(*store.Store) error) error {
	return a.changing(ctx, store.Options{}, func(db *store.Store) error {
		if err := change(db); err != nil {
			return err
		}
		return a.listSigningKeys(ctx, db)
	})
}

func (a *app) listSigningKeys(ctx context.Context, db *store.Store) error {
	keys, err := db.SigningKeys(ctx, time.Now())
	if err != nil {
		return err
	}
	return a.print(map[string]any{"keys": keys}, func(s sheet) {
		s.row("ID", "RETIRED", "LINKS WORK UNTIL")
		for _, k := range keys {
			if k.RetiredAt.IsZero() {
				s.row(k.ID, "in use", "")
			} else {
				s.row(k.ID, k.RetiredAt.Format(time.DateTime), k.ExpiresAt.Format(time.DateTime))
			}
		}
	})
}
