package store

import (
	"math"
	"strconv"
	"strings"
	"time"
)

// ParseExpiry reads an expiry as people type it, in now's time zone:
//
//	2031-05-17                   the end of that day
//	2031-05-17 18:00             that time; also with a T, with seconds, or in RFC 3339
//	90m, 12h, 30d, 2w            so long from now
//	never                        the zero time
func ParseExpiry(text string, now time.Time) (time.Time, error) {
	text = strings.ToUpper(strings.TrimSpace(text))
	if text == "NEVER" {
		return time.Time{}, nil
	}
	at, ok := parseInstant(strings.Replace(text, " ", "T", 1), now)
	if !ok {
		return time.Time{}, failure(ErrInvalid, "give a last day as 2031-05-17, a time as 2031-05-17T18:00, a span as 12h or 30d, or never",
			"cannot read the expiry %.40q", strings.ToLower(text))
	}
	return time.Unix(min(max(at.Unix(), 1), lastSecond), 0).UTC(), nil
}

func parseInstant(text string, now time.Time) (time.Time, bool) {
	if day, err := time.ParseInLocation(time.DateOnly, text, now.Location()); err == nil {
		return day.AddDate(0, 0, 1), true
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04"} {
		if at, err := time.ParseInLocation(layout, text, now.Location()); err == nil {
			return at, true
		}
	}
	// An unset variable must not turn a day pass into a permanent one.
	if text == "" {
		return time.Time{}, false
	}
	unit := map[byte]time.Duration{'S': time.Second, 'M': time.Minute, 'H': time.Hour, 'D': 24 * time.Hour, 'W': 7 * 24 * time.Hour}[text[len(text)-1]]
	count, err := strconv.ParseUint(text[:len(text)-1], 10, 32)
	if err != nil || unit == 0 || count > uint64(math.MaxInt64/unit) {
		return time.Time{}, false
	}
	return now.Add(time.Duration(count) * unit), true
}
