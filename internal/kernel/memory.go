package kernel

import (
	"sync"
	"unsafe"
)

const (
	hugePage  = 2 << 20
	cacheLine = 64
)

// pool is the unused rest of the latest run of huge pages.
var pool struct {
	sync.Mutex
	free []byte
}

// Lasting is make for weights and working memory that live as long as a model.
//
// Touching fresh memory 4 KB at a time costs a short process more than its
// arithmetic does, so these slices share huge pages where the system has them.
// A run of pages is collected once none of its slices is in use.
func Lasting[T float32 | int32 | int16 | int8](n int) []T {
	size := roundUp(n*int(unsafe.Sizeof(T(0))), cacheLine)
	if size <= 0 {
		return make([]T, n)
	}
	pool.Lock()
	defer pool.Unlock()
	if size > len(pool.free) {
		pool.free = hugePages(max(size, 3*hugePage))
	}
	values := unsafe.Slice((*T)(unsafe.Pointer(&pool.free[0])), n)
	pool.free = pool.free[size:]
	return values
}

// Sized gives a scratch buffer n elements, with any contents, and returns it. It allocates only to grow.
func Sized[T any](buffer *[]T, n int) []T {
	if cap(*buffer) < n {
		*buffer = make([]T, n)
	}
	*buffer = (*buffer)[:n]
	return *buffer
}

// Reuse is Sized for working memory that lives as long as a model: it grows into Lasting memory, and never gets shorter.
func Reuse[T float32 | int32 | int16](buffer *[]T, n int) []T {
	if len(*buffer) < n {
		*buffer = Lasting[T](max(n, len(*buffer)*5/4))
	}
	return (*buffer)[:n]
}

func hugePages(size int) []byte {
	memory := make([]byte, size+hugePage)
	memory = memory[-uintptr(unsafe.Pointer(&memory[0]))%hugePage:][:size]
	preferHugePages(memory)
	return memory
}
