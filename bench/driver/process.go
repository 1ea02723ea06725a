package main

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"facerec/internal/speed"
)

// process runs a command from start to exit, with Input as its stdin. Linux counts a parent's memory in
// its child's peak, so the output goes to a file, and this small program is the parent.
func process(s settings) (*job, error) {
	output, err := os.CreateTemp("", "facerec-bench-")
	if err != nil {
		return nil, err
	}
	var peak int64
	return &job{
		stop: func() { _ = os.Remove(output.Name()) },
		peak: func() int64 { return peak },
		before: func() error {
			_, err := output.Seek(0, io.SeekStart)
			for _, path := range s.Fresh {
				err = errors.Join(err, os.RemoveAll(path))
			}
			return err
		},
		round: func() error {
			var complaints bytes.Buffer
			command := exec.Command(s.Command[0], s.Command[1:]...)
			command.Stdout, command.Stderr = output, &complaints
			if s.Input != "" {
				input, err := os.Open(s.Input)
				if err != nil {
					return err
				}
				defer input.Close()
				command.Stdin = struct{ io.Reader }{input} // hidden, so that the command gets a pipe
			}
			if err := command.Run(); err != nil {
				return fmt.Errorf("%s: %w: %s", s.Command, err, complaints.Bytes())
			}
			if peak == 0 { // later rounds would count the answers that this program has since read
				peak = int64(command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) << 10 //nolint:unconvert // it has 32 bits on arm
			}
			return nil
		},
		answers: func() any {
			text, _ := os.ReadFile(output.Name())
			return labelsBySource(string(text))
		},
	}, nil
}

func labelsBySource(lines string) (labels [][]string) {
	last := ""
	for line := range strings.Lines(lines) {
		source, rest, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
		if labels == nil || source != last {
			labels, last = append(labels, nil), source
		}
		label, _, _ := strings.Cut(rest, "\t")
		labels[len(labels)-1] = append(labels[len(labels)-1], label)
	}
	return labels
}

// httpClient starts a server on loopback, and posts it one picture after another.
func httpClient(s settings) (*job, error) {
	files, err := readPictures(s.Input)
	if err != nil {
		return nil, err
	}
	key := rand.Text()
	server := exec.Command(s.Command[0], append(s.Command[1:], "--listen", "127.0.0.1:0")...)
	server.Env = append(os.Environ(), "FACEREC_API_KEY="+key)
	address, err := start(server)
	if err != nil {
		return nil, err
	}
	j := each(files, func(labels []string, file []byte) ([]string, error) {
		request, err := http.NewRequest(http.MethodPost, address+"/api/identify", bytes.NewReader(file))
		if err != nil {
			return nil, err
		}
		request.Header.Set("Authorization", "Bearer "+key)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return nil, err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		if err != nil || response.StatusCode != http.StatusOK {
			return nil, errors.Join(err, fmt.Errorf("%s: %s", response.Status, body))
		}
		var reply struct{ Faces []struct{ Label string } }
		err = json.Unmarshal(body, &reply)
		for _, face := range reply.Faces {
			labels = append(labels, face.Label)
		}
		return labels, err
	})
	j.server = server.Process.Pid
	j.peak = func() int64 { return speed.PeakMemory(server.Process.Pid) }
	j.stop = func() { _, _ = server.Process.Kill(), server.Wait() }
	return j, nil
}

// start returns the address that a server announces.
func start(server *exec.Cmd) (string, error) {
	messages, err := server.StderrPipe()
	if err == nil {
		err = server.Start()
	}
	if err != nil {
		return "", err
	}
	var said []string
	for lines := bufio.NewScanner(messages); lines.Scan(); said = append(said, lines.Text()) {
		if _, address, ok := strings.Cut(lines.Text(), "listening on "); ok {
			go io.Copy(io.Discard, messages) //nolint:errcheck // it ends with the server
			return address, nil
		}
	}
	return "", errors.Join(server.Wait(), fmt.Errorf("the server did not start: %s", strings.Join(said, "\n")))
}
