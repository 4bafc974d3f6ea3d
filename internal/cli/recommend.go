package cli

import "github.com/spf13/cobra"

func (a *app) recommendCommand() *cobra.Command {
	return &cobra.Command{Use: "recommend", Hidden: true}
}
