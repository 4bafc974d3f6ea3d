package cli

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// TestDocsExamples holds each page to what docs/development.md says of examples.
func TestDocsExamples(t *testing.T) {
	shell, pages := newShell(t), readManual(t)
	for _, name := range slices.Sorted(maps.Keys(pages)) {
		t.Run(path.Base(name), func(t *testing.T) {
			t.Parallel()
			var script strings.Builder
			for _, block := range pages[name].blocks {
				switch block.language {
				case "sh":
					checkCommandLines(t, block.place, block.code)
					script.WriteString(block.script(t))
				case "go":
					block.runGo(t)
				case "bash", "shell", "console", "golang":
					t.Errorf("%s: call the language sh or go, so that the block is run", block.place)
				}
			}
			if script.Len() > 0 {
				shell.run(t, script.String())
			}
		})
	}
}

func (b codeBlock) script(t *testing.T) string {
	heading := fmt.Sprintf("echo '--- %s'\n", b.place)
	switch {
	case b.mark == "":
		return heading + b.code
	case b.mark == "given" && (b.note == "database" || b.note == "server"):
		return heading + "given_" + b.note + "\n" + b.code
	case b.mark == "fails":
		return heading + "if (\n" + b.code + "); then echo 'that should have failed'; exit 1; fi\n"
	case b.mark != "not run":
		t.Errorf("%s: the comment %q is not known", b.place, b.mark+": "+b.note)
	}
	return ""
}

// runGo runs a whole program against the checkout's packages. It must print what a comment "// Output: …" says.
func (b codeBlock) runGo(t *testing.T) {
	if b.mark == "not run" {
		return
	}
	program := filepath.Join(t.TempDir(), "main.go")
	if err := os.WriteFile(program, []byte(b.code), 0o600); err != nil {
		t.Fatal(err)
	}
	out, err := exec.CommandContext(t.Context(), "go", "run", program).CombinedOutput()
	_, want, stated := strings.Cut(b.code, "// Output: ")
	if want, _, _ = strings.Cut(want, "\n"); err != nil || stated && strings.TrimSpace(string(out)) != want {
		t.Errorf("%s: the program ended with %v, and printed:\n%s", b.place, err, out)
	}
}
