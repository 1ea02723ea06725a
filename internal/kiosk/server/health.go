package server

import (
	"cmp"
	"errors"
	"net/http"
	"sync/atomic"
	"time"

	"facerec/internal/hint"
	"facerec/internal/kiosk"
	"facerec/internal/roster"
)

// counters are totals since the server started.
type counters struct {
	requests, unauthorized, unavailable, failed, pictures, faces atomic.Int64
}

type health struct {
	Status string `json:"status"`
	problem
	Version string `json:"version"`
	Uptime  int64  `json:"uptime_seconds"`
	Model   struct {
		ID       string `json:"id"`
		Detector bool   `json:"detector"`
		Liveness bool   `json:"liveness"`
	} `json:"model"`
	People   int              `json:"people"`
	Changed  time.Time        `json:"changed,omitzero"`
	Counters map[string]int64 `json:"counters"`
	Door     *kiosk.Counters  `json:"door,omitempty"`
}

var errClock = errors.New("the clock is in the past, so everybody with an expiry is unknown")

// health is a 503 while anything keeps a member from being recognised.
func (s *Server) health(*request) (any, error) {
	model, c := s.People.Model(), &s.counters
	h := health{Status: "ok", Version: s.Version, Uptime: int64(time.Since(s.started).Seconds()), Counters: map[string]int64{
		"requests": c.requests.Load(), "unauthorized": c.unauthorized.Load(), "unavailable": c.unavailable.Load(),
		"failed": c.failed.Load(), "pictures": c.pictures.Load(), "faces": c.faces.Load(),
		"uploads": s.limits.known.uploads.used.Load() + s.limits.unknown.uploads.used.Load(),
	}}
	h.Model.ID, h.Model.Detector, h.Model.Liveness = model.Spec.Embedding.ID, model.HasDetector(), model.HasLiveness()
	trouble := s.People.View(func(v roster.View) error {
		if h.People, h.Changed = v.Len(), v.LastWritten(); v.Exists() {
			s.hadGallery.Store(true)
		} else if s.hadGallery.Load() {
			return hint.Errorf("put the file back, or import a backup", "the gallery's file is gone, so everybody is unknown")
		}
		if v.ClockIsBehind() {
			return hint.Errorf("set the clock; if it is right, run `facerec gallery check --trust-clock`", "%w", errClock)
		}
		return nil
	})
	if s.Door != nil {
		h.Door, trouble = new(s.Door.Counters()), cmp.Or(trouble, s.Door.Trouble())
	}
	if trouble != nil {
		h.Status, h.problem = "trouble", problemOf(trouble)
		return withStatus{http.StatusServiceUnavailable, h}, nil
	}
	return h, nil
}
