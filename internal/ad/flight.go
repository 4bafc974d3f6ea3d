package ad

import (
	"cmp"
	"sync"
	"time"
	_ "time/tzdata" // flight dates must work on hosts without a zone database
)

var zones sync.Map // by name

// findZone returns nil for a name that is no zone.
func findZone(name string) *time.Location {
	if known, ok := zones.Load(name); ok {
		zone, _ := known.(*time.Location)
		return zone
	}
	zone, err := time.LoadLocation(name)
	if err != nil || zone == time.Local {
		return nil
	}
	zones.Store(name, zone)
	return zone
}

// Zone returns the time zone of a checked campaign.
func (c *Campaign) Zone() *time.Location { return cmp.Or(findZone(c.TimeZone), time.UTC) }

// DayAround returns when the day that holds a moment begins in a zone, and when it is over.
func DayAround(at time.Time, zone *time.Location) (start, over time.Time) {
	year, month, day := at.In(zone).Date()
	date := time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
	return startOfDay(date, zone), startOfDay(date.Add(24*time.Hour), zone)
}

// Flight returns when the campaign starts and when it is over. A zero time is an open end.
func (c *Campaign) Flight() (start, over time.Time, err error) {
	zone := findZone(c.TimeZone)
	if zone == nil {
		return start, over, Errorf(Invalid, "time_zone: %.80q is not a zone such as Europe/Berlin", c.TimeZone)
	}
	var first time.Time
	if c.Start != "" {
		if first, err = time.Parse(time.DateOnly, c.Start); err != nil {
			return start, over, Errorf(Invalid, "start: %.80q is not a date such as 2027-03-01", c.Start)
		}
		start = startOfDay(first, zone)
	}
	if c.End != "" {
		last, err := time.Parse(time.DateOnly, c.End)
		if err != nil {
			return start, over, Errorf(Invalid, "end: %.80q is not a date such as 2027-03-31", c.End)
		}
		if c.Start != "" && last.Before(first) {
			return start, over, Errorf(Invalid, "end (%s) is before start (%s)", c.End, c.Start)
		}
		over = startOfDay(last.AddDate(0, 0, 1), zone)
	}
	return start, over, nil
}

// startOfDay returns the first moment of a date, given as midnight UTC, in a zone.
// Where clocks change at midnight, that hour is skipped or comes twice, and time.Date may pick either side.
func startOfDay(date time.Time, zone *time.Location) time.Time {
	for at := date.Add(-24 * time.Hour).In(zone); ; {
		_, offset := at.Zone()
		midnight := date.Add(-time.Duration(offset) * time.Second).In(zone)
		if midnight.Before(at) {
			return at
		}
		_, change := at.ZoneBounds()
		if !change.After(at) || midnight.Before(change) {
			return midnight
		}
		at = change
	}
}
