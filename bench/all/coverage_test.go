package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/adloop/adloop/bench/internal/rig"
	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/cli"
)

// untimed gives the reason for each command, route or package that has no case.
var untimed = map[string]string{
	"POST /slack/interactions": "people press its buttons a few times a day, and its work is that of POST /v1/feedback and a call to Slack",
}

const asAdloop = "BENCH_TEST_IS_ADLOOP"

func TestMain(m *testing.M) {
	if os.Getenv(asAdloop) != "" {
		os.Exit(cli.Main())
	}
	os.Exit(m.Run())
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// adloopProgram returns this test's own program, which then acts as adloop.
func adloopProgram(t *testing.T) string {
	t.Setenv(asAdloop, "1")
	return must(os.Executable())
}

func hasCase(subject string) bool {
	named := regexp.MustCompile("^" + regexp.QuoteMeta(subject) + `($|,| --|\.[A-Z])`)
	return slices.ContainsFunc(everyBenchmark(), func(b *benchmark) bool { return named.MatchString(b.name) })
}

func wantCases(t *testing.T, subjects []string, fewest int) {
	t.Helper()
	if len(subjects) < fewest {
		t.Errorf("found only %q", subjects)
	}
	for _, subject := range subjects {
		if _, excused := untimed[subject]; excused == hasCase(subject) {
			t.Errorf("%q needs either a case in bench/all or a reason in untimed", subject)
		}
	}
}

// commandsUnder asks the shell completion, in which only a command has a description.
func commandsUnder(program string, path ...string) (leaves []string) {
	offered := must(exec.Command(program, slices.Concat([]string{"__complete"}, path, []string{""})...).Output())
	for line := range strings.Lines(string(offered)) {
		if name, _, described := strings.Cut(line, "\t"); described && name[0] != '-' && !slices.Equal(path, []string{"help"}) && !slices.Equal(path, []string{"completion"}) {
			leaves = append(leaves, commandsUnder(program, append(slices.Clone(path), name)...)...)
		}
	}
	if len(leaves) == 0 {
		return []string{strings.Join(path, " ")}
	}
	return leaves
}

func TestEveryCommandHasACase(t *testing.T) {
	commands := slices.DeleteFunc(commandsUnder(adloopProgram(t)), func(c string) bool { return c == "learn" })
	for _, loop := range ad.Loops {
		commands = append(commands, "learn "+string(loop))
	}
	wantCases(t, commands, 50)
}

// The console's pages are summed up in one case. Its forms make the same changes as the commands and the API.
func TestEveryRouteHasACase(t *testing.T) {
	site := must(rig.NewSite(t.Context(), adloopProgram(t), filepath.Join(t.TempDir(), "adloop.db")))
	server := must(site.Serve(t.Context(), nil))
	defer server.Kill()
	var described struct{ Paths map[string]map[string]any }
	must(site.Call(t.Context(), "GET", server.URL+"/openapi.json", "", &described))
	routes := []string{"GET /openapi.json", "GET /console/"}
	for path, methods := range described.Paths {
		for method := range methods {
			routes = append(routes, strings.ToUpper(method)+" "+path)
		}
	}
	undescribed := regexp.MustCompile(`mux\.Handle(?:Func)?\("([A-Z]+ /[^"]*)"`)
	for _, file := range must(filepath.Glob("../../internal/web/*.go")) {
		for _, match := range undescribed.FindAllSubmatch(must(os.ReadFile(file)), -1) {
			routes = append(routes, string(match[1]))
		}
	}
	wantCases(t, routes, 30)
}

func TestEveryPublicPackageHasACase(t *testing.T) {
	const module = "github.com/adloop/adloop/"
	var public []string
	for path := range strings.FieldsSeq(string(must(exec.Command("go", "list", "-find", "-f", `{{if ne .Name "main"}}{{.ImportPath}}{{end}}`, module+"...").Output()))) {
		if !strings.Contains(path, "/internal/") {
			public = append(public, strings.TrimPrefix(path, module))
		}
	}
	wantCases(t, public, 6)
}

func TestEveryCaseHasItsOwnNameAndAPeer(t *testing.T) {
	seen := map[string]bool{}
	for _, b := range everyBenchmark() {
		if seen[b.name] || len(b.peers) == 0 || strings.Contains(b.name+b.input, "|") {
			t.Errorf("%q is repeated, has no peer, or would break the table", b.name)
		}
		seen[b.name] = true
	}
}
