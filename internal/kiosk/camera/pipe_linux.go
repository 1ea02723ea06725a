package camera

import (
	"os"

	"golang.org/x/sys/unix"
)

// widenPipe lets a raw frame cross a pipe in one piece, and not in eight. It does nothing to other files.
func widenPipe(file *os.File) {
	const size = 512 << 10
	if raw, err := file.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, size) })
	}
}
