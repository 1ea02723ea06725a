package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"facerec/internal/atomicfile"
)

// lab is where measurements are made and kept.
type lab struct{ facerec, python, data, work string }

type result struct {
	Cell       string  `json:"cell"`
	Accuracy   float64 `json:"accuracy"`
	Stddev     float64 `json:"stddev"`
	CPUSeconds float64 `json:"cpu_seconds"`
	PeakBytes  int64   `json:"peak_bytes"`
}

func (l lab) resultPath(c cell) string {
	sum := sha256.Sum256([]byte(c.key()))
	return filepath.Join(l.work, "results", fmt.Sprintf("%s-%x.json", c.source.name, sum[:8]))
}

// recorded returns nil for a cell that has not been measured.
func (l lab) recorded(c cell) *result {
	r := new(result)
	if text, err := os.ReadFile(l.resultPath(c)); err != nil || json.Unmarshal(text, r) != nil {
		return nil
	}
	return r
}

func (l lab) measure(ctx context.Context, c cell) (*result, error) {
	if err := os.MkdirAll(filepath.Dir(l.resultPath(c)), 0o755); err != nil {
		return nil, err
	}
	data, err := c.source.arguments(ctx, l)
	if err != nil {
		return nil, err
	}
	if c.pipeline == ownClassifier {
		return l.recorded(c), nil
	}
	pipeline, data, err := l.pastFront(ctx, c.pipeline, data)
	if err != nil {
		return nil, err
	}
	method := []string{"--pipeline", pipeline}
	if name, isPreset := strings.CutPrefix(c.pipeline, "preset "); isPreset {
		method = []string{"--preset", name}
	}
	return l.record(c, exec.CommandContext(ctx, l.facerec, slices.Concat([]string{"eval", "--json"}, method, data)...))
}

// record runs a command that prints a cell's accuracy as JSON, and keeps the result.
func (l lab) record(c cell, command *exec.Cmd) (*result, error) {
	var complaints bytes.Buffer
	command.Stderr = &complaints
	output, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("%w: %s", err, complaints.Bytes())
	}
	state := command.ProcessState
	r := &result{Cell: c.key(), CPUSeconds: (state.UserTime() + state.SystemTime()).Seconds()}
	if r.PeakBytes = int64(state.SysUsage().(*syscall.Rusage).Maxrss); runtime.GOOS != "darwin" { //nolint:unconvert // it has 32 bits on arm
		r.PeakBytes <<= 10
	}
	if err := json.Unmarshal(output, r); err != nil {
		return nil, err
	}
	text, err := json.Marshal(r)
	if err != nil {
		return nil, err
	}
	return r, atomicfile.WriteBytes(l.resultPath(c), 0o644, text)
}
