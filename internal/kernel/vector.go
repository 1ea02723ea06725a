package kernel

import "math"

// Activation is a function applied to each value.
type Activation uint8

// The activations.
const (
	None  Activation = iota
	ReLU             // max(x, 0)
	PReLU            // x if positive, else slope·x; only in an Epilogue, which has the slopes
	Sigmoid
	Tanh
)

// Activate applies act, which must not be PReLU, to x in place.
func Activate(x []float32, act Activation) {
	for i, v := range x {
		switch act {
		case None:
			return
		case ReLU:
			x[i] = max(v, 0)
		case Sigmoid:
			x[i] = float32(1 / (1 + math.Exp(-float64(v))))
		case Tanh:
			x[i] = float32(math.Tanh(float64(v)))
		default:
			panic("kernel: PReLU needs slopes")
		}
	}
}

// Dot returns the sum of a[i]·b[i].
func Dot(a, b []float32) (sum float32) {
	for i, v := range a {
		sum += v * b[i]
	}
	return sum
}

// Axpy adds alpha·x to y.
func Axpy(y []float32, alpha float32, x []float32) {
	for i, v := range x {
		y[i] += alpha * v
	}
}

// Scale multiplies x by alpha.
func Scale(x []float32, alpha float32) {
	for i := range x {
		x[i] *= alpha
	}
}

// Exp replaces each value with its exponential.
func Exp(x []float32) {
	for i, v := range x {
		x[i] = float32(math.Exp(float64(v)))
	}
}

// Sqrt replaces each value with its square root.
func Sqrt(x []float32) {
	for i, v := range x {
		x[i] = float32(math.Sqrt(float64(v)))
	}
}

// DotBytes sets dst[i] to the dot product of query with row i of rows. The
// length of query is a multiple of 16. Sums wrap around, so the caller keeps
// 128·Σ|query| below 2³¹.
func DotBytes(dst []int32, query []int16, rows []int8) {
	for i := range dst {
		var sum int32
		for k, v := range rows[i*len(query):][:len(query)] {
			sum += int32(v) * int32(query[k])
		}
		dst[i] = sum
	}
}
