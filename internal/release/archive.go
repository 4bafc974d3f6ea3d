package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"cmp"
	"compress/gzip"
	"io/fs"
	"os"
	"path"
	"strings"
	"time"
)

// A file in an archive has no owner or time of its own, so that the archive does not depend on the checkout's.
type file struct {
	name       string
	content    []byte
	executable bool
}

var modified = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

func (f file) mode() fs.FileMode {
	if f.executable {
		return 0o755
	}
	return 0o644
}

// readFiles reads files and folders, but not the hidden files that editors and desktops leave.
func readFiles(roots []string) (files []file, err error) {
	for _, root := range roots {
		err = cmp.Or(err, fs.WalkDir(os.DirFS("."), root, func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() || strings.HasPrefix(entry.Name(), ".") {
				return err
			}
			content, err := os.ReadFile(name)
			files = append(files, file{name: name, content: content})
			return err
		}))
	}
	return files, err
}

func tarred(folder string, files []file) ([]byte, error) {
	var archive bytes.Buffer
	packed := gzip.NewWriter(&archive)
	w := tar.NewWriter(packed)
	for _, f := range files {
		header := &tar.Header{Name: path.Join(folder, f.name), Size: int64(len(f.content)), Mode: int64(f.mode()), ModTime: modified}
		if err := w.WriteHeader(header); err != nil {
			return nil, err
		} else if _, err := w.Write(f.content); err != nil {
			return nil, err
		}
	}
	err := cmp.Or(w.Close(), packed.Close())
	return archive.Bytes(), err
}

func zipped(folder string, files []file) ([]byte, error) {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for _, f := range files {
		header := &zip.FileHeader{Name: path.Join(folder, f.name), Method: zip.Deflate, Modified: modified}
		header.SetMode(f.mode())
		if entry, err := w.CreateHeader(header); err != nil {
			return nil, err
		} else if _, err := entry.Write(f.content); err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return archive.Bytes(), err
}
