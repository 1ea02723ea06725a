//go:build !unix

package atomicfile

// PrivateOwner returns the owner of a folder that is closed to everyone else.
func PrivateOwner(string) (uid, gid int, private bool) { return 0, 0, false }
