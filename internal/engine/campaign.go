package engine

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/decide"
)

const (
	slateCache  = 100_000 // sets of probabilities that all campaigns together may cache
	leastSlates = 128     // and that each may

	// Impressions alone move probabilities little, and every move is logged. So they wait
	// until they are this share of all, this many, or this old.
	idleShare  = 0.02
	idleEvents = 2000
	idleAge    = 5 * time.Minute
)

// A campaign is the state that outlives its snapshots.
type campaign struct {
	id                   string
	site                 *siteTotals
	snapshot             atomic.Pointer[decide.Snapshot]
	delivered            atomic.Pointer[ad.Delivered] // never more than the store has, which enforces the caps
	editable             atomic.Bool                  // whether the writer can make candidates for it
	unembedded, unjudged atomic.Bool                  // whether any of its candidates waits for a language model
	wantedAt             atomic.Int64                 // when an article last could have used some, in Unix seconds
	challengedAt         atomic.Int64                 // in Unix seconds
	paidChallengeAt      atomic.Int64                 // the same for one that a language model was called for, whatever queued it
	places               places
	audience             audience

	mu                  sync.Mutex // guards what follows, and the making of snapshots
	pending             []ad.Count // totals that the snapshot does not have yet, one for each event
	clicked             bool
	pendingSince        time.Time
	impressions, clicks float64 // in the snapshot
}

func newCampaign(id string, site *siteTotals) *campaign { return &campaign{id: id, site: site} }

// siteTotals sums the counts of all campaigns.
type siteTotals struct {
	impressions, clicks atomic.Int64
	generation          atomic.Int64 // grows when a campaign's pool is replaced
}

// siteRate takes note of the campaign's new counts, and returns the site's click rate with them.
func (c *campaign) siteRate(counts decide.Counts) float64 {
	impressions, clicks := counts.Totals()
	siteImpressions := c.site.impressions.Add(int64(impressions - c.impressions))
	siteClicks := c.site.clicks.Add(int64(clicks - c.clicks))
	c.impressions, c.clicks = impressions, clicks
	return decide.SiteRate(float64(siteImpressions), float64(siteClicks))
}

// install replaces the snapshot with one made from the store.
func (c *campaign) install(pool *decide.Pool, record ad.CampaignRecord, maxSlates int, editable bool, now time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	counts := decide.Counts{}.With(record.Counts)
	if pool.Campaign.LearnsFromCredit() {
		c.pending, c.clicked = nil, false
	} else if old := c.snapshot.Load(); old != nil && !old.Campaign.LearnsFromCredit() {
		// Events may have come in since the record was read. They are stamped before they are committed.
		counts = counts.With(old.Counts.Since(now.Add(-time.Minute).Unix()))
	}
	c.places.reset(counts)
	c.editable.Store(editable)
	c.delivered.Store(new(record.Delivered))
	clicks := counts
	if pool.Campaign.LearnsFromCredit() { // its rate says nothing of the others'
		clicks = decide.Counts{}
	}
	c.snapshot.Store(decide.NewSnapshot(pool, counts, c.siteRate(clicks), maxSlates))
	c.site.generation.Add(1)
}

// noteDelivered takes note of counts that the store has had, unless newer ones are known.
func (c *campaign) noteDelivered(d ad.Delivered) {
	for {
		if old := c.delivered.Load(); d.Total <= old.Total || c.delivered.CompareAndSwap(old, new(d)) {
			return
		}
	}
}

// observe takes note of an accepted event.
func (c *campaign) observe(event ad.EventType, receipt *ad.Receipt, now time.Time) {
	if receipt.Shown && receipt.Article != 0 && receipt.Count.Place.Article == 0 {
		c.places.shown(receipt.Article)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.snapshot.Load().Campaign.LearnsFromCredit() { // its impressions and credit come together, from the store
		return
	} else if !receipt.Shown && event != ad.Click && !c.clicked { // it moves no probability, and hurries no click
		return
	} else if len(c.pending) == 0 {
		c.pendingSince = now
	}
	c.pending, c.clicked = append(c.pending, receipt.Count), c.clicked || event == ad.Click
}

// refresh makes the next snapshot if enough events wait for it. On a tick of the clock, fewer are enough.
func (c *campaign) refresh(now time.Time, tick bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	waiting := len(c.pending)
	telling := c.clicked || float64(waiting) >= min(idleShare*c.impressions, idleEvents) || now.Sub(c.pendingSince) >= idleAge
	if due := waiting >= decide.RefreshEvents || tick && waiting > 0; !due || !telling {
		return
	}
	old := c.snapshot.Load()
	counts := old.Counts.With(c.pending)
	next := old.Next(counts, c.siteRate(counts))
	next.Warm(old)
	c.snapshot.Store(next)
	c.pending, c.clicked = nil, false
}
