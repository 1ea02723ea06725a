package kernel

import "math"

// vectorStep divides the length of every slice that a vector kernel is given.
// The exported functions deal with what is left over.
const vectorStep = 8

func whole(n int) int { return n &^ (vectorStep - 1) }

// Activation is a function applied to each value.
type Activation uint8

// The activations. PReLU and Clip have settings, so they work only in an Epilogue.
const (
	None    Activation = iota
	ReLU               // max(x, 0)
	PReLU              // x if positive, else Slope·x
	Sigmoid            // 1/(1+exp(-x))
	Tanh               // with an absolute error below 3e-7
	Clip               // x held between Low and High

	exponential // what Exp does
)

var infinity = math.Float32frombits(0x7f800000)

// Activate applies act to x in place. A value's result doesn't depend on its position.
func Activate(x []float32, act Activation) {
	n := whole(len(x))
	activateWhole(x[:n], act)
	if n < len(x) {
		var tail [vectorStep]float32
		copy(tail[:], x[n:])
		activateWhole(tail[:], act)
		copy(x[n:], tail[:])
	}
}

func activateWhole(x []float32, act Activation) {
	switch act {
	case None:
	case ReLU:
		clamp(x, 0, infinity)
	case Sigmoid:
		sigmoid(x)
	case Tanh:
		tanh(x)
	case exponential:
		exp(x)
	default:
		panic("kernel: this activation needs an Epilogue")
	}
}

// Exp replaces each value with its exponential, to a relative error below 4e-7.
// Results are zero below about 1e-38, and infinite above 2.4e38.
func Exp(x []float32) { Activate(x, exponential) }

// Clamp holds each value between low and high. A NaN stays one.
func Clamp(x []float32, low, high float32) {
	n := whole(len(x))
	clamp(x[:n], low, high)
	clampGo(x[n:], low, high)
}

// Dot returns the sum of a[i]·b[i] over the length of a.
func Dot(a, b []float32) float32 {
	n := whole(len(a))
	return dot(a[:n], b[:n]) + dotGo(a[n:], b[n:])
}

// Axpy adds alpha·x to y.
func Axpy(y []float32, alpha float32, x []float32) {
	n := whole(len(x))
	axpy(y[:n], alpha, x[:n])
	axpyGo(y[n:], alpha, x[n:])
}

// Scale multiplies x by alpha.
func Scale(x []float32, alpha float32) {
	n := whole(len(x))
	scale(x[:n], alpha)
	scaleGo(x[n:], alpha)
}

// Sqrt replaces each value with its square root.
func Sqrt(x []float32) {
	n := whole(len(x))
	sqrt(x[:n])
	sqrtGo(x[n:])
}

// MaxMagnitude returns the largest absolute value in x, or NaN if x holds one.
func MaxMagnitude(x []float32) float32 {
	n := whole(len(x))
	return max(maxMagnitude(x[:n]), maxMagnitudeGo(x[n:]))
}

func dotGo(x, y []float32) (sum float32) {
	for i, v := range x {
		sum += v * y[i]
	}
	return sum
}

func axpyGo(y []float32, alpha float32, x []float32) {
	for i, v := range x {
		y[i] += alpha * v
	}
}

func scaleGo(x []float32, alpha float32) {
	for i := range x {
		x[i] *= alpha
	}
}

func clampGo(x []float32, low, high float32) {
	for i, v := range x {
		x[i] = min(max(v, low), high)
	}
}

func sqrtGo(x []float32) {
	for i, v := range x {
		x[i] = float32(math.Sqrt(float64(v)))
	}
}

func maxMagnitudeGo(x []float32) float32 {
	var largest uint32
	for _, v := range x {
		largest = max(largest, math.Float32bits(v)&math.MaxInt32)
	}
	return math.Float32frombits(largest)
}

func expGo(x []float32) {
	for i, v := range x {
		x[i] = expOf(v)
	}
}

func sigmoidGo(x []float32) {
	for i, v := range x {
		x[i] = 1 / (1 + expOf(-v))
	}
}

func tanhGo(x []float32) {
	for i, v := range x {
		x[i] = 1 - 2/(1+expOf(2*v))
	}
}

// expOf splits x into n·ln 2 + r, and returns 2ⁿ times the Taylor series of exp r.
func expOf(x float32) float32 {
	const (
		rounder = 3<<22 + 127 // adding it leaves n+127, the exponent of 2ⁿ, in the low bits
		ln2High = 0.693359375 // has so few bits that n·ln2High is exact
	)
	x = min(max(x, -88), 89)
	rounded := float32(x*math.Log2E + rounder)
	n := rounded - rounder
	r := x - n*ln2High + n*(ln2High-math.Ln2)
	series := 1 + r*(1+r*(1./2+r*(1./6+r*(1./24+r*(1./120+r*(1./720))))))
	return series * math.Float32frombits(math.Float32bits(rounded)<<23)
}
