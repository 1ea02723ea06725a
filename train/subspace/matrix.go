package subspace

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"

	"facerec/internal/kernel"
	"facerec/train/fit"
)

// product returns a·b.
func product(a, b fit.Matrix) fit.Matrix {
	dst := kernel.NewMatrix(a.Rows, b.Cols)
	kernel.Gemm(dst, 1, a, false, b, false, 0)
	return dst
}

// productT returns a·bᵀ.
func productT(a, b fit.Matrix) fit.Matrix {
	dst := kernel.NewMatrix(a.Rows, b.Rows)
	kernel.Gemm(dst, 1, a, false, b, true, 0)
	return dst
}

func transposed(a fit.Matrix) fit.Matrix {
	dst := kernel.NewMatrix(a.Cols, a.Rows)
	kernel.Transpose(dst, a)
	return dst
}

// widened returns the mean of a square matrix and its transpose, in float64.
func widened(s fit.Matrix) *mat.SymDense {
	wide := mat.NewSymDense(s.Rows, nil)
	for i := range s.Rows {
		for j := i; j < s.Rows; j++ {
			wide.SetSym(i, j, (float64(s.Row(i)[j])+float64(s.Row(j)[i]))/2)
		}
	}
	return wide
}

func gaussian(random *rand.Rand, rows, cols int, deviation float64) fit.Matrix {
	m := kernel.NewMatrix(rows, cols)
	for i := range m.Data {
		m.Data[i] = float32(random.NormFloat64() * deviation)
	}
	return m
}

// normalize scales x to unit length, unless it is zero, and returns the length that it had.
func normalize(x []float32) float64 {
	var sum float64
	for _, v := range x {
		sum += float64(v) * float64(v)
	}
	length := math.Sqrt(sum)
	if length > 1e-37 {
		kernel.Scale(x, float32(1/length))
	}
	return length
}

// difference sets dst = a - b.
func difference(dst, a, b []float32) {
	copy(dst, a)
	kernel.Axpy(dst, -1, b)
}
