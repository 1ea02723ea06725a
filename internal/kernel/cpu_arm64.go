//go:build !purego

package kernel

// accelerated tells whether the assembly can run. Every arm64 processor has NEON.
const accelerated = true

// FastInts tells whether the integer product is faster than the float one here.
func FastInts() bool { return false }
