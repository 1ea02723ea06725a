//go:build unix

package private

import (
	"os/exec"
	"syscall"
)

// A group of its own also keeps Ctrl-C from stopping a command between switching a relay on and off.
func cancelAsGroup(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
}
