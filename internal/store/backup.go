package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

// A backup finds the tables and their columns by itself, and takes all but these.
var (
	// transientTables are about processes and browsers, which a restore does not bring back.
	transientTables = []string{"leases", "sessions", "invitations", "attempts", "console_tasks"}
	// remadeTables are filled by the migrations, or on Postgres from other tables.
	remadeTables = []string{"goose_db_version", "article_vectors", "creative_vectors", "vector_queue"}
)

// tables lists those that a backup takes, at any version of the schema.
func (q *session) tables() (tables []backupTable) {
	query := sqliteColumns
	if q.onPostgres() {
		query = postgresColumns
	}
	var name, column string
	for range q.query(query).each(&name, &column) {
		if slices.Contains(transientTables, name) || slices.Contains(remadeTables, name) {
			continue
		} else if len(tables) == 0 || tables[len(tables)-1].Name != name {
			tables = append(tables, backupTable{Name: name})
		}
		t := &tables[len(tables)-1]
		t.Columns = append(t.Columns, column)
	}
	return tables
}

// cellRows visits rows, up to rowsAtOnce of them at a time. The cells are valid during the visit only.
type cellRows = func(visit func([]cell) error) error

// scanTable visits each row of a table.
func (q *session) scanTable(t backupTable, visit func([]cell) error) {
	if q.err == nil {
		q.fail(q.db.scan(q.ctx, `SELECT `+t.list()+` FROM "`+t.Name+`"`, visit))
	}
}

// loadTable adds rows to a table.
func (q *session) loadTable(t backupTable, rows cellRows) {
	if file, ok := q.db.(*sqliteConnection); ok && q.err == nil {
		q.fail(file.load(q.ctx, t, rows))
	} else if q.err == nil {
		q.fail(q.copyTable(t, rows))
	}
}

func (t backupTable) list() string { return `"` + strings.Join(t.Columns, `", "`) + `"` }

// A Backup describes a file that holds a database.
type Backup struct {
	Schema          int64            `json:"schema"`
	MadeAt          time.Time        `json:"made_at"`
	Bytes           int64            `json:"bytes"`
	Rows            map[string]int64 `json:"rows"` // by table
	Archives        int              `json:"archives"`
	ArchivesLeftOut int              `json:"archives_left_out"`
}

// BackupOptions say what a backup takes.
type BackupOptions struct {
	WithoutArchives bool
	ArchiveFolder   string // as for UseArchiveFolder
	Now             time.Time
	Progress        func(share float64)
}

// WriteBackup copies a database, as it is at one moment, to a file that only its owner can read. It reads the file
// back before that takes the place of an earlier backup. It changes nothing in the database, not even its schema.
func WriteBackup(ctx context.Context, db, path string, o BackupOptions) (b Backup, err error) {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if err := checkReplaceable(path); err != nil {
		return b, err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*.part")
	if err != nil {
		return b, ad.Errorf(ad.Invalid, "cannot write %s: %v", path, errors.Unwrap(err))
	}
	defer os.Remove(draft.Name())
	defer draft.Close()
	err = again(ctx, func() error {
		if _, err := draft.Seek(0, io.SeekStart); cmp.Or(err, draft.Truncate(0)) != nil {
			return fmt.Errorf("cannot write %s", draft.Name())
		}
		var m manifest
		err := snapshot(ctx, db, func(q *session, sqlitePath string) {
			m = q.manifest(o.ArchiveFolder, sqlitePath)
			q.dump(m, draft, o)
		})
		if err != nil && m.revision != "" { // a file that is gone may have been replaced
			_ = snapshot(ctx, db, func(q *session, _ string) { // the first error is the cause
				if q.setting(archiveRevisionSetting) != m.revision && q.err == nil {
					err = errArchivesChanged
				}
			})
		}
		return err
	})
	if err != nil {
		return b, err
	}
	synced := make(chan error, 1)
	go func() { synced <- draft.Sync() }()
	b, err = VerifyBackup(ctx, draft.Name())
	if err = cmp.Or(<-synced, err, draft.Close()); err != nil {
		return b, err
	}
	return b, moveDurably(draft.Name(), path)
}

// checkReplaceable keeps a slip of the hand from destroying a database, or any other file.
func checkReplaceable(path string) error {
	info, err := os.Stat(path)
	if err != nil || info.Mode().IsRegular() && info.Size() == 0 {
		return nil //nolint:nilerr // making the draft says what is wrong
	}
	start := make([]byte, len(backupPrefix))
	if info.Mode().IsRegular() {
		if file, err := os.Open(path); err == nil {
			_, _ = io.ReadFull(file, start) // too short a file is no backup
			_ = file.Close()                // it was only read
		}
	}
	if string(start) != backupPrefix {
		return ad.Errorf(ad.Invalid, "%s exists and is not a backup, so it is left as it is", path)
	}
	return nil
}

// snapshot runs body on one view of a database, whatever its format.
func snapshot(ctx context.Context, db string, body func(q *session, sqlitePath string)) error {
	if IsPostgres(db) {
		return snapshotPostgres(ctx, db, func(q *session) { body(q, "") })
	} else if serverAddress.MatchString(db) {
		return errNoDatabaseName
	}
	return snapshotSQLite(ctx, db, body)
}

// contents leaves out the tables and columns that someone has added, which would keep the backup from being restored.
func (q *session) contents(m manifest, o BackupOptions) (c backupContents) {
	c.MadeAt = o.Now.UTC().Truncate(time.Second)
	if q.query(selectFormat).first(&c.Schema); c.Schema > knownFormat() {
		q.fail(newerFormat(c.Schema))
	}
	own, err := tablesAt(q.ctx, c.Schema)
	q.fail(err)
	found := q.tables()
	for _, t := range own {
		if !slices.ContainsFunc(found, t.within) {
			q.fail(ad.Errorf(ad.Invalid, "the database is damaged: the table %s, or one of its columns, is missing", t.Name))
		}
	}
	if c.Tables = own; o.WithoutArchives {
		c.LeftOut = len(m.files)
		return c
	} else if err := m.present(); err != nil {
		q.fail(fmt.Errorf("%w; or back up --without-archives", err))
	}
	for _, f := range m.files {
		c.Archives = append(c.Archives, f.name)
	}
	return c
}

func (q *session) dump(m manifest, to io.Writer, o BackupOptions) {
	contents := q.contents(m, o)
	var logged, rows int64
	if q.query(`SELECT coalesce(sum(requests + impressions + viewable + clicks + conversions), 0) FROM totals`).first(&logged); q.err != nil {
		return
	}
	w := newBackupWriter(to, contents)
	for i := 0; i < len(contents.Archives) && !q.fail(q.ctx.Err()); i++ {
		q.fail(m.copy(m.files[i], w))
		w.end()
	}
	for _, t := range contents.Tables {
		q.scanTable(t, func(row []cell) error {
			if rows++; rows%pageRows == 0 {
				o.Progress(min(float64(rows)/float64(logged+1), 1))
			}
			return w.row(row)
		})
		w.end()
	}
	q.fail(w.close())
}

// within reports whether another table has this one's name and each of its columns.
func (t backupTable) within(other backupTable) bool {
	return t.Name == other.Name && !slices.ContainsFunc(t.Columns, func(name string) bool { return !slices.Contains(other.Columns, name) })
}

func (m manifest) copy(f archiveFile, to io.Writer) error {
	file, err := m.open(f)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.CopyBuffer(to, io.NewSectionReader(file, 0, f.bytes), make([]byte, blockBytes))
	return err
}

// VerifyBackup reads every row of a backup, and needs no database.
func VerifyBackup(ctx context.Context, path string) (b Backup, err error) {
	err = withBackup(path, func(r *backupReader, size int64) (err error) {
		b, err = r.verify(ctx, size)
		return err
	})
	return b, err
}

func withBackup(path string, body func(r *backupReader, size int64) error) error {
	info, err := os.Stat(path)
	if err == nil && !info.Mode().IsRegular() {
		return ad.Errorf(ad.Invalid, "%s: not a file", path)
	}
	file, err := os.Open(path)
	if err != nil || info == nil {
		return ad.Errorf(ad.Invalid, "cannot read %s: %v", path, errors.Unwrap(err))
	}
	defer file.Close()
	r, err := newBackupReader(file, info.Size(), path)
	if err != nil {
		return err
	}
	defer r.close()
	return body(r, info.Size())
}

func (r *backupReader) describe(size int64) Backup {
	return Backup{Schema: r.Schema, MadeAt: r.MadeAt, Bytes: size, Rows: map[string]int64{}, Archives: len(r.Archives), ArchivesLeftOut: r.LeftOut}
}

func (r *backupReader) verify(ctx context.Context, size int64) (b Backup, err error) {
	b = r.describe(size)
	for _, name := range r.Archives {
		if _, err := r.blocks(name, func(block []byte) (int, error) { return len(block), ctx.Err() }); err != nil {
			return b, err
		}
	}
	for _, t := range r.Tables {
		if b.Rows[t.Name], err = r.rows(t, func([]cell) error { return ctx.Err() }); err != nil {
			return b, err
		}
	}
	return b, r.finish()
}
