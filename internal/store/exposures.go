package store

import (
	"bytes"
	"context"
	"database/sql"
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
	x := exposureScan{before: firstID(before), index: index, clicked: newSample(limit, total.Clicks), others: newSample(limit, total.Impressions-total.Clicks)}
	// Growing so large a slice would hold up every request, since a collection waits for the copy.
	x.others.rows = make([]ad.Exposure, 0, x.others.room+x.clicked.room)
	for from := []byte{0}; err == nil && (total.Impressions > 0 || archived) && from != nil; {
		err = s.read(ctx, func(q *session) { from = x.page(q, from) })
	}
	return append(x.others.rows, x.clicked.rows...), err
}

// An id ends in random bits, so a bound on its last two bytes is a fair sample.
type sample struct {
	bound  []byte
	weight float64
	room   int // for the rows that are expected, and a few more
	rows   []ad.Exposure
}

func newSample(limit int, of int64) sample {
	kept := min(math.Ceil(float64(limit)/float64(max(of, 1))*(1<<16)), 1<<16)
	return sample{bound: binary.BigEndian.AppendUint16(nil, uint16(kept-1)), weight: (1 << 16) / kept, room: int(1.02 * float64(max(of, 0)) * kept / (1 << 16))}
}

// drop takes a decision out again, if it came last.
func (s *sample) drop(id ad.RequestID) {
	if last := len(s.rows) - 1; last >= 0 && s.rows[last].ID == id {
		s.rows = s.rows[:last]
	}
}

type exposureScan struct {
	before          []byte
	index           candidateIndex
	clicked, others sample
}

// page reads the rows from an id on, and returns the id to go on from, or nil at the end. A click follows its impression,
// and takes its place. The next page reads the last decision again, in case its click was cut off.
func (x *exposureScan) page(q *session, from []byte) []byte {
	var e ad.Exposure
	var id sql.RawBytes
	var campaign string
	var event, candidate, place int64
	rows := 0
	for range q.query(`SELECT d.id, e.type, d.campaign_id, d.candidate, d.propensity, coalesce(d.segment, ''), coalesce(d.features, ''), d.place
		FROM events e CROSS JOIN decisions d
		WHERE e.request_id >= $1 AND e.request_id < $2 AND (e.type = 2 OR e.type = 0 AND substr(e.request_id, 15, 2) <= $3) AND d.id = e.request_id
			AND d.id >= $1 -- or Postgres may join each page with the decisions from their start
		ORDER BY e.request_id, e.type LIMIT $4`, from, x.before, x.others.bound, pageRows).
		each(&id, &event, &campaign, &candidate, &e.Propensity, &e.Segment, &e.Features, &place) {
		rows++
		e.ID, e.Topic, e.Clicked = ad.RequestID(id), ad.Topic(place&topicBits), event == int64(ad.Click)
		x.others.drop(e.ID)
		x.clicked.drop(e.ID)
		kind := &x.others
		if e.Clicked {
			kind = &x.clicked
		}
		// A decision without its candidate was imported since the scan began.
		if e.Candidate = x.index[campaign][int32(candidate)]; e.Candidate != nil && bytes.Compare(id[14:], kind.bound) <= 0 {
			intern(&e.Segment, &e.Features)
			e.Weight = kind.weight
			kind.rows = append(kind.rows, e)
		}
	}
	if rows < pageRows {
		return nil
	}
	return e.ID[:]
}
