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
	"slices"
	"strings"

	"github.com/adloop/adloop/internal/ad"
)

// file writes an archive of the rows that fill appends, which lie between two ids, and files it in place of those that it replaces.
// Also runs in the transaction that files it.
func (s *Store) file(ctx context.Context, m manifest, first, last []byte, replaced []archiveFile, fill func(*archiveWriter) error, also func(q *session, name string)) error {
	if err := m.writable(); err != nil {
		return err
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
	if err := makeFolder(m.folder); err != nil {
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
	for i := 0; i < len(names) && err == nil && m.writable() == nil; i++ {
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
