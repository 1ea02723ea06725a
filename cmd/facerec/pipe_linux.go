package main

import (
	"os"

	"golang.org/x/sys/unix"
)

// widenPipe lets a pipe hold whole video frames, so that its two ends don't take turns at every 64 KB.
// It changes nothing where the file is no pipe, or the system's limit is lower.
func widenPipe(file *os.File) {
	if raw, err := file.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, 1<<20) })
	}
}
