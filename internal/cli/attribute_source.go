package cli

import (
	"strconv"

	"github.com/adloop/adloop/attribution"
)

// A journeySource is what has been read, from a file or elsewhere, and is ready for app.attribute.
type journeySource struct {
	name    string // for messages
	builder *attribution.Builder
	untimed bool
	// customerID returns the id of one of the builder's customers, for --credits.
	customerID func(customer int32) string
	notes      []string // sentences for the user
}

// journeyID tells apart the journeys of one customer of an event log.
func (s journeySource) journeyID(j *attribution.Journey) string {
	if j.Number > 0 {
		return s.customerID(j.Customer) + "#" + strconv.Itoa(int(j.Number))
	}
	return s.customerID(j.Customer)
}
