//go:build !unix

package mapped

import (
	"io"
	"os"
)

func mapFile(f *os.File, _ int) ([]byte, error) { return io.ReadAll(f) }

func unmap([]byte) error { return nil }
