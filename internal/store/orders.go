package store

import (
	"encoding/json"

	"github.com/parquet-go/parquet-go"

	"github.com/adloop/adloop/internal/ad"
)

// The table of events has one row of each type for a decision. So the orders after its first take the types
// that follow a conversion's, one each. A new kind of event must be numbered above them.
const firstLaterOrder = int64(ad.NumEventTypes)

func isLaterOrder(eventType int64) bool {
	return eventType >= firstLaterOrder && eventType < firstLaterOrder+ad.MaxOrders-1
}

// rowFor returns the type of the row that an event would take, and whether the decision has room for it.
func (d *loggedDecision) rowFor(e *ad.Event) (eventType int64, free bool) {
	if !d.events[e.Type] {
		return int64(e.Type), true
	}
	eventType = firstLaterOrder + d.laterOrders
	return eventType, e.OrderID != "" && !d.closed && isLaterOrder(eventType)
}

// note records that the decision has a row of a type, which may lack an order id.
func (d *loggedDecision) note(eventType int64, unnamed bool) {
	d.closed = d.closed || unnamed && eventType == int64(ad.Conversion)
	if isLaterOrder(eventType) {
		d.laterOrders = max(d.laterOrders, eventType-firstLaterOrder+1)
	} else if eventType >= 0 && eventType < firstLaterOrder {
		d.events[eventType] = true
	}
}

var laterOrdersColumn = archiveColumn{"later_orders", variedText, bareDetail,
	func(r *logRecord) parquet.Value {
		if len(r.LaterOrders) == 0 {
			return parquet.NullValue()
		}
		encoded, _ := json.Marshal(r.LaterOrders) // the values are finite
		return bytesValue(encoded)
	},
	func(r *logRecord, v parquet.Value, _ texts) {
		_ = json.Unmarshal(v.ByteArray(), &r.LaterOrders) // the file's checksum is right
	}}
