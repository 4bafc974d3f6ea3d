package cli

import (
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/adloop/adloop/attribution"
	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/engine"
)

var completionScripts = map[string]func(*cobra.Command, io.Writer) error{
	"bash":       func(root *cobra.Command, w io.Writer) error { return root.GenBashCompletionV2(w, true) },
	"fish":       func(root *cobra.Command, w io.Writer) error { return root.GenFishCompletion(w, true) },
	"powershell": (*cobra.Command).GenPowerShellCompletionWithDesc,
	"zsh":        (*cobra.Command).GenZshCompletion,
}

func (a *app) completionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "completion bash|zsh|fish|powershell", Short: "Print a script with which the shell completes commands, flags and values", Args: arguments(1, 1),
		RunE: func(command *cobra.Command, args []string) error {
			write, known := completionScripts[strings.ToLower(args[0])]
			if !known {
				return ad.Errorf(ad.Invalid, "there is no script for %.80q; choose bash, zsh, fish or powershell", args[0])
			}
			return write(command.Root(), a.stdout)
		},
	}
}

func spelled[S ~string](values ...S) (names []string) {
	for _, value := range values {
		names = append(names, string(value))
	}
	return names
}

// flagValues returns the fixed sets, under "--flag" for any command or "path --flag" for one.
func flagValues() map[string][]string {
	var categories []string
	for c := range ad.NumCategories {
		categories = append(categories, c.String())
	}
	serving := []string{"uniform", "epsilon-greedy", "softmax", "ucb1", "thompson"}
	return map[string][]string{
		"--channels":        slices.Sorted(maps.Keys(ownChannels)),
		"--date-order":      {"dmy", "mdy"},
		"--format":          {"csv", "jsonl", "parquet"},
		"--llm-token-field": {"max_tokens", "max_completion_tokens"},
		"--policy":          serving,

		"attribute --credit":      {"shapley", "attention"},
		"attribute --model":       append(modelNames(new(app).attributionModels(new(pflag.FlagSet))), "all"),
		"attribute --simulate":    attribution.Scenarios,
		"ctr train --model":       {"logistic", "fm", "c45"},
		"ctr train --prune":       {"smooth", "classic", "none"},
		"evaluate --reward":       spelled(engine.ClickReward, engine.ConversionReward, engine.ValueReward),
		"export decisions --with": columnNames(extraDecisionColumns),
		"export finetune --task":  {"judge", "writer"},
		"keys create --role":      spelled(ad.Admin, ad.Server, ad.Reviewer, ad.Viewer),
		"people invite --role":    spelled(ad.Admin, ad.Reviewer, ad.Viewer),
		"recommend --prior":       {"empirical"},
		"screen --block":          categories,
		"simulate --policy": slices.Concat(serving,
			[]string{"annealed-epsilon-greedy", "annealed-softmax", "ucb2", "exp3", "hedge", "gaussian-thompson", "discounted-thompson"}),
	}
}

var (
	completeFile    = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)
	completeFolder  = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	completeNothing = cobra.NoFileCompletions
)

// completeFrom offers the values that begin as the word does. In a list, the word starts after the last comma.
func completeFrom(values []string, list bool) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) (matches []string, _ cobra.ShellCompDirective) {
		before := ""
		if list {
			before = typed[:strings.LastIndex(typed, ",")+1]
		}
		for _, value := range values {
			if strings.HasPrefix(before+value, typed) {
				matches = append(matches, before+value)
			}
		}
		return matches, cobra.ShellCompDirectiveNoFileComp
	}
}

func attachCompletion(root *cobra.Command) {
	values := flagValues()
	eachCommand(root, func(command *cobra.Command) {
		if !command.HasAvailableSubCommands() {
			command.ValidArgsFunction = completeArgument
		}
		register := func(f *pflag.Flag) {
			_ = command.RegisterFlagCompletionFunc(f.Name, flagCompletion(command, f, values)) // each flag is met once
		}
		command.Flags().VisitAll(register)
		command.PersistentFlags().VisitAll(register)
	})
}

// flagCompletion goes by the flag's fixed set, or else by what its help calls the value.
func flagCompletion(command *cobra.Command, f *pflag.Flag, values map[string][]string) cobra.CompletionFunc {
	for _, key := range []string{pathOf(command) + " --" + f.Name, "--" + f.Name} {
		if set, ok := values[key]; ok {
			return completeFrom(set, f.Value.Type() == "stringSlice")
		}
	}
	switch name, _ := pflag.UnquoteUsage(f); {
	case name == "file" || name == "database" || pathOf(command) == "generate" && f.Name == "article":
		return completeFile
	case name == "folder":
		return completeFolder
	}
	return completeNothing
}

// completeArgument goes by the word that stands for the argument in the command's synopsis.
func completeArgument(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	words, _, _ := strings.Cut(command.Use, " --")
	places, place := strings.Fields(words)[1:], ""
	if len(args) < len(places) {
		place = places[len(args)]
	} else if strings.HasSuffix(words, "...") {
		place = places[len(places)-1]
	}
	var values []string
	switch place = strings.Trim(place, "[]."); place {
	case "FILE", "MODEL":
		return completeFile(command, args, typed)
	case "LOOP":
		values = spelled(ad.Loops...)
	case "KIND":
		values = sampleNames()
	case "COMMAND":
		if about, _, err := command.Root().Find(args); err == nil {
			for _, below := range about.Commands() {
				if below.IsAvailableCommand() {
					values = append(values, below.Name())
				}
			}
		}
	default:
		values = slices.DeleteFunc(strings.Split(place, "|"), func(word string) bool { return word == strings.ToUpper(word) })
	}
	return completeFrom(values, false)(command, args, typed)
}
