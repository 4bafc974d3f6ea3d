package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/adloop/adloop/internal/ad"
)

var digits = regexp.MustCompile(`\d+`)

// listFiles returns the files of a path, a folder or a pattern, in order of name, with day_2 before day_10.
// Below a folder or pattern it passes over empty files, and the names that Spark does.
func listFiles(path string) (files []sparkPiece, err error) {
	roots := []string{path}
	info, statErr := os.Stat(path)
	switch {
	case path == "-" || statErr == nil && !info.IsDir() && !info.Mode().IsRegular():
		return nil, ad.Errorf(ad.Invalid, "--spark needs files that the workers can read, not standard input or a pipe")
	case statErr == nil && !info.IsDir():
		return []sparkPiece{{Name: path, Size: info.Size()}}, nil
	case statErr != nil && strings.Contains(path, "://"):
		return nil, ad.Errorf(ad.Invalid, "%s: --spark reads paths, not URLs; mount the storage here and on the workers", path)
	case statErr != nil:
		if roots, _ = filepath.Glob(path); len(roots) == 0 {
			return nil, ad.Errorf(ad.Invalid, "%s: %v", path, errors.Unwrap(statErr))
		}
	}
	for _, root := range roots {
		if files, err = appendFiles(files, root, root == path); err != nil {
			return nil, ad.Errorf(ad.Invalid, "%v", err)
		}
	}
	if len(files) == 0 {
		return nil, ad.Errorf(ad.Invalid, "%s: there are no files with rows", path)
	}
	keys := map[string]string{}
	for _, file := range files {
		keys[file.Name] = digits.ReplaceAllStringFunc(file.Name, func(n string) string { return strings.Repeat("0", max(20-len(n), 0)) + n })
	}
	slices.SortStableFunc(files, func(a, b sparkPiece) int { return strings.Compare(keys[a.Name], keys[b.Name]) })
	return files, nil
}

// sparkSkips reports whether a name is that of a hidden file, a job's own record, or a copy in progress.
func sparkSkips(name string) bool {
	return name[0] == '.' || name[0] == '_' && !strings.Contains(name, "=") || strings.HasSuffix(name, "._COPYING_")
}

// tableLogs are the folders that say which of the files beside them count. The others hold rows that were deleted, replaced or never committed.
var tableLogs = map[string]string{"_delta_log": "a Delta Lake table", ".hoodie": "a Hudi table", "_spark_metadata": "the output of a Spark stream"}

// appendFiles follows links, which filepath.WalkDir does not. The system ends a loop of them with an error.
func appendFiles(files []sparkPiece, path string, named bool) ([]sparkPiece, error) {
	if name := filepath.Base(path); !named && tableLogs[name] != "" {
		return nil, fmt.Errorf("%s is %s, whose files may hold rows that no longer count; write its rows to a plain folder, and name that", filepath.Dir(path), tableLogs[name])
	} else if !named && sparkSkips(name) {
		return files, nil
	}
	info, err := os.Stat(path)
	var entries []fs.DirEntry
	if err == nil && info.IsDir() {
		entries, err = os.ReadDir(path)
	} else if err == nil && info.Mode().IsRegular() && info.Size() > 0 {
		files = append(files, sparkPiece{Name: path, Size: info.Size()})
	}
	for i := 0; i < len(entries) && err == nil; i++ {
		files, err = appendFiles(files, filepath.Join(path, entries[i].Name()), false)
	}
	return files, err
}

// workersPath returns where the workers find a file.
func (s *sparkFlags) workersPath(name string) (string, error) {
	path, err := filepath.Abs(name)
	for _, mount := range s.mounts {
		here, there, _ := strings.Cut(mount, "=")
		here, _ = filepath.Abs(here) // it fails only if the other did
		if below, relErr := filepath.Rel(here, path); relErr == nil && filepath.IsLocal(below) {
			return filepath.ToSlash(filepath.Join(there, below)), err
		}
	}
	return path, err
}
