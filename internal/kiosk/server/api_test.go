package server

import (
	"bufio"
	"errors"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"facerec/internal/kiosk"
	"facerec/internal/testenv"
	"facerec/internal/testenv/doormodel"
)

func TestAPersonFromEnrolmentToErasure(t *testing.T) {
	r := start(t, cropModel(), Config{AllowPhotos: true})
	r.expect("POST /api/identify", ada, 200, `"label":"unknown"`)
	r.expect("POST /api/people/Ada/photos?note=form+114", form{"a", ada, "b", ada, "c", []byte("no picture")}, 200,
		`"new":true,"photos":1`, `"a.png","status":"added"`, `"b.png","status":"repeated"`, `"c.png","status":"refused"`)
	r.expect("POST /api/people/Bob/photos", bob, 200)
	r.expect("POST /api/identify", adaAgain, 200, `"label":"Ada"`)
	r.expect("POST /api/identify", form{"image", bob}, 200, `"label":"Bob"`)
	r.expect("POST /api/identify", stranger, 200, `"label":"unknown"`)
	r.expect("POST /api/verify?name=ADA", adaAgain, 200, `"match":true,"label":"Ada"`)
	r.expect("POST /api/verify", form{"name", "Ada", "image", bob}, 200, `"match":false,"label":"unknown"`)

	r.expect("GET /api/people", nil, 200, `"total":2`, `"note":"form 114"`)
	r.expect("GET /api/people?offset=1&limit=1", nil, 200, `"total":2,"people":[{"name":"Bob"`)
	r.expect("GET /api/people?offset=9", nil, 200, `"people":[]`)
	r.expect("GET /api/people?search=OB", nil, 200, `"total":1`, "Bob")

	r.expect("PATCH /api/people/ada", `{"name":"bob","note":"lost"}`, 409)
	r.expect("GET /api/people/ada", nil, 200, `"note":"form 114"`)
	r.expect("PATCH /api/people/ada", `{"name":"Ada L.","expires":"2020-01-01"}`, 200, `"name":"Ada L."`, `"expired":true`)
	r.expect("POST /api/identify", adaAgain, 200, `"label":"unknown"`)
	r.expect("POST /api/verify?name=Ada+L.", adaAgain, 200, `"match":false`)
	r.expect("PATCH /api/people/Ada%20L.", `{"expires":"never"}`, 200, `"expired":false`)
	r.expect("POST /api/identify", adaAgain, 200, `"label":"Ada L."`)

	r.expect("DELETE /api/people/ada%20l.", nil, 200, `"removed":"Ada L."`)
	r.expect("DELETE /api/people/ada%20l.", nil, 404)
	r.expect("POST /api/identify", adaAgain, 200, `"label":"unknown"`)
	r.expect("GET /api/health", nil, 200, `"people":1`, `"pictures":10`)
}

func TestAnyNameFitsAPath(t *testing.T) {
	r := start(t, cropModel(), Config{})
	for _, name := range []string{"AC/DC", "a/../b", "50% ?#", "李雷", "<b>&", "photos"} {
		path := "/api/people/" + url.PathEscape(name)
		r.expect("POST "+path+"/photos", ada, 200)
		if got := r.expect("DELETE "+path, nil, 200)["removed"]; got != name {
			t.Errorf("%q became %q", name, got)
		}
	}
}

func TestBadRequestsChangeNothing(t *testing.T) {
	r := start(t, cropModel(), Config{AllowPhotos: true})
	r.expect("POST /api/people/Ada/photos", ada, 200)
	before := testenv.Must(os.ReadFile(r.server.People.Gallery().Path()))
	for _, c := range []struct {
		line   string
		body   any
		status int
		cause  string
	}{
		{"POST /api/identify", nil, 400, "there are 0"},
		{"POST /api/identify", form{"a", ada, "b", bob}, 400, "there are 2"},
		{"POST /api/identify", ada[:len(ada)/2], 400, "PNG"},
		{"POST /api/identify", "P5 900000 900000 255 x", 400, "900000"},
		{"POST /api/identify?liveness=perhaps", ada, 400, "perhaps"},
		{"POST /api/identify?liveness", ada, 409, "liveness"},
		{"POST /api/identify?a=%zz", ada, 400, "query"},
		{"POST /api/verify", ada, 400, "name"},
		{"POST /api/verify?name=Eve&name=Ada", ada, 400, "given 2 times"},
		{"POST /api/verify?name=Eve", ada, 404, "Eve"},
		{"POST /api/people/Unknown/photos", bob, 400, "reserved"},
		{"POST /api/people/a%0Ab/photos", bob, 400, "control"},
		{"POST /api/people/Bob/photos", nil, 400, "no photo"},
		{"POST /api/people/Bob/photos?expires=", bob, 400, "expiry"},
		{"POST /api/people/Bob/photos?expire=1h", bob, 400, "expire"},
		{"POST /api/people/Bob/photos", form{"Note", "x", "image", bob}, 400, "Note"},
		{"POST /api/identify?livenes=true", ada, 400, "livenes"},
		{"POST /api/people/Bob/photos", form{"note", strings.Repeat("x", maxField+1), "image", bob}, 400, "too long"},
		{"POST /api/people/Bob/photos", adaAgain, 422, `already enrolled as \"Ada\"`},
		{"POST /api/people/Ada/photos", stranger, 422, "refused"},
		{"POST /api/people/Ada/photos?replace", "text", 422, "refused"},
		{"POST /api/people/Bob/camera", nil, 409, "no camera"},
		{"GET /api/events", nil, 409, "no camera"},
		{"GET /api/people?limit=-1", nil, 400, "limit"},
		{"PATCH /api/people/Ada", `{"expiry":"1h"}`, 400, "expiry"},
		{"PATCH /api/people/Ada", `{"expires":"soon"}`, 400, "soon"},
		{"PATCH /api/people/Ada", `{"name":" "}`, 400, "empty"},
		{"PATCH /api/people/Eve", `{}`, 404, "Eve"},
	} {
		r.expect(c.line, c.body, c.status, c.cause, `"hint":`)
	}
	if string(testenv.Must(os.ReadFile(r.server.People.Gallery().Path()))) != string(before) {
		t.Error("the gallery has changed")
	}
}

func TestVerifyNeedsLiveness(t *testing.T) {
	r := start(t, cropModel(), Config{})
	r.expect("POST /api/people/Ada/photos", ada, 200)
	r.expect("POST /api/verify?name=Ada", ada, 409, "--allow-photos")
}

func TestADamagedGalleryNamesNobody(t *testing.T) {
	r := start(t, cropModel(), Config{})
	r.expect("POST /api/people/Ada/photos", ada, 200)
	if err := os.Truncate(r.server.People.Gallery().Path(), 9000); err != nil {
		t.Fatal(err)
	}
	r.expect("POST /api/identify", ada, 500, "damaged")
	r.expect("GET /api/health", nil, 503, `"status":"trouble"`, "damaged", `"failed":1`)
}

func TestTheCamera(t *testing.T) {
	door := new(fakeDoor)
	r := start(t, cropModel(), Config{Door: door})
	r.expect("GET /api/camera", nil, 200, `"width":92,"height":112`, `"box":[10,10,72,92],"state":"denied"`, `"jpeg":"/9j/`)
	if !testing.Short() {
		r.expect("POST /api/people/Ada/camera", nil, 200, `"photos":1`, `"shot 5","status":"repeated"`)
		r.expect("POST /api/identify", adaAgain, 200, `"label":"Ada"`)
	}
	door.mu.Lock()
	door.trouble = errors.New("unplugged")
	door.mu.Unlock()
	r.expect("GET /api/camera", nil, 503, "unplugged")
	r.expect("GET /api/health", nil, 503, "unplugged", `"frames":8`)
}

func TestEventsAreNeitherReplayedNorLate(t *testing.T) {
	door := new(fakeDoor)
	r := start(t, cropModel(), Config{Door: door})
	r.expect("POST /api/people/Ada/photos", ada, 200)
	door.announce(kiosk.Granted, "earlier", 0)
	response, err := http.DefaultClient.Do(r.request("GET /api/events", nil))
	if err != nil {
		r.Fatal(err)
	}
	defer response.Body.Close()
	door.announce(kiosk.Granted, "late", time.Minute)
	door.announce(kiosk.Denied, "unknown", 0)
	door.announce(kiosk.Granted, "Ada", -time.Minute)
	stream := bufio.NewReader(response.Body)
	for _, want := range []string{": connected", "", `"event":"denied"`, "", `"event":"granted","label":"Ada"`, ""} {
		if line := testenv.Must(stream.ReadString('\n')); !strings.Contains(line, want) {
			t.Fatalf("got %q, want %q", line, want)
		}
	}

	recent := func() int { return len(r.expect("GET /api/events/recent", nil, 200)["events"].([]any)) }
	r.await("the denial and Ada's grant", func() bool { return recent() == 2 })
	r.expect("DELETE /api/people/Ada", nil, 200)
	if recent() != 1 {
		t.Error("an erased name is still listed")
	}

	if err := r.stop(); err != nil {
		t.Fatal(err)
	}
	if rest, err := io.ReadAll(stream); err != nil || len(rest) > 0 {
		t.Errorf("the stream ends with %q, %v", rest, err)
	}
}

// pictures returns the paths of those in a research set's folders, by folder.
func pictures(t *testing.T, set string) (byFolder [][]string) {
	for _, folder := range testenv.Must(filepath.Glob(testenv.Shared(t, set) + "/*")) {
		if paths := testenv.Must(filepath.Glob(folder + "/*.jpg")); len(paths) > 0 {
			byFolder = append(byFolder, paths)
		}
	}
	return byFolder
}

func TestWholeFramesAndLiveness(t *testing.T) {
	r := start(t, doormodel.Open(t), Config{})
	live, printed := testenv.Must(os.ReadFile(pictures(t, "data/nuaa/live")[0][0])), testenv.Must(os.ReadFile(pictures(t, "data/nuaa/print")[0][0]))
	r.expect("POST /api/people/Ada/photos", live, 200, `"box":[`)
	r.expect("POST /api/verify?name=Ada", live, 200, `"match":true`, `"faces":[{"label":"Ada"`)
	r.expect("POST /api/verify?name=Ada", printed, 200, `"match":false,"label":"spoof"`)
	r.expect("POST /api/identify?liveness", printed, 200, `"label":"spoof"`)
	wall := testenv.Must(os.ReadFile(testenv.Sample("textures/test/brick/00.png")))
	r.expect("POST /api/identify", wall, 200, `"label":"no-face"`, `"faces":[]`)
	r.expect("POST /api/verify?name=Ada", wall, 200, `"match":false`)
	r.expect("POST /v1/vision/face", form{"image", live}, 200, `"x_min":`)
	r.expect("POST /v1/vision/face/recognize", form{"image", wall}, 200, `"predictions":[]`)
}
