package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Create makes a file that must not exist yet. What root creates in another user's private folder becomes
// that user's, so that `sudo facerec enroll` leaves the service a gallery that it can open.
func Create(path string, perm fs.FileMode) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, perm)
	if err != nil || os.Geteuid() != 0 {
		return file, err
	}
	if uid, gid, private := PrivateOwner(filepath.Dir(path)); private && uid != 0 {
		if err := file.Chown(uid, gid); err != nil {
			return nil, errors.Join(err, file.Close(), os.Remove(path))
		}
	}
	return file, nil
}
