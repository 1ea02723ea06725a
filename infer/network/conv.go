package network

import (
	"sync"

	"facerec/internal/kernel"
	"facerec/modelfmt"
)

// window is the geometry that convolution and pooling share. Each pair is vertical, then horizontal.
type window struct {
	span, stride, dilation [2]int
	pad                    [4]int // top, left, bottom, right
}

func loadWindow(f *modelfmt.Fields, span []int) window {
	f.Require(max(span[0], span[1]) <= maxSide, "its window is too large")
	return window{[2]int(span), [2]int(f.List("stride", 2, 1, maxSide)), [2]int(f.List("dilation", 2, 1, maxSide)), [4]int(f.List("pad", 4, 0, maxSide))}
}

// places returns how often the window fits along an axis of n values.
func (w window) places(axis, n int) int {
	room := n + w.pad[axis] + w.pad[axis+2] - (w.span[axis]-1)*w.dilation[axis] - 1
	if room < 0 {
		return 0
	}
	return room/w.stride[axis] + 1
}

// at returns where a tap of the window reads the input, for a place in the output.
func (w window) at(axis, place, tap int) int {
	return place*w.stride[axis] + tap*w.dilation[axis] - w.pad[axis]
}

// pixel returns the channels at a place, or nil where that is outside.
func (t tensor) pixel(y, x int) []float32 {
	if y < 0 || y >= t.h || x < 0 || x >= t.w {
		return nil
	}
	return t.data[(y*t.w+x)*t.c:][:t.c]
}

type conv struct {
	window
	activation
	groups, outputs, groupInputs int
	bias                         []float32
	// packed has a matrix for each group. A depthwise layer has taps instead: a row of channels for each.
	packed func() []*kernel.Packed
	taps   func() []float32
}

func loadConv(f *modelfmt.Fields) layer {
	weights := f.Tensor("weights", modelfmt.Any, modelfmt.Any, modelfmt.Any, modelfmt.Any)
	outputs := weights.Shape[0]
	c := &conv{window: loadWindow(f, weights.Shape[1:3]), activation: loadActivation(f, outputs),
		groups: f.Int("groups", 1, maxValues), outputs: outputs, groupInputs: weights.Shape[3], bias: f.Optional("bias", outputs)}
	f.Require(outputs%c.groups == 0, "its %d channels do not make %d groups", outputs, c.groups)
	if c.groups == outputs && c.groupInputs == 1 {
		c.taps = sync.OnceValue(func() []float32 {
			taps := kernel.NewMatrix(weights.RowLen(), outputs)
			kernel.Transpose(taps, kernel.View(outputs, weights.RowLen(), weights.Floats()))
			return taps.Data
		})
		return c
	}
	c.packed = sync.OnceValue(func() []*kernel.Packed {
		packed, rows := make([]*kernel.Packed, c.groups), outputs/c.groups
		for g := range packed {
			packed[g] = kernel.PackRows(rows, weights.RowLen(), func(dst []float32, i int) { weights.RowTo(dst, g*rows+i) })
		}
		return packed
	})
	return c
}

func (c *conv) size(in []tensor) (extent, int) {
	out := extent{c.places(0, in[0].h), c.places(1, in[0].w), c.outputs}
	if in[0].c != c.groups*c.groupInputs || len(in) == 2 && in[1].extent != out {
		return extent{}, 0
	}
	return out, c.span[0] * c.span[1] * c.groupInputs
}

func (c *conv) run(dst tensor, in []tensor, r *Runner) {
	if c.taps != nil {
		c.depthwise(dst, in[0])
	} else {
		c.multiply(dst, in[0], r)
	}
	if len(in) == 2 {
		kernel.Axpy(dst.data, 1, in[1].data)
	}
	c.apply(dst.data)
}

// patchValues is the size of a block of unfolded windows, which stays in the second-level cache.
const patchValues = 1 << 15

func (c *conv) multiply(dst, src tensor, r *Runner) {
	pixels, width := dst.h*dst.w, c.outputs/c.groups
	pointwise := c.span == [2]int{1, 1} && c.stride == [2]int{1, 1} && c.pad == [4]int{}
	for g, weights := range c.packed() {
		out := kernel.View(pixels, dst.c, dst.data).Columns(g*width, (g+1)*width)
		var epilogue kernel.Epilogue
		if c.bias != nil {
			epilogue.Bias = c.bias[g*width : (g+1)*width]
		}
		if pointwise {
			kernel.Mul(out, kernel.View(pixels, src.c, src.data).Columns(g*c.groupInputs, (g+1)*c.groupInputs), weights, epilogue)
			continue
		}
		block := max(1, min(24, 64*patchValues/weights.K()), patchValues/weights.K())
		for from := 0; from < pixels; from += block {
			rows := min(block, pixels-from)
			patches := kernel.View(rows, weights.K(), r.borrow(rows*weights.K()))
			for i := range rows {
				c.unfold(patches.Row(i), src, (from+i)/dst.w, (from+i)%dst.w, g)
			}
			kernel.Mul(out.Slice(from, from+rows), patches, weights, epilogue)
		}
	}
}

// unfold copies one group's channels of the window for an output pixel into a row.
func (c *conv) unfold(row []float32, src tensor, y, x, group int) {
	for ky := range c.span[0] {
		for kx := range c.span[1] {
			if pixel := src.pixel(c.at(0, y, ky), c.at(1, x, kx)); pixel != nil {
				copy(row[:c.groupInputs], pixel[group*c.groupInputs:])
			} else {
				clear(row[:c.groupInputs])
			}
			row = row[c.groupInputs:]
		}
	}
}

func (c *conv) depthwise(dst, src tensor) {
	taps := c.taps()
	for y := range dst.h {
		for x := range dst.w {
			out := dst.pixel(y, x)
			clear(out[copy(out, c.bias):])
			for ky := range c.span[0] {
				for kx := range c.span[1] {
					pixel := src.pixel(c.at(0, y, ky), c.at(1, x, kx))
					weights, sums := taps[(ky*c.span[1]+kx)*dst.c:][:len(pixel)], out[:len(pixel)]
					for i, v := range pixel {
						sums[i] += v * weights[i]
					}
				}
			}
		}
	}
}

// dense multiplies all of its input's values, as they lie in memory, by a matrix.
type dense struct {
	activation
	inputs, outputs int
	bias            []float32
	packed          func() *kernel.Packed
}

func loadDense(f *modelfmt.Fields) layer {
	weights := f.Tensor("weights", modelfmt.Any, modelfmt.Any)
	outputs, inputs := weights.Shape[0], weights.Shape[1]
	return &dense{loadActivation(f, outputs), inputs, outputs, f.Optional("bias", outputs),
		sync.OnceValue(func() *kernel.Packed { return kernel.PackRows(outputs, inputs, weights.RowTo) })}
}

func (d *dense) size(in []tensor) (extent, int) {
	if in[0].len() != d.inputs {
		return extent{}, 0
	}
	return extent{1, 1, d.outputs}, d.inputs
}

func (d *dense) run(dst tensor, in []tensor, _ *Runner) {
	kernel.Mul(kernel.View(1, d.outputs, dst.data), kernel.View(1, d.inputs, in[0].data), d.packed(), kernel.Epilogue{Bias: d.bias})
	d.apply(dst.data)
}
