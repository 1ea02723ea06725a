package server

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"mime/multipart"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"facerec/infer"
	"facerec/internal/kiosk"
	"facerec/internal/roster"
	"facerec/internal/testenv"
	"facerec/preprocess"
	"facerec/store"
	"facerec/train/importer"
	"facerec/train/onnx"
)

const testKey = "a key that is long enough"

// cropModel takes cropped faces, and needs no outside data.
var cropModel = sync.OnceValue(func() *infer.Model {
	embedder := &importer.Source{Name: "fisherfaces", Graph: testenv.Must(onnx.ReadFile(testenv.Sample("networks/fisherfaces.onnx")))}
	options := importer.Options{Embedder: embedder, Scaling: importer.ScalingNamed("symmetric")}
	return testenv.Must(infer.New(testenv.Must(importer.Build(context.Background(), options))))
})

// Sample faces: Ada is enrolled from the first, and recognised in the second.
var (
	adaFile      = testenv.Sample("faces/visitors/s34/3.png")
	adaAgainFile = testenv.Sample("faces/visitors/s34/2.png")
	bobFile      = testenv.Sample("faces/visitors/s32/2.png")
	strangerFile = testenv.Sample("faces/visitors/s40/1.png")

	ada, adaAgain = testenv.Must(os.ReadFile(adaFile)), testenv.Must(os.ReadFile(adaAgainFile))
	bob, stranger = testenv.Must(os.ReadFile(bobFile)), testenv.Must(os.ReadFile(strangerFile))
)

// rig is a running server. Every answer that passes through it is checked against the OpenAPI document.
type rig struct {
	*testing.T
	server *Server
	url    string
	// stop returns once the server has drained.
	stop func() error
}

// start fills in what the config lacks.
func start(t *testing.T, model *infer.Model, config Config) *rig {
	config.People = testenv.Must(roster.Open(model, filepath.Join(t.TempDir(), "g.db"), store.Options{}))
	config.Key, config.Version, config.Warn = testKey, "test", func(err error) { t.Log(err) }
	listener := testenv.Must(net.Listen("tcp", "127.0.0.1:0"))
	r := &rig{T: t, server: New(config), url: "http://" + listener.Addr().String()}
	ctx, cancel := context.WithCancel(context.Background())
	served := make(chan error, 1)
	go func() { served <- r.server.Serve(ctx, listener) }()
	r.stop = sync.OnceValue(func() error { cancel(); return <-served })
	t.Cleanup(func() {
		http.DefaultClient.CloseIdleConnections()
		if err := r.stop(); err != nil {
			t.Error(err)
		}
	})
	return r
}

// form is a multipart form of names and values in turn. A string is a field, and bytes are a file.
type form []any

// request takes a line such as "GET /api/health", and a form, bytes, text or nil.
func (r *rig) request(line string, body any) *http.Request {
	var data bytes.Buffer
	var kind string
	switch body := body.(type) {
	case []byte:
		data.Write(body)
	case string:
		data.WriteString(body)
	case form:
		parts := multipart.NewWriter(&data)
		for i := 0; i < len(body); i += 2 {
			name := body[i].(string)
			if text, ok := body[i+1].(string); ok {
				testenv.Must(io.WriteString(testenv.Must(parts.CreateFormField(name)), text))
			} else {
				testenv.Must(testenv.Must(parts.CreateFormFile(name, name+".png")).Write(body[i+1].([]byte)))
			}
		}
		kind, _ = parts.FormDataContentType(), parts.Close()
	}
	method, path, _ := strings.Cut(line, " ")
	request := testenv.Must(http.NewRequest(method, r.url+path, &data))
	request.Header.Set("Content-Type", kind)
	request.Header.Set("Authorization", "Bearer "+testKey)
	return request
}

// send returns the answer's JSON, which must have the status and hold each of the texts.
func (r *rig) send(request *http.Request, status int, texts ...string) (answer map[string]any) {
	r.Helper()
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		r.Error(err)
		return nil
	}
	defer response.Body.Close()
	body := testenv.Must(io.ReadAll(response.Body))
	if err := conforms(request, response, body); err != nil {
		r.Errorf("%s %s departs from openapi.json: %v", request.Method, request.URL.Path, err)
	}
	good := response.StatusCode == status && json.Unmarshal(body, &answer) == nil
	for _, text := range texts {
		good = good && bytes.Contains(body, []byte(text))
	}
	if !good {
		r.Errorf("%s %.200s: got %d %.500s, want %d with %q", request.Method, request.URL, response.StatusCode, body, status, texts)
	}
	return answer
}

func (r *rig) expect(line string, body any, status int, texts ...string) map[string]any {
	r.Helper()
	return r.send(r.request(line, body), status, texts...)
}

func (r *rig) await(what string, happened func() bool) {
	r.Helper()
	for deadline := time.Now().Add(30 * time.Second); !happened(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatalf("still waiting for %s", what)
		}
	}
}

// fakeDoor always sees Ada, and announces what a test tells it to.
type fakeDoor struct {
	mu          sync.Mutex
	subscribers map[chan kiosk.Event]bool
	trouble     error
	granted     atomic.Bool // Ada has been let in, and looks away
}

func (d *fakeDoor) View(context.Context) (kiosk.View, error) {
	time.Sleep(50 * time.Millisecond)
	picture := testenv.Must(preprocess.Decode(ada)).Image()
	face := kiosk.Sighting{Box: picture.Bounds().Inset(10), Label: infer.Unknown, State: kiosk.Denied}
	if d.granted.Load() {
		face.State = kiosk.Granted
	}
	return kiosk.View{Image: picture, Faces: []kiosk.Sighting{face}, Frame: 7}, d.Trouble()
}

func (d *fakeDoor) Subscribe() (<-chan kiosk.Event, func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.subscribers == nil {
		d.subscribers = map[chan kiosk.Event]bool{}
	}
	events := make(chan kiosk.Event, 128)
	d.subscribers[events] = true
	return events, func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		delete(d.subscribers, events)
		close(events)
	}
}

func (d *fakeDoor) announce(kind kiosk.Kind, label string, age time.Duration) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for events := range d.subscribers {
		events <- kiosk.Event{Time: time.Now(), Kind: kind, Label: label, Decided: time.Now().Add(-age)}
	}
}

func (d *fakeDoor) Counters() kiosk.Counters { return kiosk.Counters{Frames: 8} }

func (d *fakeDoor) Trouble() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.trouble
}
