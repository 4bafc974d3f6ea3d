package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

// RestoreOptions say where a backup's archives go.
type RestoreOptions struct {
	ArchiveFolder string // if empty, beside a SQLite file
	Progress      func(share float64)
}

// Restore makes a database of a backup, whole or not at all. It loads the rows into the schema that they came from,
// and then migrates, so any later release can restore it. It returns the folder that the archives are in.
func Restore(ctx context.Context, path, db string, o RestoreOptions) (b Backup, archives string, err error) {
	err = withBackup(path, func(r *backupReader, size int64) (err error) {
		x := restorer{backupReader: r, described: r.describe(size), progress: o.Progress}
		if r.Schema > knownFormat() {
			return ad.Errorf(ad.Invalid, "%s: the backup has format %d and this adloop knows formats up to %d; use a newer adloop", path, r.Schema, knownFormat())
		}
		if o.ArchiveFolder != "" {
			if x.recorded, err = filepath.Abs(o.ArchiveFolder); err != nil {
				return err
			}
		}
		defer x.discard()
		switch {
		case IsPostgres(db):
			err = x.intoPostgres(ctx, db)
		case serverAddress.MatchString(db):
			err = errNoDatabaseName
		default:
			err = x.intoSQLite(ctx, db)
		}
		b, archives = x.described, x.folder
		return err
	})
	return b, archives, err
}

type restorer struct {
	*backupReader
	described        Backup
	progress         func(float64)
	recorded, folder string   // for archives; the first is empty if the second is the default
	sqlitePath       string   // where the file will be
	made             []string // what must go unless the restore succeeds, last first
}

func (x *restorer) discard() {
	for _, path := range slices.Backward(x.made) {
		_ = os.Remove(path) // most have been moved, and a folder that holds anything stays
	}
}

func errHoldsData(db string) error {
	return ad.Errorf(ad.Conflict, "%s already holds data, and restore makes a new database; name another with --db", Name(db))
}

func (x *restorer) intoSQLite(ctx context.Context, db string) error {
	if target, err := filepath.EvalSymlinks(db); err == nil {
		db = target
	}
	// SQLite would apply a log that was left behind to the new file.
	vacant := func() error {
		for _, path := range []string{db, db + "-wal", db + "-journal"} {
			if info, err := os.Stat(path); err == nil && (info.Size() > 0 || !info.Mode().IsRegular()) {
				return errHoldsData(path)
			}
		}
		return nil
	}
	path, err := filepath.Abs(db)
	if err = cmp.Or(err, vacant()); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*.part")
	if err != nil {
		return ad.Errorf(ad.Invalid, "cannot make %s: %v", db, errors.Unwrap(err))
	}
	x.made = append(x.made, draft.Name(), draft.Name()+"-wal", draft.Name()+"-shm")
	x.sqlitePath, x.folder = path, archiveFolder(x.recorded, path)
	if err := cmp.Or(draft.Close(), x.unpackArchives(ctx)); err != nil {
		return err
	}
	for _, step := range []func() error{
		func() error { return sqliteOutage(x.fillSQLite(ctx, draft.Name())) },
		func() error { return syncFile(draft.Name()) },
		vacant, x.placeArchives,
		func() error { return moveDurably(draft.Name(), path) },
	} {
		if err := step(); err != nil {
			return err
		}
	}
	x.made = nil
	return nil
}

func (x *restorer) fillSQLite(ctx context.Context, path string) error {
	file, err := connectSQLite(path, 0, largeCache+`PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN;`+sqliteMigration(0, x.Schema))
	if err != nil {
		return err
	}
	defer file.close()
	defer file.interruptOn(ctx)()
	q := &session{ctx: ctx, db: file}
	x.fill(q, `SELECT 'DROP INDEX ' || name, sql FROM sqlite_schema WHERE type = 'index' AND sql IS NOT NULL`)
	q.script(sqliteMigration(x.Schema, knownFormat()))
	x.record(q)
	q.script(`COMMIT; PRAGMA journal_mode = WAL`)
	return q.err
}

// fill loads the tables of a database that has the backup's schema. An index is made far sooner from all rows than kept up
// with each, so it takes a query of the statements that drop some and make them again.
func (x *restorer) fill(q *session, indexes string) {
	if !slices.EqualFunc(q.tables(), x.Tables, func(a, b backupTable) bool { return a.within(b) && b.within(a) }) {
		q.fail(x.damaged(fmt.Sprint("its tables are not those of format ", x.Schema)))
	}
	var drop, remake, dropOne, remakeOne string
	for range q.query(indexes).each(&dropOne, &remakeOne) {
		drop, remake = drop+dropOne+";", remake+remakeOne+";"
	}
	q.script(drop)
	for i := 0; i < len(x.Tables) && q.err == nil; i++ {
		t := x.Tables[i]
		q.script(`DELETE FROM "` + t.Name + `"`) // migrations add some rows
		q.loadTable(t, func(visit func([]cell) error) (err error) {
			x.described.Rows[t.Name], err = x.rows(t, visit)
			return err
		})
		if q.err != nil && ad.CodeOf(q.err) == ad.Internal {
			q.err = fmt.Errorf("restoring the table %s: %w", t.Name, q.err)
		}
	}
	if q.err == nil {
		q.fail(x.finish())
	}
	q.script(remake)
	q.exec(`DELETE FROM settings WHERE name IN ($1, 'probe', $2, $3)`, servingSetting, archiveFolderSetting, archiveOwnerSetting)
	if x.recorded != "" {
		q.recordArchiveFolder(x.recorded, x.sqlitePath)
	}
}

func (x *restorer) record(q *session) {
	q.audit("restored a backup", "", "made at "+x.MadeAt.Format(time.DateTime)+" UTC")
}

// draftOf returns where an archive waits until the database is whole.
func (x *restorer) draftOf(name string) string {
	return filepath.Join(x.folder, fmt.Sprintf(".%s.%d.part", name, os.Getpid()))
}

func (x *restorer) unpackArchives(ctx context.Context) error {
	x.onBlock = func() { x.progress(float64(x.file.count.Load()) / float64(x.described.Bytes)) }
	if len(x.Archives) == 0 {
		return nil
	} else if x.folder == "" {
		return ad.Errorf(ad.Invalid, "the backup has archives; name a folder for them with --archive-dir")
	}
	// Two databases must not share files, since each removes those that it replaces.
	entries, err := os.ReadDir(x.folder)
	if errors.Is(err, fs.ErrNotExist) {
		err, x.made = makeFolder(x.folder), append(x.made, x.folder)
	}
	if err != nil {
		return ad.Errorf(ad.Invalid, "cannot use the folder for archives: %v", err)
	} else if slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return archiveName.MatchString(e.Name()) }) {
		return ad.Errorf(ad.Conflict, "%s already holds archives; move it away, or name another folder with --archive-dir", x.folder)
	}
	for _, name := range x.Archives {
		file, err := os.OpenFile(x.draftOf(name), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o644)
		if err != nil {
			return err
		}
		x.made = append(x.made, file.Name())
		_, err = x.blocks(name, file.Write)
		if err = cmp.Or(err, file.Sync(), file.Close(), ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

func (x *restorer) placeArchives() error {
	for _, name := range x.Archives {
		x.made = append(x.made, filepath.Join(x.folder, name))
		if err := moveDurably(x.draftOf(name), filepath.Join(x.folder, name)); err != nil {
			return err
		}
	}
	return nil
}
