// Package camera delivers frames from files, pipes, commands, HTTP cameras and V4L2 devices.
package camera

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"facerec/preprocess"
)

// DefaultFPS counts the time of a recording that states no rate.
const DefaultFPS = 15

// The size to ask of a camera by default.
const plainW, plainH = 640, 480

// Options say how to read a source.
type Options struct {
	// Width and Height are the size to ask of a V4L2 device or "auto". For any other source, they say that it is raw YUV420.
	preprocess.StreamOptions
	FPS        float64
	EveryFrame bool
	// Patient keeps trying even a camera that has never worked and looks misnamed, as a service must.
	Patient bool
	// Changed is called with the cause when the camera drops out, and with nil when it is back.
	Changed func(trouble error)
}

// Picture is a frame that is not yet decoded, so that skipping it costs nothing.
type Picture interface {
	// Decode returns a frame that is valid until Release.
	Decode() (*preprocess.Frame, error)
	Release()
}

// Shot is a picture and its place in the stream.
type Shot struct {
	Picture
	Number int64 // from zero, skipped frames included
	Time   time.Time
}

// feed is one connection to a source.
type feed interface {
	next() (Picture, error)
	rate() float64
	Close() error
}

// source makes feeds. A feed stops waiting once its context is done.
type source struct {
	name      string // fit for logs
	connect   func(context.Context) (feed, error)
	recording bool // a regular file
	once      bool // its end is final
}

// Camera reads a source in the background.
type Camera struct {
	source
	options Options
	stop    context.CancelFunc
	shots   chan Shot // holds the newest; closed at the end
	err     error     // why it was closed
	stopped chan struct{}

	frames int64
	clock  time.Time // of the next frame, where time is counted in frames

	mu      sync.Mutex
	trouble error
}

// Open starts reading a file, "-" for stdin, an http(s) URL, a V4L2 device, "exec:COMMAND" or "auto".
func Open(name string, options Options) (*Camera, error) {
	s, err := parseSource(name, options)
	if err != nil {
		return nil, err
	}
	return start(s, options), nil
}

func start(s source, options Options) *Camera {
	ctx, stop := context.WithCancel(context.Background())
	c := &Camera{source: s, options: options, stop: stop, shots: make(chan Shot, 1), stopped: make(chan struct{}), clock: time.Now()}
	go func() {
		c.err = c.run(ctx)
		close(c.shots)
		close(c.stopped)
	}()
	return c
}

// Live reports whether stale frames are skipped.
func (c *Camera) Live() bool { return !c.recording && !c.options.EveryFrame }

// Name names the source without any password.
func (c *Camera) Name() string { return c.name }

// Next returns the next frame, which from a live source is the newest. The end is io.EOF.
func (c *Camera) Next(ctx context.Context) (Shot, error) {
	select {
	case shot, ok := <-c.shots:
		if !ok {
			return Shot{}, c.err
		}
		return shot, nil
	case <-ctx.Done():
		return Shot{}, ctx.Err()
	}
}

// Close stops reading, and waits until a device is free or a command has ended.
func (c *Camera) Close() {
	c.stop()
	if !c.once { // A read of stdin cannot be interrupted.
		<-c.stopped
	}
}

// Trouble returns why the camera is being reconnected, or nil.
func (c *Camera) Trouble() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.trouble
}

// setTrouble reports each cause once, however often the attempt is repeated.
func (c *Camera) setTrouble(err error) {
	c.mu.Lock()
	old := c.trouble
	c.trouble = err
	c.mu.Unlock()
	same := err == nil && old == nil || err != nil && old != nil && err.Error() == old.Error()
	if !same && c.options.Changed != nil {
		c.options.Changed(err)
	}
}

// read delivers the frames of one feed, calling alive after each, until it fails.
func (c *Camera) read(ctx context.Context, alive func()) (err error) {
	f, err := c.connect(ctx)
	if err != nil {
		return err
	}
	defer func() {
		if closeErr := f.Close(); closeErr != nil && errors.Is(err, io.EOF) {
			err = closeErr
		}
	}()
	for ctx.Err() == nil {
		picture, err := f.next()
		if err != nil {
			return err
		}
		c.deliver(ctx, picture, cmp.Or(f.rate(), c.options.FPS, DefaultFPS), alive)
	}
	return ctx.Err()
}

func (c *Camera) deliver(ctx context.Context, picture Picture, fps float64, alive func()) {
	shot := Shot{picture, c.frames, time.Now()}
	c.frames++
	if c.Live() {
		select {
		case stale := <-c.shots:
			stale.Release()
		default:
		}
	} else {
		shot.Time, c.clock = c.clock, c.clock.Add(time.Duration(float64(time.Second)/fps))
	}
	select {
	case c.shots <- shot:
		alive()
	case <-ctx.Done():
		shot.Release()
	}
}
