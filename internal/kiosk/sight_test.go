package kiosk

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"facerec/internal/kiosk/camera"
)

// pacedCamera is connected, and gives a frame in each period.
type pacedCamera struct {
	*fakeCamera
	period  time.Duration
	damaged bool
}

func (c pacedCamera) Next(ctx context.Context) (camera.Shot, error) {
	select {
	case <-time.After(c.period):
		return camera.Shot{Picture: fakePicture{c.fakeCamera, c.damaged}, Time: time.Now()}, nil
	case <-ctx.Done():
		return camera.Shot{}, ctx.Err()
	}
}

func TestADoorThatCannotOpenSaysWhy(t *testing.T) {
	for name, test := range map[string]struct {
		camera  pacedCamera
		trouble bool
		warning error
	}{
		"working": {pacedCamera{period: time.Second}, false, nil},
		"silent":  {pacedCamera{period: time.Hour}, true, errNoFrames},
		"slow":    {pacedCamera{period: 3 * time.Second}, true, errSlowCamera},
		"damaged": {pacedCamera{period: time.Second, damaged: true}, true, nil},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := newStage(t)
			test.camera.fakeCamera = s.film(time.Hour, ada)
			var warnings []error
			door := New(Config{Camera: test.camera, Recognizer: s, Emit: func(Event) {}, Warn: func(err error) { warnings = append(warnings, err) }})
			ctx, stop := context.WithCancel(t.Context())
			done := make(chan error)
			go func() { done <- door.Run(ctx) }()
			time.Sleep(time.Minute)
			trouble := door.Trouble()
			stop()
			if err := <-done; err != nil || (trouble != nil) != test.trouble {
				t.Errorf("%s: the trouble is %v, and Run gave %v", name, trouble, err)
			}
			if test.warning != nil && (len(warnings) != 1 || !errors.Is(warnings[0], test.warning)) {
				t.Errorf("%s: the warnings are %v", name, warnings)
			}
		})
	}
}

func TestTheEndOfAnOutageIsNoSlowCamera(t *testing.T) {
	s := sight{usable: time.Now().Add(-time.Hour)}
	if s.saw(time.Hour, nil); s.trouble() != nil {
		t.Error(s.trouble())
	}
}
