package cli

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func folderOf(t *testing.T, names ...string) string {
	dir := t.TempDir()
	for _, name := range names {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		} else if err := os.WriteFile(path, []byte("click\n1\n"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestAFolderHasTheFilesThatSparkWouldRead(t *testing.T) {
	want := []string{"_day=2/part-0.csv", "_day=10/part-0.csv", "part-0.csv"}
	dir := folderOf(t, append([]string{"_SUCCESS", ".part-0.csv.crc", "_temporary/0/part-1.csv", "part-1.csv._COPYING_"}, want...)...)
	files, err := listFiles(dir)
	if err != nil || !slices.EqualFunc(files, want, func(f sparkPiece, name string) bool { return f.Name == filepath.Join(dir, name) }) {
		t.Errorf("got %v, %v", files, err)
	}
}

func TestATableWithALogIsRefused(t *testing.T) {
	dir := folderOf(t, "clicks/_delta_log/0.json", "clicks/part-0.parquet")
	for _, path := range []string{dir, filepath.Join(dir, "clicks"), filepath.Join(dir, "clicks", "*")} {
		if _, err := listFiles(path); err == nil || !strings.Contains(err.Error(), "clicks is a Delta Lake table") {
			t.Errorf("%s: %v", path, err)
		}
	}
}
