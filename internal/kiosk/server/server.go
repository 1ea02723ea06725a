// Package server is facerec over HTTP: a JSON API, the DeepStack face API, and one web page.
package server

import (
	"context"
	"crypto/tls"
	"embed"
	"errors"
	"io/fs"
	"log"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/net/netutil"

	"facerec/internal/kiosk"
	"facerec/internal/roster"
)

// Door is the camera's side of a server. *kiosk.Door is one.
type Door interface {
	View(ctx context.Context) (kiosk.View, error)
	Subscribe() (events <-chan kiosk.Event, cancel func())
	Counters() kiosk.Counters
	Trouble() error
}

// Config describes a server.
type Config struct {
	People  *roster.Roster
	Policy  roster.Policy
	MinFace int
	// AllowPhotos lets a model without liveness verify.
	AllowPhotos bool
	// Door is nil without a camera.
	Door Door

	// Key is what clients must present. With an empty one, nobody is let in.
	Key string
	// Hosts are the public DNS names under which plain HTTP may be asked for.
	Hosts []string
	// Certificate is nil for plain HTTP.
	Certificate *tls.Certificate

	Version string
	// Warn is told of failures that are not the client's fault.
	Warn func(error)
}

// Server answers requests from New until Serve returns.
type Server struct {
	Config
	gate     gate
	limits   *limits
	counters counters
	camera   cameraFeed
	started  time.Time
	// hadGallery tells a file that has vanished from one that is yet to be made.
	hadGallery atomic.Bool
	// draining is closed to end the requests that would otherwise last for ever.
	draining chan struct{}
}

// New returns a server that records the door's events from now on.
func New(config Config) *Server {
	s := &Server{Config: config, gate: newGate(config.Key), limits: newLimits(config.People.Model()), started: time.Now(), draining: make(chan struct{})}
	_ = s.People.View(func(v roster.View) error { s.hadGallery.Store(v.Exists()); return nil })
	if s.Door != nil {
		events, cancel := s.Door.Subscribe()
		s.camera.stopRecording = cancel
		go s.camera.record(events)
	}
	return s
}

//go:embed web/index.html web/icon.svg web/style.css web/*.js web/openapi.json
var embedded embed.FS

// routes lists what needs the key. web/openapi.json describes each of them.
func (s *Server) routes() map[string]http.Handler {
	enrolFields := []string{"expires", "note", "replace", "look_alike"}
	return map[string]http.Handler{
		"POST /api/identify":             s.api(s.identify, "liveness"),
		"POST /api/verify":               s.api(s.verify, "name"),
		"GET /api/people":                s.api(s.listPeople, "search", "offset", "limit"),
		"GET /api/people/{name}":         s.api(s.getPerson),
		"PATCH /api/people/{name}":       s.api(s.changePerson),
		"DELETE /api/people/{name}":      s.api(s.removePerson),
		"POST /api/people/{name}/photos": s.api(s.enrolUploads, enrolFields...),
		"POST /api/people/{name}/camera": s.api(s.enrolFromCamera, enrolFields...),
		"GET /api/camera":                s.api(s.cameraView),
		"GET /api/events":                s.keyed(s.streamEvents),
		"GET /api/events/recent":         s.api(s.recentEvents),
		"GET /api/health":                s.api(s.health),

		"POST /v1/vision/face":           s.deepStack(s.deepStackDetect),
		"POST /v1/vision/face/recognize": s.deepStack(s.deepStackRecognize),
		"POST /v1/vision/face/register":  s.deepStack(s.deepStackRegister),
		"POST /v1/vision/face/list":      s.deepStack(s.deepStackList),
		"POST /v1/vision/face/delete":    s.deepStack(s.deepStackDelete),
		"POST /v1/vision/face/match":     s.deepStack(s.deepStackMatch),
	}
}

func (s *Server) handler() http.Handler {
	mux := http.NewServeMux()
	methods := map[string][]string{}
	for pattern, handler := range s.routes() {
		mux.Handle(pattern, handler)
		method, path, _ := strings.Cut(pattern, " ")
		if methods[path] = append(methods[path], method); strings.HasPrefix(path, "/v1/") {
			mux.Handle(pattern+"/{$}", handler) // Users type DeepStack's addresses into its clients.
		}
	}
	// Clients parse every answer as JSON, which net/http's own refusals are not.
	for path, allowed := range methods {
		allow := strings.Join(slices.Sorted(slices.Values(allowed)), ", ")
		mux.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Allow", allow)
			s.fail(w, r, refusal(http.StatusMethodNotAllowed, "use "+allow, "this call takes no %.20s", r.Method))
		})
	}
	noSuchCall := func(w http.ResponseWriter, r *http.Request) {
		s.fail(w, r, refusal(http.StatusNotFound, "/openapi.json lists the calls", "there is no call %.100q", r.URL.Path))
	}
	mux.HandleFunc("/api/", noSuchCall)
	mux.HandleFunc("/v1/", noSuchCall)
	page, _ := fs.Sub(embedded, "web")
	mux.Handle("GET /{$}", http.FileServerFS(page))
	mux.Handle("GET /{file}", http.FileServerFS(page))
	return s.guard(mux)
}

// Serve answers on the listener until ctx is done, and then finishes the requests that are under way.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	if s.Door != nil {
		defer s.camera.stopRecording()
	}
	listener = netutil.LimitListener(listener, maxConnections)
	if s.Certificate != nil {
		listener = tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{*s.Certificate}})
	}
	web := &http.Server{
		Handler:           s.handler(),
		ReadHeaderTimeout: headerTime,
		ReadTimeout:       bodyTime,
		WriteTimeout:      requestTime,
		IdleTimeout:       idleTime,
		MaxHeaderBytes:    maxHeader,
		ErrorLog:          log.New(warnings(s.Warn), "", 0),
	}
	failed := make(chan error, 1)
	go func() { failed <- web.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	close(s.draining)
	deadline, cancel := context.WithTimeout(context.Background(), drainTime)
	defer cancel()
	if web.Shutdown(deadline) != nil {
		s.Warn(errors.New("some requests did not finish in time, and were cut off"))
		return web.Close()
	}
	return nil
}

// warnings passes on net/http's log, less the line that every browser causes before it trusts the certificate.
type warnings func(error)

func (warn warnings) Write(line []byte) (int, error) {
	if text := strings.TrimSpace(string(line)); !strings.Contains(text, "TLS handshake error") {
		warn(errors.New(text))
	}
	return len(line), nil
}
