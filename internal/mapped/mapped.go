// Package mapped reads large files without copying them into the program's own memory.
package mapped

import (
	"errors"
	"io"
	"io/fs"
	"os"
)

// maxPiped bounds what is read from a pipe or device, which cannot be mapped.
const maxPiped = 64 << 20

// ErrTooLarge is the error for a file beyond the caller's limit, or a pipe beyond 64 MiB.
var ErrTooLarge = errors.New("the file is too large")

// Read returns a file's bytes. They are read-only, and valid until release is called, even if the file is closed.
func Read(file fs.File, limit int) (data []byte, release func() error, err error) {
	info, err := file.Stat()
	if err != nil {
		return nil, nil, err
	}
	if info.Size() > int64(limit) {
		return nil, nil, ErrTooLarge
	}
	if source, ok := file.(*os.File); ok && info.Mode().IsRegular() && info.Size() > 0 {
		data, err = mapFile(source, int(info.Size()))
		return data, func() error { return unmap(data) }, err
	}
	limit = min(limit, max(maxPiped, int(info.Size())))
	if data, err = io.ReadAll(io.LimitReader(file, int64(limit)+1)); len(data) > limit {
		return nil, nil, ErrTooLarge
	}
	return data, func() error { return nil }, err
}
