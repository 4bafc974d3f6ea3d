package table

import (
	"fmt"
	"regexp"
	"strings"
	"time"
)

const errNotTime = complaint("is not a date or time; write it like 2026-03-04 or 2026-03-04T15:30:00Z")

// The layouts have single spaces between a day's parts, and none in a clock. They take no zone
// such as CST, since those have several meanings.
var (
	dayLayouts = []string{"2006 1 2", "2 Jan 2006", "2 January 2006", "2 Jan 06", "Jan 2 2006", "January 2 2006"}
	// orderedLayouts holds those that depend on the order of day and month.
	orderedLayouts = [...][]string{dayFirst: {"2 1 2006", "2 1 06"}, monthFirst: {"1 2 2006", "1 2 06"}}
	clockLayouts   = func() (layouts []string) {
		for _, zone := range []string{"", "Z07:00", "Z0700", "Z07", "-0700MST"} {
			for _, clock := range []string{"15:04:05", "15:04", "3:04:05PM", "3:04PM"} {
				layouts = append(layouts, clock+zone)
			}
		}
		return layouts
	}()

	dayFiller   = regexp.MustCompile(`^(?:MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*|(\d)(?:ST|ND|RD|TH)\b|\bAT\b`)
	clockFiller = strings.NewReplacer(" ", "", "\u202f", "", "\u00a0", "", "A.M.", "AM", "P.M.", "PM", "UTC", "", "GMT", "")
)

// parseTime returns a time in the offset that it is written with.
func (c *column) parseTime(text string) (time.Time, error) {
	if t, ok := parseISO(text); ok {
		return t, nil
	}
	if whole, fraction, ok := splitNumber(text); ok {
		return c.parseNumericTime(text, whole, fraction)
	}
	day, clock := splitClock(text)
	if day != c.lastDay || day == "" {
		date, err := c.parseDay(day)
		if err != nil {
			return date, err
		}
		c.lastDay, c.lastDate = strings.Clone(day), date
	}
	date := c.lastDate
	if clock == "" {
		return date, nil
	}
	at, ok := parseAny(clockLayouts, &c.clockLayout, clockFiller.Replace(strings.ToUpper(clock)))
	if !ok {
		return time.Time{}, complaint("has no clear time of day; write it like 15:30:00, with any time zone as an offset such as +01:00")
	}
	return time.Date(date.Year(), date.Month(), date.Day(), at.Hour(), at.Minute(), at.Second(), at.Nanosecond(), at.Location()), nil
}

// quickISO reads the commonest times, such as 2026-03-04 15:30:00 and 2026-03-04T15:30:00.250Z. It reports false for all others.
func (c *column) quickISO(text string) (t time.Time, ok bool) {
	const day, second = len(time.DateOnly), len(time.DateTime)
	if len(text) < second || text[4] != '-' || text[day] != 'T' && text[day] != ' ' || text[13] != ':' || text[16] != ':' {
		return t, false
	}
	var nanoseconds int64
	if rest := strings.TrimSuffix(text[second:], "Z"); rest != "" && rest != "+00:00" {
		if nanoseconds, ok = shortDigits(rest[1:]); !ok || rest[0] != '.' || len(rest) > 10 {
			return t, false
		}
		nanoseconds *= int64(powersOfTen[10-len(rest)])
	}
	if text[:day] != string(c.isoDay[:]) {
		midnight, ok := parseISO(text[:day])
		if !ok {
			return t, false
		}
		c.isoMidnight = midnight.Unix()
		copy(c.isoDay[:], text)
	}
	hours, minutes, seconds := twoDigits(text[11], text[12]), twoDigits(text[14], text[15]), twoDigits(text[17], text[18])
	return time.Unix(c.isoMidnight+3600*hours+60*minutes+seconds, nanoseconds).UTC(), hours < 24 && minutes < 60 && seconds < 60
}

// twoDigits returns more than 99 for anything but digits.
func twoDigits(tens, ones byte) int64 {
	if ones-'0' > 9 {
		return 100
	}
	return 10*int64(tens-'0') + int64(ones-'0')
}

// parseISO respells the usual forms as RFC 3339, for which package time has a fast path.
func parseISO(text string) (t time.Time, ok bool) {
	const day, second = len(time.DateOnly), len(time.DateTime)
	var buffer [48]byte
	if len(text) != day && len(text) < second || text[4] != '-' {
		return t, false
	}
	full := append(buffer[:0], text...)
	switch {
	case len(text) == day:
		full = append(full, "T00:00:00Z"...)
	case text[len(text)-1] != 'Z' && text[len(text)-6] != '+' && text[len(text)-6] != '-':
		full = append(full, 'Z')
	}
	if full[day] == ' ' {
		full[day] = 'T'
	}
	err := t.UnmarshalText(full)
	return t, err == nil
}

// splitClock cuts text before the hour, if it has one.
func splitClock(text string) (day, clock string) {
	before, _, found := strings.Cut(text, ":")
	if !found {
		return text, ""
	}
	day = strings.TrimRight(before, "0123456789")
	return strings.TrimRight(day, "Tt"), text[len(day):]
}

// dayParts returns a day's three parts with single spaces between them.
func dayParts(day string) string {
	if strings.ContainsFunc(day, func(c rune) bool { return c > '9' }) {
		day = dayFiller.ReplaceAllString(strings.ToUpper(day), "$1")
	}
	return strings.Join(strings.FieldsFunc(day, func(c rune) bool { return c == ' ' || c >= ',' && c <= '/' }), " ")
}

func (c *column) parseDay(day string) (time.Time, error) {
	parts := dayParts(day)
	if c.reader.dateOrder == orderUnexamined && mayStartWithYear(parts) {
		return time.Time{}, complaint("could start or end with its year; write the year in four digits or, if it comes last, pass --date-order dmy")
	}
	if c.order >= dayFirst {
		if t, ok := parseAny(orderedLayouts[c.order], &c.yearLayout, parts); ok {
			return t, nil
		}
	}
	if t, ok := parseAny(dayLayouts, &c.dayLayout, parts); ok {
		return t, nil
	}
	t, shown, ok := parseEitherOrder(parts)
	switch {
	case !ok:
		return t, errNotTime
	case c.order >= dayFirst:
		return t, complaint("has its day and month in the other order than --date-order or the column's other dates")
	case c.order == orderUnexamined:
		c.order = orderShownBy(c.reader.source.sample(c.index), "")
		return c.parseDay(day)
	case shown != orderUnknown:
		c.order = shown
	case strings.Contains(day, "."): // Wherever dates are written with full stops, the day comes first.
		c.order = dayFirst
	case t.Day() != int(t.Month()):
		if c.order = c.orderElsewhere(day); c.order != orderUnknown {
			return c.parseDay(day)
		}
		return t, complaint(fmt.Sprintf("could be %d %v or %v %d; pass --date-order dmy or mdy", t.Day(), t.Month(), time.Month(t.Day()), t.Month()))
	}
	return t, nil
}

// parseAny tries the layouts, starting with the one that fitted last.
func parseAny(layouts []string, last *int, text string) (time.Time, bool) {
	for i := range layouts {
		next := (*last + i) % len(layouts)
		if t, err := time.ParseInLocation(layouts[next], text, time.UTC); err == nil {
			*last = next
			return t, true
		}
	}
	return time.Time{}, false
}
