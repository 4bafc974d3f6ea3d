package ad

import (
	"cmp"
	"math"
	"strings"
	"time"
)

// A Pacing says how a campaign spends its caps.
type Pacing string

// The pacings. Empty means even.
const (
	EvenPacing Pacing = "even"
	ASAPPacing Pacing = "asap"
)

// A FrequencyCap limits the ads that one known user gets from a campaign.
type FrequencyCap struct {
	Impressions int     `json:"impressions" doc:"From 1 to 100."`
	Hours       float64 `json:"hours,omitempty" doc:"In any span of this length. Default 24."`
}

// Window is the span in which the cap holds.
func (f *FrequencyCap) Window() time.Duration { return time.Duration(f.Hours * float64(time.Hour)) }

func (c *Campaign) completeDelivery() error {
	if c.Pacing = Pacing(strings.ToLower(strings.TrimSpace(string(c.Pacing)))); c.Pacing != "" && c.Pacing != EvenPacing && c.Pacing != ASAPPacing {
		return Errorf(Invalid, "pacing: %.80q is not even or asap", c.Pacing)
	}
	var frequencyErr error
	if f := c.FrequencyCap; f != nil {
		f.Hours = cmp.Or(f.Hours, 24)
		frequencyErr = cmp.Or(checkRange("frequency_cap.impressions", float64(f.Impressions), 1, 100), checkRange("frequency_cap.hours", f.Hours, 0.01, 24*366))
	}
	return cmp.Or(
		checkRange("priority", float64(c.Priority), 0, 100),
		checkRange("weight", c.DrawWeight(), 0.001, 1e6),
		checkRange("max_impressions", float64(c.MaxImpressions), 0, 1e15),
		checkRange("max_daily_impressions", float64(c.MaxDailyImpressions), 0, 1e15),
		frequencyErr,
		completeList("placements", c.Placements, ParsePlacementID),
		c.Targeting.complete(),
	)
}

// DrawWeight returns the campaign's weight among those of its priority.
func (c *Campaign) DrawWeight() float64 {
	if c.Weight == nil {
		return 1
	}
	return *c.Weight
}

// Limits are a campaign's caps, in the form that is applied.
type Limits struct {
	Total, Daily int64 // 0 is no cap
	Frequency    *FrequencyCap

	even        bool
	start, over time.Time
	zone        *time.Location
}

// Limits returns the caps of a checked campaign, or nil if it has none.
func (c *Campaign) Limits() *Limits {
	if c.MaxImpressions == 0 && c.MaxDailyImpressions == 0 && c.FrequencyCap == nil {
		return nil
	}
	l := &Limits{Total: c.MaxImpressions, Daily: c.MaxDailyImpressions, Frequency: c.FrequencyCap, even: c.Pacing != ASAPPacing, zone: c.Zone()}
	l.start, l.over, _ = c.Flight() // it has been checked
	return l
}

// Counted reports whether there is a total or a daily cap.
func (l *Limits) Counted() bool { return l != nil && (l.Total > 0 || l.Daily > 0) }

// PerUser reports whether a user's ads are limited.
func (l *Limits) PerUser(userID string) bool { return l != nil && l.Frequency != nil && userID != "" }

// HasGoal reports whether the total is spread over a flight.
func (l *Limits) HasGoal() bool {
	return l != nil && l.even && l.Total > 0 && !l.start.IsZero() && !l.over.IsZero()
}

// Day returns when the campaign's day that holds a moment begins, and when it is over.
func (l *Limits) Day(at time.Time) (start, over time.Time) { return DayAround(at, l.zone) }

// Delivered counts the ads that a capped campaign has handed out.
type Delivered struct {
	Total int64
	Day   int64 // when the last day with an ad began, in Unix seconds
	Today int64 // on that day
}

// On returns the counts as they stand on a day.
func (d Delivered) On(day time.Time) Delivered {
	if d.Day != day.Unix() {
		d.Day, d.Today = day.Unix(), 0
	}
	return d
}

// Admit returns the counts with one more ad, or else the reason why there is no room for it.
func (l *Limits) Admit(d Delivered, now time.Time) (Delivered, Reason) {
	if l.Total > 0 && d.Total >= l.Total {
		return d, Capped
	}
	day, tomorrow := l.Day(now)
	if d.Day == tomorrow.Unix() { // it was overtaken at midnight, and its own day's count is gone
		if l.Daily > 0 {
			return d, DailyCapped
		}
		d.Total++
		return d, ""
	}
	switch d = d.On(day); {
	case l.Daily > 0 && d.Today >= l.Daily:
		return d, DailyCapped
	case l.even && float64(d.Today) >= l.dueToday(d, day, tomorrow, now):
		return d, Paced
	}
	d.Total, d.Today = d.Total+1, d.Today+1
	return d, ""
}

// headStart lets a paced campaign serve from its first moment, and through lulls.
const headStart = 15 * time.Minute

// dueToday returns how many ads the plan allows from the start of the day until now.
// What earlier days left over is spread over all that remain.
func (l *Limits) dueToday(d Delivered, day, tomorrow, now time.Time) float64 {
	due, now := math.Inf(1), now.Add(headStart)
	if l.Daily > 0 {
		due = float64(l.Daily) * share(day, tomorrow, now, 6*time.Hour)
	}
	if l.HasGoal() {
		due = min(due, float64(l.Total-d.Total+d.Today)*share(day, l.over, now, l.taper()))
	}
	return due
}

func (l *Limits) taper() time.Duration {
	return min(max(24*time.Hour, l.over.Sub(l.start)/10), l.over.Sub(l.start))
}

// Planned returns how much of the goal would be out by now, had there always been traffic.
func (l *Limits) Planned(now time.Time) int64 {
	if !l.HasGoal() || now.Before(l.start) {
		return 0
	}
	return int64(float64(l.Total) * share(l.start, l.over, now, l.taper()))
}

// share returns the part of a plan that is due at a time. Its rate is steady, and falls to nothing
// during the taper at its end, so that quiet last hours leave next to nothing undelivered.
func share(from, over, at time.Time, taper time.Duration) float64 {
	left := func(t time.Time) float64 {
		rest := max(over.Sub(t), 0).Seconds()
		if rest >= taper.Seconds() {
			return rest - taper.Seconds()/2
		}
		return rest * rest / (2 * taper.Seconds())
	}
	if !at.Before(over) {
		return 1
	}
	return 1 - left(at)/left(from)
}

// An Admission is what the caps made of a decision when it was to be logged.
type Admission struct {
	Refused   Reason    // if set, it was not logged
	Delivered Delivered // by its campaign, if that is counted
	Barred    []string  // with FrequencyCapped, every campaign of which the user has had enough
}
