package cli

import "github.com/spf13/cobra"

func (a *app) evaluateCommand() *cobra.Command { return &cobra.Command{Use: "evaluate", Hidden: true} }
