package network

import (
	"math"
	"slices"

	"facerec/internal/kernel"
	"facerec/modelfmt"
)

// activation ends a conv, dense, affine or binary layer.
type activation struct {
	act       kernel.Activation
	low, high float32   // for clip
	slopes    []float32 // for prelu, by channel
}

func loadActivation(f *modelfmt.Fields, channels int) activation {
	a := activation{low: float32(f.Float("min")), high: float32(f.Float("max"))}
	f.Require(a.low <= a.high, "its min is above its max")
	switch f.Word("activation", "", "relu", "clip", "prelu") {
	case "relu":
		a.act = kernel.ReLU
	case "clip":
		a.act = kernel.Clip
	case "prelu":
		a.act, a.slopes = kernel.PReLU, f.Tensor("slopes", channels).Floats()
	}
	return a
}

// epilogue returns the activation and a bias for a product of this many columns.
func (a activation) epilogue(bias []float32, cols int) kernel.Epilogue {
	return kernel.Epilogue{Bias: widened(bias, cols), Act: a.act, Slope: widened(a.slopes, cols), Low: a.low, High: a.high}
}

// widened returns x with zeros added to make n values.
func widened(x []float32, n int) []float32 {
	return append(slices.Clip(x), make([]float32, n-len(x))...)
}

func (a activation) apply(x []float32) {
	switch a.act {
	case kernel.Clip:
		kernel.Clamp(x, a.low, a.high)
	case kernel.PReLU:
		for pixel := range slices.Chunk(x, len(a.slopes)) {
			for i, v := range pixel {
				pixel[i] = max(v, 0) + a.slopes[i]*min(v, 0)
			}
		}
	default:
		kernel.Activate(x, a.act)
	}
}

// affine scales and shifts each channel.
type affine struct {
	activation
	scale, shift []float32
}

func loadAffine(f *modelfmt.Fields) layer {
	scale := f.Tensor("weights", modelfmt.Any).Floats()
	return &affine{loadActivation(f, len(scale)), scale, f.Tensor("bias", len(scale)).Floats()}
}

func (a *affine) size(in []tensor) (extent, int) {
	if in[0].c != len(a.scale) {
		return extent{}, 0
	}
	return in[0].extent, 1
}

func (a *affine) run(dst tensor, in []tensor, _ *Runner) {
	out := dst.rows(0, dst.h)
	kernel.Combine(out, in[0].rows(0, dst.h), kernel.Repeated(a.scale, out.Rows), kernel.Product)
	kernel.Combine(out, out, kernel.Repeated(a.shift, out.Rows), kernel.Sum)
	a.apply(dst.data)
}

// binary combines two values. An axis of length one is repeated to match the other's.
type binary struct {
	activation
	op string
}

func loadBinary(f *modelfmt.Fields) layer {
	return &binary{loadActivation(f, modelfmt.Any), f.Word("op", "add", "sub", "mul", "div", "max", "min")}
}

func (b *binary) size(in []tensor) (extent, int) {
	out := extent{max(in[0].h, in[1].h), max(in[0].w, in[1].w), max(in[0].c, in[1].c)}
	for _, t := range in {
		for axis, n := range t.axes() {
			if n != 1 && n != out.axes()[axis] {
				return extent{}, 0
			}
		}
	}
	if b.slopes != nil && len(b.slopes) != out.c {
		return extent{}, 0
	}
	return out, 1
}

func (b *binary) run(dst tensor, in []tensor, r *Runner) {
	defer b.apply(dst.data)
	if in[0].extent == in[1].extent {
		Combine(b.op, dst.data, in[0].data, in[1].data)
		return
	}
	spread := r.borrow(dst.c)
	operand := func(t tensor, y, x int) []float32 {
		pixel := t.pixel(min(y, t.h-1), min(x, t.w-1))
		if t.c == dst.c {
			return pixel
		}
		fill(spread, pixel[0])
		return spread
	}
	for y := range dst.h {
		for x := range dst.w {
			Combine(b.op, dst.pixel(y, x), operand(in[0], y, x), operand(in[1], y, x))
		}
	}
}

func fill(x []float32, v float32) {
	for i := range x {
		x[i] = v
	}
}

// Combine applies a binary layer's op to each pair of values. The compiler folds constants with it.
func Combine(op string, dst, a, b []float32) {
	a, b = a[:len(dst)], b[:len(dst)]
	vectors := func(op kernel.Operator) {
		kernel.Combine(kernel.Repeated(dst, 1), kernel.Repeated(a, 1), kernel.Repeated(b, 1), op)
	}
	switch op {
	case "add":
		vectors(kernel.Sum)
	case "sub":
		for i := range dst {
			dst[i] = a[i] - b[i]
		}
	case "mul":
		vectors(kernel.Product)
	case "div":
		for i := range dst {
			dst[i] = a[i] / b[i]
		}
	case "max":
		for i := range dst {
			dst[i] = max(a[i], b[i])
		}
	case "min":
		for i := range dst {
			dst[i] = min(a[i], b[i])
		}
	}
}

// Function returns what a function layer of this name computes, or nil. The compiler folds constants with it.
func Function(name string, parameter float64) func(float64) float64 {
	switch name {
	case "sigmoid":
		return func(x float64) float64 { return 1 / (1 + math.Exp(-x)) }
	case "softplus":
		return func(x float64) float64 { return max(x, 0) + math.Log1p(math.Exp(-math.Abs(x))) }
	case "elu":
		return func(x float64) float64 { return max(x, 0) + parameter*math.Expm1(min(x, 0)) }
	case "pow":
		return func(x float64) float64 { return math.Pow(x, parameter) }
	}
	return map[string]func(float64) float64{"tanh": math.Tanh, "exp": math.Exp, "log": math.Log, "sqrt": math.Sqrt,
		"erf": math.Erf, "abs": math.Abs, "floor": math.Floor, "ceil": math.Ceil}[name]
}

// sameSize is embedded by layers that take any input and keep its extent.
type sameSize struct{}

func (sameSize) size(in []tensor) (extent, int) { return in[0].extent, 16 }

type function struct {
	sameSize
	name string
	of   func(float64) float64
}

func loadFunction(f *modelfmt.Fields) layer {
	name := f.Stage.Words["name"]
	of := Function(name, f.Float("parameter"))
	f.Require(of != nil, "function %q is unknown", name)
	return &function{name: name, of: of}
}

func (f *function) run(dst tensor, in []tensor, _ *Runner) {
	if f.name == "sigmoid" {
		copy(dst.data, in[0].data)
		kernel.Activate(dst.data, kernel.Sigmoid)
		return
	}
	for i, v := range in[0].data {
		dst.data[i] = float32(f.of(float64(v)))
	}
}

// softmax works over each pixel's channels.
type softmax struct{ sameSize }

func (softmax) run(dst tensor, in []tensor, _ *Runner) {
	copy(dst.data, in[0].data)
	for pixel := range slices.Chunk(dst.data, dst.c) {
		peak, sum := slices.Max(pixel), 0.0
		for i, v := range pixel {
			e := math.Exp(float64(v - peak))
			pixel[i], sum = float32(e), sum+e
		}
		kernel.Scale(pixel, float32(1/sum))
	}
}

// lrn is AlexNet's local response normalisation: x / (bias + alpha/span * Σ neighbours²)^beta.
type lrn struct {
	span              int
	alpha, beta, bias float64
}

func (l lrn) size(in []tensor) (extent, int) { return in[0].extent, l.span + 64 }

func (l lrn) run(dst tensor, in []tensor, _ *Runner) {
	for at := 0; at < len(dst.data); at += dst.c {
		pixel := in[0].data[at : at+dst.c]
		for i, v := range pixel {
			near := pixel[max(0, i-(l.span-1)/2):min(dst.c, i+l.span/2+1)]
			dst.data[at+i] = v * float32(math.Pow(l.bias+l.alpha/float64(l.span)*float64(kernel.Dot(near, near)), -l.beta))
		}
	}
}
