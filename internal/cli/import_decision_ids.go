package cli

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"strconv"
	"time"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/table"
)

const dayMillis = 24 * 60 * 60 * 1000

// identify gives the row an id that holds its time and is the same whenever the row is imported.
// An id of adloop's own is kept. Rows without a time are dated 1970, and so come before all others.
func (p *decisionParser) identify(row *ad.LogRow) error {
	foreign, at := givenID(p.id), orElse(p.at, table.Field.Time, time.Time{}).Truncate(time.Millisecond)
	timed := !p.at.Missing()
	if id, ok := ownID(foreign); ok && (!timed || at.Equal(id.Time())) {
		row.ID, at = id, id.Time()
	} else {
		var name uint64
		if foreign == "" {
			name = p.nameByContent(row, at)
		} else {
			name = hashOf([]byte(row.CampaignID + "\x00" + foreign))
		}
		if !timed && foreign == "" {
			at = time.UnixMilli(p.run.rows)
		} else if !timed {
			at = time.UnixMilli(int64(name % dayMillis))
		}
		row.ID, row.ForeignID = ad.NewRequestID(at, name), foreign
	}
	if at.Unix() < 0 || at.Year() > p.run.now.Year()+100 {
		return fmt.Errorf("timestamp: %s is before 1970 or a century ahead", at.Format(time.RFC3339))
	}
	return ad.CheckText("request_id", foreign, 0, 200)
}

func ownID(text string) (id ad.RequestID, ok bool) {
	if len(text) < 32 { // no UUID is shorter, and wording the error takes long
		return id, false
	}
	id, err := ad.ParseRequestID(text)
	return id, err == nil && id.Version() == 7
}

// nameByContent tells equal rows apart by counting them, so a row keeps its name in a longer or re-sorted file.
// Without a time, equal rows of two files are different decisions, so the name depends on the whole file.
func (p *decisionParser) nameByContent(row *ad.LogRow, at time.Time) uint64 {
	p.content = appendContent(p.content[:0], row, at)
	content := hashOf(p.content)
	switch {
	case p.run.checking():
		p.run.digest = hashOfPair(p.run.digest, content)
		return 0
	case at.IsZero():
		return hashOfPair(p.run.digest, uint64(p.run.rows))
	}
	p.repeats[content]++
	return hashOfPair(content, uint64(p.repeats[content]))
}

// appendContent spells what names a row. Stored ids come from it, so it must never change.
func appendContent(to []byte, row *ad.LogRow, at time.Time) []byte {
	to = strconv.AppendInt(to, at.UnixMilli(), 10)
	for _, text := range [...]string{row.CampaignID, row.CandidateID, row.Text, row.ArticleURL} {
		to = appendQuoted(to, text)
	}
	to = append(appendQuoted(append(to, '{'), row.User.ID), ' ')
	to = append(appendQuoted(to, row.User.Segment), " ["...)
	for _, feature := range row.User.Features {
		to = append(appendQuoted(to, feature), ' ')
	}
	to = append(bytes.TrimSuffix(to, []byte(" ")), "]}["...)
	for _, happened := range row.Events {
		to = append(strconv.AppendBool(to, happened), ' ')
	}
	return append(to[:len(to)-1], ']')
}

// appendQuoted is strconv.AppendQuote, which is slow for text that needs no escapes.
func appendQuoted(to []byte, text string) []byte {
	for i := range len(text) {
		if c := text[i]; c < ' ' || c > '~' || c == '"' || c == '\\' {
			return strconv.AppendQuote(to, text)
		}
	}
	return append(append(append(to, '"'), text...), '"')
}

func hashOf(name []byte) uint64 {
	sum := sha256.Sum256(name)
	return binary.BigEndian.Uint64(sum[:])
}

func hashOfPair(a, b uint64) uint64 {
	return hashOf(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(make([]byte, 0, 16), a), b))
}
