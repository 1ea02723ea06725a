package network

import (
	"math"

	"facerec/internal/kernel"
	"facerec/modelfmt"
)

type pool struct {
	window
	mean, countPad bool
	// overhang is further padding at the bottom and right, which a mean never counts.
	overhang [2]int
}

func loadPool(f *modelfmt.Fields) layer {
	p := &pool{window: loadWindow(f, f.List("window", 2, 1, maxSide)), mean: f.Word("op", "max", "mean") == "mean", countPad: f.Int("countPad", 0, 1) == 1}
	if f.Stage.Lists["overhang"] != nil {
		p.overhang = [2]int(f.List("overhang", 2, 0, maxSide))
	}
	return p
}

func (p *pool) size(in []tensor) (extent, int) {
	return extent{p.places(0, in[0].h+p.overhang[0]), p.places(1, in[0].w+p.overhang[1]), in[0].c}, p.span[0] * p.span[1]
}

// halves tells whether a chain can run this pool.
func (p *pool) halves() bool {
	return !p.mean && p.window == window{span: [2]int{2, 2}, stride: [2]int{2, 2}, dilation: [2]int{1, 1}} && p.overhang == [2]int{}
}

func (p *pool) run(dst tensor, in []tensor, _ *Runner) {
	src, op, start := in[0], kernel.Maximum, float32(-math.MaxFloat32)
	if p.mean {
		op, start = kernel.Sum, 0
	}
	for y := range dst.h {
		out := dst.rows(y, y+1)
		fill(out.Data, start)
		p.eachTap(out, src, y, func(_ int, out, pixels kernel.Matrix) { kernel.Combine(out, out, pixels, op) })
		for x := 0; x < dst.w && p.mean; x++ {
			kernel.Scale(out.Row(x), 1/float32(max(1, p.counted(0, y, src.h)*p.counted(1, x, src.w))))
		}
	}
}

// counted returns how many of a window's taps along an axis of n values count towards its mean.
func (p *pool) counted(axis, place, n int) (taps int) {
	for tap := range p.span[axis] {
		if at := p.at(axis, place, tap); at >= 0 && at < n || p.countPad && at < n+p.pad[axis+2] {
			taps++
		}
	}
	return taps
}

// reduce leaves one value along an axis.
type reduce struct {
	op   string
	axis int
}

func (l reduce) size(in []tensor) (extent, int) { return in[0].with(l.axis, 1), in[0].axes()[l.axis] }

func (l reduce) run(dst tensor, in []tensor, _ *Runner) {
	op := "add"
	if l.op == "max" {
		op = "max"
	}
	outer, n, inner := in[0].around(l.axis)
	for o := range outer {
		out, run := dst.data[o*inner:][:inner], in[0].data[o*n*inner:]
		copy(out, run)
		for i := 1; i < n; i++ {
			Combine(op, out, out, run[i*inner:])
		}
	}
	if l.op == "mean" {
		kernel.Scale(dst.data, 1/float32(n))
	}
}

// resize reads the input at place*step + offset, along each of height and width.
type resize struct {
	linear              bool
	scale, step, offset [2]float64
}

func loadResize(f *modelfmt.Fields) layer {
	l := &resize{linear: f.Word("mode", "nearest", "linear") == "linear"}
	for axis, name := range []string{"Y", "X"} {
		l.scale[axis], l.step[axis], l.offset[axis] = f.Float("scale"+name), f.Float("step"+name), f.Float("offset"+name)
		f.Require(l.scale[axis] > 0 && max(l.scale[axis], math.Abs(l.step[axis]), math.Abs(l.offset[axis])) <= maxSide, "its scale is out of range")
	}
	return l
}

func (l *resize) size(in []tensor) (extent, int) {
	scaled := func(axis, n int) int { return int(min(maxValues+1, float64(n)*l.scale[axis]+1e-5)) }
	return extent{scaled(0, in[0].h), scaled(1, in[0].w), in[0].c}, 4
}

// source returns the place before the one that is read, and how far beyond it that is.
func (l *resize) source(axis, place, n int) (int, float32) {
	at := min(max(float64(place)*l.step[axis]+l.offset[axis], 0), float64(n-1))
	return int(at), float32(at - float64(int(at)))
}

// doubles tells whether each pixel becomes a square of two by two.
func (l *resize) doubles() bool {
	return !l.linear && l.scale == [2]float64{2, 2} && l.step == [2]float64{0.5, 0.5} && min(l.offset[0], l.offset[1]) >= 0 && max(l.offset[0], l.offset[1]) < 0.5
}

func (l *resize) run(dst tensor, in []tensor, _ *Runner) {
	src, lastTop := in[0], -1
	for y := range dst.h {
		top, down := l.source(0, y, src.h)
		row := dst.rows(y, y+1)
		if top == lastTop && !l.linear {
			copy(row.Data, dst.rows(y-1, y).Data)
			continue
		}
		lastTop = top
		pixels := src.rows(top, top+1).Data
		for x := range dst.w {
			left, across := l.source(1, x, src.w)
			out := row.Data[x*dst.c:][:dst.c]
			if copy(out, pixels[left*src.c:]); l.linear {
				bottom, right := min(top+1, src.h-1), min(left+1, src.w-1)
				kernel.Scale(out, (1-down)*(1-across))
				kernel.Axpy(out, (1-down)*across, src.pixel(top, right))
				kernel.Axpy(out, down*(1-across), src.pixel(bottom, left))
				kernel.Axpy(out, down*across, src.pixel(bottom, right))
			}
		}
	}
}
