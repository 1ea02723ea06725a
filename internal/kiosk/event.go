package kiosk

import (
	"sync"
	"time"
)

// Kind is what the door decided.
type Kind string

// A visit has at most one event of each kind.
const (
	Granted Kind = "granted"
	Denied  Kind = "denied"
	Spoof   Kind = "spoof"
)

// Event is one decision. Only a grant carries a person's name.
type Event struct {
	Time  time.Time `json:"time"`
	Kind  Kind      `json:"event"`
	Label string    `json:"label"`
	Score float32   `json:"score"`
	Track int64     `json:"track"`
	Frame int64     `json:"frame"`

	// Decided is by the wall clock, which Time is not for a file.
	Decided time.Time `json:"-"`
}

// Freshness is how long a grant may wait for a receiver. After that, someone else may be at the door.
const Freshness = 2 * time.Second

// Late reports whether the event is a grant that must no longer be delivered.
func (e Event) Late() bool { return e.Kind == Granted && time.Since(e.Decided) > Freshness }

// subscribers fans events out without ever waiting.
type subscribers struct {
	mu       sync.Mutex
	channels map[chan Event]struct{}
}

func (s *subscribers) add() (events <-chan Event, cancel func()) {
	const backlog = 64
	channel := make(chan Event, backlog)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.channels == nil {
		s.channels = map[chan Event]struct{}{}
	}
	s.channels[channel] = struct{}{}
	return channel, sync.OnceFunc(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.channels, channel)
		close(channel)
	})
}

func (s *subscribers) send(e Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for channel := range s.channels {
		select {
		case channel <- e:
		default:
		}
	}
}
