package preprocess

import (
	"image"
	"math"
	"sync"

	"facerec/internal/kernel"
)

// ResizeTo resamples the whole frame to dst's size: by area when shrinking, bilinearly when enlarging.
func (f *Frame) ResizeTo(dst Planes) {
	w, h := f.Size()
	f.ResizeRegionTo(dst, dst.W, dst.H, image.Rect(0, 0, w, h))
}

// ResizeRegionTo resamples a region of the upright frame into dst's top-left w by h, and zeroes the rest.
// Whatever part of the region lies outside the frame is black.
func (f *Frame) ResizeRegionTo(dst Planes, w, h int, region image.Rectangle) {
	frameW, frameH := f.Size()
	if region.Empty() || w <= 0 || h <= 0 {
		clear(dst.Data[:dst.C*dst.H*dst.W])
		return
	}
	s := samplers.Get().(*sampler)
	defer samplers.Put(s)
	across := span{float64(region.Min.X), float64(region.Dx()) / float64(w), w}
	down := span{float64(region.Min.Y), float64(region.Dy()) / float64(h), h}
	if f.turn.swap {
		sideways := Planes{dst.C, w, h, kernel.Sized(&s.turned, dst.C*w*h)}
		s.resize(f, sideways, down, across)
		transpose(dst, sideways)
	} else {
		s.resize(f, dst, across, down)
	}
	left, right := across.inside(frameW)
	top, bottom := down.inside(frameH)
	for c := range dst.C {
		for y := range dst.H {
			row := dst.row(c, y, dst.W)
			if y < top || y >= bottom {
				clear(row)
				continue
			}
			clear(row[:left])
			clear(row[right:])
		}
	}
}

func transpose(dst, src Planes) {
	for c := range src.C {
		from := src.Plane(c)
		for y := range src.W {
			row := dst.row(c, y, src.H)
			for x := range row {
				row[x] = from[x*src.W+y]
			}
		}
	}
}

// span is n cells along an axis, of which cell i covers start+i*step to start+(i+1)*step.
// The step is negative where the axis is mirrored.
type span struct {
	start, step float64
	n           int
}

func (s span) mirrored(size int) span { return span{float64(size) - s.start, -s.step, s.n} }

func (s span) subsampled(by int) span { return span{s.start / float64(by), s.step / float64(by), s.n} }

// inside returns the range of cells whose centres lie between 0 and size.
func (s span) inside(size int) (first, end int) {
	cell := func(at float64) int { return int(min(max(math.Ceil((at-s.start)/s.step-0.5), 0), float64(s.n))) }
	return cell(0), cell(float64(size))
}

// filter holds the weights that resample one axis. Cell i blends the counts[i] samples from starts[i].
type filter struct {
	span           span
	size, step     int
	starts, counts []int32
	weights        []float32 // taps to a cell, padded with zeros
	taps           int
	first, end     int  // the samples read
	identity       bool // each cell is the next sample
	columns        kernel.ColumnFilter
}

// plan computes the weights for an axis of size samples that lie step apart, unless it has them already.
// Starts count from first, and are in units of which a sample takes step.
func (f *filter) plan(s span, size, step int) {
	if f.span == s && f.size == size && f.step == step {
		return
	}
	f.span, f.size, f.step = s, size, step
	// Places and weights are multiples of 1/one, and weights sum to 1, so a flat area stays exactly flat.
	const one = 1 << 16
	// A box one sample wide makes bilinear interpolation, so enlarging needs no code of its own.
	half, limit := max(math.Abs(s.step), 1)/2, int64(size)*one
	box := func(i int) (from, to int64) {
		centre := s.start + (float64(i)+0.5)*s.step
		from, to = int64((centre-half)*one+0.5), int64((centre+half)*one+0.5)
		return min(max(from, 0), limit-one), max(min(to, limit), one)
	}
	kernel.Sized(&f.starts, s.n)
	kernel.Sized(&f.counts, s.n)
	f.first, f.end, f.taps = size, 0, 0
	for i := range s.n {
		from, to := box(i)
		first, end := int(from/one), int((to+one-1)/one)
		f.starts[i], f.counts[i] = int32(first), int32(end-first)
		f.first, f.end, f.taps = min(f.first, first), max(f.end, end), max(f.taps, end-first)
	}
	f.identity = f.taps == 1 && step == 1 && s.step == 1 && f.end-f.first == s.n
	f.taps = ceilDiv((f.taps-1)*step+1, kernel.TapGroup) * kernel.TapGroup
	kernel.Sized(&f.weights, s.n*f.taps)
	clear(f.weights)
	for i := range s.n {
		from, to := box(i)
		scale, given := one/float64(to-from), int32(0)
		for k := range int(f.counts[i]) {
			edge := min(int64(int(f.starts[i])+k+1)*one, to)
			upToEdge := int32(float64(edge-from)*scale + 0.5)
			f.weights[i*f.taps+k*step], given = float32(upToEdge-given)/one, upToEdge
		}
		f.starts[i] = (f.starts[i] - int32(f.first)) * int32(step)
	}
	f.columns = kernel.NewColumnFilter(f.starts, f.weights, f.taps)
}

// sampler is the scratch memory of one resize or warp.
type sampler struct {
	across, down [2]filter // for whole and for subsampled planes
	blended      []float32
	rows         [3][]float32
	turned       []float32
	shrunk       [3][]byte
}

var samplers = sync.Pool{New: func() any { return new(sampler) }}

// resize fills the top left of dst from spans along the frame's stored axes.
func (s *sampler) resize(f *Frame, dst Planes, across, down span) {
	if f.turn.mirrorX {
		across = across.mirrored(f.w)
	}
	if f.turn.mirrorY {
		down = down.mirrored(f.h)
	}
	planes := f.planes[:f.planesFor(dst.C)]
	for c := range planes {
		p := &planes[c]
		s.plan(c, p, across.subsampled(p.subX), down.subsampled(p.subY))
	}
	for y := range down.n {
		for c := range planes {
			s.resizeRow(c, &planes[c], y)
		}
		f.convert(dst, y, &s.rows)
	}
}

func (s *sampler) filters(p *plane) (across, down *filter) {
	if p.subX*p.subY > 1 {
		return &s.across[1], &s.down[1]
	}
	return &s.across[0], &s.down[0]
}

func (s *sampler) plan(c int, p *plane, across, down span) {
	columns, rows := s.filters(p)
	columns.plan(across, p.w, p.step)
	rows.plan(down, p.h, 1)
	kernel.Sized(&s.rows[c], across.n)
}

// resizeRow computes output row y of a planned plane, into s.rows[c].
func (s *sampler) resizeRow(c int, p *plane, y int) {
	across, down := s.filters(p)
	src := p.pix[(down.first+int(down.starts[y]))*p.stride+across.first*p.step:]
	weights := down.weights[y*down.taps:][:down.counts[y]]
	if across.identity {
		kernel.BlendRows(s.rows[c], src, p.stride, weights)
		return
	}
	n := (across.end-across.first-1)*p.step + 1
	kernel.Sized(&s.blended, n+across.taps) // Padding taps read past n, with a weight of zero.
	kernel.BlendRows(s.blended[:n], src, p.stride, weights)
	across.columns.Apply(s.rows[c], s.blended)
}
