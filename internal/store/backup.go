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

// A rawDatabase is a transaction that moves cells, at any version of the schema.
type rawDatabase interface {
	tables(ctx context.Context) ([]backupTable, error)
	// scan visits the rows of a query. The cells are valid during the visit only.
	scan(ctx context.Context, query string, visit func([]cell) error) error
	script(ctx context.Context, statements string) error
	load(ctx context.Context, t backupTable, rows func(visit func([]cell) error) error) error
}

// listTables reads a query of each table's name beside each of its columns.
func listTables(ctx context.Context, db rawDatabase, query string) (tables []backupTable, err error) {
	err = db.scan(ctx, query, func(row []cell) error {
		name := string(row[0].bytes)
		if slices.Contains(transientTables, name) || slices.Contains(remadeTables, name) {
			return nil
		} else if len(tables) == 0 || tables[len(tables)-1].Name != name {
			tables = append(tables, backupTable{Name: name})
		}
		t := &tables[len(tables)-1]
		t.Columns = append(t.Columns, string(row[1].bytes))
		return nil
	})
	return tables, err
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
		err := snapshot(ctx, db, func(source rawDatabase, sqlitePath string) (err error) {
			m, err = dump(ctx, source, sqlitePath, draft, o)
			return err
		})
		if err != nil && m.revision != "" { // a file that is gone may have been replaced
			_ = snapshot(ctx, db, func(source rawDatabase, _ string) error { // the first error is the cause
				if now, readErr := rawManifest(ctx, source, "", ""); readErr == nil && now.revision != m.revision {
					err = errArchivesChanged
				}
				return nil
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

// snapshot runs body on one view of a database.
func snapshot(ctx context.Context, db string, body func(source rawDatabase, sqlitePath string) error) error {
	if IsPostgres(db) {
		return snapshotPostgres(ctx, db, func(source rawDatabase) error { return body(source, "") })
	} else if serverAddress.MatchString(db) {
		return errNoDatabaseName
	}
	return snapshotSQLite(ctx, db, body)
}

func rawNumber(ctx context.Context, db rawDatabase, query string) (number int64, err error) {
	err = db.scan(ctx, query, func(row []cell) error {
		number = row[0].number
		return nil
	})
	return number, err
}

// rawManifest is Store.manifest for a backup.
func rawManifest(ctx context.Context, db rawDatabase, override, sqlitePath string) (m manifest, err error) {
	settings := map[string]string{}
	err = db.scan(ctx, `SELECT name, value FROM settings WHERE name LIKE 'archive%'`, func(row []cell) error {
		settings[string(row[0].bytes)] = string(row[1].bytes)
		return nil
	})
	if m.revision = settings[archiveRevisionSetting]; err != nil || m.revision == "" {
		return m, err
	}
	m.folder = archiveFolder(override, settings[archiveFolderSetting], sqlitePath)
	err = db.scan(ctx, `SELECT name, first_id, decisions, bytes, sha256 FROM archives WHERE state = 'filed' ORDER BY first_id`, func(row []cell) error {
		m.files = append(m.files, archiveFile{
			name: string(row[0].bytes), first: slices.Clone(row[1].bytes), decisions: row[2].number, bytes: row[3].number, sha256: string(row[4].bytes),
		})
		return nil
	})
	return m, err
}

// dump returns the manifest too, if it got that far.
func dump(ctx context.Context, db rawDatabase, sqlitePath string, to io.Writer, o BackupOptions) (m manifest, err error) {
	contents := backupContents{MadeAt: o.Now.UTC().Truncate(time.Second)}
	if contents.Schema, err = rawNumber(ctx, db, selectFormat); err != nil {
		return m, err
	} else if contents.Schema > knownFormat() {
		return m, newerFormat(contents.Schema)
	}
	if contents.Tables, err = db.tables(ctx); err != nil {
		return m, err
	}
	// Tables that someone has added would keep the backup from being restored.
	own, err := tablesAt(ctx, contents.Schema)
	if err != nil {
		return m, err
	}
	for _, t := range own {
		if i := slices.IndexFunc(contents.Tables, func(found backupTable) bool { return found.Name == t.Name }); i < 0 || !t.within(contents.Tables[i]) {
			return m, ad.Errorf(ad.Invalid, "the database is damaged: the table %s, or one of its columns, is missing", t.Name)
		}
	}
	contents.Tables = own
	if m, err = rawManifest(ctx, db, o.ArchiveFolder, sqlitePath); err != nil {
		return m, err
	} else if o.WithoutArchives {
		contents.LeftOut, m.files = len(m.files), nil
	} else if err := m.present(); err != nil {
		return m, fmt.Errorf("%w, or back up --without-archives", err)
	}
	for _, f := range m.files {
		contents.Archives = append(contents.Archives, f.name)
	}
	logged, err := rawNumber(ctx, db, `SELECT CAST(coalesce(sum(requests + impressions + viewable + clicks + conversions), 0) AS BIGINT) FROM totals`)
	w := newBackupWriter(to, contents)
	for i := 0; i < len(m.files) && err == nil; i++ {
		err = cmp.Or(m.copy(m.files[i], w), ctx.Err())
		w.end()
	}
	var rows int64
	for i := 0; i < len(contents.Tables) && err == nil; i++ {
		t := contents.Tables[i]
		err = db.scan(ctx, `SELECT `+t.list()+` FROM "`+t.Name+`"`, func(row []cell) error {
			if rows++; rows%pageRows == 0 {
				o.Progress(min(float64(rows)/float64(logged+1), 1))
			}
			return w.row(row)
		})
		w.end()
	}
	return m, cmp.Or(err, w.close())
}

// within reports whether another table has each of this one's columns.
func (t backupTable) within(other backupTable) bool {
	return !slices.ContainsFunc(t.Columns, func(name string) bool { return !slices.Contains(other.Columns, name) })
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
