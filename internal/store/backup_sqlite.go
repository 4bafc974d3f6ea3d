package store

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

func snapshotSQLite(ctx context.Context, db string, body func(q *session, path string)) error {
	path, err := filepath.Abs(db)
	if _, statErr := os.Stat(db); errors.Is(statErr, fs.ErrNotExist) {
		return ad.Errorf(ad.NotFound, "%s: no such database; name one with --db", db)
	} else if err != nil {
		return err
	}
	file, err := connectSQLite(path, time.Minute, `PRAGMA query_only = 1; BEGIN`)
	if err != nil {
		return ad.Errorf(ad.Invalid, "%s: %v", db, err)
	}
	defer file.close()
	q := &session{ctx: ctx, db: file}
	var owner int64
	if q.query(`PRAGMA application_id`).first(&owner); owner != applicationID {
		return errNotOurs(db)
	}
	body(q, path)
	return q.err
}

const sqliteColumns = `SELECT t.name, c.name FROM sqlite_schema t, pragma_table_info(t.name) c
	WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite_%' ORDER BY t.name, c.cid`

func (c *sqliteConnection) load(ctx context.Context, t backupTable, rows cellRows) error {
	statement := `INSERT INTO "` + t.Name + `" (` + t.list() + `) VALUES ` + questionMarks(len(t.Columns))
	return rows(func(cells []cell) error {
		s, err := c.prepare(ctx, statement)
		if err != nil {
			return err
		} else if err := s.bind(cells); err != nil {
			return err
		}
		return s.run()
	})
}

// tablesAt returns the tables that a backup of a format has: those that the migrations make.
func tablesAt(ctx context.Context, format int64) ([]backupTable, error) {
	c, err := connectSQLite(":memory:", 0, sqliteMigration(0, format))
	if err != nil {
		return nil, err
	}
	defer c.close()
	q := &session{ctx: ctx, db: c}
	tables := q.tables()
	return tables, q.err
}
