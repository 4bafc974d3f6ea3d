package store

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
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
	// One statement for many rows keeps its place in the table. OR FAIL is as for a bulk.
	row := questionMarks(len(t.Columns))
	one := `INSERT OR FAIL INTO "` + t.Name + `" (` + t.list() + `) VALUES ` + row
	many := one + strings.Repeat(", "+row, rowsAtOnce-1)
	return rows(func(cells []cell) error {
		statement, size := one, len(t.Columns)
		if len(cells) == rowsAtOnce*size {
			statement, size = many, len(cells)
		}
		for some := range slices.Chunk(cells, size) {
			s, err := c.prepare(ctx, statement)
			if err != nil {
				return err
			} else if err := s.bind(some); err != nil {
				return err
			} else if err := s.run(); err != nil {
				return err
			}
		}
		return nil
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
