package table

import (
	"strings"
	"time"
)

// onDay returns the time at which the clock, which may be empty, stands on a day.
func onDay(year, month, day int, clock string) (time.Time, error) {
	if year < 1 || month < 1 || month > 12 || day < 1 || day > 28 && day > time.Date(year, time.Month(month+1), 0, 0, 0, 0, 0, time.UTC).Day() {
		return time.Time{}, complaint("is not a day of the calendar")
	}
	midnight := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	if clock == "" {
		return midnight, nil
	}
	elapsed, zone, ok := cutClock(clock)
	if !ok {
		return time.Time{}, errNotTime
	}
	offset, err := parseOffset(zone)
	if offset == 0 {
		return midnight.Add(elapsed), err
	}
	return midnight.Add(elapsed - time.Duration(offset)*time.Second).In(time.FixedZone("", offset)), nil
}

// cutClock reads a time of day such as "T15:30:00.25" or ", 3:30 PM" from the start of text.
func cutClock(text string) (elapsed time.Duration, rest string, ok bool) {
	if text[0]|0x20 == 't' {
		text = text[1:]
	} else if text = strings.TrimPrefix(strings.TrimLeft(text, ", "), "at "); text == "" {
		return 0, "", false
	}
	n := leadingDigits(text)
	hour := atoi(text[:n])
	minute, text, ok := cutSixtieths(text[n:])
	if !ok || n < 1 || n > 2 || hour > 23 {
		return 0, "", false
	}
	second, text, hasSeconds := cutSixtieths(text)
	var fraction int64
	if hasSeconds {
		fraction, text = cutFraction(text)
	}
	if len(text) > 1 && text[0] != '+' && text[0] != '-' {
		text = strings.TrimSpace(text)
		if len(text) >= 2 && text[1]|0x20 == 'm' && (text[0]|0x20 == 'a' || text[0]|0x20 == 'p') {
			if hour > 12 {
				return 0, "", false
			}
			if hour %= 12; text[0]|0x20 == 'p' {
				hour += 12
			}
			text = strings.TrimSpace(text[2:])
		}
	}
	return time.Duration(hour*3600+minute*60+second)*time.Second + time.Duration(fraction), text, true
}

// cutSixtieths reads ":00" to ":59" from the start of text.
func cutSixtieths(text string) (value int, rest string, ok bool) {
	if len(text) < 3 || text[0] != ':' || text[1]-'0' > 5 || text[2]-'0' > 9 {
		return 0, text, false
	}
	return int(text[1]-'0')*10 + int(text[2]-'0'), text[3:], true
}

// cutFraction reads a decimal fraction, if text starts with one, in billionths.
func cutFraction(text string) (billionths int64, rest string) {
	if len(text) < 2 || text[0] != '.' && text[0] != ',' || text[1]-'0' > 9 {
		return 0, text
	}
	n := leadingDigits(text[1:])
	kept := min(n, 9)
	billionths, _ = shortDigits(text[1 : 1+kept])
	return billionths * int64(powersOfTen[9-kept]), text[1+n:]
}

// parseOffset returns the seconds east of UTC. It refuses names such as CST, which have several meanings.
func parseOffset(zone string) (int, error) {
	if zone == "" || zone == "Z" || zone == "z" {
		return 0, nil
	}
	rest := strings.TrimPrefix(strings.TrimPrefix(zone, "UTC"), "GMT")
	if rest == "" {
		return 0, nil
	}
	rest, _, _ = strings.Cut(rest, " ") // A name may follow the offset: "+0100 CET".
	if rest == "" || rest[0] != '+' && rest[0] != '-' {
		return 0, complaint("ends in " + quote(zone) + "; give the time zone as an offset, such as +01:00")
	}
	hours, minutes, hasColon := strings.Cut(rest[1:], ":")
	if !hasColon && len(hours) == 4 {
		hours, minutes = hours[:2], hours[2:]
	} else if !hasColon {
		minutes = "00"
	}
	h, ok1 := shortDigits(hours)
	m, ok2 := shortDigits(minutes)
	if !ok1 || !ok2 || h > 23 || m > 59 || len(minutes) != 2 {
		return 0, errNotTime
	}
	if rest[0] == '-' {
		return -int(h*3600 + m*60), nil
	}
	return int(h*3600 + m*60), nil
}
