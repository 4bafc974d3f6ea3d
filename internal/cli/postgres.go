package cli

import (
	"context"
	"os"
	"regexp"
	"strings"

	"github.com/adloop/adloop/internal/store"
	"github.com/adloop/adloop/internal/web"
)

var urlPassword = regexp.MustCompile(`://[^:]*(:.+@)`)

// withoutPasswords is for messages that quote the command line, where a Postgres URL may stand in any place.
func withoutPasswords(message string) string {
	for _, arg := range os.Args[1:] {
		if at := strings.Index(strings.ToLower(arg), "postgres"); at >= 0 {
			message = strings.ReplaceAll(message, arg[at:], store.Name(arg[at:]))
			if secret := urlPassword.FindStringSubmatch(arg[at:]); secret != nil { // a URL that was taken for a path may be quoted in part
				message = strings.ReplaceAll(message, secret[1], "@")
			}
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
