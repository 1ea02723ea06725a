//go:build !edge

package main

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
)

func TestAPasswordReachesTheCameraAndNotTheProcessList(t *testing.T) {
	r := sampleDoorRig(t)
	face := r.join(r.sampleVisitor(0))
	camera := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if _, password, _ := request.BasicAuth(); password == "s3cret" {
			_, _ = w.Write(face)
		}
	}))
	defer camera.Close()
	w := r.start(strings.Replace(camera.URL, "://", "://admin:s3cret@", 1))
	w.expect("granted:ada")
	shown, err := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", w.cmd.Process.Pid))
	if err != nil || bytes.Contains(shown, []byte("s3cret")) || !bytes.Contains(shown, []byte("http://*")) {
		t.Errorf("the process list shows %q (%v)", shown, err)
	}
	r.check(w.cmd.Process.Signal(os.Interrupt))
	w.finish()
}
