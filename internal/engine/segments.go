package engine

import (
	"cmp"
	"context"
	"hash/maphash"
	"slices"
)

// userSegments gives the imported segment of each user. It keeps 16 bytes a user and no pointers. It is immutable.
type userSegments struct {
	seed  maphash.Seed
	users []segmentMember // in order of hash
	names []string
}

type segmentMember struct {
	hash    uint64
	segment int32
}

func (e *Engine) loadSegments(ctx context.Context) error {
	s, numbers := &userSegments{seed: maphash.MakeSeed()}, map[string]int32{}
	err := e.store.UserSegments(ctx, func(user, segment string) {
		number, ok := numbers[segment]
		if !ok {
			number = int32(len(s.names))
			numbers[segment], s.names = number, append(s.names, segment)
		}
		s.users = append(s.users, segmentMember{maphash.String(s.seed, user), number})
	})
	if err == nil {
		slices.SortFunc(s.users, func(a, b segmentMember) int { return cmp.Compare(a.hash, b.hash) })
		e.segments.Store(s)
	}
	return err
}

// of returns a user's segment, or "".
func (s *userSegments) of(user string) string {
	i, found := slices.BinarySearchFunc(s.users, maphash.String(s.seed, user), func(m segmentMember, hash uint64) int { return cmp.Compare(m.hash, hash) })
	if !found {
		return ""
	}
	return s.names[s.users[i].segment]
}
