//go:build !edge && unix

package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"facerec/internal/kiosk"
	"facerec/internal/testenv"
	"facerec/internal/testenv/doormodel"
)

// doorRig is a model and a gallery, on which it runs the real program.
type doorRig struct {
	testing.TB
	dir, model string
	flags      []string // of watch
}

// sampleDoorRig needs no outside data: its model takes cropped faces, and knows ada.
func sampleDoorRig(t testing.TB) *doorRig {
	if testing.Short() {
		t.Skip("trains a model")
	}
	r := &doorRig{TB: t, dir: t.TempDir(), flags: []string{"--allow-photos"}}
	r.model = filepath.Join(r.dir, "faces.model")
	r.run(nil, "train", testenv.Sample("faces/train"), "--preset", "face", "-o", r.model)
	r.run(nil, "enroll", "ada", r.sampleVisitor(0))
	return r
}

func (r *doorRig) sampleVisitor(n int) string {
	return r.glob(r.glob(testenv.Sample("faces/visitors"), "*")[n], "*")[0]
}

// networkDoorRig has the default networks' stand-ins, and nobody enrolled.
func networkDoorRig(t testing.TB) *doorRig {
	return &doorRig{TB: t, dir: t.TempDir(), model: doormodel.Path(t)}
}

func (r *doorRig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *doorRig) glob(dir, pattern string) []string {
	paths, err := filepath.Glob(filepath.Join(dir, pattern))
	r.check(err)
	return paths
}

// join returns files back to back.
func (r *doorRig) join(paths ...string) (stream []byte) {
	for _, path := range paths {
		data, err := os.ReadFile(path)
		r.check(err)
		stream = append(stream, data...)
	}
	return stream
}

func (r *doorRig) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(r.Context(), "facerec", args...)
	cmd.Env = append(os.Environ(), "FACEREC_MODEL="+r.model, "FACEREC_GALLERY="+filepath.Join(r.dir, "gallery.db"))
	return cmd
}

func (r *doorRig) output(cmd *exec.Cmd, stdin []byte) []byte {
	r.Helper()
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stderr = bytes.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if err != nil {
		r.Fatalf("%v: %v\n%s", cmd.Args, err, &stderr)
	}
	return out
}

func (r *doorRig) run(stdin []byte, args ...string) []byte {
	r.Helper()
	return r.output(r.command(args...), stdin)
}

func (r *doorRig) ffmpeg(stdin []byte, args string) []byte {
	r.Helper()
	return r.output(exec.Command(testenv.Program(r, "ffmpeg"), strings.Fields("-v error -threads 1 "+args)...), stdin)
}

// replay returns the events of a recording.
func (r *doorRig) replay(stream []byte, flags ...string) (events []kiosk.Event) {
	r.Helper()
	for line := range bytes.Lines(r.run(stream, append(append([]string{"watch", "--every-frame"}, r.flags...), flags...)...)) {
		var event kiosk.Event
		r.check(json.Unmarshal(line, &event))
		events = append(events, event)
	}
	return events
}

func describeEvents(events []kiosk.Event) string {
	var words []string
	for _, e := range events {
		words = append(words, fmt.Sprintf("%s:%s", e.Kind, e.Label))
	}
	return strings.Join(words, " ")
}

// liveWatch is a running watch. Decided, in its events, is when the line was read.
type liveWatch struct {
	*doorRig
	cmd    *exec.Cmd
	stdin  io.WriteCloser
	events chan kiosk.Event
}

func (r *doorRig) start(flags ...string) *liveWatch {
	w := &liveWatch{doorRig: r, cmd: r.command(append(append([]string{"watch"}, r.flags...), flags...)...), events: make(chan kiosk.Event, 1<<14)}
	stdout, err := w.cmd.StdoutPipe()
	r.check(err)
	w.stdin, err = w.cmd.StdinPipe()
	r.check(err)
	w.cmd.Stderr = os.Stderr
	r.check(w.cmd.Start())
	go func() {
		defer close(w.events)
		for lines := bufio.NewScanner(stdout); lines.Scan(); {
			event := kiosk.Event{Decided: time.Now()}
			if err := json.Unmarshal(lines.Bytes(), &event); err != nil {
				event.Label = err.Error()
			}
			w.events <- event
		}
	}()
	return w
}

func (w *liveWatch) send(frame []byte, times int) {
	w.Helper()
	for range times {
		_, err := w.stdin.Write(frame)
		w.check(err)
	}
}

func (w *liveWatch) expect(want string) {
	w.Helper()
	select {
	case event := <-w.events:
		if got := describeEvents([]kiosk.Event{event}); got != want {
			w.Fatalf("got %s, want %s", got, want)
		}
	case <-time.After(time.Minute):
		w.Fatalf("no event, want %s", want)
	}
}

// finish ends the stream, and returns the events that were not yet taken.
func (w *liveWatch) finish() (events []kiosk.Event) {
	w.Helper()
	w.check(w.stdin.Close())
	for event := range w.events {
		events = append(events, event)
	}
	w.check(w.cmd.Wait())
	return events
}
