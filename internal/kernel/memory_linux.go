package kernel

import "syscall"

// preferHugePages is only advice, which a system without huge pages declines.
func preferHugePages(memory []byte) { _ = syscall.Madvise(memory, syscall.MADV_HUGEPAGE) }
