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
	// Taken for minutes, six months would end at once, and the next prune would erase the person.
	if text = strings.TrimSpace(text); strings.HasSuffix(text, "M") && strings.Trim(text, "0123456789") == "M" {
		return time.Time{}, failure(ErrInvalid, "give minutes as 90m, and months as days or as a date", "the expiry %.40q could mean minutes or months", text)
	}
	text = strings.ToUpper(text)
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
	// The day's last second always exists, where summer time can skip a midnight.
	if last, err := time.ParseInLocation(time.DateTime, text+" 23:59:59", now.Location()); err == nil {
		return last.Add(time.Second), true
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
