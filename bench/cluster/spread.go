package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"time"

	"github.com/adloop/adloop/bench/internal/rig"
)

const (
	samples  = 20
	idleTime = 10 * time.Second
)

type decision struct {
	RequestID  string `json:"request_id"`
	Reason     string
	Ad         *candidate
	Candidates []candidate
}

type candidate struct {
	ID          string `json:"candidate_id"`
	Performance float64
}

// A spread is a site on which the first server is told things, and the others are watched.
type spread struct {
	*rig.Site
	servers []string
}

func measureSpread(ctx context.Context, site *rig.Site, servers []string) error {
	s := spread{site, servers}
	for i := range *campaigns {
		id := fmt.Sprint("c", i)
		if err := s.put(ctx, id, false); err != nil {
			return err
		}
		d, err := s.decide(ctx, servers[0], id)
		if err := cmp.Or(err, s.post(ctx, d, "impression")); err != nil {
			return err
		}
	}
	rig.Sleep(ctx, 2*time.Second)
	before, beforeErr := s.Metrics(ctx, servers[1])
	rig.Sleep(ctx, idleTime)
	after, afterErr := s.Metrics(ctx, servers[1])
	if err := cmp.Or(beforeErr, afterErr); err != nil {
		return err
	}
	const cpu = "process_cpu_seconds_total"
	fmt.Printf("%d campaigns on %.0f servers; an idle one uses %.1f%% of a core\n", *campaigns, after["adloop_servers"], 100*(after[cpu]-before[cpu])/idleTime.Seconds())
	return cmp.Or(s.measure(ctx, "a click", s.click), s.measure(ctx, "a rejection", s.reject), s.measure(ctx, "a pause", s.pause))
}

// A change does something at the first server, given a decision from before. It returns the test of whether a later one shows it.
type change func(ctx context.Context, campaign string, before decision) (shows func(decision) bool, err error)

func (s spread) measure(ctx context.Context, name string, do change) error {
	var took []time.Duration
	for i := range min(samples, *campaigns) {
		rig.Sleep(ctx, rand.N(300*time.Millisecond))
		campaign := fmt.Sprint("c", i)
		before, err := s.decide(ctx, s.servers[1], campaign)
		if err != nil {
			return err
		}
		began := time.Now()
		shows, err := do(ctx, campaign, before)
		if shows(before) {
			return fmt.Errorf("%s showed before it was made", name)
		}
		for waiting := s.servers; len(waiting) > 0 && err == nil; {
			var d decision
			if d, err = s.decide(ctx, waiting[0], campaign); shows(d) {
				waiting = waiting[1:]
			} else if rig.Sleep(ctx, 2*time.Millisecond); time.Since(began) > time.Minute {
				err = errors.New("it never showed")
			}
		}
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		took = append(took, time.Since(began).Round(time.Millisecond))
	}
	slices.Sort(took)
	fmt.Printf("%-11s shows on all servers after %v, and %v at most\n", name, took[len(took)/2], took[len(took)-1])
	if slices.Max(took) > longestSpread {
		return fmt.Errorf("%s: the target is %v", name, longestSpread)
	}
	return nil
}

func performanceOf(id string, d decision) float64 {
	if i := slices.IndexFunc(d.Candidates, func(c candidate) bool { return c.ID == id }); i >= 0 {
		return d.Candidates[i].Performance
	}
	return 0
}

// click looks for the clicked ad to gain on its rivals, which a mere change of the site's rate would not do.
func (s spread) click(ctx context.Context, _ string, before decision) (func(decision) bool, error) {
	share := func(d decision) (share float64) {
		for _, c := range d.Candidates {
			share += c.Performance
		}
		return performanceOf(before.Ad.ID, d) / share
	}
	return func(d decision) bool { return share(d) > 1.01*share(before) }, s.post(ctx, before, "click")
}

func (s spread) reject(ctx context.Context, _ string, before decision) (func(decision) bool, error) {
	_, err := s.Call(ctx, http.MethodPost, s.servers[0]+"/v1/feedback", fmt.Sprintf(`{"candidate_id": %q, "approved": false}`, before.Ad.ID), nil)
	return func(d decision) bool { return d.Ad != nil && performanceOf(before.Ad.ID, d) == 0 }, err
}

func (s spread) pause(ctx context.Context, campaign string, _ decision) (func(decision) bool, error) {
	return func(d decision) bool { return d.Reason == "paused" }, s.put(ctx, campaign, true)
}

func (s spread) put(ctx context.Context, campaign string, paused bool) error {
	return s.Put(ctx, s.servers[0]+"/v1/campaigns/"+campaign, fmt.Sprintf(`{"brand": "Northwind", "destination": "https://example.com/", "holdout": 0,
		"paused": %t, "anchors": [{"text": "Light shoes"}, {"text": "Tough boots"}, {"text": "Warm socks"}]}`, paused))
}

func (s spread) decide(ctx context.Context, server, campaign string) (d decision, err error) {
	status, err := s.Call(ctx, http.MethodPost, server+"/v1/decisions", fmt.Sprintf(`{"campaign": %q, "explain": true}`, campaign), &d)
	if err == nil && status != http.StatusOK {
		err = fmt.Errorf("a decision got status %d", status)
	}
	return d, err
}

func (s spread) post(ctx context.Context, d decision, event string) error {
	_, err := s.Call(ctx, http.MethodPost, s.servers[0]+"/v1/events", fmt.Sprintf(`{"events": [{"request_id": %q, "type": %q}]}`, d.RequestID, event), nil)
	return err
}
