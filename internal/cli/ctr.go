package cli

import "github.com/spf13/cobra"

func (a *app) ctrCommand() *cobra.Command { return &cobra.Command{Use: "ctr", Hidden: true} }
