package decide

import (
	"math"
	"slices"
	"sort"

	"github.com/adloop/adloop/internal/ad"
)

// The fast part of P̂. A candidate's click rate in a place is the product of
//
//	the campaign's level × the place's factor × the click model's ratio × the candidate's own effect.
//
// Places form a tree: campaign, segment, topic, article. The own effect may differ at each step down,
// so a place starts from what the other places have shown and its own clicks take over as they come.
// An edit's effect starts from its anchor's, which the anchor and its other edits have shown.
// All of it is Gamma–Poisson, in closed form.
const (
	// candidateClicks is the worth, in clicks, of the belief that a candidate is as the click model says.
	// It earned most in replays of real headline tests.
	candidateClicks = 5
	// editVariance is how much a small edit is expected to differ from its anchor.
	editVariance = 0.06
	// siteClicks is the worth of the belief that a campaign has the site's click rate.
	siteClicks = 1.35
	maxRate    = 0.98
	depths     = 3
)

var (
	// effectVariance is how much a candidate's effect is expected to differ by segment, topic and article.
	effectVariance = [depths]float64{0.35, 0.15, 0.25}
	// factorClicks is the worth of the belief that a segment, topic or article clicks like its parent.
	factorClicks = [depths]float64{2, 8, 4}
)

// evidence is clicks beside the clicks that were expected. As a belief, it is a Gamma shape and rate.
type evidence struct{ clicks, expected float64 }

func (e *evidence) add(f evidence, weight float64) {
	e.clicks += weight * f.clicks
	e.expected += weight * f.expected
}

func (e evidence) mean() float64 { return e.clicks / e.expected }

// loosened returns the belief about something that differs from this belief's subject by variance.
func (e evidence) loosened(variance float64) evidence {
	keep := 1 / (1 + variance*e.clicks)
	return evidence{keep * e.clicks, keep * e.expected}
}

// weight is how much a node's evidence says of its parent, from which it differs by variance.
func (e evidence) weight(variance float64) float64 { return 1 / (1 + variance*e.expected) }

// beliefs holds what the counts say of a pool's members.
type beliefs struct {
	pool     *Pool
	places   []placeCounts
	ratios   [ad.MaxTopics + 1][]float64 // the click model's, for each topic with counts and each member
	sums     []evidence                  // for each place: clicks, and impressions times ratio
	factors  []float64                   // for each place
	raw      float64                     // the campaign's rate as it was served
	level    float64                     // its rate with all candidates alike
	campaign []evidence                  // for each member, from all places
	priors   []evidence                  // for each member, from all but its own clicks
	shownAt  []uint32                    // for each member
	gathered map[node][]evidence         // of the large nodes below the root
}

// largeNode is the number of places from which a node's evidence is kept, so that a slate need not gather it again.
const largeNode = 4

// A node is a run of places that agree down to some depth.
type node struct{ from, to, depth int }

func newBeliefs(pool *Pool, counts Counts, siteRate float64) *beliefs {
	b := &beliefs{
		pool: pool, places: counts.places, shownAt: make([]uint32, len(pool.members)),
		sums: make([]evidence, len(counts.places)), factors: make([]float64, len(counts.places)),
	}
	site := evidence{siteClicks, siteClicks / siteRate}
	all := site
	for i, place := range b.places {
		if b.ratios[place.Topic] == nil {
			b.ratios[place.Topic] = pool.ratios(place.Topic)
		}
		b.eachCell(i, func(m int, c cell, exposure float64) {
			b.sums[i].add(evidence{float64(c.clicks), exposure}, 1)
			b.shownAt[m] = max(b.shownAt[m], c.shownAt)
		})
		all.add(b.sums[i], 1)
	}
	b.raw = all.mean()
	b.setFactors(b.root(), 1)

	// A winner gets most of the traffic, so the level weighs candidates and not impressions.
	totals := make([]evidence, len(pool.members))
	for i := range b.places {
		b.eachCell(i, func(m int, c cell, exposure float64) {
			totals[m].add(evidence{float64(c.clicks), exposure * b.factors[i]}, 1)
		})
	}
	level := site
	for _, total := range totals {
		level.add(total, total.weight(b.raw/candidateClicks))
	}
	b.level = level.mean()
	b.campaign = slices.Clone(b.gather(b.root())) // without the room
	b.setPriors()
	return b
}

func (b *beliefs) setPriors() {
	members, anchors := b.pool.members, b.pool.anchors
	b.priors = make([]evidence, len(members))
	for m, own := range b.campaign {
		if m < anchors {
			b.priors[m] = evidence{candidateClicks, candidateClicks}
		} else {
			b.priors[members[m].anchor].add(own, own.weight(editVariance))
		}
	}
	for m := anchors; m < len(members); m++ {
		family, own := b.overall(members[m].anchor), b.campaign[m]
		family.add(own, -own.weight(editVariance))
		b.priors[m] = family.loosened(editVariance)
	}
}

// overall returns the belief about a member's effect over all places.
func (b *beliefs) overall(m int) evidence {
	e := b.priors[m]
	e.add(b.campaign[m], 1)
	return e
}

// standIn returns the first topic of which as little is known as of a place's own, so that all such topics share their slates.
func (b *beliefs) standIn(place ad.Place) ad.Topic {
	blank := func(topic ad.Topic) bool { return b.ratios[topic] == nil && !b.pool.slanted[topic] }
	for topic := ad.Topic(1); topic < place.Topic && blank(place.Topic); topic++ {
		if blank(topic) {
			return topic
		}
	}
	return place.Topic
}

func (p *Pool) ratios(topic ad.Topic) []float64 {
	ratios := make([]float64, len(p.members))
	for i := range p.members {
		ratios[i] = math.Exp(p.members[i].logRatio(topic) - p.centre)
	}
	return ratios
}

// eachCell visits the members' cells in a place. Exposure is impressions times the click model's ratio.
func (b *beliefs) eachCell(place int, visit func(member int, c cell, exposure float64)) {
	ratios := b.ratios[b.places[place].Topic]
	for _, c := range b.places[place].cells {
		if m, ok := b.pool.find(c.candidate); ok {
			visit(m, c, float64(c.impressions)*ratios[m])
		}
	}
}

func (b *beliefs) root() node { return node{0, len(b.places), 0} }

// step keeps only the part of a place that tells a node's children apart.
func step(p ad.Place, depth int) ad.Place {
	return [depths]ad.Place{{Segment: p.Segment}, {Topic: p.Topic}, {Article: p.Article}}[depth]
}

// variance is that of a step down. Traffic with no segment, topic or article speaks for the parent itself.
func variance(p ad.Place, depth int) float64 {
	if step(p, depth) == (ad.Place{}) {
		return 0
	}
	return effectVariance[depth]
}

// towards returns the child of n on the way to a place. It is empty if nothing was counted there.
func (b *beliefs) towards(n node, place ad.Place) node {
	place = step(place, n.depth)
	order := func(i int) int { return step(b.places[n.from+i].Place, n.depth).Compare(place) }
	from := sort.Search(n.to-n.from, func(i int) bool { return order(i) >= 0 })
	to := sort.Search(n.to-n.from, func(i int) bool { return order(i) > 0 })
	return node{n.from + from, n.from + to, n.depth + 1}
}

// childAt returns the child of n that starts at a place.
func (b *beliefs) childAt(n node, from int) node {
	child := node{from, from + 1, n.depth + 1}
	for child.to < n.to && step(b.places[child.to].Place, n.depth) == step(b.places[from].Place, n.depth) {
		child.to++
	}
	return child
}

// factor returns a node's click rate relative to the campaign's, shrunk towards its parent's.
func (b *beliefs) factor(n node, parent float64) float64 {
	e := evidence{factorClicks[n.depth-1], factorClicks[n.depth-1]}
	for _, sum := range b.sums[n.from:n.to] {
		e.add(evidence{sum.clicks, sum.expected * b.raw * parent}, 1)
	}
	return parent * e.mean()
}

func (b *beliefs) setFactors(n node, factor float64) {
	if n.depth == depths {
		b.factors[n.from] = factor
		return
	}
	for from := n.from; from < n.to; {
		child := b.childAt(n, from)
		b.setFactors(child, b.childFactor(n, child, factor))
		from = child.to
	}
}

func (b *beliefs) childFactor(n, child node, parent float64) float64 {
	if child.to-child.from == n.to-n.from {
		return parent // an only child has no evidence that its parent did not use
	}
	return b.factor(child, parent)
}

// gather returns, for each member, what the places under a node say of its effect at that node.
func (b *beliefs) gather(n node) []evidence {
	if kept, ok := b.gathered[n]; ok {
		return kept
	}
	members := len(b.pool.members)
	room := make([]evidence, (depths-n.depth+1)*members)
	b.gatherInto(n, room[:members], room[members:])
	return room[:members]
}

// gatherInto has room for the members once for each depth below the node.
func (b *beliefs) gatherInto(n node, gathered, room []evidence) {
	for n.depth < depths && n.to-n.from == 1 && variance(b.places[n.from].Place, n.depth) == 0 {
		n.depth++
	}
	clear(gathered)
	for from := n.from; from < n.to; {
		if n.depth == depths {
			b.eachCell(from, func(m int, c cell, exposure float64) {
				gathered[m] = evidence{float64(c.clicks), exposure * b.factors[from] * b.level}
			})
			return
		}
		child, v, below := b.childAt(n, from), variance(b.places[from].Place, n.depth), room[:len(gathered)]
		b.gatherInto(child, below, room[len(gathered):])
		if b.campaign == nil && child.to-child.from >= largeNode { // the beliefs are still being made
			b.keep(child, below)
		}
		for m, e := range below {
			gathered[m].add(e, e.weight(v))
		}
		from = child.to
	}
}

func (b *beliefs) keep(n node, gathered []evidence) {
	if b.gathered == nil {
		b.gathered = map[node][]evidence{}
	}
	b.gathered[n] = slices.Clone(gathered)
}

// doubted returns the clicks that a belief is worth, given the clicks expected of all candidates in its place.
// A policy that narrows the posteriors can starve the best ad after an unlucky start. So once the others
// have had several times an ad's traffic, its variance grows with theirs, until it is tried again.
func (e evidence) doubted(expectedOfAll float64) float64 {
	const patience = 6
	neglect := expectedOfAll / (patience * e.expected)
	if neglect <= 1 {
		return e.clicks
	}
	return max(2*e.clicks/(1+neglect), min(e.clicks, 1))
}

// A posterior is what is believed of the members in one place.
type posterior struct {
	level   float64    // the campaign's mean rate there
	ratios  []float64  // the click model's
	effects []evidence // each member's own effect
	own     []evidence // the part of that which the place itself has shown
}

// at walks down to a place. At each step a member's belief takes in the other branches, and is then
// loosened by how much the branch may differ. Each click enters once.
func (b *beliefs) at(place ad.Place) posterior {
	p := posterior{ratios: b.ratios[place.Topic], effects: slices.Clone(b.priors), own: b.campaign}
	if p.ratios == nil {
		p.ratios = b.pool.ratios(place.Topic)
	}
	n, factor := b.root(), 1.0
	for depth := range depths {
		child, v := b.towards(n, place), variance(place, depth)
		factor = b.childFactor(n, child, factor)
		within := p.own
		if v > 0 || child.to-child.from < n.to-n.from {
			within = b.gather(child)
		}
		for m := range p.effects {
			e := &p.effects[m]
			e.add(p.own[m], 1)
			e.add(within[m], -within[m].weight(v))
			*e = e.loosened(v)
		}
		n, p.own = child, within
	}
	for m := range p.effects {
		p.effects[m].add(p.own[m], 1)
	}
	p.level = min(b.level*factor, maxRate)
	return p
}
