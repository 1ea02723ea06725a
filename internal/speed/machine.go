package speed

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"strings"

	"facerec/internal/kernel"
)

// Machine names the board or processor, and the kernels that run on it.
func Machine() string {
	kernels := "plain Go"
	if kernel.Accelerated() {
		kernels = map[string]string{"amd64": "AVX2", "arm64": "NEON"}[runtime.GOARCH]
	}
	name := cmp.Or(fact("/proc/cpuinfo", "Model"), fact("/proc/cpuinfo", "model name"), runtime.GOOS)
	return fmt.Sprintf("%s, %s, %s kernels", name, runtime.GOARCH, kernels)
}

// PeakMemory returns the most bytes that the process has held, or 0 where the system doesn't say.
func PeakMemory(pid int) int64 {
	var kilobytes int64
	_, _ = fmt.Sscan(fact(fmt.Sprintf("/proc/%d/status", pid), "VmHWM"), &kilobytes)
	return kilobytes << 10
}

// fact returns the value of a line "key: value" in one of Linux's files, or "".
func fact(path, key string) string {
	text, _ := os.ReadFile(path)
	for line := range strings.Lines(string(text)) {
		if name, value, _ := strings.Cut(line, ":"); strings.TrimSpace(name) == key {
			return strings.TrimSpace(value)
		}
	}
	return ""
}
