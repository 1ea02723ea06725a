// Package pipe sets how much a pipe holds.
package pipe

import "os"

// Widen lets a pipe hold size bytes, so that its two ends don't take turns at every 64 KB of a video frame.
// It changes nothing where the file is no pipe, the system's limit is lower, or the system is not Linux.
func Widen(file *os.File, size int) {
	if raw, err := file.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { resize(fd, size) })
	}
}
