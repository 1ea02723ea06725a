//go:build (!amd64 && !arm64) || purego

package kernel

// FastInts tells whether the integer product is faster than the float one here.
func FastInts() bool { return false }
