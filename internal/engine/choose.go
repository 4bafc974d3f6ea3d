package engine

import (
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/decide"
)

// delivery is the engine's state for choosing among campaigns.
type delivery struct {
	roster    atomic.Pointer[roster]
	building  sync.Mutex
	unserved  unservedLog
	countedAt atomic.Int64 // when the capped campaigns' counts were last read, in Unix milliseconds
}

// A pick is the campaign that answers a request. With a reason it shows no ad, and there may be no campaign.
type pick struct {
	campaign *campaign
	snapshot *decide.Snapshot
	reason   ad.Reason
	category ad.Category
}

// A setback is what an earlier try at a request has found out.
type setback struct {
	refusals  map[string]ad.Reason // by campaign
	storeDown bool
}

func (s *setback) refuse(reason ad.Reason, campaigns ...string) {
	if s.refusals == nil {
		s.refusals = map[string]ad.Reason{}
	}
	for _, id := range campaigns {
		s.refusals[id] = reason
	}
}

// standing returns why a campaign serves nobody at a time, as far as this server knows, or "".
func (c *campaign) standing(snapshot *decide.Snapshot, now time.Time) ad.Reason {
	reason, _ := snapshot.Refuse(nil, now)
	if reason == "" && snapshot.Limits.Counted() {
		_, reason = snapshot.Limits.Admit(*c.delivered.Load(), now)
	}
	return reason
}

// consider checks all but a campaign's targeting.
func (c *campaign) consider(r *Request, article *ad.Article, now time.Time, known *setback) pick {
	p := pick{campaign: c, snapshot: c.snapshot.Load()}
	if p.reason = c.standing(p.snapshot, now); p.reason != "" {
		return p
	}
	if p.reason, p.category = p.snapshot.Gate.Refuse(article); p.reason != "" {
		return p
	}
	if limits := p.snapshot.Limits; known.storeDown && (limits.Counted() || limits.PerUser(r.User.ID)) {
		p.reason = ad.StoreDown // an ad that is not logged could overshoot a cap
	} else {
		p.reason = known.refusals[c.id]
	}
	return p
}

// slot fills in what targeting goes by.
func (v *visit) slot(r *Request, article *ad.Article) *decide.Slot {
	v.target = decide.Slot{
		Placement: r.Placement, Site: v.address.Host, Segment: r.User.Segment, Device: r.User.Device(),
		URL: v.address.URL, Article: article, Supplied: v.supplied, Topic: r.Topic, Keywords: r.Keywords,
	}
	if v.target.Site == "" {
		v.target.Site = r.Site
	}
	return &v.target
}

// choose finds the campaign for a request. Named is the one that the request asks for, if any.
func (e *Engine) choose(named *campaign, r *Request, v *visit, article *ad.Article, id ad.RequestID, now time.Time, known *setback) pick {
	switch {
	case r.NotAReader != "":
		return pick{campaign: named, reason: r.NotAReader}
	case r.Placement != "" && e.access.Load().pausedPlacements[r.Placement]:
		return pick{campaign: named, reason: ad.Paused}
	case named == nil:
		return e.roster().choose(r, v, article, id, now, known)
	}
	p := named.consider(r, article, now, known)
	if c := p.snapshot.Campaign; p.reason == "" && (c.Targeting != nil || c.Placements != nil) {
		all := e.roster()
		if v.matched = all.targets.Match(v.slot(r, article), v.matched); !v.matched.Has(all.places[named.id]) {
			p.reason = ad.NotTargeted
		}
	}
	return p
}

func (all *roster) choose(r *Request, v *visit, article *ad.Article, id ad.RequestID, now time.Time, known *setback) pick {
	standings := all.standingsAt(now)
	v.matched = all.targets.Match(v.slot(r, article), v.matched)
	v.eligible = append(v.eligible[:0], v.matched...)
	v.eligible.Keep(standings.open)
	var rng rand.PCG
	rng.Seed(id.Random(), uint64(len(known.refusals))) // a second try must not depend on the first draw
	var first pick
	for {
		i := all.draw(all.unseen(v.eligible, r.Exclude), &rng)
		if i < 0 {
			break
		}
		p := all.campaigns[i].consider(r, article, now, known)
		if p.reason == "" {
			return p
		}
		if v.eligible.Remove(i); p.reason == ad.UnsafeArticle || p.reason == ad.UnreadArticle {
			v.eligible.RemoveAll(all.gates[i])
		}
		if first.reason == "" {
			first = p
		}
	}
	if first.reason != "" {
		return first
	}
	return all.closed(v.matched, standings)
}

// capReasons tell of campaigns that are running. Of the others, one that ended long ago would explain nothing.
var capReasons = []ad.Reason{ad.Paced, ad.DailyCapped}

// closed says why none of the campaigns that match can serve: by one that soon will again, or by the reason that all share.
func (all *roster) closed(matched decide.Set, s *standings) pick {
	var shared pick
	for i := range matched.All() {
		switch {
		case slices.Contains(capReasons, s.reasons[i]):
			return pick{campaign: all.campaigns[i], reason: s.reasons[i]}
		case shared.reason == "":
			shared = pick{campaign: all.campaigns[i], reason: s.reasons[i]}
		case shared.reason != s.reasons[i]:
			shared = pick{reason: ad.NoCampaignFits}
		}
	}
	if shared.reason == "" {
		shared.reason = ad.NoCampaignFits
	}
	return shared
}
