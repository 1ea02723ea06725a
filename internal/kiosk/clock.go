package kiosk

import (
	"time"

	"facerec/internal/hint"
)

const (
	// Work on one frame counts as at most this long. Otherwise, a slow processor would take every
	// frame for a new visit, and never reach a quorum.
	longestWork = 500 * time.Millisecond
	// oldestFrame is the age at which a live frame no longer says who is at the door.
	oldestFrame = 2 * Freshness
)

var errOverdue = hint.Errorf("if this goes on, free the processor or use a lighter model", "judging it took over %v, so it is not counted", oldestFrame)

// clock is the judge's time. It follows the frames' own, but never runs backwards.
type clock struct {
	now    time.Time
	frame  time.Time     // when the frame in hand arrived
	worked time.Duration // on the frame before, if it was live
}

func (c *clock) advance(frame time.Time) time.Time {
	if c.frame.IsZero() {
		c.now = frame
	} else {
		c.now = c.now.Add(max(0, frame.Sub(c.frame)-max(0, c.worked-longestWork)))
	}
	c.frame = frame
	return c.now
}

func (c *clock) overdue() bool { return time.Since(c.frame) > oldestFrame }
