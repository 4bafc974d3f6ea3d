package store

import (
	"bytes"
	"context"
	"encoding/binary"
	"math"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

// pageRows is how many rows a long scan reads in one transaction. An open reader keeps the write-ahead log growing.
const pageRows = 20_000

// candidateIndex finds candidates by campaign and number.
type candidateIndex map[string]map[int32]*ad.Candidate

func (index candidateIndex) add(candidates []ad.Candidate) {
	for i := range candidates {
		c := &candidates[i]
		if index[c.CampaignID] == nil {
			index[c.CampaignID] = map[int32]*ad.Candidate{}
		}
		index[c.CampaignID][c.Number] = c
	}
}

// firstID returns the least id that a decision at a time can have.
func firstID(at time.Time) []byte {
	return binary.BigEndian.AppendUint64(nil, uint64(max(at.UnixMilli(), 0))<<16)
}

// Exposures returns the shown decisions made before a time and not archived, oldest first within the clicked and the others.
// Of each kind it samples about limit rows, weighted to stand for all.
func (s *Store) Exposures(ctx context.Context, before time.Time, limit int) (exposures []ad.Exposure, err error) {
	var total ad.Tally
	index, archived := candidateIndex{}, false
	err = s.read(ctx, func(q *session) {
		q.query(`SELECT coalesce(sum(impressions), 0), coalesce(sum(clicks), 0) FROM totals`).first(&total.Impressions, &total.Clicks)
		for _, f := range q.archives(`TRUE`) {
			total.Impressions, total.Clicks, archived = total.Impressions-f.impressions, total.Clicks-f.clicks, true
		}
		index.add(q.candidates(`NOT ` + blockedDraft))
	})
	for _, event := range []ad.EventType{ad.Impression, ad.Click} {
		rows := total.Clicks
		if event == ad.Impression {
			rows = total.Impressions - total.Clicks
		}
		// An id ends in random bits, so a bound on its last two bytes is a fair sample.
		kept := min(math.Ceil(float64(limit)/float64(max(rows, 1))*(1<<16)), 1<<16)
		sample := exposureSample{event, uint16(kept - 1), (1 << 16) / kept, firstID(before), index}
		for after := []byte{0}; err == nil && (rows > 0 || archived) && after != nil; {
			err = s.read(ctx, func(q *session) { exposures, after = sample.page(q, exposures, after) })
		}
	}
	return exposures, err
}

type exposureSample struct {
	event  ad.EventType
	bound  uint16
	weight float64
	before []byte
	index  candidateIndex
}

// page appends the rows after an id, and returns the id to go on from, or nil at the end.
func (x *exposureSample) page(q *session, exposures []ad.Exposure, after []byte) ([]ad.Exposure, []byte) {
	e := ad.Exposure{Clicked: x.event == ad.Click, Weight: x.weight}
	var id []byte
	var campaign string
	var candidate, place int64
	rows := 0
	for range q.query(`SELECT d.id, d.campaign_id, d.candidate, d.propensity, coalesce(d.segment, ''), coalesce(d.features, ''), d.place
		FROM events e CROSS JOIN decisions d
		WHERE e.request_id > $1 AND e.request_id < $2 AND e.type = $3 AND substr(e.request_id, 15, 2) <= $4 AND d.id = e.request_id
			AND (e.type = 2 OR NOT EXISTS (SELECT 1 FROM events WHERE request_id = e.request_id AND type = 2))
		ORDER BY e.request_id LIMIT $5`, after, x.before, int64(x.event), binary.BigEndian.AppendUint16(nil, x.bound), pageRows).
		each(&id, &campaign, &candidate, &e.Propensity, &e.Segment, &e.Features, &place) {
		rows++
		e.ID, e.Topic = ad.RequestID(id), ad.Topic(place&topicBits)
		intern(&e.Segment, &e.Features)
		if e.Candidate = x.index[campaign][int32(candidate)]; e.Candidate != nil { // else it was imported since the scan began
			exposures = append(exposures, e)
		}
	}
	if rows < pageRows {
		return exposures, nil
	}
	return exposures, bytes.Clone(id)
}
