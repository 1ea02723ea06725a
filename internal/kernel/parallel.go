package kernel

import (
	"iter"
	"runtime"
	"sync"
	"sync/atomic"
)

// Parallel calls do(0) to do(n-1) on up to GOMAXPROCS goroutines, the caller's
// among them, and returns when all have. Indices are handed out in order to
// whichever goroutine is free.
func Parallel(n int, do func(i int)) {
	if min(n, runtime.GOMAXPROCS(0)) <= 1 {
		for i := range n {
			do(i)
		}
		return
	}
	Share(n, func(indices iter.Seq[int]) {
		for i := range indices {
			do(i)
		}
	})
}

// Share is Parallel for work that keeps memory of its own on each goroutine: each
// calls work once, and ranges over the indices that fall to it.
func Share(n int, work func(indices iter.Seq[int])) {
	var next atomic.Int64
	indices := func(yield func(int) bool) {
		for i := next.Add(1) - 1; i < int64(n) && yield(int(i)); {
			i = next.Add(1) - 1
		}
	}
	var group sync.WaitGroup
	for range min(n, runtime.GOMAXPROCS(0)) - 1 {
		group.Go(func() { work(indices) })
	}
	work(indices)
	group.Wait()
}

func ceilDiv(n, d int) int { return (n + d - 1) / d }

func roundUp(n, multiple int) int { return ceilDiv(n, multiple) * multiple }
