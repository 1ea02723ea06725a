//go:build !edge

package main

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/urfave/cli/v2"

	"facerec/internal/atomicfile"
	"facerec/internal/hint"
	"facerec/modelfmt"
)

// saveFlags belong to every command that calls saveModel.
func saveFlags() []cli.Flag {
	return []cli.Flag{
		&cli.BoolFlag{Name: "force", Usage: "replace a model even if the gallery needs it", DisableDefaultText: true},
	}
}

// saveModel writes a model by rename, and keeps a different one that it replaces as MODEL.bak.
func saveModel(c *cli.Context, path string, model *modelfmt.Model) error {
	data, err := modelfmt.Encode(model)
	if err != nil {
		return err
	}
	old, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if bytes.Equal(old, data) {
		return nil
	}
	if len(old) > 0 {
		if err := writeFile(path+".bak", old); err != nil {
			return err
		}
		notef("kept the old file as %s.bak", path)
	}
	return writeFile(path, data)
}

// writeFile holds Ctrl-C back while a partial file exists.
func writeFile(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	held := make(chan os.Signal, 1)
	signal.Notify(held, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := atomicfile.WriteBytes(path, 0o644, data)
	signal.Stop(held)
	if len(held) > 0 {
		return errors.Join(err, errors.New("interrupted"))
	}
	return err
}

// checkWritable finds a wrong output path before the long work, not after it.
func checkWritable(path string) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return hint.Errorf("name a file", "%s is a folder or a device", path)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	probe, err := os.CreateTemp(filepath.Dir(path), ".partial-")
	if err != nil {
		return hint.Errorf("name a file in a folder that you can write to", "%s: %w", path, errors.Unwrap(err))
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}
