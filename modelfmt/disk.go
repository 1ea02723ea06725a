package modelfmt

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"syscall"

	"facerec/internal/atomicfile"
	"facerec/internal/hint"
	"facerec/internal/mapped"
)

// File is a model whose tensors are mapped from disk. They are valid until Close.
type File struct {
	*Model
	// Size is the length of the file in bytes.
	Size    int
	release func() error
}

// Open maps and checks a model file. While it is open, replace the file by renaming, as Save does,
// and not by writing into it.
func Open(path string) (*File, error) {
	source, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	data, release, err := mapped.Read(source, MaxFileSize)
	if errors.Is(err, mapped.ErrTooLarge) || errors.Is(err, syscall.EISDIR) {
		return nil, hint.Errorf("a model is one file, of at most 2 GB, or 64 MB through a pipe", "%s: %w", path, ErrNotModel)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	file := &File{Size: len(data), release: release}
	if file.Model, err = Decode(data); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), file.Close())
	}
	return file, nil
}

// Load reads a model into the program's own memory, where overwriting the file can't reach it.
func Load(path string) (*Model, error) {
	file, err := Open(path)
	if err != nil {
		return nil, err
	}
	for _, t := range file.tensors() {
		t.Data = bytes.Clone(t.Data)
	}
	return file.Model, file.Close()
}

// Close releases the mapping.
func (f *File) Close() error {
	release := f.release
	if f.release = nil; release == nil {
		return nil
	}
	return release()
}

// Save writes a model by rename, so that path holds either the old file or the whole new one.
func Save(path string, m *Model) error {
	data, err := Encode(m)
	if err != nil {
		return err
	}
	return atomicfile.WriteBytes(path, 0o644, data)
}
