package ad

import (
	"encoding/binary"
	"time"

	"github.com/google/uuid"
)

// A RequestID is a version 7 UUID. Ids sort by time, so the log is kept and scanned in their order.
type RequestID [16]byte

// NewRequestID makes an id from a time, to a quarter of a microsecond, and 62 of the random bits.
func NewRequestID(at time.Time, random uint64) RequestID {
	var id RequestID
	fraction := uint64(at.Nanosecond()%1e6) << 12 / 1e6
	binary.BigEndian.PutUint64(id[:8], uint64(at.UnixMilli())<<16|0x7000|fraction)
	binary.BigEndian.PutUint64(id[8:], random&^(3<<62)|2<<62)
	return id
}

// ParseRequestID reads a UUID.
func ParseRequestID(text string) (RequestID, error) {
	id, err := uuid.Parse(text)
	if err != nil || len(text) == 38 && uuid.Validate(text) != nil { // Parse takes any two characters for braces
		return RequestID{}, Errorf(Invalid, "request_id: %.80q is not a UUID", text)
	}
	return RequestID(id), nil
}

func (id RequestID) String() string { return uuid.UUID(id).String() }

// Version returns the UUID's version. Only an id of version 7 holds a time.
func (id RequestID) Version() int { return int(id[6] >> 4) }

// Time returns when the id was made, to the millisecond.
func (id RequestID) Time() time.Time {
	return time.UnixMilli(int64(binary.BigEndian.Uint64(id[:8]) >> 16)).UTC()
}

// Random returns the id's random bits, which decide the request.
func (id RequestID) Random() uint64 { return binary.BigEndian.Uint64(id[8:]) }
