package hub_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"facerec/train/fit"
	"facerec/train/hub"
)

var (
	content = []byte(fmt.Sprint(make([]int, 50_000), "the end"))
	file    = hub.File{Repository: "owner/net", Revision: "abc123", Name: "net.onnx", Size: len(content), SHA256: fmt.Sprintf("%x", sha256.Sum256(content))}
)

func serve(data []byte) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(data))
	}
}

func status(code int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }
}

func half(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Length", strconv.Itoa(len(content)))
	_, _ = w.Write(content[:len(content)/2])
	w.(http.Flusher).Flush()
}

func stall(w http.ResponseWriter, r *http.Request) {
	half(w, r)
	<-r.Context().Done()
}

func onlyTheRest(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Range") != fmt.Sprintf("bytes=%d-", len(content)/2) {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	serve(content)(w, r)
}

func whole(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(content) }

func wrongPart(w http.ResponseWriter, r *http.Request) {
	r.Header.Set("Range", "bytes=5-")
	serve(content)(w, r)
}

type counter struct{ total, done int }

func (c *counter) Start(_ string, total int) fit.Task { c.total = total; return c }
func (c *counter) Add(steps int)                      { c.done += steps }
func (*counter) Note(string)                          {}
func (*counter) Done()                                {}

func TestDownload(t *testing.T) {
	for name, test := range map[string]struct {
		replies []http.HandlerFunc // each must be asked for, and no more
		fault   string
	}{
		"redirected":        {[]http.HandlerFunc{serve(content)}, ""},
		"dropped":           {[]http.HandlerFunc{half, onlyTheRest}, ""},
		"stalled":           {[]http.HandlerFunc{stall, onlyTheRest}, ""},
		"no ranges":         {[]http.HandlerFunc{half, whole}, ""},
		"wrong range":       {[]http.HandlerFunc{half, wrongPart, whole}, ""},
		"busy":              {[]http.HandlerFunc{status(503), status(429), whole}, ""},
		"always dropped":    {[]http.HandlerFunc{half, half, half, half}, "the connection dropped after"},
		"always busy":       {[]http.HandlerFunc{status(502), status(502), status(502), status(502)}, "502 Bad Gateway"},
		"forbidden":         {[]http.HandlerFunc{status(403)}, "403 Forbidden"},
		"wrong hash":        {[]http.HandlerFunc{serve(bytes.ToUpper(content))}, "wrong hash"},
		"a page to sign in": {[]http.HandlerFunc{serve([]byte("<html>"))}, "wrong hash"},
		"too long":          {[]http.HandlerFunc{serve(bytes.Repeat(content, 3))}, "wrong size"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var asked atomic.Int32
			cdn := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				test.replies[min(int(asked.Add(1)), len(test.replies))-1](w, r)
			}))
			defer cdn.Close()
			routes := http.NewServeMux()
			routes.Handle("GET /mirror/owner/net/resolve/abc123/net.onnx", http.RedirectHandler(cdn.URL+"/blob?signature=secret", http.StatusFound))
			origin := httptest.NewServer(routes)
			defer origin.Close()

			client, progress := hub.Client{Endpoint: origin.URL + "/mirror/", Pause: time.Millisecond}, new(counter)
			if name == "stalled" {
				client.Patience = time.Second
			}
			data, err := client.Download(fit.Observe(t.Context(), progress), file)
			if test.fault == "" && (err != nil || !bytes.Equal(data, content) || progress.done != progress.total) {
				t.Errorf("got %d bytes, progress %+v and %v", len(data), progress, err)
			}
			if test.fault != "" && (data != nil || err == nil || !strings.Contains(err.Error(), test.fault)) {
				t.Errorf("got %v, want %q", err, test.fault)
			}
			if int(asked.Load()) != len(test.replies) {
				t.Errorf("%d requests, want %d", asked.Load(), len(test.replies))
			}
		})
	}
}

func TestErrorsKeepPasswordsOut(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer server.Close()
	address := server.Listener.Addr().String()
	for _, endpoint := range []string{"http://ada:secret@" + address, "ada:secret@" + address} {
		_, err := hub.Client{Endpoint: endpoint, Pause: time.Millisecond}.Download(t.Context(), file)
		if err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v", endpoint, err)
		}
	}
}
