package cli

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestEveryCommandHasAnExampleThatWorks(t *testing.T) {
	shell, known := newShell(t), map[string]bool{}
	eachCommand(new(app).root(), func(command *cobra.Command) {
		path := pathOf(command)
		known[path] = true
		t.Run(cmp.Or(path, "adloop"), func(t *testing.T) {
			t.Parallel()
			called := checkCommandLines(t, "help", command.Example)
			if !slices.ContainsFunc(called, func(other string) bool { return strings.HasPrefix(other, path) }) {
				t.Fatal("help_examples.go has no example that calls it")
			}
			if !slices.Contains(called, "demo") { // README.md runs it, and it takes seconds
				shell.run(t, "given_database\n"+command.Example)
			}
		})
	})
	for path := range guides {
		if !known[path] {
			t.Errorf("there is a guide to %q, but no such command", path)
		}
	}
}

func TestCommandLinesThatDoNotParse(t *testing.T) {
	for _, line := range []string{"serv", "keys", "keys create", "serve --port 80", "screen", "screen a b", "simulate --sims many"} {
		if _, err := parseCommandLine(strings.Fields(line)); err == nil {
			t.Errorf("adloop %s was accepted", line)
		}
	}
}

// completions returns what a shell would offer, and whether it would fall back on files or folders.
func completions(t *testing.T, line string) string {
	var out bytes.Buffer
	root := new(app).root()
	root.SetOut(&out)
	root.SetErr(new(bytes.Buffer))
	root.SetArgs(append([]string{cobra.ShellCompNoDescRequestCmd}, strings.Split(line, " ")...))
	if err := root.Execute(); err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(strings.NewReplacer("\n", " ", ":0", "FILES", ":16", "FOLDERS", ":4", "").Replace(out.String()))
}

func TestCompletion(t *testing.T) {
	for line, want := range map[string]string{
		"si":                                   "similar simulate signing-keys",
		"keys ":                                "create list revoke",
		"help ctr p":                           "predict",
		"keys create --role ":                  "admin server reviewer viewer",
		"people invite x --role ":              "admin reviewer viewer",
		"export labels --format p":             "parquet",
		"attribute --model l":                  "lstm logistic last linear",
		"ctr train --model=f":                  "fm",
		"screen --block crime,d":               "crime,disaster",
		"simulate --policy u":                  "uniform ucb1 ucb2",
		"replay --policy u":                    "uniform ucb1",
		"learn safety q":                       "quality",
		"models pin w":                         "weights",
		"models pin weights ":                  "",
		"models trial ":                        "prompts",
		"sample clicks j":                      "journeys",
		"completion z":                         "zsh",
		"signing-keys drop ":                   "all",
		"screen ":                              "FILES",
		"screen a.csv ":                        "",
		"ctr predict a.bin ":                   "FILES",
		"import labels ":                       "FILES",
		"keys list --db ":                      "FILES",
		"export labels --out ":                 "FILES",
		"generate --campaign shoes --article ": "FILES",
		"serve --archive-dir ":                 "FOLDERS",
		"serve --addr ":                        "",
		"serve --seed ":                        "",
		"erase ":                               "",
	} {
		if got := completions(t, line); got != want {
			t.Errorf("adloop %s<TAB> offers %q, want %q", line, got, want)
		}
	}
}

func TestFixedSetsBelongToFlags(t *testing.T) {
	for key := range flagValues() {
		path, name, _ := strings.Cut(key, "--")
		found := false
		eachCommand(new(app).root(), func(command *cobra.Command) {
			found = found || command.Flag(name) != nil && (path == "" || path == pathOf(command)+" ")
		})
		if !found {
			t.Errorf("there is no flag %s", key)
		}
	}
}
