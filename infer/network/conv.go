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
func (w *window) places(axis, n int) int {
	room := n + w.pad[axis] + w.pad[axis+2] - (w.span[axis]-1)*w.dilation[axis] - 1
	if room < 0 {
		return 0
	}
	return room/w.stride[axis] + 1
}

// at returns where a tap of the window reads the input, for a place in the output.
func (w *window) at(axis, place, tap int) int {
	return place*w.stride[axis] + tap*w.dilation[axis] - w.pad[axis]
}

// pixel returns the channels at a place, or nil where that is outside.
func (t tensor) pixel(y, x int) []float32 {
	if y < 0 || y >= t.h || x < 0 || x >= t.w {
		return nil
	}
	return t.data[(y*t.w+x)*t.c:][:t.c]
}

// conv is a convolution as the file gives it. The planner hands the usual kinds to a block; the methods
// here run any kind.
type conv struct {
	window
	activation
	groups, outputs, groupInputs int
	bias                         []float32
	weights                      func(dst []float32, output int)
	// packed has a matrix for each group. A depthwise layer has taps instead.
	packed func() []*kernel.Packed
	taps   func() kernel.Matrix
}

func loadConv(f *modelfmt.Fields) layer {
	weights := f.Tensor("weights", modelfmt.Any, modelfmt.Any, modelfmt.Any, modelfmt.Any)
	outputs := weights.Shape[0]
	c := &conv{window: loadWindow(f, weights.Shape[1:3]), activation: loadActivation(f, outputs), weights: rowReader(weights),
		groups: f.Int("groups", 1, maxValues), outputs: outputs, groupInputs: weights.Shape[3], bias: f.Optional("bias", outputs)}
	f.Require(outputs%c.groups == 0, "its %d channels do not make %d groups", outputs, c.groups)
	c.taps = sync.OnceValue(c.tapsByPosition)
	c.packed = sync.OnceValue(func() []*kernel.Packed {
		packed, rows := make([]*kernel.Packed, c.groups), outputs/c.groups
		for g := range packed {
			packed[g] = kernel.PackRows(rows, weights.RowLen(), func(dst []float32, i int) { c.weights(dst, g*rows+i) })
		}
		return packed
	})
	return c
}

func (c *conv) isDepthwise() bool { return c.groups == c.outputs && c.groupInputs == 1 }

func (c *conv) isPointwise() bool {
	return c.span == [2]int{1, 1} && c.stride == [2]int{1, 1} && c.pad == [4]int{}
}

// tapsByPosition returns depthwise weights with a row of channels for each position in the window.
func (c *conv) tapsByPosition() kernel.Matrix {
	byChannel := kernel.NewMatrix(c.outputs, c.span[0]*c.span[1])
	for i := range c.outputs {
		c.weights(byChannel.Row(i), i)
	}
	taps := kernel.NewMatrix(byChannel.Cols, c.outputs)
	kernel.Transpose(taps, byChannel)
	return taps
}

func (c *conv) size(in []tensor) (extent, int) {
	out := extent{c.places(0, in[0].h), c.places(1, in[0].w), c.outputs}
	if in[0].c != c.groups*c.groupInputs || len(in) == 2 && in[1].extent != out {
		return extent{}, 0
	}
	return out, c.span[0] * c.span[1] * c.groupInputs
}

func (c *conv) run(dst tensor, in []tensor, r *Runner) {
	if c.isDepthwise() {
		c.depthwise(dst, in[0])
	} else {
		c.multiply(dst, in[0], r)
	}
	if len(in) == 2 {
		kernel.Axpy(dst.data, 1, in[1].data)
	}
	c.apply(dst.data)
}

// patchRows is the number of windows to unfold at once, given their length: enough to repay fetching the
// weights, and otherwise few enough to stay in the second-level cache.
func patchRows(depth int) int {
	const values = 1 << 15
	return max(1, min(52, 64*values/depth), values/depth&^3)
}

func (c *conv) multiply(dst, src tensor, r *Runner) {
	pixels, width := dst.h*dst.w, c.outputs/c.groups
	for g, weights := range c.packed() {
		out := dst.rows(0, dst.h).Columns(g*width, (g+1)*width)
		var epilogue kernel.Epilogue
		if c.bias != nil {
			epilogue.Bias = c.bias[g*width : (g+1)*width]
		}
		if c.isPointwise() {
			kernel.Mul(out, src.rows(0, src.h).Columns(g*c.groupInputs, (g+1)*c.groupInputs), weights, epilogue)
			continue
		}
		for from, size := 0, patchRows(weights.K()); from < pixels; from += size {
			patches := c.unfold(src, from, min(size, pixels-from), g, r)
			kernel.Mul(out.Slice(from, from+patches.Rows), patches, weights, epilogue)
		}
	}
}

// unfold returns a row for each of count output pixels from the first on: one group's channels of its window.
func (c *conv) unfold(src tensor, first, count, group int, r *Runner) kernel.Matrix {
	depth, width := c.span[0]*c.span[1]*c.groupInputs, c.places(1, src.w)
	patches := kernel.View(count, depth, kernel.Reuse(&r.patches, count*depth))
	rest := patches.Data
	for i := first; i < first+count; i++ {
		y, x := i/width, i%width
		for ky := range c.span[0] {
			for kx := range c.span[1] {
				if pixel := src.pixel(c.at(0, y, ky), c.at(1, x, kx)); pixel != nil {
					copy(rest[:c.groupInputs], pixel[group*c.groupInputs:])
				} else {
					clear(rest[:c.groupInputs])
				}
				rest = rest[c.groupInputs:]
			}
		}
	}
	return patches
}

func (c *conv) depthwise(dst, src tensor) {
	taps := c.taps()
	for y := range dst.h {
		out := dst.rows(y, y+1)
		for x := range dst.w {
			clear(out.Row(x)[copy(out.Row(x), c.bias):])
		}
		c.eachTap(out, src, y, func(tap int, sums, pixels kernel.Matrix) {
			kernel.Combine(sums, pixels, kernel.Repeated(taps.Row(tap), sums.Rows), kernel.AddProduct)
		})
	}
}

// eachTap calls do for each position in the window, with the pixels of out, which is row y of the output,
// for which that position is inside src, and with the pixels of src that they find there.
func (w *window) eachTap(out kernel.Matrix, src tensor, y int, do func(tap int, out, pixels kernel.Matrix)) {
	for ky := range w.span[0] {
		sy := w.at(0, y, ky)
		for kx := 0; kx < w.span[1] && sy >= 0 && sy < src.h; kx++ {
			start := w.at(1, 0, kx)
			if from, to := w.inside(start, out.Rows, src.w); from < to {
				do(ky*w.span[1]+kx, out.Slice(from, to), w.stepping(src, sy, start, from, to))
			}
		}
	}
}

// inside returns which of n steps along a row, the first at start, fall within its width.
func (w *window) inside(start, n, width int) (from, to int) {
	step := w.stride[1]
	return max(0, (step-1-start)/step), min(n, (width-start+step-1)/step)
}

// stepping returns the pixels of row y at those steps.
func (w *window) stepping(src tensor, y, start, from, to int) kernel.Matrix {
	step := w.stride[1]
	return kernel.Matrix{Rows: to - from, Cols: src.c, Stride: min(step, src.w) * src.c, Data: src.data[(y*src.w+start+from*step)*src.c:]}
}

// rows returns some of t's rows as a matrix with a row for each pixel.
func (t tensor) rows(from, to int) kernel.Matrix {
	return kernel.View((to-from)*t.w, t.c, t.data[from*t.w*t.c:])
}
