package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"

	"github.com/adloop/adloop/internal/testdata"
)

// Checking types from source takes seconds, where compiling the libraries for another system takes minutes.
func TestTheCodeAndItsTestsHaveRightTypesOnOtherSystems(t *testing.T) {
	root := testdata.Checkout(t)
	parse := func(files *token.FileSet, path string, source []byte) (*ast.File, error) {
		file, err := parser.ParseFile(files, path, source, parser.SkipObjectResolution)
		if err == nil && !strings.HasPrefix(path, root+string(filepath.Separator)) {
			for _, declaration := range file.Decls {
				if function, ok := declaration.(*ast.FuncDecl); ok {
					function.Body = nil // of a library, only the signatures matter
				}
			}
		}
		return file, err
	}
	for system, processor := range map[string]string{"windows": "amd64", "darwin": "arm64"} {
		ours, err := packages.Load(&packages.Config{
			Mode: packages.NeedName | packages.NeedImports | packages.NeedDeps | packages.NeedTypes, Dir: root, Tests: true, ParseFile: parse,
			Env: append(os.Environ(), "GOOS="+system, "GOARCH="+processor, "CGO_ENABLED=0"),
		}, "./...")
		if err != nil || len(ours) == 0 {
			t.Fatalf("%s: %d packages: %v", system, len(ours), err)
		}
		for _, p := range ours {
			if strings.HasSuffix(p.ID, ".test") {
				continue // the main package that go test writes
			}
			for _, fault := range p.Errors {
				t.Errorf("%s: %v", system, fault)
			}
		}
	}
}
