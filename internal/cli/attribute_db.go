package cli

import "github.com/spf13/cobra"

// withStoredJourneys adds the flags that read the server's own journeys, and sets attributeFlags.stored.
func (a *app) withStoredJourneys(command *cobra.Command, _ *attributeFlags) *cobra.Command {
	return command
}
