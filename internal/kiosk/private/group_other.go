//go:build !unix

package private

import "os/exec"

func cancelAsGroup(*exec.Cmd) {}
