package store

import (
	"slices"

	"github.com/adloop/adloop/internal/ad"
)

// A storedSlate is shared by the records that name it.
type storedSlate struct {
	policyVersion string
	lineup, odds  []byte
	missing       bool

	unpacked *ad.Slate
}

// A slateCache keeps the slates that a scan has met lately, since each serves many pages of the log.
type slateCache struct {
	byID  map[int64]*storedSlate
	bytes int // about what they take once unpacked
}

const (
	slateCacheBytes = 12 << 20
	slateBytes      = 128 // with nothing in it
	unpackedGrowth  = 5
)

var (
	slatePolicies = newLookup(`SELECT s.id, policy_version FROM slates s JOIN lineups l ON l.id = s.lineup_id WHERE s.id IN (?)`)
	wholeSlates   = newLookup(`SELECT s.id, policy_version, body, odds FROM slates s JOIN lineups l ON l.id = s.lineup_id WHERE s.id IN (?)`)
)

// share gives the rows one slate for each id among them, and returns the ids of those that are new and so empty.
func (c *slateCache) share(rows []logRecord) (fresh []int64) {
	if c.byID == nil || c.bytes > slateCacheBytes {
		*c = slateCache{byID: map[int64]*storedSlate{}}
	}
	for i := range rows {
		r := &rows[i]
		if r.slate = c.byID[r.SlateID]; r.slate == nil {
			r.slate = &storedSlate{}
			c.byID[r.SlateID], c.bytes, fresh = r.slate, c.bytes+slateBytes, append(fresh, r.SlateID)
		}
	}
	return fresh
}

// join gives the rows their slates, which unless whole have only the policy's version.
func (c *slateCache) join(q *session, rows []logRecord, whole bool) {
	fresh := c.share(rows)
	for _, id := range fresh {
		c.byID[id].missing = true
	}
	var id int64
	var read storedSlate
	statement, dest := slatePolicies, []any{&id, &read.policyVersion}
	if whole {
		statement, dest = wholeSlates, append(dest, &read.lineup, &read.odds)
	}
	slices.Sort(fresh)
	lookUp(q, statement, fresh, func() {
		*c.byID[id] = read
		c.bytes += unpackedGrowth * (len(read.lineup) + len(read.odds))
	}, dest...)
}
