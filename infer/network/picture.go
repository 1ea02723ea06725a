package network

import "facerec/internal/kernel"

// picture turns the caller's planes into the network's first value: channels last, in its order and scale.
type picture struct {
	bgr          bool
	scale, shift []float32
}

func (*picture) size(in []tensor) (extent, int) { return in[0].extent, 1 }

func (p *picture) run(dst tensor, in []tensor, _ *Runner) { p.interleave(dst.data, in[0], 0) }

// interleave fills dst with the pixels from the first on.
func (p *picture) interleave(dst []float32, planes tensor, first int) {
	plane := func(c int) []float32 {
		if p.bgr {
			c = planes.c - 1 - c
		}
		return planes.data[c*planes.h*planes.w+first:][:len(dst)/planes.c]
	}
	if planes.c == 3 {
		kernel.Interleave(dst, [3][]float32{plane(0), plane(1), plane(2)}, (*[3]float32)(p.scale), (*[3]float32)(p.shift))
		return
	}
	for c := range planes.c {
		for i, v := range plane(c) {
			dst[i*planes.c+c] = v*p.scale[c] + p.shift[c]
		}
	}
}
