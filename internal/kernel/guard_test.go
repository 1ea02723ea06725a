//go:build unix

package kernel

import (
	"math"
	"math/rand/v2"
	"os"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

// arena hands out slices that touch an unreadable page, so that a kernel that
// strays past either end crashes the test.
type arena struct {
	*testing.T
	*rand.Rand
	atEnd    bool
	mappings [][]byte
}

// withGuards runs body twice: with the guard page after each slice, then before it.
func withGuards(t *testing.T, seed int, body func(g *arena)) {
	t.Helper()
	for _, atEnd := range []bool{true, false} {
		g := &arena{T: t, Rand: rand.New(rand.NewPCG(uint64(seed), 1)), atEnd: atEnd}
		body(g)
		for _, mapping := range g.mappings {
			if err := unix.Munmap(mapping); err != nil {
				t.Fatal(err)
			}
		}
	}
}

// guarded copies values next to a guard page.
func guarded[T any](g *arena, values []T) []T {
	page, size := os.Getpagesize(), len(values)*int(unsafe.Sizeof(*new(T)))
	inner := roundUp(size+1, page)
	mapping, err := unix.Mmap(-1, 0, inner+2*page, unix.PROT_NONE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err == nil {
		err = unix.Mprotect(mapping[page:page+inner], unix.PROT_READ|unix.PROT_WRITE)
	}
	if err != nil {
		g.Fatal(err)
	}
	g.mappings = append(g.mappings, mapping)
	start := page
	if g.atEnd {
		start += inner - size
	}
	out := unsafe.Slice((*T)(unsafe.Pointer(&mapping[start])), len(values))
	copy(out, values)
	return out
}

// floats returns n guarded values from a normal distribution.
func (g *arena) floats(n int) []float32 {
	values := make([]float32, n)
	for i := range values {
		values[i] = float32(g.NormFloat64())
	}
	return guarded(g, values)
}

// matrix returns a guarded random matrix with gap values between its rows.
func (g *arena) matrix(rows, cols, gap int) Matrix {
	m := Matrix{Rows: rows, Cols: cols, Stride: cols + gap}
	m.Data = g.floats(m.span())
	return m
}

// near fails unless each value is within tolerance·(1+|want|), or both are NaN.
func (g *arena) near(got, want []float32, tolerance float64, what ...any) {
	g.Helper()
	for i, w := range want {
		x, y := float64(got[i]), float64(w)
		if x != y && (!math.IsNaN(x) || !math.IsNaN(y)) && !(math.Abs(x-y) <= tolerance*(1+math.Abs(y)) && !math.IsInf(y, 0)) {
			g.Fatalf("%v: value %d is %v, want %v", what, i, x, y)
		}
	}
}
