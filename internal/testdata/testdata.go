// Package testdata locates the public data sets that tests read. They are not part of the repository.
package testdata

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

// Path returns the location of a file under $ADLOOP_TEST_DATA, or else under the folder "shared"
// beside the checkout. A missing file fails the test in CI and skips it elsewhere.
func Path(t testing.TB, name string) string {
	t.Helper()
	root := os.Getenv("ADLOOP_TEST_DATA")
	if root == "" {
		_, here, _, _ := runtime.Caller(0)
		root = filepath.Join(filepath.Dir(here), "..", "..", "..", "shared")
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
