package store

import (
	"context"
	"errors"
	"time"
)

const (
	indexEvery     = time.Second
	partitionEvery = time.Hour
)

// Maintain makes the log's partitions ahead and keeps the vector columns up to date, until the context ends.
// It tries again after a failure, and reports each new one. On SQLite there is nothing to do.
func (s *Store) Maintain(ctx context.Context, report func(error)) {
	var partitioned time.Time
	for failure := ""; s.postgres != nil && ctx.Err() == nil; pause(ctx, indexEvery) {
		var err error
		if now := time.Now().UTC(); now.Sub(partitioned) > partitionEvery {
			if err = s.write(ctx, func(q *session) { q.makePartitionsAhead(now) }); err == nil {
				partitioned = now
			}
		}
		if err = errors.Join(err, s.IndexVectors(ctx)); err == nil || errors.Is(err, errLocked) { // another process is at it
			failure = ""
		} else if ctx.Err() == nil && err.Error() != failure {
			failure = err.Error()
			report(err)
		}
	}
}
