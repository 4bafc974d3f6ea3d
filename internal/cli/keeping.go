package cli

import (
	"context"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/adloop/adloop/internal/web"
)

type keepingFlags struct{}

func (*keepingFlags) register(*pflag.FlagSet) {}

func (*keepingFlags) start(*web.Config) (background func(context.Context), err error) {
	return nil, nil
}

func (a *app) keepingCommands() []*cobra.Command { return nil }
