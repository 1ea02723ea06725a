//go:build unix

package private

import (
	"os/exec"
	"syscall"
	"time"
)

// A group of its own also keeps Ctrl-C from stopping a command between switching a relay on and off.
func cancelAsGroup(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error {
		group := -cmd.Process.Pid
		err := syscall.Kill(group, syscall.SIGTERM)
		if err == nil {
			time.AfterFunc(tidyTime, func() { _ = syscall.Kill(group, syscall.SIGKILL) })
		}
		return err
	}
}
