// Package output delivers a door's events: as JSON lines, to a command, and to an MQTT broker.
// A slow or dead receiver never holds up the door, and never gets a grant late.
package output

import (
	"errors"
	"time"

	"facerec/internal/kiosk"
)

// Output receives events from one goroutine. Close, which follows the last Send, finishes their delivery.
type Output interface {
	Send(kiosk.Event)
	Close()
}

const backlog = 256

// Lines writes an event a line.
type Lines struct {
	queue    chan kiosk.Event
	done     chan struct{}
	lossless bool
	warn     func(error)
	behind   bool
}

// NewLines calls write, which may block, from a goroutine of its own. Lossless suits a recording,
// which can wait for the reader.
func NewLines(write func(kiosk.Event), lossless bool, warn func(error)) *Lines {
	l := &Lines{queue: make(chan kiosk.Event, backlog), done: make(chan struct{}), lossless: lossless, warn: warn}
	go func() {
		defer close(l.done)
		for event := range l.queue {
			if lossless || !event.Late() {
				write(event)
			}
		}
	}()
	return l
}

// Send queues an event.
func (l *Lines) Send(event kiosk.Event) {
	if l.lossless {
		l.queue <- event
		return
	}
	select {
	case l.queue <- event:
		l.behind = false
	default:
		if !l.behind {
			l.warn(errors.New("nothing reads the output, so events are left out of it"))
		}
		l.behind = true
	}
}

// Close waits for the queue to be written.
func (l *Lines) Close() {
	close(l.queue)
	var limit <-chan time.Time
	if !l.lossless {
		limit = time.After(kiosk.Freshness)
	}
	select {
	case <-l.done:
	case <-limit:
	}
}
