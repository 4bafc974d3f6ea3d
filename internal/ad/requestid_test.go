package ad_test

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/adloop/adloop/internal/ad"
)

func TestRequestIDsAreVersion7UUIDsInOrderOfTime(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	at := time.Date(2027, 3, 1, 0, 0, 0, 0, time.UTC)
	var previous ad.RequestID
	for range 10_000 {
		at = at.Add(time.Duration(250 + rng.Int64N(1<<rng.IntN(40))))
		random := rng.Uint64()
		id := ad.NewRequestID(at, random)
		outside := uuid.MustParse(id.String())
		seconds, nanoseconds := outside.Time().UnixTime()
		if outside.Version() != 7 || outside.Variant() != uuid.RFC4122 || time.Unix(seconds, nanoseconds).UnixMilli() != at.UnixMilli() {
			t.Fatalf("%v is no version 7 UUID of %v", id, at)
		}
		if !id.Time().Equal(at.Truncate(time.Millisecond)) || id.Random()<<2 != random<<2 || bytes.Compare(previous[:], id[:]) >= 0 {
			t.Fatalf("%v, made at %v from %x, follows %v", id, at, random, previous)
		}
		if read, err := ad.ParseRequestID(strings.ToUpper(id.String())); read != id {
			t.Fatalf("%v reads as %v, %v", id, read, err)
		}
		previous = id
	}
	for _, text := range []string{"", "17", previous.String()[1:], previous.String() + "0", "x" + previous.String() + "x"} {
		if _, err := ad.ParseRequestID(text); ad.CodeOf(err) != ad.Invalid {
			t.Errorf("%q gives %v", text, err)
		}
	}
}
