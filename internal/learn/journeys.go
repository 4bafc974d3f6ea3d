package learn

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/adloop/adloop/attribution"
	"github.com/adloop/adloop/internal/ad"
)

// Customers collects the touches of the server's log and of other channels into one journey builder, by user id.
type Customers struct {
	attribution.Builder
	ids     []string // by the builder's number; for a reader without an id, the bytes of the decision's
	numbers map[string]int32
}

// ID returns the user's id for one of the builder's numbers, or else that of the customer's one decision.
func (c *Customers) ID(customer int32) string {
	id := c.ids[customer]
	if number, known := c.numbers[id]; known && number == customer {
		return id
	}
	return ad.RequestID([]byte(id)).String()
}

func (c *Customers) number(id string) int32 {
	number, known := c.numbers[id]
	if !known {
		if c.numbers == nil {
			c.numbers = map[string]int32{}
		}
		number = int32(len(c.ids))
		c.numbers[id], c.ids = number, append(c.ids, id)
	}
	return number
}

func (c *Customers) addOther(t *ad.Touch) {
	if t.Conversion {
		c.Convert(c.number(t.UserID), c.Channel(t.Channel), t.At.UnixMicro(), t.Value)
	} else {
		c.Touch(c.number(t.UserID), c.Channel(t.Channel), t.At.UnixMicro())
	}
}

// wasSeen reports whether a decision is a touch. A reader who converted saw the ad, whatever events came.
func wasSeen(row *ad.LogRow) bool { return row.Events[ad.Impression] || row.Events[ad.Conversion] }

// addDecision returns the builder's event for the touch. A reader without an id is a customer for this decision alone.
func (c *Customers) addDecision(row *ad.LogRow, channel string) int32 {
	customer, at := int32(len(c.ids)), row.ID.Time().UnixMicro()
	if row.User.ID != "" {
		customer = c.number(row.User.ID)
	} else {
		c.ids = append(c.ids, string(row.ID[:]))
	}
	event := c.Touch(customer, c.Channel(channel), at)
	if row.Events[ad.Conversion] {
		c.Convert(customer, attribution.NoChannel, max(at, 1000*row.ConvertedAt), row.Value)
	}
	for _, order := range row.LaterOrders {
		c.Convert(customer, attribution.NoChannel, max(at, 1000*order.At), order.Value)
	}
	return event
}

// A JourneyFilter picks the touches that make journeys, and names the channels of the server's own.
type JourneyFilter struct {
	Brand        string // "" for all together
	Since, Until time.Time
	Channel      func(*ad.LogRow) string
	Progress     func() // called for each decision; may be nil
}

// ReadCustomers joins the log's impressions, clicks and conversions with the other touches. It also returns the brands among them.
func ReadCustomers(ctx context.Context, store Store, f JourneyFilter) (*Customers, map[string]bool, error) {
	c, brands := &Customers{}, map[string]bool{}
	wanted := func(brand string) bool {
		if brand != "" && f.Brand != "" && !strings.EqualFold(brand, f.Brand) {
			return false
		} else if brand != "" {
			brands[brand] = true
		}
		return true
	}
	err := store.Log(ctx, ad.LogFilter{Since: f.Since, Until: f.Until, Brief: true}, func(row *ad.LogRow) error {
		if f.Progress != nil {
			f.Progress()
		}
		if until := f.Until.UnixMilli(); !f.Until.IsZero() {
			row.Events[ad.Conversion] = row.Events[ad.Conversion] && row.ConvertedAt < until
			row.LaterOrders = slices.DeleteFunc(row.LaterOrders, func(o ad.Order) bool { return o.At >= until })
		}
		if wasSeen(row) && wanted(row.Brand) {
			c.addDecision(row, f.Channel(row))
		}
		return nil
	})
	if err != nil {
		return nil, nil, err
	}
	return c, brands, store.OtherTouches(ctx, func(t *ad.Touch) {
		if !t.At.Before(f.Since) && (f.Until.IsZero() || t.At.Before(f.Until)) && wanted(t.Brand) {
			c.addOther(t)
		}
	})
}
