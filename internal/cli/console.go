package cli

import (
	"context"
	"strings"
	"time"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/console"
	"github.com/adloop/adloop/internal/store"
	"github.com/adloop/adloop/internal/web"
)

func (a *app) newConsole(ctx context.Context, config *web.Config, f *serveFlags) {
	c := console.Config{
		Engine: config.Engine, Store: config.Store, BaseURL: config.BaseURL, ClientAddress: config.ClientAddress,
		Snippet: web.Snippet, OrderSnippet: web.ConversionSnippet, Results: a.consoleResults(config, f),
		Stopping: ctx, Version: config.Version, Log: config.Log,
	}
	if f.openConsole {
		c.OpenAs = &ad.Member{Name: "Demo", Role: ad.Admin, Reviewer: "demo"}
	}
	config.Console = console.New(c)
}

// offerSetup prints the link that makes the first admin. Once any person or key is one, logs must not hold such a link.
func (a *app) offerSetup(ctx context.Context, db *store.Store, baseURL string) error {
	unclaimed, err := db.Unclaimed(ctx)
	if err != nil || !unclaimed {
		return err
	}
	secret, invitation := ad.NewInvitation(time.Now())
	if err := db.OfferSetup(ctx, invitation); err != nil {
		return err
	}
	baseURL = strings.NewReplacer("//[::]:", "//localhost:", "//0.0.0.0:", "//localhost:").Replace(baseURL) // browsers refuse those two
	a.warn("There is no admin yet. To become the first, open this link, which works once:\n  %s", console.InvitationLink(baseURL, secret))
	return nil
}
