package cli

import (
	"context"

	"github.com/adloop/adloop/internal/store"
	"github.com/adloop/adloop/internal/web"
)

func (a *app) newConsole(context.Context, *web.Config, *serveFlags) error { return nil }

func (a *app) offerSetup(context.Context, *store.Store, string) error { return nil }
