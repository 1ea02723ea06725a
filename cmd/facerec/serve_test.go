//go:build !edge && unix

package main

import (
	"bufio"
	"bytes"
	"flag"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/urfave/cli/v2"
)

func lineWith(t *testing.T, lines *bufio.Scanner, text string) (rest string) {
	t.Helper()
	for lines.Scan() {
		if _, rest, found := strings.Cut(lines.Text(), text); found {
			return rest
		}
	}
	t.Fatalf("no line has %q: %v", text, lines.Err())
	return ""
}

func TestServeRunsADoorUntilTerminated(t *testing.T) {
	r := sampleDoorRig(t)
	cmd, face := r.command("serve", "--listen", "0", "--watch", "-", "--every-frame", "--allow-photos"), r.join(r.sampleVisitor(0))
	cmd.Env = append(cmd.Env, apiKeyVariable+"=")
	camera, err := cmd.StdinPipe()
	r.check(err)
	stderr, err := cmd.StderrPipe()
	r.check(err)
	r.check(cmd.Start())
	log := bufio.NewScanner(stderr)
	keyFile, port := lineWith(t, log, "the key is in "), lineWith(t, log, "listening on http://127.0.0.1:")
	if info, err := os.Stat(keyFile); err != nil || info.Mode() != 0o600 {
		t.Errorf("the key file: %v, %v", info, err)
	}
	expect := func(method, path string, picture []byte, text string) *bufio.Scanner {
		t.Helper()
		request, err := http.NewRequestWithContext(t.Context(), method, "http://127.0.0.1:"+port+path, bytes.NewReader(picture))
		r.check(err)
		request.Header.Set("X-API-Key", strings.TrimSpace(string(r.join(keyFile))))
		response, err := http.DefaultClient.Do(request)
		r.check(err)
		t.Cleanup(func() { _ = response.Body.Close() })
		lines := bufio.NewScanner(response.Body)
		lineWith(t, lines, text)
		return lines
	}

	events := expect("GET", "/api/events", nil, "connected")
	_, err = camera.Write(bytes.Repeat(face, 12))
	r.check(err)
	lineWith(t, events, `"event":"granted","label":"ada"`)
	expect("POST", "/api/identify", face, `"label":"ada"`)
	r.run(nil, "gallery", "remove", "ada")
	expect("POST", "/api/identify", face, `"label":"unknown"`)

	r.check(cmd.Process.Signal(syscall.SIGTERM))
	rest, _ := io.ReadAll(stderr)
	if err := cmd.Wait(); err != nil || len(rest) > 0 {
		t.Errorf("it ended with %v: %s", err, rest)
	}
}

func TestServeSpeaksTLSAwayFromLoopback(t *testing.T) {
	for _, c := range []struct {
		address    string
		plain, tls bool
	}{{"127.0.0.1", false, false}, {"::1", false, false}, {"::", false, true}, {"192.0.2.1", false, true}, {"0.0.0.0", true, false}} {
		flags, folder := flag.NewFlagSet("serve", flag.ContinueOnError), t.TempDir()
		flags.Bool("plain-http", c.plain, "")
		own, err := certificate(cli.NewContext(nil, flags, nil), net.ParseIP(c.address), folder, nil)
		if _, missing := os.Stat(filepath.Join(folder, "tls.crt")); err != nil || (own != nil) != c.tls || (missing == nil) != c.tls {
			t.Errorf("%+v: got a certificate: %t, %v", c, own != nil, err)
		}
	}
}
