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

func (p *pool) run(dst tensor, in []tensor, _ *Runner) {
	src, op, start := in[0], "max", float32(-math.MaxFloat32)
	if p.mean {
		op, start = "add", 0
	}
	for y := range dst.h {
		for x := range dst.w {
			out, counted := dst.pixel(y, x), 0
			fill(out, start)
			for ky := range p.span[0] {
				for kx := range p.span[1] {
					sy, sx := p.at(0, y, ky), p.at(1, x, kx)
					pixel := src.pixel(sy, sx)
					if pixel != nil {
						Combine(op, out, out, pixel)
					}
					if pixel != nil || p.countPad && sy < src.h+p.pad[2] && sx < src.w+p.pad[3] {
						counted++
					}
				}
			}
			if p.mean {
				kernel.Scale(out, 1/float32(max(1, counted)))
			}
		}
	}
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
	whole, part := math.Modf(min(max(float64(place)*l.step[axis]+l.offset[axis], 0), float64(n-1)))
	return int(whole), float32(part)
}

func (l *resize) run(dst tensor, in []tensor, _ *Runner) {
	src := in[0]
	for y := range dst.h {
		top, down := l.source(0, y, src.h)
		for x := range dst.w {
			left, across := l.source(1, x, src.w)
			out := dst.pixel(y, x)
			if copy(out, src.pixel(top, left)); l.linear {
				bottom, right := min(top+1, src.h-1), min(left+1, src.w-1)
				kernel.Scale(out, (1-down)*(1-across))
				kernel.Axpy(out, (1-down)*across, src.pixel(top, right))
				kernel.Axpy(out, down*(1-across), src.pixel(bottom, left))
				kernel.Axpy(out, down*across, src.pixel(bottom, right))
			}
		}
	}
}
