package network

import "facerec/internal/kernel"

const (
	lanes = kernel.PanelCols

	// bandPixels is about how many pixels a link works on at once: few enough that a panel of them stays
	// in the first-level cache, and enough to repay fetching the weights.
	bandPixels = 224
	maxLinks   = 12
)

// padded rounds a number of channels up to whole panels.
func padded(channels int) int { return (channels + lanes - 1) / lanes * lanes }

// A link is a layer that can make its output a band of rows at a time, from top to bottom.
// Its output has padded channels.
type link interface {
	// shape returns the output's extent, and the work for each of its values.
	shape(in extent) (out extent, work int)
	// plan returns the most rows to make at once, the most input rows that those need, and the number of
	// values to keep from band to band.
	plan(in extent) (band, inputRows, kept int)
	// rows fills dst with the output's rows from one up to another.
	rows(dst kernel.Matrix, from, to int, s *stream)
}

// chain is a series of links, each the only reader of the one before. The last pulls rows through the
// others, so the values between them are never whole, and stay in cache.
type chain struct {
	links []link
	// residuals gives the place among the step's inputs of what each link adds to its output, or 0.
	residuals []int
}

func (c *chain) size(in []tensor) (extent, int) {
	out, total := in[0].extent, 0.0
	for _, l := range c.links {
		var work int
		if out, work = l.shape(out); !out.valid() {
			return extent{}, 0
		}
		total += float64(out.len()) * float64(work)
	}
	return out, int(min(total/float64(out.len()), maxValues))
}

// scratch returns the number of values that run borrows.
func (c *chain) scratch(in extent) (values float64) {
	for i, l := range c.links {
		_, inputRows, kept := l.plan(in)
		if values += float64(kept); i > 0 {
			values += float64(inputRows * in.w * in.c)
		}
		in, _ = l.shape(in)
	}
	return values
}

func (c *chain) run(dst tensor, in []tensor, r *Runner) {
	spare := r.borrow(int(c.scratch(in[0].extent)))
	take := func(n int) (part []float32) {
		part, spare = spare[:n], spare[n:]
		return part
	}
	var last *stream
	source := in[0]
	for i, l := range c.links {
		band, inputRows, kept := l.plan(source.extent)
		if i > 0 {
			source.data = take(inputRows * source.w * source.c)
		}
		s := &r.streams[i]
		*s = stream{link: l, runner: r, upstream: last, source: source, band: band, kept: take(kept)}
		if c.residuals[i] > 0 {
			s.residual = in[c.residuals[i]]
		}
		s.out, _ = l.shape(source.extent)
		last, source.extent = s, s.out
	}
	last.produce(dst.data, 0, dst.h)
}

// stream is a link at work.
type stream struct {
	link
	runner   *Runner
	upstream *stream
	source   tensor // the whole input or, with an upstream, room for a band of it
	residual tensor
	out      extent
	band     int
	kept     []float32
}

// produce fills dst with rows of the output, in bands of even size. Calls carry on where the last ended.
func (s *stream) produce(dst []float32, from, to int) {
	for bands := (to - from + s.band - 1) / s.band; bands > 0; bands-- {
		rows := (to - from + bands - 1) / bands
		band := kernel.View(rows*s.out.w, s.out.c, dst)
		s.rows(band, from, from+rows, s)
		dst, from = dst[len(band.Data):], from+rows
	}
}

// input returns rows of the input, a pixel a row. Calls carry on where the last ended.
func (s *stream) input(from, to int) kernel.Matrix {
	if s.upstream == nil {
		return s.source.rows(from, to)
	}
	s.upstream.produce(s.source.data, from, to)
	return s.source.rows(0, to-from)
}

// rows returns some of t's rows as a matrix with a row for each pixel.
func (t tensor) rows(from, to int) kernel.Matrix {
	return kernel.View((to-from)*t.w, t.c, t.data[from*t.w*t.c:])
}

// tiledMax is a max pool whose windows tile the input.
type tiledMax struct{ span [2]int }

func (p tiledMax) shape(in extent) (extent, int) {
	return extent{in.h / p.span[0], in.w / p.span[1], in.c}, p.span[0] * p.span[1]
}

func (p tiledMax) plan(in extent) (band, inputRows, kept int) {
	band = min(max(2, 2*bandPixels/(in.w*p.span[0])), in.h/p.span[0])
	return band, band * p.span[0], 0
}

func (p tiledMax) rows(dst kernel.Matrix, from, to int, s *stream) {
	src := s.input(from*p.span[0], to*p.span[0])
	for y := range to - from {
		out := dst.Slice(y*s.out.w, (y+1)*s.out.w)
		var largest kernel.Matrix
		for tap := range p.span[0] * p.span[1] {
			first := (y*p.span[0]+tap/p.span[1])*s.source.w + tap%p.span[1]
			next := kernel.Matrix{Rows: out.Rows, Cols: out.Cols, Stride: p.span[1] * src.Cols, Data: src.Data[first*src.Cols:]}
			if tap > 0 {
				kernel.Combine(out, largest, next, kernel.Maximum)
				next = out
			}
			largest = next
		}
	}
}
