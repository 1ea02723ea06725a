package main

import (
	"os"

	"facerec/internal/atomicfile"
)

// serviceFolder is where the Debian package's service keeps its model, gallery and keys.
const serviceFolder = "/var/lib/facerec"

// sharesServiceFolder reports whether the package is installed and this is its user or root,
// so that `sudo facerec enroll` enrols at the door and not in root's home.
func sharesServiceFolder() bool {
	owner, _, private := atomicfile.PrivateOwner(serviceFolder)
	return private && (os.Geteuid() == 0 || os.Geteuid() == owner)
}
