package network

import (
	"sync"

	"facerec/internal/kernel"
)

// block is a convolution, a 3x3 depthwise convolution, or one followed by the other. It works on sixteen
// channels at a time, so that what passes between the two stays in the first-level cache.
type block struct {
	product   *product // may be nil
	depthwise *conv    // may be nil
	filters   func() []kernel.DepthwiseFilter
}

// filtersFast tells whether a block can run this convolution as its depthwise part.
func (c *conv) filtersFast() bool {
	return c.isDepthwise() && c.span == [2]int{3, 3} && c.dilation == [2]int{1, 1} && c.pad == [4]int{1, 1, 1, 1} &&
		c.stride[0] == c.stride[1] && c.stride[0] <= 2
}

func (b *block) setDepthwise(c *conv) {
	b.depthwise = c
	b.filters = sync.OnceValue(func() []kernel.DepthwiseFilter {
		taps, epilogue := c.tapsByPosition(), c.epilogue(c.bias, c.outputs)
		filters := make([]kernel.DepthwiseFilter, padded(c.outputs)/lanes)
		for i := range filters {
			filters[i] = kernel.NewDepthwiseFilter(taps, i*lanes, &epilogue)
		}
		return filters
	})
}

// middle returns the extent of the value between the block's parts.
func (b *block) middle(in extent) extent {
	if p := b.product; p != nil {
		return extent{p.places(0, in.h), p.places(1, in.w), padded(p.outputs)}
	}
	return in
}

func (b *block) shape(in extent) (out extent, work int) {
	out = b.middle(in)
	if b.product != nil {
		work = b.product.depth()
	}
	if d := b.depthwise; d != nil {
		out.h, out.w, work = d.places(0, out.h), d.places(1, out.w), work*d.stride[0]*d.stride[1]+9
	}
	return out, work
}

func (b *block) plan(in extent) (band, inputRows, kept int) {
	middle := b.middle(in)
	band = max(1, bandPixels/middle.w)
	if b.product != nil && b.product.method == unfolded {
		band = middle.h // it has blocks of its own
	}
	if b.depthwise == nil {
		return min(band, middle.h), min(band, in.h), 0
	}
	// Two rows are kept for the next band, which a thin band would spend its time copying.
	step := b.depthwise.stride[0]
	band = (max(band, 4) + step - 1) / step
	return band, min(band*step+1, in.h), 2 * middle.w * middle.c
}

func (b *block) rows(dst kernel.Matrix, from, to int, s *stream) {
	if b.depthwise == nil {
		b.product.rows(dst, from, to, s)
		return
	}
	r, middle, step := s.runner, b.middle(s.source.extent), b.depthwise.stride[0]
	// The rows of the middle value before first were made for the last band.
	first, end := 0, min((to-1)*step+2, middle.h)
	if from > 0 {
		first = min((from-1)*step+2, middle.h)
	}
	var in operand
	if b.product != nil {
		in = b.product.prepare(first, end, s)
	} else {
		in.pixels = s.input(first, end)
	}
	pitch := middle.w * lanes
	panel, zeros := kernel.View((end-first)*middle.w, lanes, grow(&r.panel, (end-first)*pitch)), grow(&r.zeros, pitch)
	filters := b.filters()
	for i := range filters {
		col, kept := i*lanes, s.kept[2*i*pitch:][:2*pitch]
		if b.product != nil {
			b.product.panel(panel, &in, col, kernel.Matrix{})
		} else {
			copyPanel(panel, in.pixels, col)
		}
		row := func(y int) []float32 {
			switch {
			case y < 0 || y >= middle.h:
				return zeros
			case y < first:
				return kept[y&1*pitch:][:pitch]
			}
			return panel.Data[(y-first)*pitch:][:pitch]
		}
		for y := from; y < to; y++ {
			out := dst.Data[(y-from)*s.out.w*dst.Stride+col:]
			filters[i].Row(out, dst.Stride, row(y*step-1), row(y*step), row(y*step+1), step)
		}
		for y := max(first, to*step-1); y < end && to < s.out.h; y++ {
			copy(kept[y&1*pitch:], row(y))
		}
	}
}

func copyPanel(dst, src kernel.Matrix, col int) {
	for i := range dst.Rows {
		values := [lanes]float32(src.Data[i*src.Stride+col:]) // by way of a variable, the copy is inlined
		*(*[lanes]float32)(dst.Data[i*lanes:]) = values
	}
}
