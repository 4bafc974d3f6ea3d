package cli

import (
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/store"
)

func (a *app) keysCommand() *cobra.Command {
	var role, name string
	create := &cobra.Command{
		Use: "create --role admin|server|reviewer|viewer", Short: "Make a key and print it, this once", Args: arguments(0, 0),
		RunE: func(command *cobra.Command, _ []string) error {
			return a.createKey(command, ad.Role(strings.ToLower(role)), name)
		},
	}
	create.Flags().StringVar(&role, "role", "", "admin does everything, server decides and posts events, reviewer judges candidates, viewer reads reports")
	create.Flags().StringVar(&name, "name", "", "a note of who holds the key")
	_ = create.MarkFlagRequired("role") // it exists
	return withDB(group("keys", "Make, list and revoke API keys", create,
		&cobra.Command{Use: "list", Short: "List the keys, without their secrets", Args: arguments(0, 0), RunE: a.listKeys},
		&cobra.Command{Use: "revoke ID", Short: "Revoke a key, given its id or the key itself", Args: arguments(1, 1), RunE: a.revokeKey},
	))
}

func (a *app) createKey(command *cobra.Command, role ad.Role, name string) error {
	secret, key, err := ad.NewKey(role, name, time.Now())
	if err != nil {
		return err
	}
	return withStore(command.Context(), a.db, store.Options{Create: true}, func(db *store.Store) error {
		if err := db.AddKey(command.Context(), key); err != nil {
			return err
		}
		return a.print(struct {
			Secret string `json:"key"`
			ad.Key
		}{secret, key}, func(s sheet) {
			s.row(secret)
			a.warn("Made %s key %s. Only its hash is stored, so it cannot be shown again.", key.Role, key.ID)
		})
	})
}

func (a *app) listKeys(command *cobra.Command, _ []string) error {
	return a.reading(command.Context(), func(db *store.Store) error {
		keys, err := db.Keys(command.Context())
		if err != nil {
			return err
		}
		return a.print(map[string]any{"keys": keys}, func(s sheet) {
			s.row("ID", "ROLE", "CREATED", "REVOKED", "NAME")
			for _, k := range keys {
				s.row(k.ID, k.Role, k.CreatedAt.Format(time.DateTime), k.Revoked, k.Name)
			}
		})
	})
}

func (a *app) revokeKey(command *cobra.Command, args []string) error {
	id := ad.KeyID(args[0])
	return a.changing(command.Context(), store.Options{}, func(db *store.Store) error {
		if err := db.RevokeKey(command.Context(), id); err != nil {
			return err
		}
		return a.print(map[string]any{"id": id, "revoked": true}, func(s sheet) { s.line("Revoked key %s.", id) })
	})
}
