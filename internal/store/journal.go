package store

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/adloop/adloop/internal/ad"
)

// A commit that counts requests for many campaigns would rewrite rows all over the totals. It appends
// one row to the journal instead, and now and then the journal is folded into the totals.
const (
	journalAbove = 4      // rows of totals
	journalLines = 20_000 // which every reader of the totals must add up
)

// journalRequests moves the sums that count nothing but requests to the journal, if they are many.
func (s *sums) journalRequests(q *session) {
	if len(s.totals) <= journalAbove {
		return
	}
	var lines []byte
	before := len(s.totals)
	for k, t := range s.totals {
		if t.Tally == (ad.Tally{}) {
			lines = append(append(append(append(lines, k.campaign...), ' '), k.reason...), ' ')
			lines = append(strconv.AppendInt(lines, t.Requests, 10), '\n')
			delete(s.totals, k)
		}
	}
	if len(lines) == 0 {
		return
	}
	var serial int64 // of the row's last line
	q.query(`INSERT INTO journal VALUES ((SELECT coalesce(max(serial), 0) + $1 FROM journal), $2) RETURNING serial`, int64(before-len(s.totals)), string(lines)).first(&serial)
	if serial >= journalLines {
		s.takeJournal(q)
	}
}

// takeJournal empties the journal into the sums, which must then be saved.
func (s *sums) takeJournal(q *session) {
	q.lockLog()
	s.readJournal(q)
	q.later(`DELETE FROM journal`)
}

// readJournal adds the requests that the totals do not hold yet.
func (s *sums) readJournal(q *session) {
	var lines string
	for range q.query(`SELECT requests FROM journal`).each(&lines) {
		for line := range strings.Lines(lines) {
			campaign, rest, _ := strings.Cut(line, " ")
			reason, digits, _ := strings.Cut(rest, " ")
			requests, err := strconv.ParseInt(strings.TrimSpace(digits), 10, 64)
			if err != nil {
				q.fail(fmt.Errorf("the journal is damaged: %w", err))
			}
			s.total(campaign, ad.Reason(reason)).Requests += requests
		}
	}
}

// totals returns the up-to-date totals of a campaign, or of all if the id is empty, by campaign and reason.
func (q *session) totals(campaignID string) []ad.Total {
	all := newSums()
	all.readJournal(q)
	var t ad.Total
	for range q.query(`SELECT campaign_id, reason, requests, impressions, viewable, clicks, conversions, value FROM totals
		WHERE `+ofCampaign(campaignID), campaignID).
		each(&t.CampaignID, &t.Reason, &t.Requests, &t.Impressions, &t.Viewable, &t.Clicks, &t.Conversions, &t.Value) {
		sum := all.total(t.CampaignID, t.Reason)
		sum.Requests, sum.Tally = sum.Requests+t.Requests, t.Tally
	}
	var totals []ad.Total
	for k, sum := range all.totals {
		if sum.CampaignID, sum.Reason = k.campaign, k.reason; campaignID == "" || k.campaign == campaignID {
			totals = append(totals, *sum)
		}
	}
	slices.SortFunc(totals, func(a, b ad.Total) int {
		return cmp.Or(cmp.Compare(a.CampaignID, b.CampaignID), cmp.Compare(a.Reason, b.Reason))
	})
	return totals
}
