package store

import (
	"context"
	"fmt"

	"github.com/adloop/adloop/internal/ad"
)

// Compact rewrites a SQLite file without its free space, where deleted rows linger. Other writers wait meanwhile.
func (s *Store) Compact(ctx context.Context) error {
	if s.postgres != nil {
		return ad.Errorf(ad.Invalid, "only a SQLite file is compacted; on Postgres, run VACUUM FULL")
	}
	db, err := openRawSQLite(s.archive.beside)
	if err != nil {
		return err
	}
	defer db.close()
	if err := db.exec(ctx, `VACUUM`); err != nil {
		return fmt.Errorf("compacting: %w", err)
	}
	busy, err := rawNumber(ctx, db, `PRAGMA wal_checkpoint(TRUNCATE)`)
	if err == nil && busy != 0 {
		err = ad.Errorf(ad.Unavailable, "a long reader keeps the write-ahead log from being emptied; try again when it has ended")
	}
	return err
}
