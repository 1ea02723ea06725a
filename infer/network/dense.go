package network

import (
	"math"
	"sync"

	"facerec/internal/kernel"
	"facerec/modelfmt"
)

// dense multiplies all of its input's values, as they lie in memory, by a matrix.
type dense struct {
	activation
	inputs, outputs int
	bias            []float32
	weights         *modelfmt.Tensor
	packed          func() *kernel.Packed
}

func loadDense(f *modelfmt.Fields) layer {
	weights := f.Tensor("weights", modelfmt.Any, modelfmt.Any)
	outputs, inputs := weights.Shape[0], weights.Shape[1]
	return &dense{loadActivation(f, outputs), inputs, outputs, f.Optional("bias", outputs), weights,
		sync.OnceValue(func() *kernel.Packed { return kernel.PackRows(outputs, inputs, rowReader(weights)) })}
}

func (d *dense) size(in []tensor) (extent, int) {
	if in[0].len() != d.inputs {
		return extent{}, 0
	}
	return extent{1, 1, d.outputs}, d.inputs
}

func (d *dense) run(dst tensor, in []tensor, r *Runner) {
	if d.weights.Type == modelfmt.Int8 && d.inputs%lanes == 0 {
		d.multiplyBytes(dst.data, in[0].data, r)
	} else {
		kernel.Mul(kernel.View(1, d.outputs, dst.data), kernel.View(1, d.inputs, in[0].data), d.packed(), kernel.Epilogue{Bias: d.bias})
	}
	d.apply(dst.data)
}

// multiplyBytes reads the weights where they lie in the file. Each is used once, so packing gains nothing.
func (d *dense) multiplyBytes(dst, x []float32, r *Runner) {
	const (
		part  = 2048
		limit = math.MaxInt32 / (part * 128) // so that a part's sum fits 32 bits
		rows  = 4
	)
	query, scales := kernel.Reuse(&r.query, len(x)), r.borrow((len(x)+part-1)/part)
	for i := range scales {
		values := x[i*part : min((i+1)*part, len(x))]
		scales[i] = max(kernel.MaxMagnitude(values), 1e-30) / limit
		kernel.Round(query[i*part:][:len(values)], values, 1/scales[i])
	}
	clear(dst)
	weights := d.weights.Int8s()
	for row := 0; row < len(dst); row += rows {
		var sums [rows]int32
		out := dst[row:min(row+rows, len(dst))]
		for i, scale := range scales {
			kernel.DotBytesStrided(sums[:len(out)], query[i*part:min((i+1)*part, len(x))], weights[row*len(x)+i*part:], len(x))
			for j := range out {
				out[j] += scale * float32(sums[j])
			}
		}
	}
	for i := range dst {
		dst[i] *= d.weights.Scale(i)
	}
	kernel.Axpy(dst, 1, d.bias)
}

// rowReader is t.RowTo, faster for the 8-bit weights that make up most of a network.
func rowReader(t *modelfmt.Tensor) func(dst []float32, row int) {
	if t.Type != modelfmt.Int8 {
		return t.RowTo
	}
	return func(dst []float32, row int) { kernel.Widen(dst, t.Int8s()[row*len(dst):], t.Scale(row)) }
}
