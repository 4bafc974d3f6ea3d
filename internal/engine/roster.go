package engine

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/decide"
)

// A roster is all campaigns in the order in which a placement considers them, indexed by their targeting.
type roster struct {
	source     *map[string]*campaign
	generation int64

	campaigns  []*campaign
	settings   []*ad.Campaign
	places     map[string]int
	weights    []float64
	weightSums []float64    // of those before each place
	tierEnds   []int32      // for each, the place after the last campaign that ranks with it
	gates      []decide.Set // for each, the campaigns that admit the same articles
	targets    *decide.Targets

	standings atomic.Pointer[standings]
	checking  sync.Mutex
}

// standings say which campaigns could serve at one moment, whatever the request. Each choice is checked
// again, so they only spare work, and delay by standingsLast a campaign that can serve once more.
type standings struct {
	at      time.Time
	open    decide.Set
	reasons []ad.Reason
}

const standingsLast = 100 * time.Millisecond

// rank orders campaigns: house ads last, then by priority, and a campaign with a goal to meet before one without.
func rank(c *ad.Campaign) int {
	rank := 2 * c.Priority
	if c.Limits().HasGoal() {
		rank++
	}
	if !c.House {
		rank += 1000
	}
	return rank
}

// roster returns the roster of the campaigns as they are now.
func (e *Engine) roster() *roster {
	current := func() *roster {
		if r := e.delivery.roster.Load(); r != nil && r.source == e.campaigns.Load() && r.generation == e.site.generation.Load() {
			return r
		}
		return nil
	}
	if r := current(); r != nil {
		return r
	}
	e.delivery.building.Lock()
	defer e.delivery.building.Unlock()
	r := current()
	if r == nil {
		r = newRoster(e.campaigns.Load(), e.site.generation.Load())
		e.delivery.roster.Store(r)
	}
	return r
}

func newRoster(source *map[string]*campaign, generation int64) *roster {
	r := &roster{source: source, generation: generation, campaigns: slices.Collect(maps.Values(*source)), places: make(map[string]int, len(*source))}
	pools, ranks := map[*campaign]*decide.Pool{}, map[*campaign]int{}
	for _, c := range r.campaigns {
		pools[c] = c.snapshot.Load().Pool
		ranks[c] = rank(pools[c].Campaign)
	}
	slices.SortFunc(r.campaigns, func(a, b *campaign) int { return cmp.Or(ranks[b]-ranks[a], cmp.Compare(a.id, b.id)) })
	gates := map[decide.Gate]decide.Set{}
	r.weightSums = []float64{0}
	for i, c := range r.campaigns {
		gate := pools[c].Gate
		if gates[gate] == nil {
			gates[gate] = decide.NewSet(len(r.campaigns))
		}
		gates[gate].Add(i)
		r.places[c.id], r.gates = i, append(r.gates, gates[gate])
		r.settings, r.weights = append(r.settings, pools[c].Campaign), append(r.weights, pools[c].Campaign.DrawWeight())
		r.weightSums = append(r.weightSums, r.weightSums[i]+r.weights[i])
	}
	r.tierEnds = make([]int32, len(r.campaigns))
	for i, c := range slices.Backward(r.campaigns) {
		if r.tierEnds[i] = int32(i + 1); i+1 < len(r.campaigns) && ranks[r.campaigns[i+1]] == ranks[c] {
			r.tierEnds[i] = r.tierEnds[i+1]
		}
	}
	r.targets = decide.NewTargets(r.settings)
	return r
}

func (r *roster) standingsAt(now time.Time) *standings {
	fresh := func(s *standings) bool { return s != nil && now.Sub(s.at).Abs() < standingsLast }
	if s := r.standings.Load(); fresh(s) {
		return s
	}
	r.checking.Lock()
	defer r.checking.Unlock()
	s := r.standings.Load()
	if fresh(s) {
		return s
	}
	s = &standings{at: now, open: decide.NewSet(len(r.campaigns)), reasons: make([]ad.Reason, len(r.campaigns))}
	for i, c := range r.campaigns {
		if s.reasons[i] = c.standing(c.snapshot.Load(), now); s.reasons[i] == "" {
			s.open.Add(i)
		}
	}
	r.standings.Store(s)
	return s
}

// tier returns the total weight of the campaigns in a set that rank highest.
func (r *roster) tier(among decide.Set) (weight float64, end int) {
	end = len(r.campaigns)
	for i := range among.All() {
		if i >= end {
			break
		}
		weight, end = weight+r.weights[i], int(r.tierEnds[i])
	}
	return weight, end
}

// unseen returns a set without the campaigns that a page shows already, unless that leaves nothing, or only house ads in place of paid ones.
func (r *roster) unseen(among decide.Set, shown []string) decide.Set {
	if len(shown) == 0 {
		return among
	}
	rest := slices.Clone(among)
	for _, id := range shown {
		if i, ok := r.places[id]; ok {
			rest.Remove(i)
		}
	}
	if next := rest.First(); next < 0 || r.settings[next].House != r.settings[among.First()].House {
		return among
	}
	return rest
}

// draw picks by weight among the campaigns in a set that rank highest. It returns -1 if the set is empty.
func (r *roster) draw(among decide.Set, rng *rand.PCG) int {
	first := among.First()
	if first < 0 {
		return -1
	}
	uniform := func() float64 { return float64(rng.Uint64()>>11) / (1 << 53) }
	// Drawing from the whole tier until a member of the set comes up has the same odds, and seldom takes long.
	sums := r.weightSums[first : r.tierEnds[first]+1]
	for range 8 {
		above, _ := slices.BinarySearch(sums, sums[0]+uniform()*(sums[len(sums)-1]-sums[0]))
		if i := first + above - 1; above > 0 && above < len(sums) && among.Has(i) {
			return i
		}
	}
	weight, end := r.tier(among)
	drawn, left := -1, weight*uniform()
	for i := range among.All() {
		if i >= end || left < 0 {
			break
		}
		drawn, left = i, left-r.weights[i]
	}
	return drawn
}
