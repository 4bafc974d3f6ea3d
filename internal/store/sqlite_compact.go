package store

import (
	"context"
	"encoding/binary"
	"slices"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

// Compact rewrites a SQLite file without its free space. Other writers wait meanwhile.
func (s *Store) Compact(ctx context.Context) error {
	if s.postgres != nil {
		return ad.Errorf(ad.Invalid, "only a SQLite file is compacted; on Postgres, run VACUUM FULL")
	}
	db, err := connectSQLite(s.archive.beside, time.Minute, ``)
	if err != nil {
		return err
	}
	defer db.close()
	defer db.interruptOn(ctx)()
	q, busy := &session{ctx: ctx, db: db}, false
	q.script(`VACUUM`)
	if q.query(emptyWAL).first(&busy, new(int), new(int)); busy {
		return ad.Errorf(ad.Unavailable, "a long reader keeps the write-ahead log from being emptied; try again when it has ended")
	}
	return sqliteOutage(q.err)
}

const emptyWAL = `PRAGMA wal_checkpoint(TRUNCATE)`

// scrub removes the copies of rows that SQLite has left in a file when it moved them, and the earlier versions of its pages.
func (s *Store) scrub(ctx context.Context) error {
	if s.postgres != nil {
		return nil
	}
	for next, last := int64(2), int64(2); next <= last; { // the first page has only the schema
		var found []int64
		err := s.read(ctx, func(q *session) {
			q.query(`PRAGMA page_count`).first(&last)
			for upTo := min(last, next+pageRows); next <= upTo; next++ {
				if q.scrubbed(next) != nil {
					found = append(found, next)
				}
			}
		})
		if err == nil {
			err = s.inTurns(ctx, len(found), func(q *session, i int) {
				if page := q.scrubbed(found[i]); page != nil {
					q.exec(`UPDATE sqlite_dbpage SET data = $2 WHERE pgno = $1`, found[i], page)
				}
			}, nil)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// forgetWAL empties the write-ahead log, unless that would keep a server waiting. Later commits overwrite it too.
func (s *Store) forgetWAL() {
	if s.postgres != nil {
		return
	}
	if db, err := connectSQLite(s.archive.beside, 50*time.Millisecond, emptyWAL); err == nil {
		db.close()
	}
}

// scrubbed returns a page without what lingers in it, or nil if nothing does.
func (q *session) scrubbed(number int64) []byte {
	var page []byte
	var pages int64
	q.query(`PRAGMA page_count`).first(&pages)
	if q.query(`SELECT data FROM sqlite_dbpage WHERE pgno = $1`, number).first(&page) && zeroUnused(page, pages) {
		return page
	}
	return nil
}

// zeroUnused zeroes the unallocated region and the freeblocks of a b-tree page, as section 1.6 of SQLite's file format
// defines them, and reports whether that changed it. Any other page that is in use begins with the number of a page, or 0.
func zeroUnused(page []byte, pages int64) (changed bool) {
	if int64(binary.BigEndian.Uint32(page)) <= pages {
		return false
	}
	number := func(at int) int { return int(binary.BigEndian.Uint16(page[at:])) }
	zero := func(from, upTo int) {
		if from < upTo && upTo <= len(page) && slices.Max(page[from:upTo]) > 0 {
			clear(page[from:upTo])
			changed = true
		}
	}
	switch page[0] {
	case 2, 5: // interior
		zero(12+2*number(3), number(5))
	case 10, 13: // leaf
		zero(8+2*number(3), number(5))
	default:
		return false
	}
	for last, block := 0, number(1); block > last && block+4 <= len(page); last, block = block, number(block) {
		zero(block+4, block+number(block+2))
	}
	return changed
}
