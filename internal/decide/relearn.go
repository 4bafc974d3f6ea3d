package decide

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/adloop/adloop/internal/ad"
)

// A Relearner goes through a campaign's log in order of time, and works out P̂ and Ĉ as they would have
// been under other models. No decision's own events count towards its slate.
type Relearner struct {
	snapshot *Snapshot
	totals   map[relearnedCell]*ad.Count
	pending  map[relearnedCell]bool
	waiting  int
	shown    int
	slates   map[relearnedSlate]*ad.Slate
}

type relearnedCell struct {
	place     ad.Place
	candidate int32
}

type relearnedSlate struct {
	lineup   string
	place    ad.Place
	features string
}

// NewRelearner takes a checked campaign, every candidate that it has shown or offered, oldest first, and the history that it started from.
func NewRelearner(c *ad.Campaign, candidates []ad.Candidate, history []ad.Count, models *Models) (*Relearner, error) {
	pool, err := NewPool(c, nil, models)
	if err != nil {
		return nil, err
	}
	for _, edits := range []bool{false, true} {
		for i := range candidates {
			if parent, known := pool.find(candidates[i].Parent); edits == (candidates[i].Parent != 0) && (known || !edits) {
				m := pool.newMember(&candidates[i], models)
				if anchor, ok := c.Anchor(m.AnchorID); ok && !edits {
					m.ownPrior = anchor.Prior
				}
				m.anchor = parent
				pool.add(m)
			}
		}
		if !edits {
			pool.anchors = len(pool.members)
		}
	}
	pool.settle()
	r := &Relearner{totals: map[relearnedCell]*ad.Count{}, pending: map[relearnedCell]bool{}, slates: map[relearnedSlate]*ad.Slate{}}
	counts := Counts{}.With(history)
	r.snapshot = NewSnapshot(pool, counts, SiteRate(counts.Totals()), 0)
	return r, nil
}

// Slate returns the entries of some candidates, without probabilities, for a decision. It leaves out any that it does not know.
// The result is the same one for as long as nothing about it changes.
func (r *Relearner) Slate(candidates []int32, d *ad.Decision) *ad.Slate {
	s := r.snapshot
	lineup, _ := binary.Append(nil, binary.LittleEndian, candidates) // their size is fixed
	key := relearnedSlate{string(lineup), d.Place, s.relevant(d.User.Features)}
	if r.slates[key] == nil {
		var members []int
		for _, number := range candidates {
			if m, known := s.find(number); known {
				members = append(members, m)
			}
		}
		r.slates[key] = score(s, members, key.place, key.features)
	}
	return r.slates[key]
}

// Observe counts a decision that was shown. Beliefs move as often as a server's do when clicks are rare.
func (r *Relearner) Observe(d *ad.Decision, clicked bool) {
	cell := relearnedCell{d.Place, d.Candidate}
	if r.totals[cell] == nil {
		r.totals[cell] = &ad.Count{Place: d.Place, Candidate: d.Candidate}
	}
	total := r.totals[cell]
	if total.Impressions++; clicked {
		total.Clicks++
	}
	total.ShownAt, r.pending[cell] = d.ID.Time().Unix(), true
	if r.waiting, r.shown = r.waiting+1, r.shown+1; r.waiting < max(RefreshEvents, r.shown/50) {
		return
	}
	totals := make([]ad.Count, 0, len(r.pending))
	for cell := range r.pending {
		totals = append(totals, *r.totals[cell])
	}
	slices.SortFunc(totals, func(a, b ad.Count) int {
		return cmp.Or(a.Place.Compare(b.Place), cmp.Compare(a.Candidate, b.Candidate))
	}) // so that sums repeat exactly
	counts := r.snapshot.Counts.With(totals)
	r.snapshot, r.waiting = r.snapshot.Next(counts, SiteRate(counts.Totals())), 0
	clear(r.pending)
	clear(r.slates)
}
