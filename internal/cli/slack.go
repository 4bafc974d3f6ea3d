package cli

import (
	"context"

	"github.com/spf13/pflag"

	"github.com/adloop/adloop/internal/web"
)

type slackFlags struct{}

func (f *slackFlags) register(*pflag.FlagSet) {}

// check refuses settings that cannot work, before the server starts.
func (f *slackFlags) check() error { return nil }

// connect gives config, which has its engine, store and log, the handler of Slack's requests.
// It returns the work to run until the context ends, or nil if Slack is not set up.
func (f *slackFlags) connect(*web.Config) func(context.Context) { return nil }
