package decide

import (
	"math"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

// A context is everything about a request that its probabilities depend on.
type context struct {
	place       ad.Place
	edits       uint64 // a bit for each edit that fits
	features    string
	defaultOnly bool
}

// A slate holds the probabilities of one context.
type slate struct {
	id            int64
	members       []uint8
	probabilities []float64
	unlogged      atomic.Pointer[ad.Slate] // the full record, dropped once the log has it
	reused        atomic.Bool
	day           atomic.Int64 // of its first decision, counted from 1
}

// serves reports whether the slate is for a request's day in UTC. Each serves one, so that it can be archived with that day's decisions.
func (s *slate) serves(id ad.RequestID) bool {
	day := id.Time().Unix()/86400 + 1
	return s.day.Load() == day || s.day.CompareAndSwap(0, day) || s.day.Load() == day
}

// slateFor returns the slate of a context on a request's day.
func (s *Snapshot) slateFor(key context, id ad.RequestID) *slate {
	for {
		if found := s.slate(key); found.serves(id) {
			return found
		}
		s.mu.Lock()
		delete(s.slates, key)
		s.mu.Unlock()
	}
}

// slateIDs start from the time, so that the log appends them. Their low bits are drawn once and stay,
// so that a server never counts its way into the ids of another.
var slateIDs = func() *atomic.Int64 {
	ids := new(atomic.Int64)
	ids.Store(time.Now().Unix()<<30 | rand.Int64N(1<<30))
	return ids
}()

const slateIDStep = 1 << 20

func (s *Snapshot) slate(key context) *slate {
	s.mu.RLock()
	found := s.slates[key]
	s.mu.RUnlock()
	if found != nil {
		if !found.reused.Load() {
			found.reused.Store(true)
		}
		return found
	}
	made, record := s.rank(key)
	made.id = slateIDs.Add(slateIDStep)
	record.ID = made.id
	made.unlogged.Store(record)

	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.slates) >= s.maxSlates {
		for evicted := range s.slates {
			delete(s.slates, evicted)
			break
		}
	}
	s.slates[key] = made
	return made
}

// warmSlates bounds the work of one refresh.
const warmSlates = 16

// Warm works out the probabilities that were in demand under the previous snapshot, so that
// requests do not have to. Any other context costs its first request some microseconds.
func (s *Snapshot) Warm(previous *Snapshot) {
	var wanted []context
	previous.mu.RLock()
	for key, old := range previous.slates {
		if old.reused.Load() && len(wanted) < warmSlates {
			wanted = append(wanted, key)
		}
	}
	previous.mu.RUnlock()
	for _, key := range wanted {
		s.slate(key)
	}
}

// rank scores the candidates of a context and asks the policy for their probabilities.
func (s *Snapshot) rank(key context) (*slate, *ad.Slate) {
	made := &slate{members: s.eligible(key)}
	record := score(s, made.members, key.place, key.features)
	made.probabilities = s.policy.Probabilities(record)
	for i, p := range made.probabilities {
		record.Entries[i].Probability = p
	}
	return made, record
}

// score returns the score parts of some members in a context.
func score[M uint8 | int](s *Snapshot, members []M, place ad.Place, relevantFeatures string) *ad.Slate {
	belief := s.beliefs.at(place)
	var features []string
	if relevantFeatures != "" {
		features = strings.Split(relevantFeatures, "\n")
	}
	record := &ad.Slate{PolicyVersion: s.version, Weights: s.policy.Weights, Level: belief.level, Entries: make([]ad.Entry, len(members))}
	expected := 0.0
	for _, m := range members {
		expected += belief.own[m].expected
	}
	for i, m := range members {
		member, effect, prior := &s.members[m], belief.effects[m], belief.level*belief.ratios[m]
		rate := prior * effect.mean()
		if features != nil {
			rate *= math.Exp(s.clicks.Affinity(&member.prior, features))
		}
		record.Entries[i] = ad.Entry{
			Candidate: member.Number, Performance: min(rate, maxRate), Evidence: effect.doubted(expected),
			Quality: member.quality, Novelty: s.novelty[m], Duplicate: member.duplicate, Pulls: math.Round(belief.own[m].expected / prior),
		}
	}
	return record
}

// inOrder is shared by the slates that hold anchors alone.
var inOrder = func() (places [ad.MaxAnchors]uint8) {
	for i := range places {
		places[i] = uint8(i)
	}
	return places
}()

func (p *Pool) eligible(key context) []uint8 {
	if key.defaultOnly {
		return inOrder[:1]
	} else if key.edits == 0 {
		return inOrder[:p.anchors]
	}
	members := make([]uint8, 0, p.anchors)
	for m := range p.members {
		if m < p.anchors || key.edits>>(m-p.anchors)&1 == 1 {
			members = append(members, uint8(m))
		}
	}
	return members
}
