package main

import (
	"fmt"
	"time"

	"facerec/internal/kiosk"
)

// doorLog writes to stderr from a goroutine of its own, so that a log that nobody reads holds up
// neither the door nor its camera. What it has no room for is dropped.
type doorLog chan func()

func startDoorLog() doorLog {
	log := make(doorLog, 64)
	go func() {
		for write := range log {
			write()
		}
	}()
	return log
}

func (l doorLog) add(write func()) {
	select {
	case l <- write:
	default:
	}
}

func (l doorLog) warn(err error) { l.add(func() { warn(err) }) }

// link reports that a camera or a broker is lost or, for nil, that it is back.
func (l doorLog) link(what string, trouble error) {
	if trouble == nil {
		l.add(func() { notef("facerec: the %s is back", what) })
	} else {
		l.warn(fmt.Errorf("%w; trying again", trouble))
	}
}

// flush waits a moment for what has been added.
func (l doorLog) flush() {
	written := make(chan struct{})
	go func() { l <- func() { close(written) } }()
	select {
	case <-written:
	case <-time.After(kiosk.Freshness):
	}
}
