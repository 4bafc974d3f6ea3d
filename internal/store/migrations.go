package store

import (
	"embed"
	"fmt"
	"io/fs"
	"path"
	"strconv"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

// A migration's name begins with the three digits of the format that it leads to. The table goose_db_version has a row for each that has run.
//
//go:embed migrations
var migrations embed.FS

// migrationWait is how long a process waits for another that is migrating.
const migrationWait = 10 * time.Minute

// migrationFiles lists those for "sqlite" or "postgres", in order.
func migrationFiles(dialect string) []string {
	files, _ := fs.Glob(migrations, "migrations/"+dialect+"/*.sql") // the pattern is valid
	return files
}

func formatOf(file string) int64 {
	format, _ := strconv.ParseInt(path.Base(file)[:3], 10, 64) // a test opens them all
	return format
}

func knownFormat() int64 {
	files := migrationFiles("sqlite")
	return formatOf(files[len(files)-1])
}

// migrationScript returns the statements that take a database from one format to another.
func migrationScript(dialect string, from, to int64) (script string) {
	for _, file := range migrationFiles(dialect) {
		if format := formatOf(file); format > from && format <= to {
			statements, _ := migrations.ReadFile(file) // it was listed
			script += fmt.Sprintf("%s\n; INSERT INTO goose_db_version (version_id, is_applied) VALUES (%d, TRUE);\n", statements, format)
		}
	}
	return script
}

const selectFormat = `SELECT max(version_id) FROM goose_db_version`

func newerFormat(stored int64) error {
	return ad.Errorf(ad.Invalid, "the database has format %d and this adloop knows formats up to %d; use a newer adloop", stored, knownFormat())
}

var errOlderServer = ad.Errorf(ad.Conflict, "an older adloop is serving from this database, and could no longer log if this command upgraded it; stop that server first")
