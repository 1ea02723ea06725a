package infer

import (
	"math"
	"slices"
	"sync"

	"facerec/internal/kernel"
	"facerec/modelfmt"
)

func init() { loaders["linear"] = loadLinear }

var activations = map[string]kernel.Activation{"": kernel.None, "relu": kernel.ReLU, "sigmoid": kernel.Sigmoid, "tanh": kernel.Tanh}

// linear computes act(W·x + bias): every projection, the stretch, and dense layers.
type linear struct {
	inputs, outputs int
	bias            []float32
	act             kernel.Activation
	weights         func() kernel.Matrix // a row for each output
	packed          func() *kernel.Packed
}

func loadLinear(f *modelfmt.Fields) stage {
	weights := f.Tensor("weights", modelfmt.Any, modelfmt.Any)
	l := &linear{outputs: weights.Shape[0], inputs: weights.Shape[1]}
	l.act = activations[f.Word("activation", "", "relu", "sigmoid", "tanh")]
	l.bias = f.Optional("bias", l.outputs)
	if weights.Type == modelfmt.Int8 {
		f.Require(l.inputs%16 == 0, "8-bit rows must be padded to a multiple of 16")
		l.inputs = f.Int("inputs", max(1, l.inputs-15), l.inputs)
		return &byteLinear{l, weights}
	}
	l.weights = func() kernel.Matrix { return kernel.View(l.outputs, l.inputs, weights.Floats()) }
	l.packed = sync.OnceValue(func() *kernel.Packed { return kernel.PackRows(l.outputs, l.inputs, weights.RowTo) })
	return l
}

func (l *linear) shape(in Shape) (Shape, error) { return vectorShape(in, l.inputs, l.outputs) }

func (l *linear) run(dst, src Batch, _ *Workspace) error {
	kernel.Mul(dst.Matrix(), src.Matrix(), l.packed(), kernel.Epilogue{Bias: l.bias, Act: l.act})
	return nil
}

// fold returns one stage that does the work of two, or nil where there is none that is cheaper.
func fold(first, second stage) stage {
	a, _ := first.(*linear)
	b, _ := second.(*linear)
	if a == nil || b == nil || a.act != kernel.None || a.outputs != b.inputs ||
		int64(a.inputs)*int64(b.outputs) > int64(a.outputs)*int64(a.inputs+b.outputs) {
		return nil
	}
	both := &linear{inputs: a.inputs, outputs: b.outputs, act: b.act, bias: make([]float32, b.outputs)}
	outer := b.weights()
	copy(both.bias, b.bias)
	for i := 0; i < b.outputs && a.bias != nil; i++ {
		both.bias[i] += kernel.Dot(outer.Row(i), a.bias)
	}
	both.weights = func() kernel.Matrix {
		product := kernel.NewMatrix(b.outputs, a.inputs)
		kernel.Mul(product, outer, kernel.Pack(a.weights()), kernel.Epilogue{})
		return product
	}
	both.packed = sync.OnceValue(func() *kernel.Packed { return kernel.PackT(both.weights()) })
	return both
}

// byteLinear is a linear stage with 8-bit weights, read where they lie in the file. A wide projection
// of one picture is bound by memory, so this is four times as fast, and has nothing to pack at start-up.
type byteLinear struct {
	*linear
	bytes *modelfmt.Tensor
}

type byteLinearScratch struct {
	input []int16
	sums  []int32
}

func (l *byteLinear) run(dst, src Batch, w *Workspace) error {
	scratch := stateOf[byteLinearScratch](w, l)
	if scratch.input == nil {
		scratch.input, scratch.sums = make([]int16, l.bytes.RowLen()), make([]int32, l.outputs)
	}
	rows := l.bytes.Int8s()
	for i := range src.N {
		step, out := quantize(scratch.input, src.Row(i)), dst.Row(i)
		kernel.DotBytes(scratch.sums, scratch.input, rows)
		for j, sum := range scratch.sums {
			out[j] = float32(sum) * step * l.bytes.Scale(j)
		}
		if l.bias != nil {
			kernel.Axpy(out, 1, l.bias)
		}
		kernel.Activate(out, l.act)
	}
	return nil
}

// quantize rounds x to multiples of the step that it returns, which is as fine as it can be while
// a sum of products with 8-bit weights still fits 32 bits.
func quantize(dst []int16, x []float32) float32 {
	// By Cauchy-Schwarz, sum |x| is at most sqrt(n)·‖x‖; rounding at most doubles a value.
	total := math.Sqrt(float64(len(x)) * float64(kernel.Dot(x, x)))
	step := float32(max(float64(kernel.MaxMagnitude(x))/math.MaxInt16, total*2*128/math.MaxInt32, 1e-30))
	const rounder = 3 << 22 // adding it leaves the nearest integer in the low bits
	inverse := 1 / step
	dst = slices.Clip(dst[:len(x)])
	for i, v := range x {
		dst[i] = int16(math.Float32bits(v*inverse + rounder))
	}
	return step
}
