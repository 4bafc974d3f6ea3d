package store

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"github.com/adloop/adloop/internal/ad"
)

// A slate's body starts with its form. The packed form goes on with the four weights and the level as
// float32, then for each entry these unsigned varints: twice the candidate's number, plus 1 for a duplicate;
// the probability; the logarithms of P̂ and of its evidence; Ĉ; novelty. That is some 15 bytes an entry.
// An imported slate is the JSON array that it came as.
const (
	packedSlate   = 1
	importedSlate = '['

	probabilitySteps = 1e9
	logSteps         = 2e4
	logOffset        = 40 // keeps the logarithm of a rate positive
	scoreSteps       = 1e4
)

// entryCeilings are the greatest numbers that an entry can hold.
var entryCeilings = [6]uint64{math.MaxUint32, probabilitySteps, 2 * logOffset * logSteps, 2 * logOffset * logSteps, 2 * scoreSteps, 2 * scoreSteps}

var errDamagedSlate = errors.New("a slate in the log is damaged")

func encodeSlate(s *ad.Slate) []byte {
	w := s.Weights
	body := append(make([]byte, 0, 21+16*len(s.Entries)), packedSlate)
	for _, x := range [...]float64{w.Performance, w.Quality, w.Novelty, w.Duplicate, s.Level} {
		body = binary.LittleEndian.AppendUint32(body, math.Float32bits(float32(x)))
	}
	for _, e := range s.Entries {
		number := 2 * float64(e.Candidate)
		if e.Duplicate {
			number++
		}
		probability := e.Probability * probabilitySteps
		if probability > 0 {
			probability = max(probability, 1) // what could be drawn never reads as impossible
		}
		for i, x := range [...]float64{
			number, probability, (math.Log(e.Performance) + logOffset) * logSteps, (math.Log(e.Evidence) + logOffset) * logSteps,
			e.Quality * scoreSteps, e.Novelty * scoreSteps,
		} {
			body = binary.AppendUvarint(body, min(uint64(max(x, 0)+0.5), entryCeilings[i]))
		}
	}
	return body
}

func decodeSlate(body []byte) (*ad.Slate, error) {
	if len(body) < 21 || body[0] != packedSlate {
		return nil, errDamagedSlate
	}
	var head [5]float32
	unpack(head[:], body[1:])
	if slices.ContainsFunc(head[:], func(x float32) bool { return !(x >= 0 && x <= math.MaxFloat32) }) || head[4] == 0 {
		return nil, errDamagedSlate
	}
	s := &ad.Slate{Level: float64(head[4]), Weights: ad.Weights{
		Performance: float64(head[0]), Quality: float64(head[1]), Novelty: float64(head[2]), Duplicate: float64(head[3]),
	}}
	for body = body[21:]; len(body) > 0; {
		var x [6]uint64
		for i := range x {
			var size int
			if x[i], size = binary.Uvarint(body); size <= 0 || x[i] > entryCeilings[i] {
				return nil, errDamagedSlate
			}
			body = body[size:]
		}
		s.Entries = append(s.Entries, ad.Entry{
			Candidate: int32(x[0] / 2), Duplicate: x[0]%2 == 1, Probability: float64(x[1]) / probabilitySteps,
			Performance: math.Exp(float64(x[2])/logSteps - logOffset), Evidence: math.Exp(float64(x[3])/logSteps - logOffset),
			Quality: float64(x[4]) / scoreSteps, Novelty: float64(x[5]) / scoreSteps,
		})
	}
	return s, nil
}
