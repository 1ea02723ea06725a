package store

import (
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"facerec/internal/atomicfile"
	"facerec/internal/hint"
)

// openFile opens an existing gallery. A missing one gives an error that matches fs.ErrNotExist.
func openFile(path string, flag int) (*os.File, fs.FileInfo, error) {
	// O_NONBLOCK keeps a named pipe from hanging the open.
	file, err := os.OpenFile(path, flag|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, hint.Errorf("check the path given with --gallery, and run as the user who owns it", "cannot open the gallery: %w", err)
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = hint.Errorf("give --gallery the name of a file, such as gallery.db", "%s is not a gallery file", path)
	}
	if err != nil {
		return nil, nil, errors.Join(err, file.Close())
	}
	return file, info, nil
}

// lock takes the same advisory lock as bbolt does. It lasts until the file is closed. Patience runs
// out only while the file stays unchanged, so a queue of writers on a slow card makes none of them fail.
func lock(file *os.File, how int, patience time.Duration) error {
	var deadline, written time.Time
	for {
		err := syscall.Flock(int(file.Fd()), how|syscall.LOCK_NB)
		if err == nil {
			return nil
		}
		if !errors.Is(err, syscall.EWOULDBLOCK) && !errors.Is(err, syscall.EINTR) {
			return &fs.PathError{Op: "lock", Path: file.Name(), Err: err}
		}
		if info, err := file.Stat(); err == nil && !info.ModTime().Equal(written) {
			deadline, written = time.Now().Add(patience), info.ModTime()
		}
		if !time.Now().Before(deadline) {
			return failure(ErrBusy, "wait for it to finish, and try again", "another process has held %s for over %v", file.Name(), patience)
		}
		time.Sleep(time.Millisecond + rand.N(4*time.Millisecond))
	}
}

// writerIsActive reports whether another open file holds the write lock.
func writerIsActive(file *os.File) bool {
	if lock(file, syscall.LOCK_SH, 0) != nil {
		return true
	}
	_ = syscall.Flock(int(file.Fd()), syscall.LOCK_UN)
	return false
}

// makeFolder creates a private folder and its parents, so that their names survive a power cut.
func makeFolder(folder string) error {
	if _, err := os.Stat(folder); !errors.Is(err, fs.ErrNotExist) || folder == filepath.Dir(folder) {
		return err
	}
	if err := makeFolder(filepath.Dir(folder)); err != nil {
		return err
	}
	if err := os.Mkdir(folder, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return atomicfile.SyncDir(filepath.Dir(folder))
}
