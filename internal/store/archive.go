package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

// Archiving files the rows first, and then deletes those that are still as they were filed. A row that has
// changed in between, or that a crash left behind, goes into a new version of its file at the next attempt.

const oneDay = 24 * time.Hour

// archiveRows is the most decisions in a new file. Erasing a user rewrites each file that has one of theirs.
var archiveRows = 500_000

// Archived says what one run has moved.
type Archived struct {
	Decisions int64    `json:"decisions"`
	Folder    string   `json:"folder"`
	Files     []string `json:"files"`
}

// ArchiveBoundary returns the latest time up to t at which archiving costs least: it leaves no day or partition in two parts.
func (s *Store) ArchiveBoundary(t time.Time) time.Time {
	if s.postgres != nil {
		return t.Truncate(week)
	}
	return t.Truncate(oneDay)
}

// stretchAround returns the part of the log that is archived and deleted together: a partition, or else a day.
func (s *Store) stretchAround(ctx context.Context, id []byte) (stretch span, err error) {
	stretch = span{dayOfID(id), dayOfID(id).Add(oneDay)}
	if s.postgres != nil {
		err = s.write(ctx, func(q *session) {
			if i, found := findSpan(q.partitions(), stretch.since); found {
				stretch = q.partitions()[i]
			}
		})
	}
	return stretch, err
}

func dayOfID(id []byte) time.Time { return ad.RequestID(id).Time().Truncate(oneDay) }

// Archive moves the decisions made before a time, with their events, to Parquet files. The sums stay as they are.
// Progress is told the share that is done.
func (s *Store) Archive(ctx context.Context, before, now time.Time, progress func(float64)) (Archived, error) {
	a := s.newArchiver(now)
	ran, err := s.Exclusively(ctx, "archive", func(ctx context.Context) error { return a.run(ctx, before, progress) })
	if err == nil && !ran {
		err = ad.Errorf(ad.Conflict, "another process is archiving; if it was killed, try again in %v", LeaseTerm)
	}
	return a.Archived, err
}

type archiver struct {
	*Store
	Archived
	now        time.Time
	names      *logNames
	chunks     []chunk // of the stretch that is being archived
	idleSlates map[int64]bool
}

func (s *Store) newArchiver(now time.Time) *archiver {
	return &archiver{Store: s, now: now, names: newLogNames(ad.LogFilter{}), idleSlates: map[int64]bool{}, Archived: Archived{Files: []string{}}}
}

func (a *archiver) run(ctx context.Context, before time.Time, progress func(float64)) error {
	m, err := a.readManifest(ctx)
	if a.Folder = m.folder; err != nil {
		return err
	} else if m.folder == "" {
		return errNoArchiveFolder
	}
	// A server with a disk of its own must not scatter the archives.
	if err := m.present(); err != nil {
		return err
	}
	if err := a.sweep(ctx, m, `TRUE`); err != nil {
		return err
	}
	var began time.Time
	for from := firstID(time.Time{}); ; {
		var oldest []byte
		if err := a.read(ctx, func(q *session) { oldest = q.firstDecision(from, firstID(before)) }); err != nil {
			return err
		} else if oldest == nil {
			return a.finish(ctx, before)
		}
		stretch, err := a.stretchAround(ctx, oldest)
		if err != nil {
			return err
		}
		start, end := stretch.since, stretch.until
		if began.Unix() <= 0 { // imported rows without a time are of 1970
			began = start
		}
		progress(float64(start.Sub(began)) / float64(before.Sub(began)))
		from = firstID(earlier(end, before))
		err = again(ctx, func() error {
			if err := a.fileStretch(ctx, firstID(start), from); err != nil {
				return err
			}
			return a.purge(ctx, end, !end.After(before))
		})
		if err != nil {
			return err
		}
	}
}

func (a *archiver) finish(ctx context.Context, before time.Time) error {
	if a.Decisions == 0 {
		return nil
	}
	err := a.write(ctx, func(q *session) {
		q.audit("archived decisions", "", fmt.Sprintf("%d from before %s", a.Decisions, before.UTC().Format(time.RFC3339)))
	})
	if err != nil {
		return err
	}
	return a.dropIdleSlates(ctx)
}

// again repeats an attempt while other processes get in its way.
func again(ctx context.Context, attempt func() error) error {
	const attempts = 20
	for tried := 1; ; tried++ {
		if err := attempt(); !errors.Is(err, errArchivesChanged) || tried == attempts || !pause(ctx, rand.N(time.Duration(tried)*20*time.Millisecond)) {
			return err
		}
	}
}

// firstDecision returns the least id in the database between two bounds, or nil.
func (q *session) firstDecision(from, upTo []byte) (id []byte) {
	q.query(`SELECT id FROM decisions WHERE id >= $1 AND id < $2 ORDER BY id LIMIT 1`, from, upTo).first(&id)
	return id
}

// fileStretch files every decision that the database has between two bounds.
func (a *archiver) fileStretch(ctx context.Context, from, upTo []byte) error {
	a.chunks = nil
	for {
		var m manifest
		var first, last []byte
		err := a.read(ctx, func(q *session) {
			if first = q.firstDecision(from, upTo); first != nil {
				m = a.manifest(q)
				first, last, m.files = q.planFile(m.files, first, upTo)
			}
		})
		if err != nil || first == nil {
			return err
		}
		x := logScan{LogFilter: ad.LogFilter{Slates: true}, manifest: m, read: a.read, from: first, upTo: afterID(last), whole: true}
		x.onStored = a.note
		err = a.file(ctx, m, first, last, m.files, func(w *archiveWriter) error {
			return x.run(ctx, func(rows []logRecord) error {
				if err := a.read(ctx, func(q *session) { a.names.fillIn(q, rows) }); err != nil {
					return err
				}
				return w.append(rows)
			})
		}, func(_ *session, name string) { a.noteFile(name, m.files) })
		if from = afterID(last); err != nil {
			return err
		}
	}
}

func (a *archiver) noteFile(name string, replaced []archiveFile) {
	for i, known := range a.Files {
		if len(replaced) > 0 && known == replaced[0].name {
			a.Files[i] = name
			return
		}
	}
	a.Files = append(a.Files, name)
}

// planFile returns the ends of the file that a decision belongs in: one that exists, which it then returns too, or a new one within the day.
func (q *session) planFile(files []archiveFile, id, upTo []byte) (first, last []byte, replaced []archiveFile) {
	least := func(bound []byte) {
		if bytes.Compare(bound, upTo) < 0 {
			upTo = bound
		}
	}
	least(firstID(dayOfID(id).Add(oneDay)))
	for i, f := range files {
		if bytes.Compare(id, f.first) < 0 {
			least(f.first)
			break
		} else if bytes.Compare(id, f.last) <= 0 {
			return f.first, f.last, files[i : i+1]
		}
	}
	const within = `SELECT id FROM decisions WHERE id >= $1 AND id < $2 ORDER BY id`
	if !q.query(within+` LIMIT 1 OFFSET $3`, id, upTo, archiveRows-1).first(&last) {
		q.query(within+` DESC LIMIT 1`, id, upTo).first(&last)
	}
	return id, last, nil
}
