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
	halves    bool     // ends in a max pool, as the link halve is

	once    sync.Once
	filters []kernel.DepthwiseFilter
	finish  kernel.Epilogue
}

// filtersFast tells whether a block can run this convolution as its depthwise part.
func (c *conv) filtersFast() bool {
	return c.isDepthwise() && c.span == [2]int{3, 3} && c.dilation == [2]int{1, 1} && c.pad == [4]int{1, 1, 1, 1} &&
		c.stride[0] == c.stride[1] && c.stride[0] <= 2
}

func (b *block) packFilters() {
	c := b.depthwise
	b.filters, b.finish = make([]kernel.DepthwiseFilter, padded(c.outputs)/lanes), c.epilogue(c.bias, padded(c.outputs))
	taps := make([]float32, len(b.filters[0]))
	for channel := range c.outputs {
		c.weights(taps, channel)
		for i, weight := range taps {
			b.filters[channel/lanes][i][channel%lanes] = weight
		}
	}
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
	if b.halves {
		out.h, out.w, work = out.h/2, out.w/2, 4*work
	}
	return out, work
}

// step is the number of rows of the middle value for each row of output.
func (b *block) step() int {
	if b.halves {
		return 2
	}
	return b.depthwise.stride[0]
}

func (b *block) needsPeak() bool { return b.product != nil && b.product.integer }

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
	step := b.step()
	band = (max(band, 6) + step - 1) / step
	return band, min(band*step+1, in.h), 2 * middle.w * middle.c
}

func (b *block) rows(dst kernel.Panels, from, to int, s *stream) {
	if b.depthwise == nil {
		b.product.rows(dst, from, to, s)
		return
	}
	b.once.Do(b.packFilters)
	r, middle, step := s.runner, b.middle(s.source.extent), b.depthwise.stride[0]
	more := to < s.out.h
	if b.halves {
		from, to = 2*from, 2*to
	}
	// The windows cover these rows of the middle value. Those before first were made for the last band.
	top, bottom := from*step-1, (to-1)*step+2
	first, end := 0, min(bottom, middle.h)
	if from > 0 {
		first = min(bottom-(to-from)*step, middle.h)
	}
	var in operand
	var source kernel.Panels
	if b.product != nil {
		in = b.product.prepare(first, end, s)
	} else {
		source = s.input(first, end)
	}
	pitch, finish := middle.w*lanes, b.finish
	finish.Peak = dst.Peak
	panel := kernel.View((end-first)*middle.w, lanes, kernel.Reuse(&r.panel, (end-first)*pitch))
	rows := kernel.Sized(&r.rows, bottom-top)
	rows[0], rows[len(rows)-1] = kernel.Reuse(&r.zeros, pitch), r.zeros[:pitch]
	for i := range b.filters {
		col, kept := i*lanes, s.kept[2*i*pitch:][:2*pitch]
		if b.product != nil {
			b.product.panel(panel, &in, col, b.product.finish())
		} else {
			panel = source.Panel(col)
		}
		for y := max(top, 0); y < first; y++ {
			rows[y-top] = kept[y&1*pitch:][:pitch]
		}
		for y := first; y < end && (i == 0 || b.product == nil); y++ {
			rows[y-top] = panel.Data[(y-first)*pitch:][:pitch]
		}
		if b.halves {
			b.filterAndHalve(dst, rows, col, r)
		} else {
			b.filters[i].Apply(dst.Panel(col), rows, step, col, &finish)
		}
		for y := max(first, to*step-1); y < end && more; y++ {
			copy(kept[y&1*pitch:], rows[y-top])
		}
	}
}

// filterAndHalve pools each two rows while they are still in the first-level cache.
func (b *block) filterAndHalve(dst kernel.Panels, rows [][]float32, col int, r *Runner) {
	pitch, out := len(rows[0]), dst.Panel(col)
	two, width := kernel.View(2*pitch/lanes, lanes, kernel.Reuse(&r.unpooled, 2*pitch)), pitch/lanes/2
	for y := range dst.Rows / width {
		b.filters[col/lanes].Apply(two, rows[2*y:][:4], 1, col, &b.finish)
		kernel.MaxPool(out.Slice(y*width, (y+1)*width), two.Data, two.Data[pitch:], dst.Peak)
	}
}
