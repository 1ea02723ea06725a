package kiosk

import (
	"context"
	"errors"
	"image"
	"io"
	"testing"
	"testing/synctest"
	"time"

	"facerec/internal/kiosk/camera"
	"facerec/preprocess"
)

// fakeCamera is live at 30 frames a second, for as long as it is told. Frame 0 is damaged.
type fakeCamera struct {
	frame      *preprocess.Frame
	start, end time.Time
	held       int
}

type fakePicture struct {
	*fakeCamera
	damaged bool
}

func (c *fakeCamera) Next(context.Context) (camera.Shot, error) {
	const period = time.Second / 30
	number := time.Since(c.start) / period
	time.Sleep(time.Until(c.start.Add((number + 1) * period)))
	if time.Now().After(c.end) {
		return camera.Shot{}, io.EOF
	}
	c.held++
	return camera.Shot{Picture: fakePicture{c, number == 0}, Number: int64(number), Time: time.Now()}, nil
}

func (s *stage) film(length time.Duration, scene ...actor) *fakeCamera {
	s.scene = scene
	return &fakeCamera{frame: s.paint(), start: time.Now(), end: time.Now().Add(length)}
}

// watch runs a door to the end of a film, and returns its last warning.
func (s *stage) watch(cam Camera) (warning error) {
	emit := func(e Event) { s.events = append(s.events, e) }
	if err := New(Config{Camera: cam, Recognizer: s, Emit: emit, Warn: func(err error) { warning = err }}).Run(s.t.Context()); err != nil {
		s.t.Fatal(err)
	}
	return warning
}

func (c *fakeCamera) Live() bool     { return true }
func (c *fakeCamera) Trouble() error { return nil }
func (p fakePicture) Release()       { p.held-- }

func (p fakePicture) Decode() (*preprocess.Frame, error) {
	if p.damaged {
		return nil, errors.New("damaged")
	}
	return p.frame, nil
}

func TestTheDoorServesViewersAndSubscribersWithoutWaitingForThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStage(t)
		cam := s.film(10*time.Second, ada, stranger.at(behind))
		var emitted, warned int
		door := New(Config{Camera: cam, Recognizer: s, MinFace: 30, Emit: func(Event) { emitted++ }, Warn: func(error) { warned++ }})
		events, cancel := door.Subscribe()
		defer cancel()
		_, cancelDeaf := door.Subscribe()
		defer cancelDeaf()
		done := make(chan error)
		go func() { done <- door.Run(t.Context()) }()

		if e := <-events; e.Kind != Granted || e.Label != "ada" || e.Frame > 10 || e.Late() {
			t.Errorf("event %+v", e)
		}
		view, err := door.View(t.Context())
		if err != nil || view.Image.Bounds().Size() != image.Pt(160, 120) || len(view.Faces) != 2 ||
			view.Faces[0] != (Sighting{near, "ada", 0.75, Granted, 1}) || view.Faces[1] != (Sighting{Box: behind, Label: "unknown"}) {
			t.Errorf("faces %+v, error %v", view.Faces, err)
		}
		if err := <-done; err != nil || emitted != 1 || warned != 1 || cam.held != 0 {
			t.Errorf("error %v, %d events, %d warnings, %d frames held", err, emitted, warned, cam.held)
		}
		if c := door.Counters(); c.Granted != 1 || c.Failed != 1 || c.Frames < 295 || c.Frames-c.Skipped > 105 {
			t.Errorf("counters %+v", c)
		}
		if _, err := door.View(t.Context()); !errors.Is(err, ErrStopped) || door.Trouble() == nil {
			t.Errorf("a stopped door's view gives %v", err)
		}
	})
}

func TestASlowProcessorStillOpensOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStage(t)
		s.delay = visitGap + time.Second
		_ = s.watch(s.film(time.Minute, ada))
		s.expect("granted:ada#1")
	})
}

func TestAFrameThatAgedInTheJudgingOpensNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStage(t)
		s.delay = oldestFrame + time.Millisecond
		if warning := s.watch(s.film(time.Minute, ada)); !errors.Is(warning, errOverdue) {
			t.Errorf("the warning is %v", warning)
		}
		s.expect("")
	})
}

func TestTheJudgesClockSurvivesAStepBack(t *testing.T) {
	var c clock
	noon := time.Unix(1e9, 0)
	first := c.advance(noon)
	c.advance(noon.Add(-time.Hour))
	if passed := c.advance(noon.Add(-time.Hour + time.Second)).Sub(first); passed != time.Second {
		t.Errorf("%v have passed", passed)
	}
}
