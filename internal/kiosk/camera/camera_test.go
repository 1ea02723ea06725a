package camera

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	jpegcodec "image/jpeg"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"facerec/internal/hint"
	"facerec/internal/testenv"
	"facerec/preprocess"
)

// picture returns a JPEG that is told from others by its width.
func picture(width int) []byte {
	var data bytes.Buffer
	testenv.Must(0, jpegcodec.Encode(&data, image.NewGray(image.Rect(0, 0, width, 8)), nil))
	return data.Bytes()
}

func open(t *testing.T, name string, options Options) *Camera {
	c := testenv.Must(Open(name, options))
	t.Cleanup(c.Close)
	return c
}

func next(t *testing.T, c *Camera) (Shot, error) {
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	return c.Next(ctx)
}

func nextWidth(t *testing.T, c *Camera) int {
	t.Helper()
	shot := testenv.Must(next(t, c))
	defer shot.Release()
	w, _ := testenv.Must(shot.Decode()).Size()
	return w
}

func TestAFileIsReadWholeAndTimedInFrames(t *testing.T) {
	y4m := "YUV4MPEG2 W2 H2 F50:1 C420jpeg\n" + strings.Repeat("FRAME\n123456", 3)
	for name, test := range map[string]struct {
		data    string
		options Options
		step    time.Duration
	}{
		"default rate": {strings.Repeat(string(picture(8)), 3), Options{}, time.Second / 15},
		"given rate":   {strings.Repeat("123456", 3), Options{FPS: 4, StreamOptions: preprocess.StreamOptions{Width: 2, Height: 2}}, time.Second / 4},
		"stated rate":  {y4m, Options{FPS: 4}, time.Second / 50},
	} {
		path := filepath.Join(t.TempDir(), "recording")
		testenv.Must(0, os.WriteFile(path, []byte(test.data), 0o600))
		c := open(t, path, test.options)
		first := testenv.Must(next(t, c))
		for n := int64(1); n < 3; n++ {
			if shot := testenv.Must(next(t, c)); shot.Number != n || shot.Time.Sub(first.Time) != time.Duration(n)*test.step {
				t.Errorf("%s: frame %d is number %d, at %v", name, n, shot.Number, shot.Time.Sub(first.Time))
			}
		}
		if _, err := next(t, c); !errors.Is(err, io.EOF) || c.Live() {
			t.Errorf("%s: ends with %v, live %v", name, err, c.Live())
		}
	}
}

func TestALiveSourceGivesItsNewestFrame(t *testing.T) {
	var stream []byte
	for width := 1; width <= 50; width++ {
		stream = append(stream, picture(width)...)
	}
	c := start(source{once: true, connect: func(context.Context) (feed, error) {
		return newStreamFeed(io.NopCloser(bytes.NewReader(stream)), Options{}), nil
	}}, Options{})
	<-c.stopped
	if shot := testenv.Must(next(t, c)); shot.Number != 49 {
		t.Errorf("got frame %d, want the last", shot.Number)
	}
}

// A Pi has no clock of its own, and steps by days when it finds the network. That must end no cooldown.
func TestLiveFramesAreTimedByTheMonotonicClock(t *testing.T) {
	shot := testenv.Must(next(t, open(t, serve(t, func(w http.ResponseWriter, _ *http.Request, _ int) { sendPart(w, 8) }), Options{})))
	if !strings.Contains(shot.Time.String(), " m=") {
		t.Errorf("%v has no monotonic reading", shot.Time)
	}
}

func sendPart(w http.ResponseWriter, width int) {
	w.Header().Set("Content-Type", "multipart/x-mixed-replace; boundary=frame")
	data := picture(width)
	_, _ = fmt.Fprintf(w, "--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%s\r\n", len(data), data)
	w.(http.Flusher).Flush()
}

func serve(t *testing.T, handle func(w http.ResponseWriter, r *http.Request, call int)) (address string) {
	var calls atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handle(w, r, int(calls.Add(1))) }))
	t.Cleanup(server.Close)
	return strings.Replace(server.URL, "://", "://admin:s3cret@", 1) + "/video?pwd=s3cret"
}

func TestAnHTTPCameraIsReconnected(t *testing.T) {
	address := serve(t, func(w http.ResponseWriter, r *http.Request, call int) {
		user, password, _ := r.BasicAuth()
		switch {
		case user != "admin" || password != "s3cret":
			w.WriteHeader(http.StatusUnauthorized)
		case call == 1:
			sendPart(w, 8)
		case call == 2:
			panic(http.ErrAbortHandler)
		case call == 3:
			w.WriteHeader(http.StatusNotFound) // as while a camera boots
		default:
			sendPart(w, 16)
			<-r.Context().Done()
		}
	})
	changes := make(chan error, 16)
	c := open(t, address, Options{EveryFrame: true, Changed: func(err error) { changes <- err }})
	if first, second := nextWidth(t, c), nextWidth(t, c); first != 8 || second != 16 {
		t.Errorf("frames of width %d and %d", first, second)
	}
	if <-changes == nil {
		t.Error("the outage was not reported")
	}
	for err := <-changes; err != nil; err = <-changes {
		if strings.Contains(err.Error(), "s3cret") {
			t.Errorf("the password is in %q", err)
		}
	}
}

func TestASilentCameraIsReconnected(t *testing.T) {
	if testing.Short() {
		t.Skip("waits for the stall timeout")
	}
	t.Parallel()
	c := open(t, serve(t, func(w http.ResponseWriter, r *http.Request, call int) {
		sendPart(w, 8*call)
		<-r.Context().Done()
	}), Options{})
	if first, second := nextWidth(t, c), nextWidth(t, c); first != 8 || second != 16 {
		t.Errorf("frames of width %d and %d", first, second)
	}
}

func TestASnapshotCommandIsPolled(t *testing.T) {
	t.Setenv("PICTURE", filepath.Join(t.TempDir(), "a.jpg"))
	if err := os.WriteFile(os.Getenv("PICTURE"), picture(8), 0o600); err != nil {
		t.Fatal(err)
	}
	c := open(t, `exec:cat "$PICTURE"`, Options{EveryFrame: true, Changed: func(err error) { t.Errorf("reported %v", err) }})
	for range 3 {
		nextWidth(t, c)
	}
}

func TestASnapshotURLIsPolled(t *testing.T) {
	address := serve(t, func(w http.ResponseWriter, _ *http.Request, call int) { _, _ = w.Write(picture(call)) })
	c := open(t, address, Options{EveryFrame: true, Changed: func(err error) { t.Errorf("reported %v", err) }})
	for want := 1; want <= 3; want++ {
		if got := nextWidth(t, c); got != want {
			t.Errorf("snapshot %d, want %d", got, want)
		}
	}
}

func TestAWrongAddressFailsAtOnceUnlessPatient(t *testing.T) {
	for advice, answer := range map[string]func(http.ResponseWriter){
		"password": func(w http.ResponseWriter) { w.WriteHeader(http.StatusUnauthorized) },
		"MJPEG":    func(w http.ResponseWriter) { _, _ = io.WriteString(w, "<html>") },
		"digest": func(w http.ResponseWriter) {
			w.Header().Set("WWW-Authenticate", `Digest realm="camera"`)
			w.WriteHeader(http.StatusUnauthorized)
		},
	} {
		address := serve(t, func(w http.ResponseWriter, _ *http.Request, call int) {
			if call <= 2 {
				answer(w)
			} else {
				sendPart(w, 8)
			}
		})
		if _, err := next(t, open(t, address, Options{})); !strings.Contains(hint.Of(err), advice) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("want advice on %s, got %v (%s)", advice, err, hint.Of(err))
		}
		nextWidth(t, open(t, address, Options{Patient: true}))
	}
}

func TestACommandIsRestartedAndItsComplaintRedacted(t *testing.T) {
	t.Setenv("PICTURE", filepath.Join(t.TempDir(), "a.jpg"))
	t.Setenv("ADDRESS", "rtsp://admin:s3cret@camera/1")
	testenv.Must(0, os.WriteFile(os.Getenv("PICTURE"), picture(8), 0o600))
	changes := make(chan error, 64)
	c := open(t, `exec:cat "$PICTURE"; echo "lost $ADDRESS" >&2; exit 3`, Options{EveryFrame: true, Changed: func(err error) { changes <- err }})
	nextWidth(t, c)
	nextWidth(t, c)
	if got, want := (<-changes).Error(), `camera command: exit status 3: "lost rtsp://camera"`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if _, err := next(t, open(t, "exec:no-such-camera-program", Options{})); !strings.Contains(hint.Of(err), "install") {
		t.Errorf("a missing program gives %v", err)
	}
}
