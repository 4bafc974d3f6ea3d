package table

import (
	"iter"
	"strings"
	"sync"
	"time"
)

type dateOrder byte

const (
	orderUnexamined dateOrder = iota
	orderUnknown
	dayFirst
	monthFirst
)

var dateOrders = map[string]dateOrder{"": orderUnexamined, "dmy": dayFirst, "mdy": monthFirst}

// orderShownBy returns the order of the first date among cells that fits only one and is written like the given day.
func orderShownBy(cells iter.Seq[[]byte], like string) dateOrder {
	var before string
	for cell := range cells {
		if day, _ := splitClock(view(cell)); day != before && (like == "" || dayShape(day) == dayShape(like)) {
			if _, shown, _ := parseEitherOrder(dayParts(day)); shown != orderUnknown {
				return shown
			}
			before = strings.Clone(day)
		}
	}
	return orderUnknown
}

// dayShape returns what a day's spelling has from its last mark on, with any digit as 0.
func dayShape(day string) string {
	day = strings.TrimRight(day, ", ")
	upToYear := strings.TrimRight(day, "0123456789")
	return upToYear[max(len(upToYear)-1, 0):] + strings.Repeat("0", len(day)-len(upToYear))
}

// orderElsewhere looks beyond the column's first rows: at its later ones, and then at the other columns.
func (c *column) orderElsewhere(day string) dateOrder {
	order := c.reader.again.orderOf(c.name)
	if order == orderUnknown && c.reader.csv != nil {
		order = orderShownBy(c.reader.csv.sample(everyColumn), day)
	}
	return order
}

// A rereader reads ahead in a file that can be opened again. It is safe for concurrent use, and nil for a stream.
type rereader struct {
	path    string
	options Options
	lock    sync.Mutex
	orders  map[string]dateOrder // by column
}

func (a *rereader) orderOf(name string) dateOrder {
	if a == nil {
		return orderUnknown
	}
	a.lock.Lock()
	defer a.lock.Unlock()
	if a.orders[name] == orderUnexamined {
		a.orders[name] = orderShownBy(func(yield func([]byte) bool) {
			r, err := Open(a.path, a.options)
			if err != nil {
				return
			}
			defer r.Close()
			for field := r.Field(name); r.Next(); {
				if !yield(field.Bytes()) {
					return
				}
			}
		}, "")
	}
	return a.orders[name]
}

// parseEitherOrder reads the day first if it can, and tells the order if only one fits.
func parseEitherOrder(parts string) (t time.Time, shown dateOrder, ok bool) {
	asDMY, dmyFits := parseAny(orderedLayouts[dayFirst], new(int), parts)
	asMDY, mdyFits := parseAny(orderedLayouts[monthFirst], new(int), parts)
	switch {
	case dmyFits == mdyFits:
		return asDMY, orderUnknown, dmyFits
	case dmyFits:
		return asDMY, dayFirst, true
	}
	return asMDY, monthFirst, true
}

// mayStartWithYear holds for 26-03-04, which is less likely to be of 2004 than of 2026.
func mayStartWithYear(parts string) bool {
	if len(parts) != len("26 03 04") || parts[6] != '0' {
		return false
	}
	t, err := time.Parse("06 01 02", parts)
	return err == nil && t.Year() > 2012
}
