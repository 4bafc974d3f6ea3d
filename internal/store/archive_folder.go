package store

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/adloop/adloop/internal/ad"
)

// An archive counts once the table of archives has it as filed, and is never changed: a new one takes its place.
// The table names a file before it exists and until it is gone, so a crash leaves nothing that a sweep would miss.

const (
	archiveFolderSetting   = "archive_folder"
	archiveOwnerSetting    = "archive_folder_owner" // the identity of the database that named the folder
	archiveRevisionSetting = "archive_revision"     // changes whenever a file is filed or forgotten
)

// errArchivesChanged ends an attempt that another process got in the way of.
var errArchivesChanged = ad.Errorf(ad.Unavailable, "the archives or their rows keep changing; try again when adloop archive and adloop erase have ended")

// archiveState is what a process knows of the archives besides their table.
type archiveState struct {
	beside   string // the SQLite file
	override string
	erasing  sync.Mutex
}

// UseArchiveFolder makes this process look for the archives in a folder, whatever the database has recorded. Call it before any other method.
func (s *Store) UseArchiveFolder(folder string) { s.archive.override = folder }

// archiveFolder returns "" if a Postgres database has been given none.
func archiveFolder(recorded, sqlitePath string) string {
	if recorded == "" && sqlitePath != "" {
		return sqlitePath + "-archive"
	}
	return recorded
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
	borrowed     bool   // the folder was named by a database that this one is a copy of
	revision     string
	files        []archiveFile
}

func (s *Store) manifest(q *session) manifest {
	return q.manifest(s.archive.override, s.archive.beside)
}

// manifest also reads a format that has no table of archives.
func (q *session) manifest(override, sqlitePath string) manifest {
	home := archiveFolder(q.setting(archiveFolderSetting), sqlitePath)
	m := manifest{folder: cmp.Or(override, home), home: home, revision: q.setting(archiveRevisionSetting)}
	if owner := q.setting(archiveOwnerSetting); owner != "" {
		m.borrowed = owner != q.identity(sqlitePath)
	}
	if m.revision != "" {
		m.files = q.archives(`TRUE`)
	}
	return m
}

// identity tells a database from a copy of it, though not from a Postgres standby.
func (q *session) identity(sqlitePath string) (identity string) {
	if !q.onPostgres() {
		return sqlitePath
	}
	q.query(`SELECT concat(oid, ' ', datname) FROM pg_database WHERE datname = current_database()`).first(&identity)
	return identity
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

// writable fails for a copy of the folder, since a change would leave the real one behind, and for a copy of the
// database, which would remove files that the real one needs.
func (m manifest) writable() error {
	used, usedErr := os.Stat(m.folder)
	home, homeErr := os.Stat(m.home)
	absolute, _ := filepath.Abs(m.folder) // it may not have been made yet
	if absolute != m.home && (usedErr != nil || homeErr != nil || !os.SameFile(used, home)) {
		return ad.Errorf(ad.Unavailable, "the archives are changed only in their own folder, %s, and not in %s; if they have moved, say so with adloop archive --archive-dir", m.home, m.folder)
	} else if m.borrowed {
		return ad.Errorf(ad.Unavailable, "this database was copied or moved since it was given the archives in %s, so another may need them as they are; "+
			"name a copy of that folder, or the same one if no other database uses it, with adloop archive --archive-dir", m.home)
	}
	return nil
}

func (m manifest) draftPath(name string) string { return m.path("." + filepath.Base(name) + ".part") }

func (m manifest) problem(f archiveFile, what string) error {
	return ad.Errorf(ad.Unavailable, "the archive %s, with %d decisions of %s, %s; put it back, or name the folder that has it in ADLOOP_ARCHIVE_DIR; if it is lost, see adloop archive --forget",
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
	return s.write(ctx, func(q *session) { s.setArchiveFolder(q, folder) })
}

// OfferArchiveFolder is SetArchiveFolder for as long as there are no archives. Later, the folder may be a copy of theirs.
func (s *Store) OfferArchiveFolder(ctx context.Context, folder string) error {
	return s.write(ctx, func(q *session) {
		if len(q.archives(`TRUE`)) == 0 {
			s.setArchiveFolder(q, folder)
		}
	})
}

func (s *Store) setArchiveFolder(q *session, folder string) {
	folder, err := filepath.Abs(folder)
	if q.fail(err) || q.setting(archiveFolderSetting) == folder && !s.manifest(q).borrowed {
		return
	}
	if err := (manifest{folder: folder, files: q.archives(`TRUE`)}).present(); err != nil {
		missing, _, _ := strings.Cut(err.Error(), "; put it back")
		q.fail(ad.Errorf(ad.Invalid, "%s; to change the folder, first copy the archives to it", missing))
	}
	q.recordArchiveFolder(folder, s.archive.beside)
	q.audit("set the archive folder", folder, "")
}

func (q *session) recordArchiveFolder(folder, sqlitePath string) {
	q.set(archiveFolderSetting, folder)
	q.set(archiveOwnerSetting, q.identity(sqlitePath))
}

// ForgetArchive takes a missing file off the record, so that the rest of the log can be read, and returns how many decisions it had.
func (s *Store) ForgetArchive(ctx context.Context, name string) (decisions int64, err error) {
	err = s.write(ctx, func(q *session) {
		m, named := s.manifest(q), q.archives(`name = $1`, filepath.Base(name))
		if len(named) == 0 {
			q.fail(ad.Errorf(ad.NotFound, "%s is not one of this database's archives", name))
			return
		}
		f := named[0]
		for _, folder := range []string{m.folder, m.home} {
			if _, err := os.Stat(filepath.Join(folder, f.name)); !errors.Is(err, fs.ErrNotExist) {
				q.fail(ad.Errorf(ad.Conflict, "%s is still in %s; to do without it, first move it away", f.name, folder))
			}
		}
		q.exec(`DELETE FROM archives WHERE name = $1`, f.name)
		q.set(archiveRevisionSetting, "without "+f.name)
		q.audit("forgot an archive", f.name, fmt.Sprint("decisions: ", f.decisions))
		decisions = f.decisions
	})
	return decisions, err
}
