package preprocess

import (
	"math"

	"facerec/internal/kernel"
)

// Affine maps the point (x, y) to (m[0]*x + m[1]*y + m[2], m[3]*x + m[4]*y + m[5]).
// Pixel centres have integer coordinates, as in OpenCV.
type Affine [6]float32

// coordinate is one row of an affine map.
type coordinate struct{ perX, perY, origin float64 }

func (c coordinate) at(x, y int) float64 { return c.perX*float64(x) + c.perY*float64(y) + c.origin }

func (c coordinate) mirrored(size int) coordinate {
	return coordinate{-c.perX, -c.perY, float64(size-1) - c.origin}
}

// coarser converts to a grid whose cells are so many pixels wide, and start at the given pixel.
func (c coordinate) coarser(start, by int) coordinate {
	k := float64(by)
	return coordinate{c.perX / k, c.perY / k, (c.origin-float64(start)+0.5)/k - 0.5}
}

// bounds returns the lowest and highest value over a picture of w by h.
func (c coordinate) bounds(w, h int) (low, high float64) {
	x, y := c.perX*float64(w-1), c.perY*float64(h-1)
	return c.origin + min(x, 0) + min(y, 0), c.origin + max(x, 0) + max(y, 0)
}

// source is a plane with the place of each output pixel in it.
type source struct {
	plane
	x, y coordinate
}

// WarpTo fills dst with the frame's values at m(x, y), interpolated bilinearly, and black outside the frame.
// Where m shrinks by two or more, the pixels under dst are averaged first. No others are read.
func (f *Frame) WarpTo(dst Planes, m Affine) { f.warp(dst, m, true) }

// SampleTo is WarpTo without the averaging, for networks that were trained on pictures shrunk that way.
func (f *Frame) SampleTo(dst Planes, m Affine) { f.warp(dst, m, false) }

func (f *Frame) warp(dst Planes, m Affine, average bool) {
	x := coordinate{float64(m[0]), float64(m[1]), float64(m[2])}
	y := coordinate{float64(m[3]), float64(m[4]), float64(m[5])}
	if f.turn.swap {
		x, y = y, x
	}
	if f.turn.mirrorX {
		x = x.mirrored(f.w)
	}
	if f.turn.mirrorY {
		y = y.mirrored(f.h)
	}
	left, right := x.bounds(dst.W, dst.H)
	top, bottom := y.bounds(dst.W, dst.H)
	const far = 1 << 24
	// NaN fails this test too.
	if touches := right > -1 && bottom > -1 && left < float64(f.w) && top < float64(f.h) && right-left < far && bottom-top < far; !touches || dst.W == 0 {
		clear(dst.Data[:dst.C*dst.H*dst.W])
		return
	}
	overhangs := left < 0 || top < 0 || right > float64(f.w-1) || bottom > float64(f.h-1)

	s := samplers.Get().(*sampler)
	defer samplers.Put(s)
	var all [3]source
	sources := all[:f.planesFor(dst.C)]
	for c := range sources {
		p := f.planes[c]
		sources[c] = source{p, x.coarser(0, p.subX), y.coarser(0, p.subY)}
		if average {
			s.shrink(c, &sources[c], dst.W, dst.H)
		}
		kernel.Sized(&s.rows[c], dst.W)
	}
	for row := range dst.H {
		for c := range sources {
			sources[c].interpolate(s.rows[c], row)
		}
		f.convert(dst, row, &s.rows)
		if overhangs {
			f.fadeOutside(dst, row, x, y)
		}
	}
}

// shrink replaces a source that bilinear sampling would alias with block averages of the part in use.
func (s *sampler) shrink(c int, src *source, w, h int) {
	block := func(c coordinate, size int) (span, int) {
		by := min(max(int(math.Hypot(c.perX, c.perY)+1e-3), 1), size)
		low, high := c.bounds(w, h)
		first := min(max(int(low)-by, 0), size-1) / by
		end := ceilDiv(min(max(int(high)+2*by, 1), size), by)
		return span{float64(first * by), float64(by), end - first}, by
	}
	across, byX := block(src.x, src.w)
	down, byY := block(src.y, src.h)
	if byX == 1 && byY == 1 {
		return
	}
	s.plan(c, &src.plane, across, down)
	kernel.Sized(&s.shrunk[c], across.n*down.n)
	for y := range down.n {
		s.resizeRow(c, &src.plane, y)
		kernel.RoundToBytes(s.shrunk[c][y*across.n:][:across.n], s.rows[c])
	}
	*src = source{
		newPlane(s.shrunk[c], across.n, 1, across.n, down.n, 1, 1),
		src.x.coarser(int(across.start), byX), src.y.coarser(int(down.start), byY),
	}
}

func (s *source) interpolate(dst []float32, row int) {
	p := kernel.BytePlane{Pix: s.pix, W: s.w, H: s.h, Stride: s.stride, Step: s.step}
	p.Interpolate(dst, float32(s.x.at(0, row)), float32(s.y.at(0, row)), float32(s.x.perX), float32(s.y.perX))
}

// fadeOutside scales a row by the share of each pixel's bilinear weights that lies inside the frame.
func (f *Frame) fadeOutside(dst Planes, row int, x, y coordinate) {
	lastX, lastY := float64(f.w-1), float64(f.h-1)
	for i := range dst.W {
		u, v := x.at(i, row), y.at(i, row)
		if u >= 0 && v >= 0 && u <= lastX && v <= lastY {
			continue
		}
		var share float32
		if u > -1 && v > -1 && u < lastX+1 && v < lastY+1 {
			share = float32(min(u+1, lastX+1-u, 1) * min(v+1, lastY+1-v, 1))
		}
		for c := range dst.C {
			dst.Data[(c*dst.H+row)*dst.W+i] *= share
		}
	}
}
