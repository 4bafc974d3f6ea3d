package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// arguments accepts from fewest to most arguments, and otherwise shows how the command is written.
func arguments(fewest, most int) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) < fewest {
			return fmt.Errorf("an argument is missing: %s%s", synopsis(command), forExample(command))
		} else if len(args) > most {
			return fmt.Errorf("the argument %q is one too many: %s", args[most], synopsis(command))
		}
		return nil
	}
}

// group returns a command that only holds others, and refuses to run without one of them.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	var names []string
	for _, c := range commands {
		names = append(names, c.Name())
	}
	parent := &cobra.Command{Use: name, Short: short, Run: func(*cobra.Command, []string) {}}
	parent.Args = func(_ *cobra.Command, args []string) error {
		if len(args) > 0 {
			return fmt.Errorf("%s takes one of %s, not %q", name, strings.Join(names, ", "), args[0])
		}
		return fmt.Errorf("%s takes one of %s", name, strings.Join(names, ", "))
	}
	parent.AddCommand(commands...)
	return parent
}

func synopsis(command *cobra.Command) string {
	return strings.TrimSuffix(command.UseLine(), " [flags]")
}

func forExample(command *cobra.Command) string { return "\nFor example:\n" + command.Example }

// missingFlags names the required flags that were not given.
func missingFlags(command *cobra.Command) error {
	var missing []string
	command.Flags().VisitAll(func(f *pflag.Flag) {
		if _, required := f.Annotations[cobra.BashCompOneRequiredFlag]; required && !f.Changed {
			missing = append(missing, "--"+f.Name)
		}
	})
	if missing == nil {
		return nil
	}
	return fmt.Errorf("%s needs %s%s", command.CommandPath(), strings.Join(missing, " and "), forExample(command))
}

// mistakenFlags has what other programs call some of our flags.
var mistakenFlags = map[string][]string{"addr": {"port", "host", "listen", "bind"}, "db": {"database"}, "out": {"output"}, "label": {"target"}}

// valueKinds says what flags of pflag's types take, where it would name a function of Go.
var valueKinds = map[string]string{
	"float64": "a number, such as 0.25", "int": "a whole number, in digits alone", "int64": "a whole number, in digits alone",
	"uint64": "a whole number, in digits alone", "bool": "true or false", "duration": "a length of time, such as 90s or 2h",
}

// suggestFlag says what a flag's value must be, or adds the flags that an unknown one may have been meant as.
func suggestFlag(command *cobra.Command, err error) error {
	if bad, ok := errors.AsType[*pflag.InvalidValueError](err); ok && valueKinds[bad.GetFlag().Value.Type()] != "" {
		return fmt.Errorf("--%s must be %s, not %.80q", bad.GetFlag().Name, valueKinds[bad.GetFlag().Value.Type()], bad.GetValue())
	}
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err
	}
	if word := unknown.GetSpecifiedShortnames(); word != "" {
		if name, _, _ := strings.Cut(word, "="); command.Flags().Lookup(name) != nil {
			return fmt.Errorf("flags have two dashes: --%s", name)
		}
		return err
	}
	names := &cobra.Command{SuggestionsMinimumDistance: 1 + len(unknown.GetSpecifiedName())/6} // cobra compares only commands' names
	command.Flags().VisitAll(func(f *pflag.Flag) {
		names.AddCommand(&cobra.Command{Use: f.Name, SuggestFor: mistakenFlags[f.Name], Run: command.HelpFunc()})
	})
	if near := names.SuggestionsFor(unknown.GetSpecifiedName()); len(near) > 0 {
		return fmt.Errorf("%w; did you mean --%s?", err, strings.Join(near, " or --")) //nolint:revive,staticcheck // a question
	}
	return err
}
