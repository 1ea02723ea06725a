package kiosk

import (
	"time"

	"facerec/internal/hint"
)

// blindTime without a usable frame is trouble, though the camera reports none.
const blindTime = 10 * time.Second

var (
	errNoFrames   = hint.Errorf("check that the camera's program still runs; raw frames need --size", "no frame has come for %v", blindTime)
	errSlowCamera = hint.Errorf("use a video stream, or a faster snapshot", "frames come over %v apart, which is too slow for a grant", visitGap)
)

// sight notices a live door that cannot open, although its camera is connected.
type sight struct {
	usable  time.Time // when a frame was last of use
	failure error     // why those since were not
	late    bool      // the latest came after a gap. One such is an outage that has ended.
}

// saw notes a frame, how long after the one before it came, and why it could not be judged.
func (s *sight) saw(gap time.Duration, err error) {
	switch {
	case err != nil:
		s.failure = err
	case gap > visitGap && s.late:
		s.failure = errSlowCamera
	default:
		*s = sight{usable: time.Now(), late: gap > visitGap}
	}
}

func (s *sight) trouble() error {
	switch {
	case s.usable.IsZero() || time.Since(s.usable) < blindTime:
		return nil
	case s.failure != nil:
		return s.failure
	}
	return errNoFrames
}
