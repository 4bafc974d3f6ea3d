package store

import (
	"encoding/binary"
	"errors"
	"hash/fnv"
	"math"
	"slices"

	"github.com/adloop/adloop/internal/ad"
)

// A slate is stored in two parts, both unsigned varints. Its lineup is what clicks do not change, so
// many slates share one: the bits of the four weights as float32, then for each entry twice the
// candidate's number, plus 1 for a duplicate; Ĉ; and novelty. Its odds are the bits of the level, then
// for each entry the probability and the logarithms of P̂ and of its evidence: about 8 bytes an entry.
// An imported slate has no odds, and its lineup is the JSON array that it came as.
const (
	probabilitySteps = 1e9
	rateSteps        = 2e4
	evidenceSteps    = 1e3
	scoreSteps       = 1e4
	lowestLogRate    = -40
	lowestLogClicks  = -7
	highestLog       = 40
)

var errDamagedSlate = errors.New("a slate in the log is damaged")

func hashLineup(policyVersion string, lineup []byte) uint64 {
	h := fnv.New64a()
	h.Write([]byte(policyVersion + "\x00"))
	h.Write(lineup)
	return h.Sum64()
}

// slateRows gathers slates and their lineups to be stored.
type slateRows struct{ lineups, slates []any }

var (
	insertLineups = newBulk("lineups", 3, "DO NOTHING")
	insertSlates  = newBulk("slates", 3, "DO NOTHING")
)

// add stores the lineup under its hash.
func (r *slateRows) add(id int64, policyVersion string, lineup, odds []byte) {
	lineupID := int64(hashLineup(policyVersion, lineup))
	r.addLineup(lineupID, policyVersion, lineup)
	r.addSlate(id, lineupID, odds)
}

func (r *slateRows) addLineup(id int64, policyVersion string, lineup []byte) {
	r.lineups = append(r.lineups, id, policyVersion, orNull(lineup))
}

func (r *slateRows) addSlate(id, lineupID int64, odds []byte) {
	r.slates = append(r.slates, id, lineupID, orNull(odds))
}

func (r *slateRows) save(q *session) {
	q.insert(insertLineups, r.lineups)
	q.insert(insertSlates, r.slates)
}

func appendSteps(dst []byte, x, highest, steps float64) []byte {
	if !(x > 0) {
		return append(dst, 0)
	}
	return binary.AppendUvarint(dst, uint64(min(x, highest)*steps+0.5))
}

func appendBits(dst []byte, x float64) []byte {
	return binary.AppendUvarint(dst, uint64(math.Float32bits(float32(x))))
}

func encodeSlate(s *ad.Slate) (lineup, odds []byte) {
	lineup, odds = make([]byte, 0, 20+6*len(s.Entries)), appendBits(make([]byte, 0, 5+10*len(s.Entries)), s.Level)
	for _, weight := range [...]float64{s.Weights.Performance, s.Weights.Quality, s.Weights.Novelty, s.Weights.Duplicate} {
		lineup = appendBits(lineup, weight)
	}
	for _, e := range s.Entries {
		number := 2 * uint64(e.Candidate)
		if e.Duplicate {
			number++
		}
		lineup = appendSteps(appendSteps(binary.AppendUvarint(lineup, number), e.Quality, 1, scoreSteps), e.Novelty, 1, scoreSteps)
		if e.Probability > 0 {
			e.Probability = max(e.Probability, 1/probabilitySteps) // what could be drawn never reads as impossible
		}
		odds = appendSteps(odds, e.Probability, 1, probabilitySteps)
		odds = appendSteps(odds, math.Log(e.Performance)-lowestLogRate, -lowestLogRate, rateSteps)
		odds = appendSteps(odds, math.Log(e.Evidence)-lowestLogClicks, highestLog, evidenceSteps)
	}
	return lineup, odds
}

// varints reads numbers until one is missing or out of range.
type varints struct {
	rest    []byte
	damaged bool
}

func (v *varints) next(highest uint64) uint64 {
	x, size := binary.Uvarint(v.rest)
	if size <= 0 || x > highest {
		v.rest, v.damaged = nil, true
		return 0
	}
	v.rest = v.rest[size:]
	return x
}

func (v *varints) steps(highest, steps float64) float64 {
	return float64(v.next(uint64(highest*steps))) / steps
}

func (v *varints) bits() float64 {
	return float64(math.Float32frombits(uint32(v.next(uint64(math.Float32bits(math.MaxFloat32))))))
}

func countVarints(encoded []byte) (n int) {
	for _, b := range encoded {
		n += int(^b >> 7) // the last byte of each has its top bit clear
	}
	return n
}

func decodeSlate(lineupBytes, oddsBytes []byte) (*ad.Slate, error) {
	lineup, odds := varints{rest: lineupBytes}, varints{rest: oddsBytes}
	s := &ad.Slate{Level: odds.bits(), Weights: ad.Weights{Performance: lineup.bits(), Quality: lineup.bits(), Novelty: lineup.bits(), Duplicate: lineup.bits()}}
	s.Entries = slices.Grow(s.Entries, countVarints(lineup.rest)/3)
	for len(lineup.rest) > 0 {
		number := lineup.next(math.MaxUint32)
		s.Entries = append(s.Entries, ad.Entry{
			Candidate: int32(number / 2), Duplicate: number%2 == 1, Quality: lineup.steps(1, scoreSteps), Novelty: lineup.steps(1, scoreSteps),
			Probability: odds.steps(1, probabilitySteps), Performance: math.Exp(odds.steps(-lowestLogRate, rateSteps) + lowestLogRate),
			Evidence: math.Exp(odds.steps(highestLog, evidenceSteps) + lowestLogClicks),
		})
	}
	if lineup.damaged || odds.damaged || len(odds.rest) > 0 || s.Level == 0 {
		return nil, errDamagedSlate
	}
	return s, nil
}
