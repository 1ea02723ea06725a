package network

import "facerec/internal/kernel"

// halve is a max pool over squares of two by two pixels.
type halve struct{}

func (halve) shape(in extent) (extent, int) { return extent{in.h / 2, in.w / 2, in.c}, 4 }

func (halve) needsPeak() bool { return false }

func (halve) plan(in extent) (band, inputRows, kept int) {
	band = min(max(2, bandPixels/in.w), in.h/2)
	return band, 2 * band, 0
}

func (halve) rows(dst kernel.Panels, from, to int, s *stream) {
	src, pitch := s.input(2*from, 2*to), s.source.w*lanes
	for col := 0; col < dst.Cols; col += lanes {
		in, out := src.Panel(col).Data, dst.Panel(col)
		for y := range to - from {
			kernel.MaxPool(out.Slice(y*s.out.w, (y+1)*s.out.w), in[2*y*pitch:], in[(2*y+1)*pitch:], dst.Peak)
		}
	}
}

// doubleAndAdd repeats each pixel over a square of two by two, and adds the residual: the step down a
// feature pyramid. It can only start a chain.
type doubleAndAdd struct{}

func (doubleAndAdd) shape(in extent) (extent, int) { return extent{2 * in.h, 2 * in.w, in.c}, 1 }

func (doubleAndAdd) needsPeak() bool { return false }

func (doubleAndAdd) plan(in extent) (band, inputRows, kept int) { return 1, 0, 0 }

func (doubleAndAdd) rows(dst kernel.Panels, y, _ int, s *stream) {
	src, residual := s.source.band(y/2, y/2+1), s.residual.band(y, y+1)
	for col := 0; col < dst.Cols; col += lanes {
		out, fine := dst.Panel(col).Data, residual.Panel(col).Data
		for _, side := range [2]int{0, lanes} {
			everyOther := func(row []float32) kernel.Matrix {
				return kernel.Matrix{Rows: src.Rows, Cols: lanes, Stride: 2 * lanes, Data: row[side:]}
			}
			kernel.Combine(everyOther(out), everyOther(fine), src.Panel(col), kernel.Sum)
		}
		if dst.Peak != nil {
			dst.Peak.Include(kernel.MaxMagnitude(out))
		}
	}
}
