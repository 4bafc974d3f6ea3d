package decide

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/adloop/adloop/bandit"
	"github.com/adloop/adloop/internal/ad"
)

// RefreshEvents is the most events of a campaign that may pass before its probabilities move.
const RefreshEvents = 100

// A Snapshot is a campaign at one moment: its pool and what its counts say. It is safe for concurrent use.
type Snapshot struct {
	*Pool
	beliefs *beliefs

	mu        sync.RWMutex
	slates    map[context]*slate // a cache: each entry is a function of the other fields
	maxSlates int

	Counts  Counts
	recent  []int     // members whose creatives count as recently served
	novelty []float64 // for each member
}

// NewSnapshot works out what the counts say of the pool. It caches at most maxSlates sets of probabilities.
func NewSnapshot(pool *Pool, counts Counts, siteRate float64, maxSlates int) *Snapshot {
	s := &Snapshot{Pool: pool, maxSlates: maxSlates}
	return s.Next(counts, siteRate)
}

// Next returns the snapshot that follows this one when the counts have changed.
func (s *Snapshot) Next(counts Counts, siteRate float64) *Snapshot {
	next := &Snapshot{
		Pool: s.Pool, Counts: counts, beliefs: newBeliefs(s.Pool, counts, siteRate),
		novelty: s.novelty, slates: map[context]*slate{}, maxSlates: s.maxSlates,
	}
	next.recent = next.recentlyServed()
	if !slices.Equal(next.recent, s.recent) {
		next.novelty = next.noveltyAgainst(next.recent)
	}
	return next
}

// recentCreatives is the length of the history that novelty is measured against.
const recentCreatives = 20

// recentlyServed returns the members shown last. Anchors not yet shown fill the places that are left.
func (s *Snapshot) recentlyServed() []int {
	shownAt := s.beliefs.shownAt
	recent := make([]int, 0, len(s.members))
	for m := range s.members {
		if m < s.anchors || shownAt[m] > 0 {
			recent = append(recent, m)
		}
	}
	if len(recent) > recentCreatives {
		slices.SortStableFunc(recent, func(a, b int) int { return cmp.Compare(shownAt[b], shownAt[a]) })
		recent = recent[:recentCreatives]
		slices.Sort(recent)
	}
	return recent
}

func (p *Pool) noveltyAgainst(recent []int) []float64 {
	novelty := make([]float64, len(p.members))
	for m := range p.members {
		nearest := 0.0
		for _, other := range recent {
			if other != m {
				nearest = max(nearest, p.members[m].likeness(&p.members[other]))
			}
		}
		novelty[m] = max(0, 1-nearest)
	}
	return novelty
}

// A Request is what a decision depends on, besides the snapshot.
type Request struct {
	ID      ad.RequestID
	Article *ad.Article // nil if none is named
	User    ad.User
	Place   ad.Place
}

// Refuse returns why the campaign shows no ad on an article at a time, or "" if it shows one.
// With ad.UnsafeArticle it also names the category.
func (p *Pool) Refuse(article *ad.Article, now time.Time) (ad.Reason, ad.Category) {
	switch {
	case p.paused:
		return ad.Paused, 0
	case now.Before(p.start):
		return ad.NotStarted, 0
	case !p.over.IsZero() && !now.Before(p.over):
		return ad.Ended, 0
	case p.anchors == 0:
		return ad.NoCandidates, 0
	}
	return p.Gate.Refuse(article)
}

// A Gate says which articles a campaign appears on. Campaigns with equal gates admit the same ones.
type Gate struct {
	Screen     ad.Screen
	mustBeRead bool
	mustBeSeen bool // it has excluded keywords, so at least one try at reading comes first
}

func newGate(c *ad.Campaign, screen ad.Screen) Gate {
	return Gate{screen, c.Safety.WaitUntilRead, len(Lists(c)[ByExcludedKeyword]) > 0}
}

// Refuse returns why an article gets no ad, or "". With ad.UnsafeArticle it also names the category.
func (g *Gate) Refuse(article *ad.Article) (ad.Reason, ad.Category) {
	if article == nil {
		return "", 0
	}
	if verdict := g.Screen.Judge(article.Risk); verdict.Blocked {
		return ad.UnsafeArticle, verdict.Category
	}
	if g.mustBeRead && article.State != ad.Read || g.mustBeSeen && article.State == ad.Unread {
		return ad.UnreadArticle, 0
	}
	return "", 0
}

// A Choice is a decision with the candidate that it drew.
type Choice struct {
	ad.Decision
	Ad *ad.Candidate

	context context
	slate   *slate
}

// Decide draws an ad for a request that Refuse lets through.
func (s *Snapshot) Decide(r *Request) Choice {
	c := Choice{Decision: ad.Decision{
		ID: r.ID, CampaignID: s.ID, Reason: ad.Ranked, User: r.User, Place: r.Place, HoldoutShare: s.holdout,
	}}
	key := context{place: r.Place, edits: s.fitting(r.Article), features: s.relevant(r.User.Features)}
	if r.Article != nil {
		c.Article = r.Article.ID
		key.place.Topic = s.beliefs.standIn(r.Place)
		key.defaultOnly = r.Article.State == ad.Unread && s.generates
	}
	c.context, c.slate = key, s.slateFor(key, r.ID)
	c.SlateID, c.Slate = c.slate.id, c.slate.unlogged.Load()

	probabilities := c.slate.probabilities
	switch {
	case key.defaultOnly:
		c.Reason = ad.Default
	case c.HoldoutShare > 0 && holdoutDraw(c.CampaignID, r) < c.HoldoutShare:
		c.Reason, c.HoldoutOdds = ad.Holdout, s.holdoutOdds(r.Article)
		probabilities = ad.HoldoutProbabilities(c.HoldoutOdds)
	}
	drawn := bandit.Draw(probabilities, uniform(r.ID.Random()))
	c.Ad, c.Propensity = s.ads[c.slate.members[drawn]], probabilities[drawn]
	c.Candidate = c.Ad.Number
	return c
}

// Logged records that the choice is in the log, and so its slate too.
func (c *Choice) Logged() {
	if c.Slate != nil {
		c.slate.unlogged.Store(nil)
	}
}

// Explain lists the candidates that one of this snapshot's choices was drawn from.
func (s *Snapshot) Explain(c *Choice) []ad.ScoredCandidate {
	_, scored := s.rank(c.context)
	return scored.Explain(&c.Decision, s.Candidate)
}

// relevant keeps the user features that the click model knows to matter, as one key.
func (p *Pool) relevant(features []string) string {
	var kept []string
	for _, feature := range features {
		if p.clicks.Relevant(feature) {
			kept = append(kept, feature)
		}
	}
	return strings.Join(kept, "\n")
}

// holdoutDraw is independent of the draw of the ad. A known user gets the same one every time in a campaign.
func holdoutDraw(campaignID string, r *Request) float64 {
	if r.User.ID != "" {
		return uniform(ad.UserLot(campaignID, r.User.ID))
	}
	return uniform(^r.ID.Random())
}

// holdoutOdds weighs each anchor by its similarity to the article. None is ever ruled out.
func (p *Pool) holdoutOdds(article *ad.Article) []uint8 {
	odds := make([]uint8, p.anchors)
	for m := range odds {
		odds[m] = 1
		if article != nil {
			odds[m] = uint8(255 * min(max(p.members[m].similarity(article), 0.02), 1))
		}
	}
	return odds
}

// uniform mixes bits (as SplitMix64 does) into a 53-bit number in [0, 1).
func uniform(x uint64) float64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return float64((x^x>>31)>>11) / (1 << 53)
}
