package cli

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"
)

const manualURL = "https://github.com/adloop/adloop/blob/main/docs/"

// A guide is what help says of a command beyond its own description and flags.
type guide struct {
	page     string   // of the manual; a subcommand's default is its parent's
	example  string   // lines that work as they are, in a folder that has the sample database
	mistaken []string // what people may type in place of the command's name
}

const usageTemplate = `Usage:
  {{if .HasAvailableSubCommands}}{{.CommandPath}} COMMAND{{else}}{{.UseLine}}{{end}}
{{- range $group := .Groups}}

{{.Title}}:{{range $.Commands}}{{if eq .GroupID $group.ID}}
  {{rpad .Name .NamePadding}}  {{.Short}}{{end}}{{end}}
{{- else}}{{if .HasAvailableSubCommands}}

Commands:{{range .Commands}}{{if .IsAvailableCommand}}
  {{rpad .Name .NamePadding}}  {{.Short}}{{end}}{{end}}{{end}}
{{- end}}

Examples:
{{.Example}}

Flags:
{{.LocalFlags.FlagUsagesWrapped terminalWidth | trimTrailingWhitespaces}}
{{- if .HasAvailableInheritedFlags}}

Common flags:
{{.InheritedFlags.FlagUsagesWrapped terminalWidth | trimTrailingWhitespaces}}
{{- end}}
{{if .HasAvailableSubCommands}}
Run '{{.CommandPath}} COMMAND --help' for a command's flags and examples.{{end}}
Manual: ` + manualURL + `{{.Annotations.page}}
`

func init() {
	cobra.EnableCommandSorting = false // they are added in the order of their use
	cobra.AddTemplateFunc("terminalWidth", func() int {
		width, _, _ := term.GetSize(int(os.Stdout.Fd()))
		return max(width-1, 0) // 0, off a terminal, wraps nothing
	})
}

// addSection adds commands that help lists under one title.
func addSection(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, command := range commands {
		command.GroupID = title
		root.AddCommand(command)
	}
}

// pathOf returns a command's words without the program's name, as in "keys create".
func pathOf(command *cobra.Command) string {
	return strings.TrimSpace(strings.TrimPrefix(command.CommandPath(), command.Root().Name()))
}

// eachCommand visits a command, and then those below it that are not hidden.
func eachCommand(command *cobra.Command, visit func(*cobra.Command)) {
	visit(command)
	for _, below := range command.Commands() {
		if !below.Hidden {
			eachCommand(below, visit)
		}
	}
}

func attachHelp(root *cobra.Command) {
	root.SetUsageTemplate(usageTemplate)
	root.SetFlagErrorFunc(suggestFlag)
	eachCommand(root, func(command *cobra.Command) {
		g := guides[pathOf(command)]
		if g.page == "" && command.HasParent() {
			g.page = command.Parent().Annotations["page"]
		}
		if g.example != "" {
			command.Example = "  " + strings.ReplaceAll(g.example, "\n", "\n  ")
		}
		command.Annotations, command.SuggestFor = map[string]string{"page": g.page}, g.mistaken
	})
}

// helpCommand stands in for cobra's, which succeeds for a command that does not exist.
func helpCommand(root *cobra.Command) *cobra.Command {
	var about *cobra.Command
	help := &cobra.Command{
		Use: "help [COMMAND]...", Short: "Show a command's flags and examples",
		Args: func(_ *cobra.Command, args []string) (err error) {
			if about, args, err = root.Find(args); err == nil && len(args) > 0 {
				err = fmt.Errorf("unknown command %q for %q", args[0], about.CommandPath())
			}
			return err
		},
		RunE: func(*cobra.Command, []string) error {
			about.InitDefaultHelpFlag()
			about.InitDefaultVersionFlag()
			return about.Help()
		},
	}
	root.SetHelpCommand(help)
	return help
}
