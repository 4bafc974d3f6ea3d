package store

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	sqlite3 "modernc.org/sqlite/lib"

	"github.com/adloop/adloop/internal/ad"
)

// connectMigrated returns a connection to a file whose schema is up to date.
func connectMigrated(ctx context.Context, path, settings string) (*sqliteConnection, error) {
	// Processes that make or upgrade a file at once get in each other's way, without waiting for locks.
	for attempt := 1; ; attempt++ {
		c, err := connectSQLite(path, migrationWait, settings)
		if err == nil {
			if err = c.upgrade(ctx); err == nil {
				return c, nil
			}
			c.close()
		}
		if attempt == 15 || sqliteCode(err) != sqlite3.SQLITE_BUSY && !errors.Is(err, errOlderServer) || !pause(ctx, rand.N(time.Duration(attempt)*20*time.Millisecond)) {
			return nil, sqliteOutage(err)
		}
	}
}

// upgrade migrates in one transaction, so a process that is killed meanwhile leaves the file as it was.
func (c *sqliteConnection) upgrade(ctx context.Context) error {
	defer c.interruptOn(ctx)()
	q := &session{ctx: ctx, db: c}
	stored := q.sqliteFormat()
	if q.err != nil || stored == knownFormat() {
		return q.err
	}
	if stored == 0 {
		q.script(`PRAGMA journal_mode = WAL`)
	} else if q.setting(servingSetting) != "" { // or one was killed, and then no other process has the file open
		c.waitForLocks(0)
		if q.script(`PRAGMA locking_mode = EXCLUSIVE; BEGIN IMMEDIATE; COMMIT`); sqliteCode(q.err) == sqlite3.SQLITE_BUSY {
			return errOlderServer
		}
	}
	q.script(`BEGIN IMMEDIATE`)
	if q.script(sqliteMigration(q.sqliteFormat(), knownFormat())); stored > 0 && stored <= 6 {
		q.script(wipeFreePages)
	}
	q.script(`COMMIT; PRAGMA locking_mode = NORMAL`)
	q.sqliteFormat() // an exclusive lock lasts until the next read
	return q.err
}

// wipeFreePages takes every free page into a table and frees it again, which zeroes it. Up to format 6,
// freed pages kept their rows, and an erasure would not find those.
const wipeFreePages = `CREATE TABLE filler AS WITH RECURSIVE pages (n) AS (SELECT freelist_count FROM pragma_freelist_count UNION ALL SELECT n - 1 FROM pages WHERE n > 0)
	SELECT zeroblob(page_size * 3 / 4) FROM pages, pragma_page_size; DROP TABLE filler`

// sqliteFormat returns 0 for an empty file.
func (q *session) sqliteFormat() (format int64) {
	var owner, tables int64
	q.query(`SELECT application_id, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id`).first(&owner, &tables)
	if tables > 0 && owner != applicationID {
		q.fail(ad.Errorf(ad.Invalid, "this database belongs to another program"))
	} else if tables > 0 && q.query(selectFormat).first(&format) && format > knownFormat() {
		q.fail(newerFormat(format))
	}
	return format
}

// sqliteMigration returns the statements that take a file from one format, or from 0 for an empty one, to another.
func sqliteMigration(from, to int64) (script string) {
	if from == 0 {
		script = fmt.Sprintf(`PRAGMA application_id = %d; CREATE TABLE IF NOT EXISTS goose_db_version (id INTEGER PRIMARY KEY AUTOINCREMENT,
			version_id INTEGER NOT NULL, is_applied INTEGER NOT NULL, tstamp TIMESTAMP DEFAULT (datetime('now')));
			INSERT INTO goose_db_version (version_id, is_applied) VALUES (0, TRUE);`, applicationID)
	}
	return script + migrationScript("sqlite", from, to)
}
