package cli

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/spf13/pflag"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/adloop/adloop/internal/porttest"
)

// TestMain puts the program on the PATH, for the examples.
func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"adloop": func() { os.Exit(Main()) }})
}

// A shell runs examples as a reader would, each in an empty folder.
type shell struct {
	prelude string
	env     []string
}

func newShell(t *testing.T) *shell {
	if runtime.GOOS == "windows" {
		t.Skip("the examples need a Unix shell")
	}
	for _, program := range []string{"bash", "curl", "jq"} {
		if _, err := exec.LookPath(program); err != nil && os.Getenv("CI") != "" {
			t.Fatal(err)
		} else if err != nil {
			t.Skipf("the examples need %s", program)
		}
	}
	prelude, err := os.ReadFile("testdata/examples.sh")
	if err != nil {
		t.Fatal(err)
	}
	outside := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "examples reach no other host", http.StatusBadGateway)
	}))
	t.Cleanup(outside.Close)
	s := &shell{prelude: string(prelude), env: []string{
		"PATH=" + os.Getenv("PATH"), "http_proxy=" + outside.URL, "https_proxy=" + outside.URL, "no_proxy=127.0.0.1",
		"GOCOVERDIR=" + os.Getenv("GOCOVERDIR"), "GORACE=atexit_sleep_ms=0",
	}}
	database := t.TempDir()
	s.runIn(t, database, "make_sample_database")
	s.env = append(s.env, "SAMPLE_DATABASE="+filepath.Join(database, "adloop.db"))
	return s
}

// run refuses a script that could install something or reach a service, as one would that lacks its mark "not run".
func (s *shell) run(t *testing.T, script string) {
	if found := outsideService.FindString(strings.ReplaceAll(script, defaultAddress, "")); found != "" {
		t.Fatalf(`a block with %q needs a service: put <!-- not run: REASON --> above it`, found)
	}
	for _, call := range calls(t, "script", script) {
		program := call.Args[0].Lit()
		if program == "" || !slices.Contains(harmless, program) && !strings.Contains(s.prelude+script, program+"() {") {
			t.Fatalf(`a block calls %q: put <!-- not run: REASON --> above it`, program)
		}
	}
	s.runIn(t, t.TempDir(), script)
}

var (
	outsideService = regexp.MustCompile(`postgres(ql)?://|--(llm|embed|judge|slack)-\w+|--spark|--url|--addr|127\.0\.0\.1:\d+|localhost`)
	harmless       = strings.Fields("adloop cat curl cut echo exit grep gzip head jq ls printf shift sleep sort source tail tee wc")
)

// calls returns the simple commands of a script.
func calls(t *testing.T, place, script string) (all []*syntax.CallExpr) {
	parsed, err := syntax.NewParser().Parse(strings.NewReader(script), place)
	if err != nil {
		t.Fatal(err)
	}
	for node := range syntax.Preorder(parsed) {
		if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 {
			all = append(all, call)
		}
	}
	return all
}

// runIn gives the script a free port in place of the server's usual addresses.
func (s *shell) runIn(t *testing.T, folder, script string) {
	address, err := porttest.Address()
	if err != nil {
		t.Fatal(err)
	}
	script = strings.NewReplacer(defaultAddress, address, "https://ads.example.com", "http://"+address).Replace(script)

	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, "bash", "-c", s.prelude+script)
	cmd.Dir, cmd.Env = folder, append(slices.Clip(s.env), "HOME="+folder, "TMPDIR="+folder, "ADLOOP_ADDR="+address)
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(os.Interrupt) }, time.Minute
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v, after:\n%s", err, out[max(len(out)-2000, 0):])
	}
	if testing.Verbose() {
		t.Logf("%.20000s", out)
	}
}

// checkCommandLines parses each call of adloop in a script, without running it, and returns the commands' paths.
func checkCommandLines(t *testing.T, place, script string) (paths []string) {
	anyValue := &expand.Config{
		Env:      expand.FuncEnviron(func(name string) string { return map[bool]string{true: " ", false: "1"}[name == "IFS"] }),
		CmdSubst: func(w io.Writer, _ *syntax.CmdSubst) error { _, err := io.WriteString(w, "1"); return err },
	}
	for _, call := range calls(t, place, script) {
		if filepath.Base(call.Args[0].Lit()) != "adloop" {
			continue
		}
		args, err := expand.Fields(anyValue, call.Args[1:]...)
		path, parseErr := parseCommandLine(args)
		if err = errors.Join(err, parseErr); err != nil {
			t.Errorf("%s: adloop %s: %v", place, strings.Join(args, " "), err)
		}
		paths = append(paths, path)
	}
	return paths
}

func parseCommandLine(args []string) (path string, err error) {
	command, args, err := new(app).root().Find(args)
	if err != nil {
		return "", err
	}
	command.InitDefaultVersionFlag()
	if err := command.ParseFlags(args); errors.Is(err, pflag.ErrHelp) {
		return pathOf(command), nil
	} else if err != nil {
		return "", err
	}
	return pathOf(command), errors.Join(command.ValidateArgs(command.Flags().Args()), missingFlags(command))
}
