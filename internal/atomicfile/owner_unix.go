//go:build unix

package atomicfile

import (
	"os"
	"syscall"
)

// PrivateOwner returns the owner of a folder that is closed to everyone else.
func PrivateOwner(dir string) (uid, gid int, private bool) {
	info, err := os.Stat(dir)
	if err != nil {
		return 0, 0, false
	}
	stat := info.Sys().(*syscall.Stat_t)
	return int(stat.Uid), int(stat.Gid), info.IsDir() && info.Mode().Perm() == 0o700
}
