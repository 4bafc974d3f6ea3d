package cli

import "github.com/spf13/cobra"

func (a *app) attributeCommand() *cobra.Command { return &cobra.Command{Use: "attribute", Hidden: true} }
