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
	"strings"
	"syscall"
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

func peakMegabytes(command *exec.Cmd) int64 {
	return int64(command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) >> 10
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

func TestLargeInputsFitInLittleMemory(t *testing.T) {
	if testing.Short() {
		t.Skip("takes a few seconds")
	}
	var photo bytes.Buffer
	if err := jpeg.Encode(&photo, image.NewYCbCr(image.Rect(0, 0, 8160, 6144), image.YCbCrSubsampleRatio420), nil); err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		command          *exec.Cmd
		input            []byte
		lines, megabytes int
	}{
		"50 MP":          {textureClassifier(t)(), photo.Bytes(), 1, 200},
		"a million rows": {rowClassifier(t, "oak")("--threads", "2"), bytes.Repeat([]byte("1.25,2.5\n"), 1_000_000), 1_000_000, 100},
	} {
		c.command.Stdin = bytes.NewReader(c.input)
		output, err := c.command.Output()
		if lines, peak := bytes.Count(output, []byte("\n")), peakMegabytes(c.command); err != nil || lines != c.lines || peak > int64(c.megabytes) {
			t.Errorf("%s: %d lines in %d MB: %v", name, lines, peak, err)
		}
	}
}
