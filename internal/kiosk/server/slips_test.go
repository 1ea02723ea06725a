package server

import (
	"encoding/json"
	"net/http"
	"os"
	"testing"
)

func TestWhatIsSaidTwiceIsRefused(t *testing.T) {
	r := start(t, cropModel(), Config{AllowPhotos: true})
	r.expect("POST /api/people/Ada/photos", ada, 200)
	r.expect("POST /api/verify?name=Bob", form{"name", "Ada", "image", adaAgain}, 400, "name is given 2 times")
	r.expect("POST /api/verify", form{"name", "Bob", "name", "Ada", "image", adaAgain}, 400, "name is given 2 times")
	r.expect("POST /api/people/Ada/photos?expires=1h", form{"expires", "never", "image", ada}, 400, "expires is given 2 times")
	r.expect("PATCH /api/people/Ada", `{"note":"guest"} {"expires":"1h"}`, 400, "text follows")
}

func TestAWrongPathOrMethodIsAnsweredInJSON(t *testing.T) {
	r := start(t, cropModel(), Config{})
	for line, want := range map[string]int{
		"GET /api/nothing": 404, "POST /v1/vision/detection": 404, "POST /v1/vision/face/list/": 200,
		"GET /api/identify": 405, "PUT /api/people/Ada": 405, "GET /v1/vision/face/list": 405,
	} {
		response, err := http.DefaultClient.Do(r.request(line, nil))
		if err != nil {
			t.Fatal(err)
		}
		var body problem
		err = json.NewDecoder(response.Body).Decode(&body)
		if _ = response.Body.Close(); err != nil || response.StatusCode != want || (body.Error == "") != (want == 200) {
			t.Errorf("%s: got %s, %+v, %v", line, response.Status, body, err)
		}
	}
}

func TestHealthMissesAGalleryThatIsGone(t *testing.T) {
	r := start(t, cropModel(), Config{})
	r.expect("GET /api/health", nil, 200)
	r.expect("POST /api/people/Ada/photos", ada, 200)
	r.expect("GET /api/health", nil, 200)
	if err := os.Remove(r.server.People.Gallery().Path()); err != nil {
		t.Fatal(err)
	}
	r.expect("GET /api/health", nil, 503, "is gone")
}
