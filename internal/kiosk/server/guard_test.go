package server

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"facerec/internal/testenv"
)

func TestEveryRouteNeedsTheKey(t *testing.T) {
	r := start(t, cropModel(), Config{Door: new(fakeDoor)})
	for pattern := range r.server.routes() {
		for _, header := range []string{"", "Bearer ", "Bearer wrong", "Bearer " + testKey + "x", "Basic " + testKey} {
			request := r.request(strings.Replace(pattern, "{name}", "Ada", 1), form{"image", ada})
			request.Header.Set("Authorization", header)
			r.send(request, 401)
		}
	}
	request := r.request("GET /api/health", nil)
	request.Header = http.Header{"X-Api-Key": {testKey}}
	r.send(request, 200, fmt.Sprintf(`"unauthorized":%d`, 5*len(r.server.routes())))

	if open := newGate(""); open.admit(request, "") == nil {
		t.Error("an empty key lets people in")
	}
}

func TestAShortKeyCannotBeGuessedFromTheNetwork(t *testing.T) {
	for key, want := range map[string]int{"1234": http.StatusTooManyRequests, testKey: http.StatusUnauthorized} {
		g, remote, local := newGate(key), httptest.NewRequest("GET", "/", nil), &http.Request{RemoteAddr: "127.0.0.1:1"}
		var last error
		for range 2 * freeGuesses {
			last = g.admit(remote, "guess")
		}
		if statusOf(last) != want || g.admit(local, key) != nil || (g.admit(remote, key) == nil) != (key == testKey) {
			t.Errorf("%q: %v", key, last)
		}
	}
}

func TestOtherPagesCannotDriveIt(t *testing.T) {
	r := start(t, cropModel(), Config{Hosts: []string{"door.example.org"}})
	for _, c := range []struct {
		header, value string
		status        int
	}{
		{"Origin", "https://other.example", 403}, {"Origin", "null", 403}, {"Origin", r.url, 200},
		{"Sec-Fetch-Site", "cross-site", 403}, {"Sec-Fetch-Site", "same-site", 403}, {"Sec-Fetch-Site", "same-origin", 200},
		{"Host", "rebound.example:8080", 403}, {"Host", "pi.local.example", 403},
		{"Host", "Door.example.org", 200}, {"Host", "pi.local:8080", 200}, {"Host", "facerec", 200}, {"Host", "[::1]:8080", 200},
	} {
		for _, line := range []string{"POST /api/identify", "POST /v1/vision/face/recognize"} {
			request := r.request(line, form{"image", ada})
			if request.Header.Set(c.header, c.value); c.header == "Host" {
				request.Host = c.value
			}
			r.send(request, c.status)
		}
	}
}

// upload starts a request for Ada's picture that promises so many bytes. finish sends the picture.
func (r *rig) upload(size int) (finish func() (status int)) {
	connection := testenv.Must(net.Dial("tcp", strings.TrimPrefix(r.url, "http://")))
	r.Cleanup(func() { _ = connection.Close() })
	testenv.Must(fmt.Fprintf(connection, "POST /api/identify HTTP/1.1\r\nHost: localhost\r\nX-API-Key: %s\r\nContent-Length: %d\r\n\r\n", testKey, size))
	return func() int {
		_, _ = connection.Write(ada) // the answer may have come already
		response, err := http.ReadResponse(bufio.NewReader(connection), nil)
		if err != nil {
			r.Fatal(err)
		}
		defer response.Body.Close()
		return response.StatusCode
	}
}

func TestOverloadIsRefusedAtOnce(t *testing.T) {
	r := start(t, cropModel(), Config{})
	var waiting []func() int
	for range maxUploads {
		waiting = append(waiting, r.upload(len(ada)))
	}
	r.await("the uploads", func() bool { return r.server.limits.known.uploads.used.Load() == maxUploads })
	r.expect("POST /api/identify", ada, 503, "overloaded")
	r.expect("GET /api/health", nil, 200, `"unavailable":1`)
	for _, finish := range waiting {
		if status := finish(); status != 200 {
			t.Fatalf("a waiting client got %d", status)
		}
	}
	r.expect("POST /api/identify", ada, 200)
	if held := r.server.limits.known.bytes.used.Load(); held != 0 {
		t.Errorf("%d bytes are still counted", held)
	}
}

func TestBodiesAreBounded(t *testing.T) {
	r := start(t, cropModel(), Config{})
	if status := r.upload(maxBody + 1)(); status != 413 {
		t.Errorf("a promise of too much got %d", status)
	}
	var many form
	for range maxParts + 1 {
		many = append(many, "image", []byte("x"))
	}
	r.expect("POST /api/people/Ada/photos", many, 400, "100 parts")

	endless := meteredBody{Reader: zeros{}, quota: &quota{size: 2 * maxBody}}
	if n, err := io.Copy(io.Discard, &endless); n > maxBody || statusOf(err) != 413 {
		t.Errorf("read %d bytes of an endless body: %v", n, err)
	}
}

type zeros struct{}

func (zeros) Read(p []byte) (int, error) { clear(p); return len(p), nil }

func TestStoppingFinishesWhatIsUnderWay(t *testing.T) {
	r := start(t, cropModel(), Config{})
	finish := r.upload(len(ada))
	r.await("the upload", func() bool { return r.server.limits.known.uploads.used.Load() == 1 })
	go func() { _ = r.stop() }()
	<-r.server.draining
	if status := finish(); status != 200 {
		t.Errorf("got %d", status)
	}
}

func TestManyClientsGetTheirOwnAnswers(t *testing.T) {
	r := start(t, cropModel(), Config{})
	r.expect("POST /api/people/Ada/photos", ada, 200)
	r.expect("POST /api/people/Bob/photos", bob, 200)
	var clients sync.WaitGroup
	for client := range 64 {
		clients.Go(func() {
			r.expect("POST /api/identify", [][]byte{adaAgain, bob, stranger}[client%3], 200, []string{"Ada", "Bob", "unknown"}[client%3])
			if client%16 == 0 {
				r.expect("PATCH /api/people/Ada", fmt.Sprintf(`{"note":"%d"}`, client), 200)
			}
		})
	}
	clients.Wait()
}

func TestItsOwnCertificate(t *testing.T) {
	certFile, keyFile := filepath.Join(t.TempDir(), "tls.crt"), filepath.Join(t.TempDir(), "tls.key")
	first, again := testenv.Must(OwnCertificate(certFile, keyFile, nil)), testenv.Must(OwnCertificate(certFile, keyFile, []string{"localhost"}))
	renamed := testenv.Must(OwnCertificate(certFile, keyFile, []string{"door.example.org"}))
	if !first.Leaf.Equal(again.Leaf) || renamed.Leaf.VerifyHostname("door.example.org") != nil {
		t.Error("a certificate is kept for as long as it has the needed names")
	}
	if mode := testenv.Must(os.Stat(keyFile)).Mode(); mode != 0o600 {
		t.Errorf("the key's mode is %v", mode)
	}

	r, trusted := start(t, cropModel(), Config{Certificate: &renamed}), x509.NewCertPool()
	trusted.AppendCertsFromPEM(testenv.Must(os.ReadFile(certFile)))
	client := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: trusted}, DisableKeepAlives: true}}
	for scheme, want := range map[string]int{"https": 200, "http": 400} {
		request := r.request("GET /api/health", nil)
		request.URL.Scheme = scheme
		response, err := client.Do(request)
		if err != nil {
			r.Fatal(err)
		}
		if _ = response.Body.Close(); response.StatusCode != want {
			t.Errorf("%s got %s", scheme, response.Status)
		}
	}
}
