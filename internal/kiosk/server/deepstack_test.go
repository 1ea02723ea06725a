package server

import (
	"cmp"
	"net/url"
	"os"
	"os/exec"
	"testing"

	"facerec/internal/testenv"
	"facerec/internal/testenv/doormodel"
)

func TestDeepStack(t *testing.T) {
	r := start(t, cropModel(), Config{})
	call := func(path string, fields form, status int, texts ...string) map[string]any {
		t.Helper()
		request := r.request("POST /v1/vision/face"+path, append(fields, "api_key", testKey))
		request.Header.Del("Authorization")
		return r.send(request, status, texts...)
	}
	call("/register", form{"userid", "Ada", "any name", ada}, 200, "face added")
	call("/register", form{"userid", "ada", "image", ada}, 200, "face updated")
	call("/register", form{"userid", "Ada", "image", stranger}, 400, `"success":false`)
	call("/register", form{"image", bob}, 400, "empty")
	call("/list", nil, 200, `"faces":["Ada"]`)

	call("/recognize", form{"image", adaAgain, "min_confidence", "0.67"}, 200, `"userid":"Ada"`)
	call("/recognize", form{"image", adaAgain, "min_confidence", "1"}, 200, `"confidence":0,"userid":"unknown"`)
	call("/recognize", form{"image", stranger, "min_confidence", "0"}, 200, `"confidence":0,"userid":"unknown"`)
	call("/recognize", form{"image", ada, "min_confidence", "45"}, 400, "from 0 to 1")
	call("", form{"image", ada}, 409, "cropped")

	same, other := call("/match", form{"image1", ada, "image2", adaAgain}, 200), call("/match", form{"image1", ada, "image2", stranger}, 200)
	if same["similarity"].(float64) < leastForAMatch || other["similarity"].(float64) > mostForAStranger {
		t.Errorf("one person: %v; two: %v", same, other)
	}

	for range 2 {
		call("/delete", form{"userid", "ada"}, 200, `"success":true`)
	}
	call("/list", nil, 200, `"faces":[]`)
}

func TestDeepStackPythonClient(t *testing.T) {
	python := cmp.Or(os.Getenv("PYTHON"), "python3")
	if testing.Short() || exec.Command(python, "-c", "import deepstack.core").Run() != nil {
		t.Skip("needs deepstack-python for $PYTHON or python3, and no -short")
	}
	run := func(r *rig, more ...string) {
		arguments := append([]string{"testdata/deepstack_client.py", testenv.Must(url.Parse(r.url)).Port(), testKey}, more...)
		if output, err := exec.Command(python, arguments...).CombinedOutput(); err != nil {
			r.Errorf("%v\n%s", err, output)
		}
	}
	t.Run("crops", func(t *testing.T) { run(start(t, cropModel(), Config{}), adaFile, adaAgainFile, strangerFile) })
	t.Run("frames", func(t *testing.T) {
		people := pictures(t, "data/caltech")
		run(start(t, doormodel.Open(t), Config{}), people[0][0], people[0][1], people[1][0], "detect")
	})
}
