//go:build !purego

package kernel

import "golang.org/x/sys/cpu"

// accelerated tells whether the assembly can run.
var accelerated = cpu.X86.HasAVX2 && cpu.X86.HasFMA

// FastInts tells whether the integer product is faster than the float one here.
func FastInts() bool { return accelerated }
