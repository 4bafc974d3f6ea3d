package cli

import (
	"context"
	"os"
	"strings"

	"github.com/adloop/adloop/internal/store"
	"github.com/adloop/adloop/internal/web"
)

// withoutPasswords is for messages that quote the command line, where a Postgres URL may stand in any place.
func withoutPasswords(message string) string {
	for _, arg := range os.Args[1:] {
		if at := strings.Index(strings.ToLower(arg), "postgres"); at >= 0 {
			message = strings.ReplaceAll(message, arg[at:], store.Name(arg[at:]))
		}
	}
	return message
}

// maintainStore is a server's background work on Postgres.
func maintainStore(config web.Config) func(context.Context) {
	return func(ctx context.Context) {
		config.Store.Maintain(ctx, func(err error) { config.Log.Error("making partitions or indexing vectors failed", "error", err) })
	}
}
