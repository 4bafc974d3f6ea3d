//go:build unix

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/adloop/adloop/bench/internal/rig"
	"github.com/adloop/adloop/internal/ad"
)

// The caps. Each fault has a campaign with a total cap and one with a daily cap, which are reached at about its time.
const (
	capSize      = 40
	frequencyCap = 3
	users        = 2000
	keenUser     = "u0" // comes often enough to reach the frequency cap in any run
)

// A crowd is the readers, with a record of what the servers have told them.
type crowd struct {
	*cluster
	round  atomic.Int64 // the number of the latest capped campaigns
	giveUp atomic.Bool  // on events that no server takes

	mu              sync.Mutex
	visits          map[string]*visit // the acknowledged decisions, by request id
	shown           map[string]int    // ads that readers got, logged or not, by what their cap counts
	logged          map[*node]int
	capped          map[string]bool // campaigns
	pages, unlogged int
	slowest         time.Duration
	complaints      []error
}

type visit struct {
	candidate   string
	sent, acked [ad.NumEventTypes]bool
}

func newCrowd(c *cluster) *crowd {
	return &crowd{cluster: c, visits: map[string]*visit{}, shown: map[string]int{}, logged: map[*node]int{}, capped: map[string]bool{}}
}

func (c *crowd) locked(do func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	do()
}

func (c *crowd) complain(format string, args ...any) {
	c.locked(func() { c.complaints = append(c.complaints, fmt.Errorf(format, args...)) })
}

func (c *crowd) put(ctx context.Context, id, caps string) error {
	return c.Put(ctx, c.nodes[0].url+"/v1/campaigns/"+id, `{`+caps+`"brand": "Northwind", "destination": "https://example.com/", "pacing": "asap",
		"anchors": [{"text": "Light shoes"}, {"text": "Tough boots"}, {"text": "Warm socks"}]}`)
}

func (c *crowd) putCampaigns(ctx context.Context) error {
	err := cmp.Or(c.put(ctx, "open", ""), c.put(ctx, "frequency", fmt.Sprintf(`"frequency_cap": {"impressions": %d},`, frequencyCap)), c.putCapped(ctx, 0))
	for _, n := range c.nodes { // naming a campaign makes a server catch up; until then it could have none for a placement
		c.call(ctx, n, http.MethodPost, "/v1/why", `{"campaign": "open"}`, nil, http.StatusOK)
	}
	return err
}

func (c *crowd) putCapped(ctx context.Context, round int) error {
	defer c.round.Store(int64(round))
	return cmp.Or(
		c.put(ctx, fmt.Sprint("total-", round), fmt.Sprintf(`"max_impressions": %d,`, capSize)),
		c.put(ctx, fmt.Sprint("daily-", round), fmt.Sprintf(`"max_daily_impressions": %d,`, capSize)),
	)
}

// call reports whether the server was live throughout. Then it must have answered, with one of some statuses.
func (c *crowd) call(ctx context.Context, n *node, method, path, body string, reply any, statuses ...int) (status int, live bool) {
	epoch := n.epoch.Load()
	status, err := c.Call(ctx, method, n.url+path, body, reply)
	if live = epoch%2 == 0 && epoch == n.epoch.Load(); live && (err != nil || !slices.Contains(statuses, status)) {
		c.complain("%s %.20s to a live server: status %d, error %v", method, path, status, err)
	}
	if err != nil {
		return 0, live
	}
	return status, live
}

type decision struct {
	RequestID     string `json:"request_id"`
	ImpressionURL string `json:"impression_url"`
	ClickURL      string `json:"click_url"`
	Reason        string
	Unlogged      bool
	Ad            *struct {
		CampaignID  string `json:"campaign_id"`
		CandidateID string `json:"candidate_id"`
	}
}

// read asks one server for an ad, and tells the others what the reader did.
func (c *crowd) read(ctx context.Context, rng *rand.Rand) {
	round := c.round.Load()
	campaign := []string{"open", "open", "open", "", "frequency", "frequency", fmt.Sprint("total-", round), fmt.Sprint("daily-", round)}[rng.IntN(8)]
	user, at := fmt.Sprint("u", rng.IntN(users)), rng.IntN(len(c.nodes))
	if rng.IntN(20) == 0 {
		user = keenUser
	}
	other := func() *node { return c.nodes[(at+1+rng.IntN(len(c.nodes)-1))%len(c.nodes)] }
	target := fmt.Sprintf(`"campaign": %q`, campaign)
	if campaign == "" {
		target = `"placement": "top"`
	}

	var d decision
	asked := time.Now()
	status, live := c.call(ctx, c.nodes[at], http.MethodPost, "/v1/decisions",
		fmt.Sprintf(`{%s, "user": {"id": %q, "segment": "s%d"}}`, target, user, rng.IntN(3)), &d, http.StatusOK)
	if d.Ad != nil {
		campaign = d.Ad.CampaignID
	} else if status == http.StatusOK && (campaign == "open" || campaign == "") {
		c.complain("there was no ad for %s (%s), though a campaign has no cap", target, d.Reason)
	}
	v := &visit{}
	c.locked(func() {
		if live {
			c.pages, c.slowest = c.pages+1, max(c.slowest, time.Since(asked))
		}
		if d.Ad != nil {
			c.shown[capOf(campaign, user, asked)]++
		}
		if d.Unlogged {
			c.unlogged++
		} else if d.Ad != nil {
			c.visits[d.RequestID], v.candidate = v, d.Ad.CandidateID
			c.logged[c.nodes[at]]++
		} else if status == http.StatusOK {
			c.capped[campaign] = true
		}
	})
	if status != http.StatusOK || d.Unlogged {
		rig.Sleep(ctx, 10*time.Millisecond)
	}
	if d.Ad == nil {
		return
	}
	pathOf := func(url string) string { return strings.TrimPrefix(url, c.nodes[at].url) }
	if rng.IntN(10) == 0 { // a click redirects whether or not it is logged, so that is no acknowledgement
		v.sent[ad.Impression], v.sent[ad.Click] = true, true
		c.call(ctx, other(), http.MethodGet, pathOf(d.ClickURL), "", nil, http.StatusFound)
	}
	if d.Unlogged {
		return
	}
	for event := range ad.EventType(rng.IntN(int(ad.NumEventTypes) + 1)) {
		for v.sent[event] = true; !v.acked[event] && !c.giveUp.Load() && ctx.Err() == nil; {
			if event == ad.Impression {
				status, _ = c.call(ctx, other(), http.MethodGet, pathOf(d.ImpressionURL), "", nil, http.StatusOK, http.StatusServiceUnavailable)
				v.acked[event] = status == http.StatusOK
			} else {
				v.acked[event] = c.post(ctx, other(), d.RequestID, event)
			}
			if !v.acked[event] {
				rig.Sleep(ctx, 20*time.Millisecond)
			}
		}
	}
}

// capOf names what a decision counts towards. A campaign's day is the UTC day.
func capOf(campaign, user string, at time.Time) string {
	switch kind, _, _ := strings.Cut(campaign, "-"); kind {
	case "frequency":
		return campaign + " " + user
	case "daily":
		return campaign + " " + at.UTC().Format(time.DateOnly)
	}
	return campaign
}

func (c *crowd) post(ctx context.Context, n *node, id string, event ad.EventType) (acknowledged bool) {
	var reply struct{ Accepted, Duplicates int }
	status, _ := c.call(ctx, n, http.MethodPost, "/v1/events", fmt.Sprintf(`{"events": [{"request_id": %q, "type": %q}]}`, id, event),
		&reply, http.StatusOK, http.StatusServiceUnavailable)
	if status == http.StatusOK && reply.Accepted+reply.Duplicates != 1 {
		c.complain("the %s of the acknowledged decision %s was rejected", event, id)
	}
	return status == http.StatusOK
}

// await waits for something of the crowd's record.
func (c *crowd) await(ctx context.Context, what string, done func() bool) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for over := false; rig.Sleep(ctx, time.Millisecond); {
		if c.locked(func() { over = done() }); over {
			return nil
		}
	}
	return errors.New("gave up waiting for " + what)
}

// awaitRecovery waits until each server has logged new decisions.
func (c *crowd) awaitRecovery(ctx context.Context) error {
	var before map[*node]int
	c.locked(func() { before = maps.Clone(c.logged) })
	return c.await(ctx, "the servers to log", func() bool {
		return !slices.ContainsFunc(c.nodes, func(n *node) bool { return c.logged[n] < before[n]+10 })
	})
}

// approachCaps waits until the last round's caps are reached, starts the next, and waits until so many ads are left in it.
func (c *crowd) approachCaps(ctx context.Context, round, left int) error {
	err := c.await(ctx, "the caps", func() bool { return c.capped[fmt.Sprint("total-", round-1)] && c.capped[fmt.Sprint("daily-", round-1)] })
	if err = cmp.Or(err, c.putCapped(ctx, round)); err != nil {
		return err
	}
	total := fmt.Sprint("total-", round)
	return c.await(ctx, "ads", func() bool { return c.shown[total] >= capSize-left || c.capped[total] })
}
