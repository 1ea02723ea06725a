//go:build !edge && linux

package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"image"
	"image/jpeg"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"facerec/internal/testenv"
)

func writeInput(t *testing.T, name string, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// classifier trains a quick model, and returns a maker of classify commands for it.
func classifier(t *testing.T, data, pipeline string) func(args ...string) *exec.Cmd {
	t.Helper()
	model := filepath.Join(t.TempDir(), "model")
	if output, err := exec.Command("facerec", "train", data, "--pipeline", pipeline, "-o", model).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return func(args ...string) *exec.Cmd {
		return exec.CommandContext(t.Context(), "facerec", append([]string{"classify", "--closed-set", "-m", model}, args...)...)
	}
}

func textureClassifier(t *testing.T) func(args ...string) *exec.Cmd {
	return classifier(t, testenv.Sample("textures/test"), "resize:32x32,lbp,svm:c=1")
}

func rowClassifier(t *testing.T, firstClass string) func(args ...string) *exec.Cmd {
	return classifier(t, writeInput(t, "table", fmt.Appendf(nil, "\"%s\",1,1\n\"%[1]s\",1,2\nelm,8,8\nelm,8,9\n", firstClass)), "svm:c=1")
}

func TestNamesCannotForgeOutput(t *testing.T) {
	const name, spelled = "x\tada\t1.0\ny\x1b[2J\u009b\u202e", `x\tada\t1.0\ny\x1b[2J\u009b\u202e`
	classify, rows := rowClassifier(t, name), writeInput(t, name, []byte("1,1\n1,\x1b[2J\n"))
	var stderr strings.Builder
	command := classify(rows)
	command.Stderr = &stderr
	plain, _ := command.Output() // The second row is bad.
	if want := fmt.Sprintf("%s/%s:0\t%[2]s\t1.0000\n%[1]s/%[2]s:1\terror\t0.0000\n", filepath.Dir(rows), spelled); string(plain) != want {
		t.Errorf("got %q, want %q", plain, want)
	}
	lines, _ := classify(rows, "--json").Output()
	var first struct{ Source, Label string }
	if err := json.NewDecoder(bytes.NewReader(lines)).Decode(&first); err != nil || first.Label != name || first.Source != rows+":0" {
		t.Errorf("JSON gives %q: %v", first, err)
	}
	for _, output := range []string{string(lines), stderr.String()} { // two results, and an error with its hint
		if strings.ContainsAny(output, "\t\x1b\u009b\u202e") || strings.Count(output, "\n") != 2 {
			t.Errorf("got %q", output)
		}
	}
}

// Each answer must come while stdin is still open, and a reader that leaves must end the program without a word.
func TestPipesAnswerAtOnceAndCloseQuietly(t *testing.T) {
	picture, err := os.ReadFile(testenv.Sample("textures/test/brick/00.png"))
	if err != nil {
		t.Fatal(err)
	}
	for input, command := range map[string]*exec.Cmd{string(picture): textureClassifier(t)(), "1,1\n": rowClassifier(t, "brick")()} {
		var stderr strings.Builder
		command.Stderr = &stderr
		stdin, _ := command.StdinPipe()
		stdout, _ := command.StdoutPipe()
		if err := command.Start(); err != nil {
			t.Fatal(err)
		}
		answers := bufio.NewReader(stdout)
		for i := range 3 {
			_, _ = io.WriteString(stdin, input)
			if line, err := answers.ReadString('\n'); !strings.HasPrefix(line, fmt.Sprintf("stdin:%d\tbrick\t", i)) {
				t.Fatalf("got %q: %v", line, err)
			}
		}
		stdout.Close()
		_, _ = io.WriteString(stdin, input)
		if err := command.Wait(); err == nil || stderr.Len() > 0 {
			t.Errorf("a closed pipe gives %v, and says %q", err, &stderr)
		}
	}
}

func TestLimitsHoldUnderAMemoryCap(t *testing.T) {
	if build, _ := debug.ReadBuildInfo(); testing.Short() || slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("takes a few seconds, and leaves the race detector no room")
	}
	encoded := func(w, h int) []byte {
		var data bytes.Buffer
		if err := jpeg.Encode(&data, image.NewYCbCr(image.Rect(0, 0, w, h), image.YCbCrSubsampleRatio420), nil); err != nil {
			t.Fatal(err)
		}
		return data.Bytes()
	}
	claim := bytes.Replace(encoded(0x101, 0x101), []byte{8, 1, 1, 1, 1, 3}, []byte{8, 0x27, 0x10, 0x27, 0x10, 3}, 1)
	pictures, rows := textureClassifier(t), rowClassifier(t, "oak")
	for name, c := range map[string]struct {
		classify func(...string) *exec.Cmd
		input    []byte
		lines    int
		refusal  string
	}{
		"50 MP":          {pictures, encoded(8160, 6144), 1, ""},
		"a million rows": {rows, bytes.Repeat([]byte("1.25,2.5\n"), 1_000_000), 1_000_000, ""},
		"a false size":   {pictures, claim, 1, "claims 10000x10000 pixels"},
		"a huge size":    {pictures, []byte("P6 60000 60000 255\nabc"), 1, "past the limit of 120 megapixels"},
		"a huge frame":   {pictures, []byte("YUV4MPEG2 W10000 H10000 C444\nFRAME\nabc"), 1, "cut short"},
		"an endless row": {rows, bytes.Repeat([]byte("1,"), 20<<20), 1, "longer than the limit"},
	} {
		var stderr strings.Builder
		command := exec.Command("sh", append([]string{"-c", `ulimit -d 262144 && exec "$@"`, "sh"}, c.classify("--threads", "2").Args...)...)
		command.Stdin, command.Stderr = bytes.NewReader(c.input), &stderr
		output, err := command.Output()
		if lines := bytes.Count(output, []byte("\n")); lines != c.lines || (err == nil) != (c.refusal == "") || !strings.Contains(stderr.String(), c.refusal) {
			t.Errorf("%s: %d lines, %v: %.200s", name, lines, err, &stderr)
		}
	}
}
