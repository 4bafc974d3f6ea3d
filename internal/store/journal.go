package store

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/adloop/adloop/internal/ad"
)

// A commit that counts requests for many campaigns would rewrite rows all over the totals and the caps. It appends
// one row to the journal instead, and now and then the journal is folded into those tables.
//
// A line has a campaign, a reason and a number of requests, and then the campaign's ad.Delivered if the commit changed that.
// A row's serial exceeds the last by its weight. Folding leaves an empty row, so no serial is used twice.
const (
	journalAbove  = 4      // rows of totals
	rowWeight     = 8      // besides 1 for each line
	journalWeight = 20_000 // between folds, since every reader of the totals must add it up
)

// journalRequests moves the requests to the journal, if they are many or count against caps. Last is its latest serial.
func (s *sums) journalRequests(q *session, last int64) {
	if len(s.totals) <= journalAbove && len(s.delivered) == 0 {
		return
	}
	lines, weight := make([]byte, 0, 48*len(s.totals)), int64(rowWeight)
	for k, t := range s.totals {
		if t.Requests == 0 {
			continue
		}
		lines = appendNumbers(append(append(append(lines, k.campaign...), ' '), k.reason...), t.Requests)
		if d, changed := s.delivered[k.campaign]; changed {
			lines = appendNumbers(lines, d.Total, d.Day, d.Today)
		}
		if lines, weight, t.Requests = append(lines, '\n'), weight+1, 0; t.Tally == (ad.Tally{}) {
			delete(s.totals, k)
		}
	}
	if clear(s.delivered); len(lines) == 0 {
		return
	}
	if q.later(`INSERT INTO journal VALUES ($1, $2)`, last+weight, string(lines)); (last+weight)/journalWeight > last/journalWeight {
		q.foldJournal()
	}
}

func appendNumbers(line []byte, numbers ...int64) []byte {
	for _, n := range numbers {
		line = strconv.AppendInt(append(line, ' '), n, 10)
	}
	return line
}

// foldJournal brings the totals and the caps up to date. It must come before any other write to the caps.
func (q *session) foldJournal() {
	q.lockLog()
	all := newSums()
	last := all.readJournal(q)
	all.save(q)
	q.later(`DELETE FROM journal`)
	q.later(`INSERT INTO journal VALUES ($1, '')`, last+1)
}

// readJournal adds what the tables do not hold yet, and returns the last serial.
func (s *sums) readJournal(q *session) (serial int64) {
	var lines string
	for range q.query(`SELECT serial, requests FROM journal ORDER BY serial`).each(&serial, &lines) {
		q.fail(readLines(lines, s.delivered, func(campaign string, reason ad.Reason, requests int64) {
			s.total(campaign, reason).Requests += requests
		}))
	}
	return serial
}

// readLines counts the requests of a row, and overwrites the deliveries that it has.
func readLines(lines string, delivered map[string]ad.Delivered, count func(campaign string, reason ad.Reason, requests int64)) error {
	for line := range strings.Lines(lines) {
		campaign, rest, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		reason, rest, _ := strings.Cut(rest, " ")
		numbers := make([]int64, 0, 4)
		for digits := range strings.SplitSeq(rest, " ") {
			n, err := strconv.ParseInt(digits, 10, 64)
			if err != nil {
				return fmt.Errorf("the journal is damaged: %w", err)
			}
			numbers = append(numbers, n)
		}
		if count(campaign, ad.Reason(reason), numbers[0]); len(numbers) == 4 {
			delivered[campaign] = ad.Delivered{Total: numbers[1], Day: numbers[2], Today: numbers[3]}
		}
	}
	return nil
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
