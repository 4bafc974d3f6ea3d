package store

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
)

// moveDurably renames a file so that a power cut does not undo it.
func moveDurably(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	return syncFolder(filepath.Dir(to))
}

// makeFolder makes one that is open to its owner alone, and that a power cut does not take away with its files.
func makeFolder(path string) error {
	if _, err := os.Stat(path); err == nil {
		return nil
	} else if err := os.MkdirAll(path, 0o700); err != nil {
		return err
	}
	return syncFolder(filepath.Dir(path))
}

// Windows flushes only what is open for writing, and so no folder.
func syncFile(path string) error { return openAndSync(path, os.O_RDWR) }

func syncFolder(path string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	return openAndSync(path, os.O_RDONLY)
}

func openAndSync(path string, flag int) error {
	file, err := os.OpenFile(path, flag, 0)
	if err != nil {
		return err
	}
	return cmp.Or(file.Sync(), file.Close())
}
