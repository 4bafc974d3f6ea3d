//go:build unix

package main

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

// longestWait is twice what a page waits for a store that has stopped answering.
const longestWait = 5 * time.Second

// verify compares the database with what the readers were told, and its sums with its log.
func (c *crowd) verify(ctx context.Context, out io.Writer) (err error) {
	db, err := c.SQL()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	stored, events, handedOut, err := c.compareLog(ctx, db)
	if err := cmp.Or(err, c.compareSums(ctx, db, stored)); err != nil {
		return err
	}
	reached := c.compareCaps(handedOut)
	c.compareCaps(c.shown)
	if _, err := c.Run(ctx, "check"); err != nil {
		c.complain("%w", err)
	}
	if c.slowest > longestWait {
		c.complain("a page waited %v for a live server", c.slowest)
	}
	if reached["total"] == 0 || reached["daily"] == 0 || reached["frequency"] == 0 || events == 0 {
		c.complain("the load was too light to test anything")
	}
	_, _ = fmt.Fprintf(out, "%d page requests to live servers, the slowest in %.2f s; %d answered without logging\n"+
		"%d decisions and %d events acknowledged; %d more decisions logged whose answer was cut off\n"+
		"caps reached: %d total, %d daily, %d of a user\n%d violations\n",
		c.pages, c.slowest.Seconds(), c.unlogged, len(c.visits), events, stored-len(c.visits), reached["total"], reached["daily"], reached["frequency"], len(c.complaints))
	return errors.Join(c.complaints[:min(len(c.complaints), 20)]...)
}

// compareLog returns the number of logged decisions, of acknowledged events, and of decisions under each cap.
func (c *crowd) compareLog(ctx context.Context, db *sql.DB) (stored, events int, handedOut map[string]int, err error) {
	rows, err := db.QueryContext(ctx, `SELECT d.id, d.campaign_id, d.user_id, c.id,
			count(*) FILTER (WHERE type = 0), count(*) FILTER (WHERE type = 1), count(*) FILTER (WHERE type = 2), count(*) FILTER (WHERE type = 3)
		FROM (SELECT row_number() OVER () AS copy, * FROM decisions) d
		JOIN candidates c ON c.campaign_id = d.campaign_id AND c.number = d.candidate LEFT JOIN events ON request_id = d.id GROUP BY copy, 1, 2, 3, 4`)
	if err != nil {
		return 0, 0, nil, err
	}
	defer rows.Close() //nolint:errcheck // it was only read
	copies, handedOut := map[string]int{}, map[string]int{}
	for ; rows.Next(); stored++ {
		var raw []byte
		var campaign, user, candidate string
		var logged [ad.NumEventTypes]int
		if err := rows.Scan(&raw, &campaign, &user, &candidate, &logged[0], &logged[1], &logged[2], &logged[3]); err != nil {
			return 0, 0, nil, err
		}
		id := ad.RequestID(raw)
		copies[id.String()]++
		handedOut[capOf(campaign, user, id.Time())]++
		v := cmp.Or(c.visits[id.String()], &visit{candidate: candidate})
		if v.candidate != candidate {
			c.complain("decision %s is logged with another ad than was served", id)
		}
		for event, n := range logged {
			if n > 1 || v.acked[event] && n == 0 || !v.sent[event] && n > 0 {
				c.complain("the %s of %s: sent %t, acknowledged %t, logged %d times", ad.EventType(event), id, v.sent[event], v.acked[event], n)
			} else if v.acked[event] {
				events++
			}
		}
	}
	for id := range c.visits {
		if copies[id] != 1 {
			c.complain("the acknowledged decision %s is logged %d times", id, copies[id])
		}
	}
	return stored, events, handedOut, rows.Err()
}

// Each of these counts what is wrong.
var sumChecks = map[string]string{
	"events without their decision": `SELECT count(*) FROM events WHERE NOT EXISTS (SELECT 1 FROM decisions WHERE id = request_id)`,
	"decisions without their slate": `SELECT count(*) FROM decisions WHERE NOT EXISTS (SELECT 1 FROM slates WHERE id = slate_id)`,
	"counts that differ":            differing(`counts`, `campaign_id, candidate, segment`),
	"totals that differ":            differing(`totals`, `campaign_id, reason`),
}

func differing(table, keys string) string {
	return `SELECT count(*) FROM (SELECT 1 FROM (
			SELECT ` + keys + `, impressions AS i, viewable AS v, clicks AS c, conversions AS o FROM ` + table + ` UNION ALL
			SELECT ` + keys + `, -(type = 0)::int, -(type = 1)::int, -(type = 2)::int, -(type = 3)::int
			FROM decisions JOIN (SELECT request_id, type FROM events) e ON request_id = id) sides
		GROUP BY ` + keys + ` HAVING (sum(i), sum(v), sum(c), sum(o)) <> (0, 0, 0, 0)) wrong`
}

func (c *crowd) compareSums(ctx context.Context, db *sql.DB, stored int) error {
	for what, query := range sumChecks {
		var wrong int
		if err := db.QueryRowContext(ctx, query).Scan(&wrong); err != nil {
			return fmt.Errorf("%s: %w", what, err)
		} else if wrong > 0 {
			c.complain("%d %s", wrong, what)
		}
	}
	var report struct{ Decisions int }
	_, err := c.Call(ctx, "GET", c.nodes[0].url+"/v1/report", "", &report)
	if err == nil && report.Decisions != stored {
		c.complain("the report has %d decisions, and the log %d", report.Decisions, stored)
	}
	return err
}

// compareCaps returns how many caps of each kind were reached.
func (c *crowd) compareCaps(ads map[string]int) map[string]int {
	reached := map[string]int{}
	for kind, limit := range map[string]int{"total": capSize, "daily": capSize, "frequency": frequencyCap} {
		for key, n := range ads {
			if strings.HasPrefix(key, kind) && n > limit {
				c.complain("%s had %d ads, and its cap is %d", key, n, limit)
			} else if strings.HasPrefix(key, kind) && n == limit {
				reached[kind]++
			}
		}
	}
	return reached
}
