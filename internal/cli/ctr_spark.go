package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/adloop/adloop/internal/ad"
)

// registerSparkFlags adds to ctr train what --spark needs besides itself.
func registerSparkFlags(*cobra.Command, *ctrFlags) {}

// trainOnSpark does on a cluster what trainHere does.
func (a *app) trainOnSpark(context.Context, string, *ctrFlags) (*ctrRun, error) {
	return nil, ad.Errorf(ad.Invalid, "--spark is not built yet")
}
