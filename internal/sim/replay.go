package sim

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/decide"
	"github.com/adloop/adloop/internal/model"
)

// A Replay plays past tests again, with readers who click each headline at the rate that it really got.
type Replay struct {
	Tests    []Test        // each with two arms or more
	Clicks   *model.Clicks // learned from other tests; may be nil
	Traffic  float64       // each test gets its own impressions times this
	Seed     uint64
	Threads  int
	Servers  []*Client       // of one database, taken in turn; with none, the decision code is called directly
	Progress func(tests int) // told of each wave of tests that has been played; may be nil
}

// An Outcome is how a policy did against even rotation.
type Outcome struct {
	Policy     string  `json:"policy"`
	Lift       float64 `json:"lift"`
	LiftSE     float64 `json:"lift_se"`
	OracleLift float64 `json:"oracle_lift"` // of always showing the headline that did best
	Decisions  int64   `json:"decisions"`
}

// wave is how many tests are played side by side. The site's click rate is learned between waves,
// so the result does not depend on the number of threads.
const wave = 64

// A play is one test under way.
type play struct {
	campaign *ad.Campaign
	arms     map[string]int // by the id of the candidate
	rates    []float64
	views    int64
	rng      *rand.Rand
	counts   []ad.Count
}

// Decisions returns about how many decisions each policy will make.
func (r Replay) Decisions() (decisions float64) {
	for _, test := range r.Tests {
		decisions += test.impressions() * r.Traffic
	}
	return decisions
}

// Play replays all tests under a policy.
func (r Replay) Play(ctx context.Context, policy string) (Outcome, error) {
	plays, err := r.prepare(policy)
	if err != nil {
		return Outcome{}, err
	}
	var impressions, clicks float64
	for chunk := range slices.Chunk(plays, wave) {
		group, ctx := errgroup.WithContext(ctx)
		if r.Servers == nil {
			group.SetLimit(r.Threads)
		}
		siteRate := decide.SiteRate(impressions, clicks)
		for _, p := range chunk {
			group.Go(func() error {
				if r.Servers != nil {
					return p.overHTTP(ctx, r.Servers, r.Clicks)
				}
				return p.directly(ctx, r.Clicks, siteRate)
			})
		}
		if err := group.Wait(); err != nil {
			return Outcome{}, err
		}
		for _, p := range chunk {
			for _, c := range p.counts {
				impressions, clicks = impressions+float64(c.Impressions), clicks+float64(c.Clicks)
			}
		}
		if r.Progress != nil {
			r.Progress(len(chunk))
		}
	}
	return score(plays)
}

func (r Replay) prepare(policy string) ([]*play, error) {
	plays, run := make([]*play, len(r.Tests)), "replay"
	if r.Servers != nil { // a server remembers, so each run needs campaigns of its own
		run = fmt.Sprintf("replay-%x", time.Now().UnixMicro())
	}
	for i, test := range r.Tests {
		p := &play{
			campaign: &ad.Campaign{
				ID: fmt.Sprintf("%s-%d", run, i+1), Brand: "Replay", Destination: "https://example.com/", Policy: policy, Generate: new(0), Holdout: new(0.0),
			},
			arms: map[string]int{}, views: int64(test.impressions() * r.Traffic), rng: rand.New(rand.NewPCG(r.Seed, uint64(i))),
		}
		for _, arm := range test.Arms {
			p.campaign.Anchors, p.rates = append(p.campaign.Anchors, ad.Anchor{Text: arm.Headline}), append(p.rates, arm.rate())
		}
		if err := decide.Check(p.campaign); err != nil {
			return nil, fmt.Errorf("test %s: %w", test.ID, err)
		}
		for arm, c := range p.campaign.AnchorCandidates() {
			p.arms[c.ID], p.counts = arm, append(p.counts, ad.Count{Candidate: int32(arm + 1)})
		}
		plays[i] = p
	}
	return plays, nil
}

// show puts a headline before a reader, and reports whether the reader clicks.
func (p *play) show(arm int) bool {
	p.counts[arm].Impressions++
	if p.rng.Float64() >= p.rates[arm] {
		return false
	}
	p.counts[arm].Clicks++
	return true
}

// directly refreshes the snapshot as seldom as a server may.
func (p *play) directly(ctx context.Context, clicks *model.Clicks, siteRate float64) error {
	candidates := p.campaign.AnchorCandidates()
	for i := range candidates {
		candidates[i].Number = int32(i + 1)
	}
	pool, err := decide.NewPool(p.campaign, candidates, &decide.Models{Clicks: clicks})
	if err != nil {
		return err
	}
	snapshot, events := decide.NewSnapshot(pool, decide.Counts{}, siteRate, 1), 0
	var request decide.Request
	for range p.views {
		request.ID = ad.NewRequestID(time.Time{}, p.rng.Uint64())
		if events++; p.show(int(snapshot.Decide(&request).Candidate) - 1) {
			events++
		}
		if events >= decide.RefreshEvents {
			if snapshot, events = snapshot.Next(snapshot.Counts.With(p.counts), siteRate), 0; ctx.Err() != nil {
				return ctx.Err()
			}
		}
	}
	return nil
}

// overHTTP gives the server the click model's opinion as each anchor's prior, and pauses the campaign afterwards.
// Decisions go to the servers in turn, and so do batches of events.
func (p *play) overHTTP(ctx context.Context, servers []*Client, clicks *model.Clicks) error {
	for i, c := range p.campaign.AnchorCandidates() {
		if prior := clicks.Prior(model.ClickCreativeOf(&c)); clicks != nil {
			p.campaign.Anchors[i].Prior = min(max(math.Exp(prior.LogRatio(0)), 0.01), 100)
		}
	}
	if err := servers[0].PutCampaign(ctx, p.campaign); err != nil {
		return err
	}
	var events []Event
	batches := 0
	for view := range p.views {
		reply, err := servers[view%int64(len(servers))].Decide(ctx, Request{Campaign: p.campaign.ID})
		if err != nil {
			return err
		} else if reply.Reason != ad.Ranked {
			return fmt.Errorf("the server did not rank campaign %s: its reason was %s", p.campaign.ID, reply.Reason)
		}
		if events = append(events, Event{reply.RequestID, "impression"}); p.show(p.arms[reply.Ad.CandidateID]) {
			events = append(events, Event{reply.RequestID, "click"})
		}
		if len(events) >= decide.RefreshEvents || view == p.views-1 {
			if err := servers[batches%len(servers)].PostEvents(ctx, events); err != nil {
				return err
			}
			events, batches = events[:0], batches+1
		}
	}
	p.campaign.Paused = true
	return servers[0].PutCampaign(ctx, p.campaign)
}

// score compares expected clicks, summed over the tests. Its error is that of a ratio, with tests as the sample.
func score(plays []*play) (Outcome, error) {
	o := Outcome{Policy: plays[0].campaign.Policy}
	earned, rotation := make([]float64, len(plays)), make([]float64, len(plays))
	var allEarned, allRotation, allBest, squares float64
	for i, p := range plays {
		for arm, rate := range p.rates {
			earned[i] += rate * float64(p.counts[arm].Impressions)
			rotation[i] += rate * float64(p.views) / float64(len(p.rates))
		}
		o.Decisions += p.views
		allEarned, allRotation, allBest = allEarned+earned[i], allRotation+rotation[i], allBest+slices.Max(p.rates)*float64(p.views)
	}
	if allRotation == 0 {
		return o, ad.Errorf(ad.Invalid, "rotation would earn no clicks in these tests at this traffic, so there is no lift to measure")
	}
	for i := range plays {
		residual := earned[i] - rotation[i]*allEarned/allRotation
		squares += residual * residual
	}
	o.Lift, o.LiftSE, o.OracleLift = allEarned/allRotation-1, math.Sqrt(squares)/allRotation, allBest/allRotation-1
	return o, nil
}
