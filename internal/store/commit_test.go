package store

import (
	"bufio"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"reflect"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

func decisionNumber(n int) ad.Decision {
	id := ad.NewRequestID(noon.Add(time.Duration(n)*time.Microsecond), uint64(n))
	return ad.Decision{ID: id, CampaignID: "shoes", Candidate: 1, Reason: ad.Ranked, Propensity: 1}
}

func TestConcurrentCommitsGetTheirOwnReceipts(t *testing.T) {
	f := newFixture(t)
	const callers, each = 64, 30
	shared := decisionNumber(callers * each)
	f.commit(ad.Batch{Decisions: []ad.Decision{shared}})
	var firstClicks atomic.Int64
	var group sync.WaitGroup
	for caller := range callers {
		group.Go(func() {
			for i := range each {
				d := decisionNumber(caller*each + i)
				d.Article = ad.ArticleID(caller + 1)
				receipts, err := f.Commit(&ad.Batch{Decisions: []ad.Decision{d}, Events: []ad.Event{
					{RequestID: d.ID, Type: ad.Impression, At: noon}, {RequestID: shared.ID, Type: ad.Click, At: noon},
				}})
				if err != nil || receipts[0].Article != d.Article || !receipts[0].Shown {
					t.Errorf("caller %d gets %+v, %v", caller, receipts, err)
					return
				}
				if !receipts[1].Duplicate {
					firstClicks.Add(1)
				}
			}
		})
	}
	group.Wait()
	f.reopen()
	results, err := f.Results(t.Context(), "shoes")
	f.must(err)
	const all = callers*each + 1
	want := []ad.Total{{CampaignID: "shoes", Reason: ad.Ranked, Requests: all, Tally: ad.Tally{Impressions: all, Clicks: 1}}}
	if logged := f.number(`SELECT count(*) FROM decisions`); logged != all || firstClicks.Load() != 1 || !reflect.DeepEqual(results.Totals, want) {
		t.Errorf("%d decisions, %d first clicks, totals %+v", logged, firstClicks.Load(), results.Totals)
	}
}

const victimVariable = "ADLOOP_TEST_VICTIM"

func TestAcknowledgedCommitsSurviveAKill(t *testing.T) {
	if path := os.Getenv(victimVariable); path != "" {
		commitUntilKilled(t, path)
	}
	f := newFixture(t)
	for round := range 5 {
		victim := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		victim.Env = append(os.Environ(), victimVariable+"="+f.path)
		output, err := victim.StdoutPipe()
		f.must(err)
		f.must(victim.Start())
		var clicks []ad.Event
		for lines := bufio.NewScanner(output); lines.Scan(); {
			id, err := ad.ParseRequestID(lines.Text())
			f.must(err)
			if clicks = append(clicks, ad.Event{RequestID: id, Type: ad.Click}); len(clicks) == 100+37*round {
				f.must(victim.Process.Kill())
			}
		}
		if victim.Wait() == nil || len(clicks) < 100 {
			t.Fatal("the process ended by itself")
		}
		f.reopen()
		for i, receipt := range f.commit(ad.Batch{Events: clicks}) {
			if !receipt.Duplicate {
				t.Fatalf("the click of %v was lost: %+v", clicks[i].RequestID, receipt)
			}
		}
		logged := f.number(`SELECT count(*) FROM decisions`)
		if f.number(`SELECT count(*) FROM events`) != 2*logged || f.number(`SELECT requests FROM totals`) != logged || f.number(`SELECT clicks FROM counts`) != logged {
			t.Fatalf("the events and sums do not match %d decisions", logged)
		}
	}
}

// commitUntilKilled prints the id of each clicked decision once it has been acknowledged.
func commitUntilKilled(t *testing.T, path string) {
	s, err := Open(t.Context(), path, Options{})
	if err != nil {
		t.Fatal(err)
	}
	var callers sync.WaitGroup
	for range 16 {
		callers.Go(func() {
			for {
				d := decisionNumber(0)
				d.ID = ad.NewRequestID(time.Now(), rand.Uint64())
				if _, err := s.Commit(&ad.Batch{Decisions: []ad.Decision{d}, Events: []ad.Event{{RequestID: d.ID, Type: ad.Click, At: noon}}}); err != nil {
					panic(err)
				}
				fmt.Println(d.ID)
			}
		})
	}
	callers.Wait()
}

// A history makes random batches, and keeps the slow and obvious record of what they should come to.
type history struct {
	*rand.Rand
	now       time.Time
	decisions []ad.Decision
	events    map[ad.RequestID]map[ad.EventType]float64
	orders    map[[2]string]bool
	refusals  map[totalKey]int64
	later     map[ad.RequestID][]float64 // has each decision whose conversion named an order
}

func oneOf[T any](h *history, values ...T) T { return values[h.IntN(len(values))] }

// next returns a batch, and for each event whether it is a duplicate.
func (h *history) next() (b ad.Batch, duplicates []bool) {
	if h.now = h.now.Add(time.Hour); h.later == nil {
		h.later = map[ad.RequestID][]float64{}
	}
	for range h.IntN(40) {
		d := decisionNumber(len(h.decisions))
		d.CampaignID, d.Reason, d.Candidate = oneOf(h, "shoes", "boots"), oneOf(h, ad.Ranked, ad.Default, ad.Holdout), 1+h.Int32N(3)
		d.User.Segment, d.Article = oneOf(h, "", "runners", "walkers"), ad.ArticleID(h.IntN(30))
		d.Place = ad.Place{Segment: oneOf(h, "", d.User.Segment), Topic: ad.Topic(h.IntN(3)), Article: oneOf(h, 0, d.Article)}
		b.Decisions, h.decisions, h.events[d.ID] = append(b.Decisions, d), append(h.decisions, d), map[ad.EventType]float64{}
	}
	for range h.IntN(3) {
		r := ad.Refusal{CampaignID: oneOf(h, "shoes", "boots"), Reason: oneOf(h, ad.Capped, ad.UnsafeArticle, ad.BotEvent)}
		b.Refusals = append(b.Refusals, r)
		h.refusals[totalKey{r.CampaignID, r.Reason}]++
	}
	for range min(h.IntN(60), len(h.decisions)) {
		d := oneOf(h, h.decisions...)
		e := ad.Event{RequestID: d.ID, Type: ad.EventType(h.IntN(4)), At: h.now}
		if e.Type == ad.Conversion {
			e.Value, e.OrderID = float64(h.IntN(400))/4, oneOf(h, "", fmt.Sprint(h.IntN(30)))
		}
		order := [2]string{d.CampaignID, e.OrderID}
		_, duplicate := h.events[d.ID][e.Type]
		if later, open := h.later[d.ID]; open && e.OrderID != "" && !h.orders[order] {
			duplicate, h.orders[order], h.later[d.ID] = false, true, append(later, e.Value)
		} else if duplicate = duplicate || h.orders[order]; !duplicate {
			if h.events[d.ID][e.Type], h.orders[order] = e.Value, e.OrderID != ""; e.OrderID != "" {
				h.later[d.ID] = nil
			}
			if e.Type == ad.Viewable || e.Type == ad.Click {
				h.events[d.ID][ad.Impression] = 0
			}
		}
		b.Events, duplicates = append(b.Events, e), append(duplicates, duplicate)
	}
	return b, duplicates
}

// recount sums the log by reason and by place.
func (h *history) recount() (map[totalKey]ad.Total, map[cellKey]ad.Tally) {
	totals, cells := map[totalKey]ad.Total{}, map[cellKey]ad.Tally{}
	for key, requests := range h.refusals {
		totals[key] = ad.Total{Requests: requests}
	}
	for _, d := range h.decisions {
		var tally ad.Tally
		for event, field := range []*int64{&tally.Impressions, &tally.Viewable, &tally.Clicks, &tally.Conversions} {
			if value, happened := h.events[d.ID][ad.EventType(event)]; happened {
				*field, tally.Value = 1, tally.Value+value
			}
		}
		for _, value := range h.later[d.ID] {
			tally.Count(ad.Conversion, value)
		}
		total := totals[totalKey{d.CampaignID, d.Reason}]
		total.Requests++
		total.Add(tally)
		totals[totalKey{d.CampaignID, d.Reason}] = total
		addTo(cells, cellKey{d.CampaignID, d.Candidate, d.Place}, tally)
	}
	return totals, cells
}

func addTo[K comparable](sums map[K]ad.Tally, key K, tally ad.Tally) {
	if tally != (ad.Tally{}) {
		tally.Add(sums[key])
		sums[key] = tally
	}
}

func (f *fixture) storedCells() (cells map[cellKey]ad.Tally, shownAt map[cellKey]int64) {
	cells, shownAt = map[cellKey]ad.Tally{}, map[cellKey]int64{}
	f.must(f.read(f.t.Context(), func(q *session) {
		var k cellKey
		var t ad.Tally
		var at int64
		for range q.query(`SELECT * FROM counts`).
			each(&k.campaign, &k.candidate, &k.Segment, &k.Topic, &k.Article, &at, &t.Impressions, &t.Viewable, &t.Clicks, &t.Conversions, &t.Value) {
			cells[k], shownAt[k] = t, at
		}
	}))
	return cells, shownAt
}

// folded moves the cells for which fold is true to their topics.
func folded(cells map[cellKey]ad.Tally, fold func(cellKey) bool) map[cellKey]ad.Tally {
	sums := map[cellKey]ad.Tally{}
	for key, tally := range cells {
		if fold(key) {
			key.Article = 0
		}
		addTo(sums, key, tally)
	}
	return sums
}

func (f *fixture) foldAndCheck(campaignID string, idleSince time.Time) {
	before, shownAt := f.storedCells()
	busy := map[ad.ArticleID]bool{}
	for key, at := range shownAt {
		busy[key.Article] = busy[key.Article] || key.campaign == campaignID && at >= idleSince.Unix()
	}
	f.must(f.FoldArticles(f.t.Context(), campaignID, idleSince))
	if after, _ := f.storedCells(); !maps.Equal(after, folded(before, func(k cellKey) bool { return k.campaign == campaignID && !busy[k.Article] })) {
		f.t.Fatalf("folding %s moved the wrong counts", campaignID)
	}
}

func TestSumsEqualARecountOfTheLog(t *testing.T) {
	for seed := range uint64(8) {
		f, folding := newFixture(t), seed%2 == 1
		h := &history{
			Rand: rand.New(rand.NewPCG(seed, 0)), now: noon,
			events: map[ad.RequestID]map[ad.EventType]float64{}, orders: map[[2]string]bool{}, refusals: map[totalKey]int64{},
		}
		for step := range 30 {
			b, duplicates := h.next()
			receipts := f.commit(b)
			cells, _ := f.storedCells()
			for i, r := range receipts {
				stored := cells[cellKey{r.CampaignID, r.Count.Candidate, r.Count.Place}]
				if r.Duplicate != duplicates[i] || r.Rejection != "" || r.Count.Impressions != stored.Impressions || r.Count.Clicks != stored.Clicks {
					t.Fatalf("seed %d: %+v gets %+v", seed, b.Events[i], r)
				}
			}
			if folding && step%4 == 3 {
				f.foldAndCheck(oneOf(h, "shoes", "boots"), h.now.Add(-time.Duration(h.IntN(4))*time.Hour))
			}
		}

		wantTotals, wantCells := h.recount()
		cells, _ := f.storedCells()
		if ifFolding := func(cellKey) bool { return folding }; !maps.Equal(folded(cells, ifFolding), folded(wantCells, ifFolding)) {
			t.Errorf("seed %d: the counts differ from the log", seed)
		}
		results, err := f.Results(t.Context(), "")
		f.must(err)
		totals := map[totalKey]ad.Total{}
		var byReason, byCandidate ad.Tally
		for _, total := range results.Totals {
			totals[totalKey{total.CampaignID, total.Reason}] = ad.Total{Requests: total.Requests, Tally: total.Tally}
			byReason.Add(total.Tally)
		}
		for _, c := range results.Candidates {
			byCandidate.Add(c.Tally)
		}
		if !maps.Equal(totals, wantTotals) || byCandidate != byReason {
			t.Errorf("seed %d: the totals are %v and the candidates have %v; want %v", seed, totals, byCandidate, wantTotals)
		}
		if rows := f.number(`SELECT count(*) FROM events`); int64(rows) != byReason.Impressions+byReason.Viewable+byReason.Clicks+byReason.Conversions {
			t.Errorf("seed %d: %d events are logged for %+v", seed, rows, byReason)
		}
	}
}
