package private

import (
	"slices"
	"strings"
	"testing"
)

func TestNoPasswordIsRepeated(t *testing.T) {
	for _, password := range []string{"s3cret", "s3cret@x", "s3cret%zz", "s3cret x", "4711/s3cret", "4711#s3cret", "4711?s3cret", "a@s3cret/x", "a@s3cret#x"} {
		address := "http://admin:" + password + "@127.0.0.1:1/video?pwd=s3cret"
		var shown string
		if u, err := ParseURL("camera", address); err != nil {
			shown = err.Error()
		} else {
			shown = Name(u)
		}
		if !strings.Contains(password, " ") {
			shown += Redact("cannot open '" + address + "': refused")
		}
		if strings.Contains(shown, "s3cret") || strings.Contains(shown, "4711") {
			t.Errorf("the password %q shows in %q", password, shown)
		}
	}
}

func TestHasPassword(t *testing.T) {
	for line, want := range map[string]bool{
		"ffmpeg -i rtsp://admin:pw@cam/1 -":       true,
		"curl 'http://cam/v?user=a&password=pw'":  true,
		"curl http://cam/v?usr=a&pwd=pw":          true,
		"ffmpeg -i rtsp://cam:554/1 -vf fps=15 -": false,
		"ssh pi@door rpicam-vid -o -":             false,
	} {
		if HasPassword(line) != want {
			t.Errorf("HasPassword(%q) is not %v", line, want)
		}
	}
}

func TestChildrenGetNoSecrets(t *testing.T) {
	for _, name := range []string{"FACEREC_API_KEY", "FACEREC_MQTT", "FACEREC_WATCH", "FACEREC_PASSPHRASE"} {
		t.Setenv(name, "s3cret")
	}
	t.Setenv("FACEREC_GALLERY", "kept")
	out, err := Shell(t.Context(), "env").Output()
	if err != nil || strings.Contains(string(out), "s3cret") || !slices.Contains(strings.Fields(string(out)), "FACEREC_GALLERY=kept") {
		t.Errorf("a child sees a secret, or not the gallery (error %v)", err)
	}
}
