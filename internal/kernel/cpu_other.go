//go:build (!amd64 && !arm64) || purego

package kernel

const accelerated = false

// FastInts tells whether the integer product is faster than the float one here.
func FastInts() bool { return false }
