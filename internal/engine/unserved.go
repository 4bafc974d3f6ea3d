package engine

import (
	"slices"
	"sync"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

// unservedKept is how many requests without an ad are remembered for each reason, so that a common one hides no other.
const unservedKept = 20

// An Unserved is a reader's request that got no ad. It has neither the user's id nor the article's text.
type Unserved struct {
	ID         ad.RequestID
	At         time.Time
	Reason     ad.Reason
	CampaignID string // that gave the reason, if any did
	Request    Request
}

type unservedLog struct {
	mu       sync.Mutex
	byReason map[ad.Reason][]Unserved
}

func (l *unservedLog) add(r *Request, a *Answer) {
	u := Unserved{a.ID, a.ID.Time(), a.Reason, a.CampaignID, *r}
	u.Request.Page, u.Request.User.ID = ad.Page{}, ""
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byReason == nil {
		l.byReason = map[ad.Reason][]Unserved{}
	}
	kept := l.byReason[a.Reason]
	l.byReason[a.Reason] = append(kept[max(len(kept)+1-unservedKept, 0):], u)
}

// Unserved returns this server's latest requests that got no ad, newest first.
func (e *Engine) Unserved() (all []Unserved) {
	l := &e.delivery.unserved
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, kept := range l.byReason {
		all = append(all, kept...)
	}
	slices.SortFunc(all, func(a, b Unserved) int { return slices.Compare(b.ID[:], a.ID[:]) })
	return all
}
