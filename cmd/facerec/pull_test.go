//go:build !edge

package main

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/rogpeppe/go-internal/testscript"

	"facerec/internal/testenv/doormodel"
	"facerec/train/hub"
)

// standIns are the test data's networks that take the place of the hub's.
var standIns = map[*hub.File]string{&hub.Embedder: doormodel.Embedder, &hub.Liveness: doormodel.Liveness, &hub.Detector: doormodel.Detector}

func init() {
	scriptCommands["hub"] = startHub
	// The program under test is this binary, so a script can have it pin the stand-ins. The detector is the hub's own.
	if shared := os.Getenv("PIN_STAND_INS"); shared != "" {
		for _, file := range []*hub.File{&hub.Embedder, &hub.Liveness} {
			data, _ := os.ReadFile(filepath.Join(shared, standIns[file]))
			file.Size, file.SHA256 = len(data), fmt.Sprintf("%x", sha256.Sum256(data))
		}
	}
}

// startHub points HF_ENDPOINT at a server that is "forbidden", "tampered", "down" or "flaky".
// A flaky one redirects, and drops each file's first transfer halfway.
func startHub(ts *testscript.TestScript, _ bool, args []string) {
	routes, shared := http.NewServeMux(), ts.Getenv("SHARED")
	for file, name := range standIns {
		var first sync.Once
		routes.Handle(file.Path(), http.RedirectHandler("/cdn/"+file.Name, http.StatusFound))
		routes.HandleFunc("/cdn/"+file.Name, func(w http.ResponseWriter, r *http.Request) {
			switch args[0] {
			case "forbidden":
				w.WriteHeader(http.StatusForbidden)
			case "tampered":
				_, _ = w.Write(make([]byte, file.Size))
			case "down":
				panic(http.ErrAbortHandler)
			default:
				first.Do(func() {
					data, _ := os.ReadFile(filepath.Join(shared, name))
					w.Header().Set("Content-Length", strconv.Itoa(len(data)))
					_, _ = w.Write(data[:len(data)/2])
					panic(http.ErrAbortHandler)
				})
				http.ServeFile(w, r, filepath.Join(shared, name))
			}
		})
	}
	server := httptest.NewServer(routes)
	ts.Defer(server.Close)
	ts.Setenv("HF_ENDPOINT", server.URL)
}
