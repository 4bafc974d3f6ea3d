package model

import (
	"hash/fnv"
	"math"
	"slices"

	"github.com/adloop/adloop/internal/ad"
)

// A ClickCreative is a candidate as the click model sees it. Its ID and text together identify it.
type ClickCreative struct {
	ID string
	ad.Creative
	Generated bool
}

// ClickCreativeOf returns a candidate as the click model sees it, the same in training and in serving.
func ClickCreativeOf(c *ad.Candidate) ClickCreative {
	return ClickCreative{ID: c.ID, Creative: c.Creative, Generated: c.Parent != 0}
}

// A ClickRow counts what one creative got in one context. Weighted counts should be scaled so that
// the weights add up to the sum of their squares; they then claim no more evidence than they have.
type ClickRow struct {
	Group               string // a campaign or a test; only creatives of one group are compared
	Creative            *ClickCreative
	Topic               ad.Topic
	Features            []string // each name=value, a name at most once
	Impressions, Clicks float64
}

// SegmentFeature returns the feature by which a ClickRow gives the user's segment. No user feature can equal it.
func SegmentFeature(segment string) string { return segmentName + "=" + segment }

// A ClickPair says which of two texts clearly won, where the counts are lost.
type ClickPair struct{ Group, Winner, Loser string }

// Clicks is the slow part of P̂. Like the fast part, it takes a click rate to be a product:
//
//	the group's level × the context's factors × the wording's ratio × the creative's own effect,
//
// where the last two may differ by topic and user feature. A nil model has no opinion.
type Clicks struct {
	space   clickSpace
	wording clickScorer
	slants  []clickSlant
	levels  clickLevels

	// By member, which is a creative in a group that was trained on.
	keys     []uint64
	memberOf []uint32  // its group
	own      []float32 // the log of its own effect

	// Derived by index.
	byKey     map[uint64]int
	byMember  map[[2]uint64]int // from the keys of the group and the creative
	byContext map[string]int    // to a place in slants
	relevant  map[string]int    // likewise
	byTopic   []int             // likewise, or -1
}

// A clickScorer gives a log ratio for any creative.
type clickScorer struct {
	weights []float32 // for a creative that was not trained on; nil has no opinion
	bias    float32
	members []float32 // for those that were: each from a fit that did not see its clicks
}

// A clickSlant is how a context, which is a topic or a user feature, favours some creatives.
type clickSlant struct {
	context string
	// Its members also hold their own effect in the context, unless the fast part counts that.
	clickScorer
	fitted []float32 // by member, own effect always included
}

// maxLogRatio keeps text far from all that was trained on from getting a wild prior.
const maxLogRatio = 2

// boundClickRate keeps a product of factors a probability.
func boundClickRate(rate float64) float64 { return min(max(rate, 1e-12), 0.98) }

// A ClickPrior is what the model expects of a creative, apart from the clicks that the fast part counts.
// The zero value has no opinion.
type ClickPrior struct {
	wording float32
	slants  []float32
	byTopic []int
}

// Prior returns what is expected of a creative.
func (m *Clicks) Prior(c ClickCreative) ClickPrior {
	if m == nil {
		return ClickPrior{}
	}
	p := ClickPrior{slants: make([]float32, len(m.slants)), byTopic: m.byTopic}
	if member, known := m.byKey[c.key()]; known {
		p.wording = m.wording.members[member]
		for i := range m.slants {
			p.slants[i] = m.slants[i].members[member]
		}
		return p
	}
	all, terms := m.space.number(readCreative(&c))
	p.wording = m.wording.score(all)
	for i := range m.slants {
		p.slants[i] = m.slants[i].score(terms)
	}
	return p
}

// LogRatio returns the log of the expected rate on a topic, relative to the group's level.
// Only its differences within a group carry meaning.
func (p *ClickPrior) LogRatio(topic ad.Topic) float64 {
	if int(topic) < len(p.byTopic) && p.byTopic[topic] >= 0 {
		return float64(p.wording + p.slants[p.byTopic[topic]])
	}
	return float64(p.wording)
}

// Relevant reports whether a user feature was shown to change the ranking of creatives.
func (m *Clicks) Relevant(feature string) bool {
	if m == nil {
		return false
	}
	_, ok := m.relevant[feature]
	return ok
}

// Affinity returns the log ratio of a creative's rate among users with the features to its rate
// as the fast part counts it. The prior must come from this model.
func (m *Clicks) Affinity(p *ClickPrior, features []string) float64 {
	if m == nil || p == nil {
		return 0
	}
	sum := 0.0
	for _, feature := range features {
		if i, ok := m.relevant[feature]; ok && i < len(p.slants) {
			sum += float64(p.slants[i])
		}
	}
	return sum
}

// Predict returns the probability of a click, the creative's own effect included.
// It ignores the row's counts. A nil model returns 0.
func (m *Clicks) Predict(row ClickRow) float64 {
	if m == nil || row.Creative == nil {
		return 0
	}
	return m.predictor(row.Group, row.Creative)(&row)
}

// predictor does once the work that all rows of a creative in a group share.
func (m *Clicks) predictor(groupName string, c *ClickCreative) func(*ClickRow) float64 {
	prior, groupKey := m.Prior(*c), clickKey(groupName)
	line, base := m.levels.line(groupKey), float64(prior.wording)
	if member, known := m.byMember[[2]uint64{groupKey, c.key()}]; known {
		base = float64(m.wording.members[member] + m.own[member])
		for i := range m.slants {
			prior.slants[i] = m.slants[i].fitted[member]
		}
	}
	return func(row *ClickRow) float64 {
		var buf [ad.MaxFeatures + 2]string
		contexts := appendContexts(buf[:0], row)
		sum := base + m.levels.logRate(line, contexts)
		for _, context := range contexts {
			if i, ok := m.byContext[context]; ok {
				sum += float64(prior.slants[i])
			}
		}
		return boundClickRate(math.Exp(sum))
	}
}

// index builds what is not stored.
func (m *Clicks) index() {
	m.levels.index()
	m.byKey, m.byMember = make(map[uint64]int, len(m.keys)), make(map[[2]uint64]int, len(m.keys))
	for member, key := range m.keys {
		m.byKey[key] = member
		m.byMember[[2]uint64{m.levels.keys[m.memberOf[member]], key}] = member
	}
	m.byContext, m.relevant = map[string]int{}, map[string]int{}
	m.byTopic = slices.Repeat([]int{-1}, len(topicContexts))
	for i, s := range m.slants {
		m.byContext[s.context] = i
		if topic := slices.Index(topicContexts[:], s.context); topic >= 0 {
			m.byTopic[topic] = i
		} else if s.weights != nil || !countedFast(contextName(s.context)) {
			m.relevant[s.context] = i
		}
	}
}

func (c *ClickCreative) key() uint64 { return clickKey(c.ID, c.Text) }

// clickKey is stored in model files, so it never changes.
func clickKey(parts ...string) uint64 {
	h := fnv.New64a()
	for _, part := range parts {
		h.Write([]byte(part))
		h.Write([]byte{0})
	}
	return h.Sum64()
}
