// Package kiosk runs a door: it follows faces through a camera's frames, and makes one decision a visit.
package kiosk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"io"
	"sync"
	"time"

	"facerec/internal/kiosk/camera"
	"facerec/preprocess"
)

// Camera is where frames come from. *camera.Camera is one.
type Camera interface {
	Next(ctx context.Context) (camera.Shot, error)
	Live() bool
	Trouble() error
}

// Config describes a door. The door calls Emit and Warn from its own goroutine, and waits for them.
type Config struct {
	Camera     Camera
	Recognizer Recognizer
	MinFace    int // in pixels of width; zero is an eighth of the frame's shorter side
	Emit       func(Event)
	Warn       func(error) // for a frame that could not be judged
}

// Counters are totals since the door started.
type Counters struct {
	Frames     int64 `json:"frames"`     // that the camera delivered
	Skipped    int64 `json:"skipped"`    // of those, as stale or not needed
	Failed     int64 `json:"failed"`     // of those, as damaged or for want of a gallery
	Searches   int64 `json:"searches"`   // runs of the detector
	Embeddings int64 `json:"embeddings"` // runs of the embedder
	Granted    int64 `json:"granted"`
	Denied     int64 `json:"denied"`
	Spoof      int64 `json:"spoof"`
}

// View is a frame and the faces in it. Viewers share it, so they must not change it.
type View struct {
	Image image.Image
	Faces []Sighting // the nearest first
	Frame int64
}

// Sighting is a face in a View.
type Sighting struct {
	Box   image.Rectangle
	Label string // a name only once granted; otherwise unknown or spoof
	Score float32
	State Kind  // the visit's latest event, or "" while it has none
	Track int64 // zero for a face that has not been looked at
}

// ErrStopped is View's error once Run has returned.
var ErrStopped = errors.New("the door has stopped watching")

// Door watches one camera. Its methods other than Run may be called from any goroutine.
type Door struct {
	config      Config
	judge       judge
	clock       clock
	subscribers subscribers
	stopped     chan struct{}
	told        error // the trouble as Run last saw it

	mu       sync.Mutex
	counters Counters
	sight    sight
	wanted   *pendingView // nil while nobody waits, so that no frame is copied
}

type pendingView struct {
	view  View
	ready chan struct{}
}

// New returns a door that is ready to Run.
func New(config Config) *Door {
	d := &Door{config: config, stopped: make(chan struct{})}
	d.judge = judge{recognizer: config.Recognizer, minFace: config.MinFace, overdue: func() bool { return config.Camera.Live() && d.clock.overdue() }}
	return d
}

// restInterval is the time between the live frames that are looked at while no decision is under way.
const restInterval = 100 * time.Millisecond

// Run watches until the source ends or ctx is done, and returns nil for both. Call it once.
func (d *Door) Run(ctx context.Context) error {
	defer close(d.stopped)
	if d.config.Camera.Live() {
		d.note(0, nil)
	}
	for {
		shot, err := d.next(ctx)
		if errors.Is(err, io.EOF) || ctx.Err() != nil {
			return nil
		}
		if err != nil {
			return err
		}
		began, before := time.Now(), d.clock.now
		err = d.take(shot)
		shot.Release()
		d.count(shot, err)
		if err != nil {
			d.config.Warn(fmt.Errorf("frame %d: %w", shot.Number, err))
		}
		if !d.config.Camera.Live() {
			continue
		}
		d.note(d.clock.now.Sub(cmp.Or(before, d.clock.now)), err)
		if d.clock.worked = time.Since(began); !d.judge.eager {
			time.Sleep(restInterval - d.clock.worked)
		}
	}
}

// next waits for a frame. It tells once of each trouble that neither the camera nor a frame reports.
func (d *Door) next(ctx context.Context) (camera.Shot, error) {
	for {
		if trouble := d.Trouble(); !errors.Is(trouble, d.told) {
			if d.told = trouble; errors.Is(trouble, errNoFrames) || errors.Is(trouble, errSlowCamera) {
				d.config.Warn(trouble)
			}
		}
		wait, cancel := context.WithTimeout(ctx, blindTime)
		shot, err := d.config.Camera.Next(wait)
		timedOut := err != nil && errors.Is(err, wait.Err()) && ctx.Err() == nil
		if cancel(); !timedOut {
			return shot, err
		}
	}
}

func (d *Door) note(gap time.Duration, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.sight.saw(gap, err)
}

func (d *Door) take(shot camera.Shot) error {
	now := d.clock.advance(shot.Time)
	frame, err := shot.Decode()
	if err != nil {
		return err
	}
	event, decided, err := d.judge.step(frame, now)
	if decided {
		event.Time, event.Frame, event.Decided = shot.Time.UTC().Truncate(time.Millisecond), shot.Number, time.Now()
		d.announce(event)
	}
	d.show(frame, shot.Number)
	return err
}

func (d *Door) announce(event Event) {
	d.mu.Lock()
	switch event.Kind {
	case Granted:
		d.counters.Granted++
	case Denied:
		d.counters.Denied++
	case Spoof:
		d.counters.Spoof++
	}
	d.mu.Unlock()
	d.config.Emit(event)
	d.subscribers.send(event)
}

func (d *Door) count(shot camera.Shot, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	c := &d.counters
	c.Skipped += shot.Number - c.Frames
	c.Frames, c.Searches, c.Embeddings = shot.Number+1, d.judge.searches, d.judge.embeddings
	if err != nil {
		c.Failed++
	}
}

func (d *Door) show(frame *preprocess.Frame, number int64) {
	d.mu.Lock()
	wanted := d.wanted
	d.wanted = nil
	d.mu.Unlock()
	if wanted != nil {
		wanted.view = View{Image: frame.Image(), Faces: d.judge.sightings(), Frame: number}
		close(wanted.ready)
	}
}

// View waits for the next frame that the door looks at, of which a live camera gives about ten a second.
func (d *Door) View(ctx context.Context) (View, error) {
	d.mu.Lock()
	if d.wanted == nil {
		d.wanted = &pendingView{ready: make(chan struct{})}
	}
	wanted := d.wanted
	d.mu.Unlock()
	select {
	case <-wanted.ready:
		return wanted.view, nil
	case <-d.stopped:
		return View{}, ErrStopped
	case <-ctx.Done():
		return View{}, ctx.Err()
	}
}

// Subscribe returns the events from now on, until cancel closes the channel. A subscriber that falls
// behind loses events, and must drop those that are Late.
func (d *Door) Subscribe() (events <-chan Event, cancel func()) { return d.subscribers.add() }

// Counters returns the totals so far.
func (d *Door) Counters() Counters {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.counters
}

// Trouble returns why the door sees nothing that it can use, or nil. The text holds no password.
func (d *Door) Trouble() error {
	select {
	case <-d.stopped:
		return ErrStopped
	default:
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	return cmp.Or(d.config.Camera.Trouble(), d.sight.trouble())
}
