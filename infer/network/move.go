package network

import (
	"slices"

	"facerec/modelfmt"
)

type concat struct{ axis int }

func (l concat) size(in []tensor) (extent, int) {
	total := 0
	for _, t := range in {
		if total += t.axes()[l.axis]; total > maxValues || t.with(l.axis, 1) != in[0].with(l.axis, 1) {
			return extent{}, 0
		}
	}
	return in[0].with(l.axis, total), 1
}

func (l concat) run(dst tensor, in []tensor, _ *Runner) {
	outer, _, inner := dst.around(l.axis)
	rest := dst.data
	for o := range outer {
		for _, t := range in {
			n := t.axes()[l.axis] * inner
			rest = rest[copy(rest, t.data[o*n:(o+1)*n]):]
		}
	}
}

// take keeps the listed places along an axis.
type take struct {
	axis   int
	places []int
}

func (l take) size(in []tensor) (extent, int) {
	if len(l.places) == 0 || slices.Max(l.places) >= in[0].axes()[l.axis] {
		return extent{}, 0
	}
	return in[0].with(l.axis, len(l.places)), 1
}

func (l take) run(dst tensor, in []tensor, _ *Runner) {
	_, n, inner := in[0].around(l.axis)
	Take(dst.data, in[0].data, n, inner, l.places)
}

// Take fills dst from runs of n steps of inner values each, keeping the listed steps of every run.
func Take(dst, src []float32, n, inner int, places []int) {
	for ; len(dst) > 0; src = src[n*inner:] {
		for _, place := range places {
			dst = dst[copy(dst, src[place*inner:(place+1)*inner]):]
		}
	}
}

type pad struct {
	axis, before, after int
	value               float32
}

func (l pad) size(in []tensor) (extent, int) {
	return in[0].with(l.axis, l.before+in[0].axes()[l.axis]+l.after), 1
}

func (l pad) run(dst tensor, in []tensor, _ *Runner) {
	fill(dst.data, l.value)
	outer, n, inner := in[0].around(l.axis)
	for o := range outer {
		copy(dst.data[(o*(l.before+n+l.after)+l.before)*inner:], in[0].data[o*n*inner:(o+1)*n*inner])
	}
}

type reshape struct{ to extent }

func loadReshape(f *modelfmt.Fields) layer {
	shape := f.List("shape", 3, 1, maxValues)
	return reshape{extent{shape[0], shape[1], shape[2]}}
}

func (l reshape) size(in []tensor) (extent, int) {
	if in[0].len() != l.to.len() {
		return extent{}, 0
	}
	return l.to, 1
}

func (reshape) run(dst tensor, in []tensor, _ *Runner) { copy(dst.data, in[0].data) }

// transpose reads its input as an array of any shape, and writes it with the axes in another order.
type transpose struct {
	shape, strides []int // of the output, and through the input
	count          float64
}

func loadTranspose(f *modelfmt.Fields) layer {
	shape := f.List("shape", modelfmt.Any, 2, maxValues)
	f.Require(len(shape) > 0 && len(shape) <= 8, "it has %d axes", len(shape))
	axes := f.List("axes", len(shape), 0, len(shape)-1)
	f.Require(len(slices.Compact(slices.Sorted(slices.Values(axes)))) == len(axes), "it repeats an axis")
	l, strides := &transpose{count: 1}, Strides(shape)
	for _, axis := range axes {
		l.shape, l.strides, l.count = append(l.shape, shape[axis]), append(l.strides, strides[axis]), l.count*float64(shape[axis])
	}
	return l
}

func (l *transpose) size(in []tensor) (extent, int) {
	if float64(in[0].len()) != l.count {
		return extent{}, 0
	}
	return extent{1, 1, in[0].len()}, 4
}

func (l *transpose) run(dst tensor, in []tensor, _ *Runner) {
	CopyStrided(dst.data, in[0].data, l.shape, l.strides)
}

// Strides returns the distance between neighbours along each axis of a row-major array.
func Strides(shape []int) []int {
	strides, n := make([]int, len(shape)), 1
	for axis, size := range slices.Backward(shape) {
		strides[axis], n = n, n*size
	}
	return strides
}

// CopyStrided fills dst, a row-major array of the given shape, stepping through src by strides.
func CopyStrided(dst, src []float32, shape, strides []int) {
	switch {
	case len(dst) == 0:
	case len(shape) == 0:
		dst[0] = src[0]
	case len(shape) == 1:
		for i := range dst {
			dst[i] = src[i*strides[0]]
		}
	default:
		n := len(dst) / shape[0]
		for i := range shape[0] {
			CopyStrided(dst[i*n:(i+1)*n], src[i*strides[0]:], shape[1:], strides[1:])
		}
	}
}

type constant struct{ values *modelfmt.Tensor }

func (l constant) size([]tensor) (extent, int) {
	return extent{l.values.Shape[0], l.values.Shape[1], l.values.Shape[2]}, 1
}

func (l constant) run(dst tensor, _ []tensor, _ *Runner) {
	for y := range dst.h {
		l.values.RowTo(dst.data[y*dst.w*dst.c:][:dst.w*dst.c], y)
	}
}
