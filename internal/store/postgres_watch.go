package store

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// A statement may rightly take minutes, so no time limit tells a slow one from a frozen server or a lost connection.
// When an answer is late, the watcher asks over a new connection whether it is being worked on.
const (
	watchEvery   = 250 * time.Millisecond
	firstInquiry = 3  // ticks into a wait
	inquireEvery = 16 // ticks
)

func (p *postgres) watch(ctx context.Context) {
	seen, ticks := make([]int64, len(p.links)), make([]int, len(p.links))
	for pause(ctx, watchEvery) {
		late := map[*link]int64{}
		for i, l := range p.links {
			if waits := l.waits.Load(); waits != seen[i] || waits%2 == 0 {
				seen[i], ticks[i] = waits, 0
			} else if ticks[i]++; ticks[i]%inquireEvery == firstInquiry {
				late[l] = waits
			}
		}
		if len(late) > 0 {
			p.inquire(ctx, late)
		}
	}
}

// inquire closes those of the links whose answer will not come.
func (p *postgres) inquire(ctx context.Context, late map[*link]int64) {
	limited, cancel := context.WithTimeout(ctx, p.config.ConnectTimeout)
	defer cancel()
	conn, err := pgx.ConnectConfig(limited, p.config)
	if _, refused := errors.AsType[*pgconn.PgError](err); refused || ctx.Err() != nil {
		return // a server that has no room for another connection is still there
	}
	if err == nil {
		defer conn.Close(limited) //nolint:errcheck // nothing was written
	} else {
		for _, l := range p.links { // they would each wait for an inquiry of their own
			if waits := l.waits.Load(); late[l] == 0 && waits%2 == 1 && l.kind == reading {
				late[l] = waits
			}
		}
	}
	for l, waits := range late {
		l.mu.Lock()
		process := l.process
		l.mu.Unlock()
		working := false
		if conn != nil {
			_ = conn.QueryRow(limited, `SELECT TRUE FROM pg_stat_activity WHERE pid = $1
				AND (state NOT LIKE 'idle%' OR state_change > now() - interval '0.5 s')`, process).Scan(&working) // no answer is a no
		}
		l.mu.Lock()
		if !working && l.waits.Load() == waits && l.ended == nil {
			l.ended = errSilent
			_ = l.socket.Close() // its user gets the error
		}
		l.mu.Unlock()
	}
}
