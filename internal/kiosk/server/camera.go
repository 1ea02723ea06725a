package server

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"image/jpeg"
	"net/http"
	"slices"
	"sync"
	"time"

	"facerec/internal/kiosk"
	"facerec/internal/roster"
	"facerec/preprocess"
)

const (
	recentEvents = 50
	viewTime     = 3 * time.Second
	heartbeat    = 15 * time.Second
	// maxViewSide keeps the live view cheap whatever the camera's size.
	maxViewSide = 960
)

// cameraFeed is what the server keeps of the door, in memory only.
type cameraFeed struct {
	stopRecording func()

	mu sync.Mutex
	// recent has the newest event first.
	recent []kiosk.Event

	// encoding lets the viewers of one frame share its JPEG.
	encoding sync.Mutex
	frame    int64
	jpeg     []byte
}

func (c *cameraFeed) record(events <-chan kiosk.Event) {
	for event := range events {
		c.mu.Lock()
		c.recent = slices.Insert(c.recent[:min(len(c.recent), recentEvents-1)], 0, event)
		c.mu.Unlock()
	}
}

func noCamera() error {
	return refusal(http.StatusConflict, "start it with `facerec serve --watch SOURCE`", "this server has no camera")
}

func (s *Server) nextView(ctx context.Context) (kiosk.View, error) {
	if s.Door == nil {
		return kiosk.View{}, noCamera()
	}
	ctx, cancel := context.WithTimeout(ctx, viewTime)
	defer cancel()
	view, err := s.Door.View(ctx)
	if err != nil {
		err = refusal(http.StatusServiceUnavailable, "check the camera and its cable", "%w", cmp.Or(s.Door.Trouble(), errors.New("the camera sends no frames")))
	}
	return view, err
}

func (s *Server) cameraView(q *request) (any, error) {
	view, err := s.nextView(q.Context())
	if err != nil {
		return nil, err
	}
	type face struct {
		answer
		State kiosk.Kind `json:"state,omitempty"`
	}
	body := struct {
		Frame  int64  `json:"frame"`
		Width  int    `json:"width"`
		Height int    `json:"height"`
		Faces  []face `json:"faces"`
		JPEG   []byte `json:"jpeg"`
	}{Frame: view.Frame, Width: view.Image.Bounds().Dx(), Height: view.Image.Bounds().Dy(), Faces: []face{}}
	for _, f := range view.Faces {
		body.Faces = append(body.Faces, face{answer{f.Label, rounded(f.Score), boxOf(f.Box)}, f.State})
	}
	body.JPEG, err = s.camera.encode(view)
	return body, err
}

func (c *cameraFeed) encode(view kiosk.View) ([]byte, error) {
	c.encoding.Lock()
	defer c.encoding.Unlock()
	if c.jpeg != nil && c.frame == view.Frame {
		return c.jpeg, nil
	}
	picture, size := view.Image, view.Image.Bounds().Size()
	if side := max(size.X, size.Y); side > maxViewSide {
		small := preprocess.NewPlanes(3, max(1, size.Y*maxViewSide/side), max(1, size.X*maxViewSide/side))
		preprocess.FromImage(picture).ResizeTo(small)
		picture = small.Frame().Image()
	}
	var out bytes.Buffer
	if err := jpeg.Encode(&out, picture, nil); err != nil {
		return nil, err
	}
	c.frame, c.jpeg = view.Frame, out.Bytes()
	return c.jpeg, nil
}

// recentEvents leaves out the grants of people who have since been erased.
func (s *Server) recentEvents(*request) (any, error) {
	s.camera.mu.Lock()
	events := append([]kiosk.Event{}, s.camera.recent...)
	s.camera.mu.Unlock()
	err := s.People.View(func(v roster.View) error {
		events = slices.DeleteFunc(events, func(e kiosk.Event) bool {
			_, enrolled := v.Find(e.Label)
			return e.Kind == kiosk.Granted && !enrolled
		})
		return nil
	})
	return map[string]any{"events": events}, err
}

// streamEvents sends server-sent events. It never replays one: a client may open a door on a grant.
func (s *Server) streamEvents(w http.ResponseWriter, r *http.Request) {
	if s.Door == nil {
		s.fail(w, r, noCamera())
		return
	}
	if !s.limits.streams.take(1) {
		s.fail(w, r, overloaded())
		return
	}
	defer s.limits.streams.give(1)
	events, cancel := s.Door.Subscribe()
	defer cancel()
	beat, control := time.NewTicker(heartbeat), http.NewResponseController(w)
	defer beat.Stop()
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no") // or nginx would hold events back
	send := func(format string, args ...any) bool {
		_ = control.SetWriteDeadline(time.Now().Add(kiosk.Freshness))
		defer func() { _ = control.SetWriteDeadline(time.Now().Add(2 * heartbeat)) }()
		_, err := fmt.Fprintf(w, format, args...)
		return err == nil && control.Flush() == nil
	}
	for open := send(": connected\n\n"); open && r.Method != http.MethodHead; {
		select {
		case event := <-events:
			if line, err := json.Marshal(event); err == nil && !event.Late() {
				open = send("data: %s\n\n", line)
			}
		case <-beat.C:
			open = send(":\n\n")
		case <-r.Context().Done():
			return
		case <-s.draining:
			return
		}
	}
}
