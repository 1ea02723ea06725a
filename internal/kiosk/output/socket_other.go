//go:build !linux

package output

import "syscall"

func giveUpUnacknowledged(_, _ string, _ syscall.RawConn) error { return nil }
