package atomicfile

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestRootWritesForTheOwnerOfAPrivateFolder(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("needs root")
	}
	const service = 4321
	for mode, want := range map[fs.FileMode]uint32{0o700: service, 0o755: 0} {
		dir := t.TempDir()
		if err := os.Chown(dir, service, service); err != nil {
			t.Skipf("needs a second user: %v", err)
		}
		if err := os.Chmod(dir, mode); err != nil {
			t.Fatal(err)
		}
		path := filepath.Join(dir, "key")
		if err := WriteBytes(path, 0o600, []byte("secret")); err != nil {
			t.Fatal(err)
		}
		info, err := os.Stat(path)
		if err != nil {
			t.Fatal(err)
		}
		if got := info.Sys().(*syscall.Stat_t).Uid; got != want {
			t.Errorf("in a folder of mode %o the file belongs to %d, want %d", mode, got, want)
		}
	}
}
