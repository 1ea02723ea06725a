package camera

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"
)

const (
	startTimeout = 20 * time.Second // for a first frame, which from RTSP waits for a key frame
	stallTimeout = 5 * time.Second
	firstRetry   = 50 * time.Millisecond
	slowestRetry = 2 * time.Second
)

var (
	errStalled = errors.New("no frames arrive")
	errEnded   = errors.New("the stream ended")
)

// misconfigured marks a failure that waiting is unlikely to cure, in a camera that has never worked.
type misconfigured struct{ error }

func (m misconfigured) Unwrap() error { return m.error }

// run reads until the source ends for good, and returns why.
func (c *Camera) run(ctx context.Context) error {
	if c.once {
		if err := c.read(ctx, func() {}); !errors.Is(err, io.EOF) {
			return fmt.Errorf("%s: %w", c.name, err)
		}
		return io.EOF
	}
	for pause := firstRetry; ; pause = min(2*pause, slowestRetry) {
		before := c.frames
		err := c.readWatched(ctx)
		if ctx.Err() != nil {
			return io.EOF
		}
		if c.frames > before {
			pause = firstRetry
		}
		err = fmt.Errorf("%s: %w", c.name, err)
		if _, hopeless := errors.AsType[misconfigured](err); hopeless && c.frames == 0 && !c.options.Patient {
			return err
		}
		// One picture and a clean end is a snapshot, from a URL or a command, and no outage.
		if snapshot := c.frames == before+1 && errors.Is(err, errEnded); !snapshot {
			c.setTrouble(err)
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
}

// readWatched gives up on a feed that stays open but silent, as one does when its cable is pulled.
func (c *Camera) readWatched(ctx context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(startTimeout, func() { cancel(errStalled) })
	defer watchdog.Stop()
	err := c.read(ctx, func() {
		watchdog.Reset(stallTimeout)
		c.setTrouble(nil)
	})
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return errEnded
	}
	return err
}
