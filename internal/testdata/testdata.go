// Package testdata locates the public data sets that tests read. They are not part of the repository.
package testdata

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

var startedIn, _ = os.Getwd()

var moduleFile = sync.OnceValues(func() ([]byte, error) {
	cmd := exec.Command("go", "env", "GOMOD")
	cmd.Dir = startedIn
	return cmd.Output()
})

// Checkout returns the repository's top folder.
func Checkout(t testing.TB) string {
	t.Helper()
	path, err := moduleFile()
	if err != nil {
		t.Fatalf("finding the checkout: %v", err)
	}
	return filepath.Dir(strings.TrimSpace(string(path)))
}

// Path returns the location of a file under $ADLOOP_TEST_DATA, or else under the folder "shared"
// beside the checkout. A missing file fails the test in CI and skips it elsewhere.
func Path(t testing.TB, name string) string {
	t.Helper()
	root := os.Getenv("ADLOOP_TEST_DATA")
	if root == "" {
		root = filepath.Join(Checkout(t), "..", "shared")
	}
	path := filepath.Join(root, name)
	if _, err := os.Stat(path); err != nil {
		if os.Getenv("CI") != "" {
			t.Fatalf("test data is missing: %v", err)
		}
		t.Skipf("needs %s; set ADLOOP_TEST_DATA to the folder that holds it", name)
	}
	return path
}
