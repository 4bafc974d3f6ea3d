package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/adloop/adloop/internal/ad"
)

// An archive counts once the table of archives has it as filed, and is never changed: a new one takes its place.
// The table names a file before it exists and until it is gone, so a crash leaves nothing that a sweep would miss.

const (
	archiveFolderSetting   = "archive_folder"
	archiveRevisionSetting = "archive_revision" // changes whenever a file is filed
)

// errArchivesChanged ends an attempt that another process got in the way of.
var errArchivesChanged = ad.Errorf(ad.Unavailable, "the archives or their rows keep changing; try again when adloop archive and adloop erase have ended")

// UseArchiveFolder makes this process look for the archives in a folder, whatever the database has recorded. Call it before any other method.
func (s *Store) UseArchiveFolder(folder string) { s.archive.override = folder }

// archiveFolder returns "" if a Postgres database has been given none.
func archiveFolder(override, recorded, sqlitePath string) string {
	if override == "" && recorded == "" && sqlitePath != "" {
		return sqlitePath + "-archive"
	}
	return cmp.Or(override, recorded)
}

// An archiveFile is a row of the table of archives.
type archiveFile struct {
	name                                     string
	first, last                              []byte // the ids of its first and last decisions
	decisions, imported, impressions, clicks int64
	bytes                                    int64
	sha256                                   string
}

// A manifest lists the filed archives at one moment, oldest first.
type manifest struct {
	folder, home string // where this process looks, and where the database keeps them
	revision     string
	files        []archiveFile
}

func (s *Store) manifest(q *session) manifest {
	home := archiveFolder("", q.setting(archiveFolderSetting), s.archive.beside)
	return manifest{cmp.Or(s.archive.override, home), home, q.setting(archiveRevisionSetting), q.archives(`TRUE`)}
}

func (s *Store) readManifest(ctx context.Context) (m manifest, err error) {
	err = s.read(ctx, func(q *session) { m = s.manifest(q) })
	return m, err
}

func (q *session) archives(where string, args ...any) (files []archiveFile) {
	var f archiveFile
	for range q.query(`SELECT name, first_id, last_id, decisions, imported, impressions, clicks, bytes, sha256 FROM archives
		WHERE state = 'filed' AND `+where+` ORDER BY first_id`, args...).
		each(&f.name, &f.first, &f.last, &f.decisions, &f.imported, &f.impressions, &f.clicks, &f.bytes, &f.sha256) {
		files = append(files, f)
	}
	return files
}

// unchanged returns errArchivesChanged if a file has been filed since the manifest was read, and otherwise err.
func (s *Store) unchanged(ctx context.Context, m manifest, err error) error {
	var revision string
	readErr := s.glance(ctx, func(q *session) { revision = q.setting(archiveRevisionSetting) })
	if readErr == nil && revision != m.revision {
		return errArchivesChanged
	}
	return cmp.Or(err, readErr)
}

func (m manifest) path(name string) string { return filepath.Join(m.folder, filepath.Base(name)) }

func (m manifest) atHome() bool {
	used, usedErr := os.Stat(m.folder)
	home, homeErr := os.Stat(m.home)
	absolute, _ := filepath.Abs(m.folder) // it may not have been made yet
	return absolute == m.home || usedErr == nil && homeErr == nil && os.SameFile(used, home)
}

func (m manifest) draftPath(name string) string { return m.path("." + filepath.Base(name) + ".part") }

func (m manifest) problem(f archiveFile, what string) error {
	return ad.Errorf(ad.Unavailable, "the archive %s, with %d decisions of %s, %s; put it back, or name the folder that has it in ADLOOP_ARCHIVE_DIR",
		m.path(f.name), f.decisions, dayOfID(f.first).Format("2006-01-02"), what)
}

func (m manifest) unreadable(f archiveFile, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return m.problem(f, "is missing")
	}
	return m.problem(f, fmt.Sprintf("cannot be read (%v)", errors.Unwrap(err)))
}

// present makes the quick test of each file, so that a long job need not fail near its end.
func (m manifest) present() error {
	for _, f := range m.files {
		if info, err := os.Stat(m.path(f.name)); err != nil {
			return m.unreadable(f, err)
		} else if info.Size() != f.bytes {
			return m.problem(f, "is damaged")
		}
	}
	return nil
}

// open returns an archive whose checksum is right.
func (m manifest) open(f archiveFile) (*os.File, error) {
	file, err := os.Open(m.path(f.name))
	if err != nil {
		return nil, m.unreadable(f, err)
	}
	sum := sha256.New()
	if _, err := io.Copy(sum, io.NewSectionReader(file, 0, f.bytes)); err != nil || hex.EncodeToString(sum.Sum(nil)) != f.sha256 {
		_ = file.Close() // it was only read
		return nil, m.problem(f, "is damaged")
	}
	return file, nil
}

var errNoArchiveFolder = ad.Errorf(ad.Invalid, "the database has no folder for archives yet; name one with --archive-dir")

// ArchiveFolder returns where the archives are kept.
func (s *Store) ArchiveFolder(ctx context.Context) (string, error) {
	m, err := s.readManifest(ctx)
	if err == nil && m.folder == "" {
		err = errNoArchiveFolder
	}
	return m.folder, err
}

// SetArchiveFolder records where the archives are kept. Those that exist must be there already.
func (s *Store) SetArchiveFolder(ctx context.Context, folder string) error {
	folder, err := filepath.Abs(folder)
	if err != nil {
		return err
	}
	return s.write(ctx, func(q *session) {
		if q.setting(archiveFolderSetting) == folder {
			return
		}
		if err := (manifest{folder: folder, files: q.archives(`TRUE`)}).present(); err != nil {
			missing, _, _ := strings.Cut(err.Error(), "; put it back")
			q.fail(ad.Errorf(ad.Invalid, "%s; to change the folder, first copy the archives to it", missing))
		}
		q.set(archiveFolderSetting, folder)
		q.audit("set the archive folder", folder, "")
	})
}

// file writes an archive of the rows that fill appends, which lie between two ids, and files it in place of those that it replaces.
// Also runs in the transaction that files it.
func (s *Store) file(ctx context.Context, m manifest, first, last []byte, replaced []archiveFile, fill func(*archiveWriter) error, also func(q *session, name string)) error {
	if !m.atHome() { // a change to a copy would leave the real folder behind
		return ad.Errorf(ad.Unavailable, "the archives are changed only in their own folder, %s, and not in %s; if they have moved, say so with adloop archive --archive-dir", m.home, m.folder)
	}
	f := archiveFile{first: first, last: last}
	f.name = "decisions-" + ad.RequestID(first).Time().Format("2006-01-02T150405") + "-" + strings.ToLower(rand.Text()[:8]) + ".parquet"
	// The draft is on record before its rows are read, so an erasure that comes too late for them finds it.
	err := s.write(ctx, func(q *session) {
		q.exec(`INSERT INTO archives VALUES ($1, 'draft', $2, $3, 0, 0, 0, 0, 0, '')`, f.name, first, last)
	})
	if err != nil {
		return err
	}
	if err = m.write(&f, fill); err == nil {
		err = s.write(ctx, func(q *session) {
			overlapped := q.archives(`first_id <= $2 AND last_id >= $1`, first, last)
			if !slices.EqualFunc(overlapped, replaced, func(a, b archiveFile) bool { return a.name == b.name }) {
				q.fail(errArchivesChanged)
			}
			for _, old := range replaced {
				q.exec(`UPDATE archives SET state = 'stale' WHERE name = $1`, old.name)
			}
			if !q.exec(`UPDATE archives SET state = 'filed', decisions = $2, imported = $3, impressions = $4, clicks = $5, bytes = $6, sha256 = $7
				WHERE name = $1 AND state = 'draft'`, f.name, f.decisions, f.imported, f.impressions, f.clicks, f.bytes, f.sha256) {
				q.fail(errArchivesChanged)
			}
			if q.set(archiveRevisionSetting, f.name); q.err == nil {
				also(q, f.name)
			}
		})
	}
	if err == nil {
		return s.sweep(ctx, m, `FALSE`)
	}
	// A commit that reported an error may have happened all the same, so the table decides whether the file goes.
	ctx = context.WithoutCancel(ctx)
	var state string
	if s.read(ctx, func(q *session) { q.query(`SELECT state FROM archives WHERE name = $1`, f.name).first(&state) }) == nil && (state == "" || state == "stale") {
		_ = m.remove(f.name) // the first error is the cause
		return errArchivesChanged
	}
	_ = s.sweep(ctx, m, `name = $1`, f.name) // the next run sweeps what this cannot
	return s.unchanged(ctx, m, err)
}

// write makes the file under a hidden name, reads it back, and then gives it its own.
func (m manifest) write(f *archiveFile, fill func(*archiveWriter) error) error {
	if err := os.MkdirAll(m.folder, 0o700); err != nil {
		return fmt.Errorf("cannot make the archive folder: %w", err)
	}
	// Whoever is let into the folder may read.
	file, err := os.OpenFile(m.draftPath(f.name), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return fmt.Errorf("cannot write an archive: %w", err)
	}
	defer file.Close()
	sum := sha256.New()
	w := newArchiveWriter(io.MultiWriter(file, sum), f)
	if err := fill(w); err != nil {
		return err
	}
	if err := cmp.Or(w.close(), file.Sync()); err != nil {
		return fmt.Errorf("cannot write an archive: %w", err)
	}
	f.sha256 = hex.EncodeToString(sum.Sum(nil))
	if f.bytes, err = file.Seek(0, io.SeekCurrent); err != nil {
		return err
	}
	if err := w.verify(file); err != nil {
		return fmt.Errorf("%s does not read back as it was written: %w", file.Name(), err)
	}
	if err := file.Close(); err != nil {
		return err
	}
	return moveDurably(file.Name(), m.path(f.name))
}

// moveDurably renames a file so that a power cut does not undo it.
func moveDurably(from, to string) error {
	if err := os.Rename(from, to); err != nil || runtime.GOOS == "windows" {
		return err
	}
	return syncFile(filepath.Dir(to))
}

func syncFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return cmp.Or(file.Sync(), file.Close())
}

// sweep gives up the drafts that meet a condition, and removes them and the files that have been replaced.
func (s *Store) sweep(ctx context.Context, m manifest, drafts string, args ...any) error {
	var names []string
	err := s.write(ctx, func(q *session) {
		q.exec(`UPDATE archives SET state = 'stale' WHERE state = 'draft' AND `+drafts, args...)
		var name string
		for range q.query(`SELECT name FROM archives WHERE state = 'stale'`).each(&name) {
			names = append(names, name)
		}
	})
	for i := 0; i < len(names) && err == nil && m.atHome(); i++ {
		name := names[i]
		if err = m.remove(name); err == nil {
			err = s.write(ctx, func(q *session) { q.exec(`DELETE FROM archives WHERE name = $1`, name) })
		}
	}
	return err
}

func (m manifest) remove(name string) error {
	for _, path := range []string{m.draftPath(name), m.path(name)} {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
