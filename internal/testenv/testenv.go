// Package testenv finds what tests need from outside their own package, and holds the checks that several share.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// DataVariable names the folder that holds the research sets (data/) and networks (models/).
const DataVariable = "FACEREC_TEST_DATA"

// Shared returns the path of a research set or network, such as "data/orl", or skips the test.
func Shared(t testing.TB, name string) string {
	t.Helper()
	root := os.Getenv(DataVariable)
	if root == "" {
		t.Skipf("needs %s: set %s", name, DataVariable)
	}
	path := filepath.Join(root, name)
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("%s is set, but: %v", DataVariable, err)
	}
	return path
}

// Sample returns the path of a file or folder under the repository's testdata.
func Sample(name string) string { return filepath.Join(repository, "testdata", name) }

// repository is found from the folder in which a test starts, which is its package's.
var repository = func() string {
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return dir
}()

// Program returns the path of an installed program, or skips the test.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		t.Skipf("needs %s on PATH", name)
	}
	return path
}
