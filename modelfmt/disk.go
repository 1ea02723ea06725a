package modelfmt

import (
	"errors"
	"fmt"
	"io"
	"os"

	"facerec/internal/atomicfile"
	"facerec/internal/hint"
)

// File is a model whose tensors are mapped from disk. They are valid until Close.
type File struct {
	*Model
	// Size is the length of the file in bytes.
	Size   int
	mapped []byte
}

// Open maps and checks a model file. While it is open, replace the file by renaming, as Save does,
// and not by writing into it.
func Open(path string) (*File, error) {
	source, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return nil, err
	}
	if info.IsDir() || info.Size() > MaxFileSize {
		return nil, hint.Errorf("a model is one file, of at most 2 GB", "%s: %w", path, ErrNotModel)
	}
	file := new(File)
	var data []byte
	if info.Size() > 0 {
		data, err = mapFile(source, int(info.Size()))
		file.mapped = data
	} else { // a pipe
		data, err = io.ReadAll(io.LimitReader(source, maxPipedSize))
	}
	if err == nil {
		file.Size = len(data)
		file.Model, err = Decode(data)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), file.Close())
	}
	return file, nil
}

const maxPipedSize = 128 << 20

// Close releases the mapping.
func (f *File) Close() error {
	mapped := f.mapped
	if f.mapped = nil; mapped == nil {
		return nil
	}
	return unmap(mapped)
}

// Save writes a model by rename, so that path holds either the old file or the whole new one.
func Save(path string, m *Model) error {
	data, err := Encode(m)
	if err != nil {
		return err
	}
	return atomicfile.WriteBytes(path, 0o644, data)
}
