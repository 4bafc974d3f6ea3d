package bandit

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math"

	"github.com/adloop/adloop/internal/artifact"
)

// The payload of saved state is, in little-endian order: a savedHeader, a savedArm for each arm in play,
// and the policy's name. Every later version must keep reading it.
const stateVersion = 1

type savedHeader struct {
	InPlay              uint32
	Arms                uint64
	Rewards             float64
	EpochArm, EpochLeft uint64
}

type savedArm struct {
	Index uint64
	Tally tally
}

var errDamaged = errors.New("the saved policy is damaged")

// MarshalBinary saves the policy's name, its arms and all that it has learned.
func (l *Learner) MarshalBinary() ([]byte, error) {
	m := l.memory
	arms := make([]savedArm, len(l.inPlay))
	for place, arm := range l.inPlay {
		arms[place] = savedArm{uint64(arm), m.tallies[place]}
	}
	header := savedHeader{uint32(len(arms)), uint64(l.arms), m.rewards, uint64(m.epochArm), uint64(m.epochLeft)}
	var out bytes.Buffer
	if err := errors.Join(binary.Write(&out, binary.LittleEndian, header), binary.Write(&out, binary.LittleEndian, arms)); err != nil {
		return nil, err
	}
	out.WriteString(l.spec.String())
	return artifact.Policy.Seal(stateVersion, out.Bytes())
}

// openState returns the payload. The first release wrapped the same one in a prefix and a CRC-32 of its own.
func openState(data []byte) (payload []byte, err error) {
	const firstPrefix = "adloopBP\x01\x00\x00\x00"
	if !bytes.HasPrefix(data, []byte(firstPrefix)) {
		payload, _, err = artifact.Policy.Open(data, stateVersion)
		return payload, err
	}
	end := len(data) - crc32.Size
	if end < len(firstPrefix) || crc32.ChecksumIEEE(data[:end]) != binary.LittleEndian.Uint32(data[end:]) {
		return nil, errDamaged
	}
	return data[len(firstPrefix):end], nil
}

// UnmarshalBinary makes l the policy that MarshalBinary saved. If the data is damaged, l stays as it was.
func (l *Learner) UnmarshalBinary(data []byte) error {
	data, err := openState(data)
	if err != nil {
		return err
	}
	var h savedHeader
	read, err := binary.Decode(data, binary.LittleEndian, &h)
	if err != nil || h.InPlay > MaxArms || h.EpochArm >= uint64(h.InPlay) || h.Arms >= math.MaxInt || h.EpochLeft > math.MaxInt || !isCount(h.Rewards) {
		return errDamaged
	}
	arms := make([]savedArm, h.InPlay)
	more, err := binary.Decode(data[read:], binary.LittleEndian, arms)
	if err != nil {
		return errDamaged
	}
	restored := Learner{arms: int(h.Arms), memory: &memory{rewards: h.Rewards, epochArm: int(h.EpochArm), epochLeft: int(h.EpochLeft)}}
	if restored.spec, err = ParseSpec(string(data[read+more:])); err != nil {
		return fmt.Errorf("the saved policy: %w", err)
	}
	for place, a := range arms {
		if a.Index >= h.Arms || place > 0 && a.Index <= arms[place-1].Index || !a.Tally.isPossible(restored.spec.family()) {
			return errDamaged
		}
		restored.inPlay, restored.memory.tallies = append(restored.inPlay, int(a.Index)), append(restored.memory.tallies, a.Tally)
	}
	restored.derive()
	*l = restored
	return nil
}

// maxCount is where a float64 stops counting.
const maxCount = 1 << 53

func isCount(x float64) bool { return 0 <= x && x <= maxCount }

// isPossible reports whether rewards could have left this tally.
func (t tally) isPossible(f *family) bool {
	low, high := -2*maxReward*t.Pulls, 2*maxReward*t.Pulls
	switch {
	case f.cumulative:
		low, high = -maxReward*maxCount, maxReward*maxCount
	case f.unitRewards:
		low, high = 0, t.Pulls
	case t.Pulls != math.Floor(t.Pulls):
		return false
	}
	return isCount(t.Pulls) && low <= t.Sum && t.Sum <= high && 0 <= t.Squares && t.Squares <= 4*maxReward*maxReward*maxCount
}
