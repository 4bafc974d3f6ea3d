package store

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

// Three stores do every kind of write at once, on the same rows, while a fourth follows them.
func TestSeveralWritersAgree(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	const stores, rounds, shared, allowed = 3, 20, 20, 37
	capped := &ad.Campaign{ID: "hats", Brand: "B", Destination: "https://example.com/", Anchors: []ad.Anchor{{Text: "One"}}, MaxImpressions: allowed}
	f.must(f.PutCampaign(ctx, capped, noon))
	var base ad.Batch
	for i := range shared {
		d := decisionNumber(i)
		d.Article, d.Place.Article = ad.ArticleID(i+1), ad.ArticleID(i+1)
		base.Decisions = append(base.Decisions, d)
	}
	f.commit(base)

	var accepted, next atomic.Int64
	var writers sync.WaitGroup
	repeat := func(do func(round int) error) {
		writers.Go(func() {
			for round := range rounds {
				if err := do(round); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	next.Store(shared)
	for peer := range stores {
		p := f.peer(f.path, Options{Throwaway: true})
		repeat(func(round int) error {
			b := ad.Batch{Decisions: []ad.Decision{decisionNumber(int(next.Add(1)))}}
			b.Decisions[0].CampaignID = "hats"
			for _, i := range rand.Perm(shared) {
				b.Jobs = append(b.Jobs, ad.Job{Article: ad.ArticleID(i + 1), Due: noon})
				b.Refusals = append(b.Refusals, ad.Refusal{CampaignID: fmt.Sprint("c", i), Reason: ad.Paused})
			}
			b.Events = []ad.Event{
				{RequestID: base.Decisions[round].ID, Type: ad.Click, At: noon},
				{RequestID: base.Decisions[(round+peer)%shared].ID, Type: ad.Conversion, OrderID: "o-1", At: noon},
			}
			receipts, err := p.Commit(&b)
			for _, r := range receipts {
				if !r.Duplicate {
					accepted.Add(1)
				}
			}
			return err
		})
		repeat(func(round int) error {
			var jobs []ad.Job
			var updates []ad.ArticleUpdate
			for _, id := range []int{1 + rand.IntN(shared), 1 + rand.IntN(shared), 100 + peer*rounds + round} {
				jobs = append(jobs, ad.Job{Article: ad.ArticleID(id)})
				updates = append(updates, func(d *ad.Document) *ad.Document {
					if d == nil {
						d = new(ad.Document)
					}
					d.ReadAt++
					return d
				})
			}
			return p.FinishReading(ctx, jobs, updates)
		})
		repeat(func(round int) error {
			id := fmt.Sprint("new", peer, "-", round)
			if err := p.PutCampaign(ctx, &ad.Campaign{ID: id, Anchors: capped.Anchors, MaxImpressions: 5}, noon); err != nil {
				return err
			}
			return p.FinishWriting(ctx, ad.Job{CampaignID: "shoes"}, []ad.Candidate{editOf(1, id, ad.Pending)})
		})
		repeat(func(round int) error {
			p.importAt(false, noon.Add(-time.Duration(round+1)*24*time.Hour))
			return p.FoldArticles(ctx, "shoes", noon.Add(time.Hour))
		})
	}

	var done atomic.Bool
	go func() { writers.Wait(); done.Store(true) }()
	campaigns, articles := map[string]bool{}, map[ad.ArticleID]int64{}
	for serial, revision, last := int64(0), int64(0), false; !last; time.Sleep(time.Millisecond) {
		last = done.Load()
		changes, err := f.Changes(ctx, serial)
		f.must(err)
		for _, c := range changes {
			serial, campaigns[c.Key] = c.Serial, true
		}
		revision, err = f.Articles(ctx, revision, func(a *ad.Article) { articles[a.ID] = a.ReadAt })
		f.must(err)
	}
	var updates int64
	for _, n := range articles {
		updates += n
	}
	results, err := f.Results(ctx, "")
	f.must(err)
	requests := map[ad.Reason]int64{}
	for _, total := range results.Totals {
		requests[total.Reason] += total.Requests
	}
	for what, pair := range map[string][2]int{
		"campaigns followed": {len(campaigns), 3 + stores*rounds},
		"updates followed":   {int(updates), 3 * stores * rounds},
		"accepted events":    {int(accepted.Load()), rounds + 1},
		"capped decisions":   {f.number(`SELECT count(*) FROM decisions WHERE campaign_id = 'hats'`), allowed},
		"candidate numbers":  {f.number(`SELECT max(number) FROM candidates WHERE campaign_id = 'shoes'`), 3 + stores*rounds},
		"clicks in counts":   {f.number(`SELECT sum(clicks) FROM counts`), 2 * rounds},
		"imported":           {int(requests[ad.Imported]), rounds},
		"journalled":         {int(requests[ad.Paused]), stores * rounds * shared},
	} {
		if pair[0] != pair[1] {
			t.Errorf("%s: %d, want %d", what, pair[0], pair[1])
		}
	}
}

func TestAnyTextComesBackAsItWas(t *testing.T) {
	f := newFixture(t)
	texts := []string{"a\x00b", "\xff\xfe", "cut \xe2\x82", "\U0010ff00", "\U0010ffff\x00\ufffd", "\xf4", "\U0010fe00 é", `\x00 '`}
	var b ad.Batch
	for i, text := range texts {
		d := decisionNumber(i)
		d.User, d.Place.Segment = ad.User{ID: text, Segment: text, Features: []string{text}}, text
		b.Decisions, b.Events = append(b.Decisions, d), append(b.Events, ad.Event{RequestID: d.ID, Type: ad.Click})
	}
	f.commit(b)
	var logged []string
	f.must(f.Log(t.Context(), ad.LogFilter{}, func(row *ad.LogRow) error {
		logged = append(logged, row.User.Features[0])
		return nil
	}))
	if !slices.Equal(logged, texts) {
		t.Errorf("the log has %q", logged)
	}
	for _, text := range texts {
		sale := ad.Event{UserID: text, Type: ad.Conversion, OrderID: text}
		first, again := f.commit(ad.Batch{Events: []ad.Event{sale}})[0], f.commit(ad.Batch{Events: []ad.Event{sale}})[0]
		if _, err := f.Campaign(t.Context(), text); first.Count.Place.Segment != text || !again.Duplicate || ad.CodeOf(err) != ad.NotFound {
			t.Errorf("%q: an order gets %+v and then %+v, and a search %v", text, first, again, err)
		}
	}
}

func FuzzEscapeText(f *testing.F) {
	f.Add("a\x00\xff\U0010ff00\ufffd")
	f.Fuzz(func(t *testing.T, text string) {
		escaped := []byte(escapeText(text))
		if string(unescapeText(escaped)) != text || slices.Contains(escaped, 0) || string([]rune(string(escaped))) != string(escaped) {
			t.Errorf("%q is stored as %q", text, escaped)
		}
	})
}

func TestTextIsInByteOrder(t *testing.T) {
	f := newFixture(t)
	hosts := []string{"A.com", "Z.com", "a-b.com", "a.com", "ab.com", "z.com", "é.com"}
	for _, i := range rand.Perm(len(hosts)) {
		f.must(f.PutSite(t.Context(), hosts[i]))
	}
	if got, err := f.Sites(t.Context()); err != nil || !slices.Equal(got, hosts) {
		t.Errorf("the order is %v, %v", got, err)
	}
}

func TestSumsOfMoneyAreRoundedOnce(t *testing.T) {
	f, rng, exact := newFixture(t), rand.New(rand.NewPCG(1, 2)), new(big.Float).SetPrec(200)
	var b ad.Batch
	for i := range 500 {
		d, value := decisionNumber(i), float64(rng.IntN(100_000))/100
		d.Article, d.Place.Article = ad.ArticleID(i+1), ad.ArticleID(i+1)
		b.Decisions, b.Events = append(b.Decisions, d), append(b.Events, ad.Event{RequestID: d.ID, Type: ad.Conversion, Value: value})
		exact.Add(exact, big.NewFloat(value))
	}
	f.commit(b)
	results, err := f.Results(t.Context(), "shoes")
	if want, _ := exact.Float64(); err != nil || results.Candidates[0].Value != want {
		t.Errorf("the value is %v, want %v; %v", results.Candidates[0].Value, want, err)
	}
}
