package decide

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

var marathon = articleOf(1, "Marathon training", "Runners build up to a marathon with long runs and easy running.")

func marathonEdits(n int, status ad.Status) (edits []ad.Candidate) {
	for i := range n {
		edits = append(edits, editOf(1, fmt.Sprintf("Shoes for marathon %c", 'a'+i), status, marathon))
	}
	return edits
}

func TestNeedsDrafts(t *testing.T) {
	shoes := func(edits []ad.Candidate) *Snapshot {
		return snapshotOf(t, campaignOf("Shoes for {topic|all}"), 0.01, edits...)
	}
	var trials []ad.Count
	for number := range int32(4) {
		trials = append(trials, ad.Count{Candidate: number + 1, Impressions: 1000, Clicks: 10})
	}
	baking := articleOf(2, "Sourdough bread", "Bake the loaf in a hot oven, with flour, salt and water.")
	for name, c := range map[string]struct {
		s           *Snapshot
		article     *ad.Article
		needed, few bool
	}{
		"an empty pool":     {shoes(nil), marathon, true, true},
		"two that fit":      {shoes(marathonEdits(2, ad.Approved)), marathon, true, true},
		"three in review":   {shoes(marathonEdits(3, ad.Pending)), marathon, false, false},
		"three rejected":    {shoes(marathonEdits(3, ad.Rejected)), marathon, true, true},
		"another subject":   {shoes(marathonEdits(3, ad.Approved)), baking, true, true},
		"all tried":         {withCounts(shoes(marathonEdits(3, ad.Approved)), 0.01, trials...), marathon, true, false},
		"a full pool":       {shoes(marathonEdits(MaxEdits, ad.Pending)), baking, false, false},
		"an unread article": {shoes(nil), &ad.Article{}, false, false},
	} {
		if needed, few := c.s.NeedsDrafts(c.article); needed != c.needed || few != c.few {
			t.Errorf("%s: needed %t and few %t", name, needed, few)
		}
	}
}

func TestAnchorsToEdit(t *testing.T) {
	s := snapshotOf(t, campaignOf("Pans for {topic|cooks}", "Marathon shoes for {topic|runners}", "Plain socks"), 0.01)
	texts := func(s *Snapshot) (texts []string) {
		for _, c := range s.AnchorsToEdit(marathon, ad.Anchor.HasSlot) {
			texts = append(texts, c.Text)
		}
		return texts
	}
	if got := texts(s); !slices.Equal(got, []string{"Marathon shoes for runners", "Pans for cooks"}) {
		t.Errorf("with no clicks: %q, want the nearest first", got)
	}
	s = withCounts(s, 0.01, ad.Count{Candidate: 1, Impressions: 10_000, Clicks: 200}, ad.Count{Candidate: 2, Impressions: 10_000, Clicks: 80},
		ad.Count{Candidate: 3, Impressions: 10_000, Clicks: 400})
	if got := texts(s); !slices.Equal(got, []string{"Pans for cooks"}) {
		t.Errorf("with clicks: %q, want only the better of those with a slot", got)
	}
}

func TestRetirements(t *testing.T) {
	later := noon.Add(30 * 24 * time.Hour)
	shown := func(number int32, impressions, clicks int64, at time.Time) ad.Count {
		return ad.Count{Candidate: number, Impressions: impressions, Clicks: clicks, ShownAt: at.Unix()}
	}
	s := withCounts(snapshotOf(t, campaignOf("Shoes for {topic|all}"), 0.02, marathonEdits(5, ad.Approved)...), 0.02,
		shown(1, 50_000, 1000, later), shown(2, 5000, 30, later), shown(3, 5000, 150, noon), shown(4, 30, 0, later), shown(5, 2000, 36, noon), shown(6, 2000, 36, later))
	var retired []int32
	for _, c := range s.Retirements(later) {
		retired = append(retired, c.Number)
	}
	if !slices.Equal(retired, []int32{2, 5}) {
		t.Errorf("retired %v, want the clear loser 2 and the idle, weak 5", retired)
	}

	backlog := append(marathonEdits(1, ad.Approved), marathonEdits(MaxEdits-1, ad.Pending)...)
	if retired := snapshotOf(t, campaignOf("Shoes for {topic|all}"), 0.02, backlog...).Retirements(later); len(retired) > 0 {
		t.Errorf("a backlog of reviews retires %+v", retired)
	}
	full := snapshotOf(t, campaignOf("Shoes for {topic|all}"), 0.02, marathonEdits(MaxEdits, ad.Approved)...)
	if young, old := len(full.Retirements(noon)), len(full.Retirements(later)); young != 0 || old != 1 {
		t.Errorf("a full pool retires %d when young and %d when old, want 0 and 1", young, old)
	}
}
