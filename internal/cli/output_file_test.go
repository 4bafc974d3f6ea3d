package cli

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
)

func TestAFailedWriteKeepsTheOldFile(t *testing.T) {
	dir := t.TempDir()
	path, fault := filepath.Join(dir, "out.csv"), errors.New("bad row")
	for _, failure := range []error{nil, fault} {
		err := writeFile(path, func(w io.Writer) error {
			text := "whole"
			if failure != nil {
				text = "half"
			}
			_, err := io.WriteString(w, text)
			return errors.Join(err, failure)
		})
		content, _ := os.ReadFile(path)
		if files, _ := os.ReadDir(dir); !errors.Is(err, failure) || string(content) != "whole" || len(files) != 1 {
			t.Errorf("got %v, and left %q in %v", err, content, files)
		}
	}
}
