//go:build !edge

package main

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/urfave/cli/v2"

	"facerec/internal/atomicfile"
	"facerec/internal/hint"
	"facerec/modelfmt"
	"facerec/store"
)

// saveFlags belong to every command that calls saveModel.
func saveFlags() []cli.Flag {
	return []cli.Flag{
		&cli.BoolFlag{Name: "force", Usage: "replace a model even if the gallery needs it", DisableDefaultText: true},
		galleryFlag(),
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
	if len(old) == 0 {
		return writeFile(path, data)
	}
	if err := checkGalleryKeepsModel(c, path, model); err != nil {
		return err
	}
	// The new model is written first, so that a full disk does not cost the earlier backup.
	err = fillFile(path, func(w io.Writer) error {
		if _, err := w.Write(data); err != nil {
			return err
		}
		return atomicfile.WriteBytes(path+".bak", modeOf(path), old)
	})
	if err == nil {
		notef("kept the old file as %s.bak", path)
	}
	return err
}

// checkGalleryKeepsModel refuses to replace the model that the configured gallery was enrolled with,
// or to drop it where it has become MODEL.bak.
func checkGalleryKeepsModel(c *cli.Context, path string, model *modelfmt.Model) error {
	gallery, err := galleryPath(c)
	if err != nil || c.Bool("force") {
		return nil //nolint:nilerr // without a data folder, no gallery is configured
	}
	bound, err := store.BoundModel(gallery)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return hint.Errorf("write to another file, or pass --force", "can't tell whether the gallery needs %s: %w", path, err)
	}
	serves := func(m *modelfmt.Model) bool { return m.Embedding != nil && m.Embedding.ID == bound.ID }
	if serves(model) {
		return nil
	}
	for _, name := range []string{path, path + ".bak"} {
		file, err := modelfmt.Open(name)
		if err != nil {
			continue
		}
		needed := serves(file.Model)
		if err := file.Close(); err != nil || needed {
			return cmp.Or(err, hint.Errorf("write to another file, or pass --force and enrol everyone again",
				"%s was enrolled with %s, and is useless without it", gallery, name))
		}
	}
	return nil
}

func writeFile(path string, data []byte) error {
	return fillFile(path, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// modeOf keeps a file as private as its owner made it: a trained model holds people's templates.
func modeOf(path string) fs.FileMode {
	if info, err := os.Stat(path); err == nil {
		return info.Mode().Perm()
	}
	return 0o644
}

// fillFile holds Ctrl-C back while a partial file exists.
func fillFile(path string, fill func(io.Writer) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	held := make(chan os.Signal, 1)
	signal.Notify(held, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := atomicfile.Write(path, modeOf(path), fill)
	signal.Stop(held)
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = hint.Errorf("make room, or write to another place", "cannot write %s: %w", path, cause.Err)
	}
	if len(held) > 0 {
		return errors.Join(err, errors.New("interrupted"))
	}
	return err
}

// checkWritable finds a wrong output path before the long work, not after it.
func checkWritable(c *cli.Context, path string) error {
	if path == "-" {
		return usagef(c, "a model is written to a file, not to stdout")
	}
	if info, err := os.Stat(path); err == nil {
		if err := checkReplaceable(c, path, info); err != nil {
			return err
		}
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

func checkReplaceable(c *cli.Context, path string, info fs.FileInfo) error {
	if !info.Mode().IsRegular() {
		return hint.Errorf("name a file", "%s is a folder or a device", path)
	}
	gallery, _ := galleryPath(c)
	for _, name := range []string{c.Args().First(), gallery, gallery + ".key"} {
		if other, err := os.Stat(name); err == nil && os.SameFile(info, other) {
			return hint.Errorf("write to another file", "the model would overwrite %s", name)
		}
	}
	if isOtherFile(path+".bak") && !c.Bool("force") {
		return hint.Errorf("move it away, or pass --force", "%s.bak is no model, and would be lost", path)
	}
	return nil
}

// isOtherFile reports whether a file holds something else than a model, whole or damaged.
func isOtherFile(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return false
	}
	file, err := modelfmt.Open(path)
	if err == nil {
		err = file.Close()
	}
	return errors.Is(err, modelfmt.ErrNotModel)
}
