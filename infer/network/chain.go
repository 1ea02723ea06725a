package network

import "facerec/internal/kernel"

const (
	// bandPixels is about how many pixels a link works on at once: few enough that a panel of them stays
	// in the first-level cache, and enough to repay fetching the weights.
	bandPixels = 448
	maxLinks   = 12
)

// A link is a layer that can make its output a band of rows at a time, from top to bottom.
// Its output is in panels.
type link interface {
	// shape returns the output's extent, and the work for each of its values.
	shape(in extent) (out extent, work int)
	// plan returns the most rows to make at once, the most input rows that those need, and the number of
	// values to keep from band to band.
	plan(in extent) (band, inputRows, kept int)
	// needsPeak tells whether the input must come with its peak.
	needsPeak() bool
	// rows fills dst with the output's rows from one up to another.
	rows(dst kernel.Panels, from, to int, s *stream)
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
	for i, l := range c.links {
		var work int
		if out, work = l.shape(out); !out.valid() || c.residuals[i] > 0 && in[c.residuals[i]].extent != out {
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
		s := &r.streams[i]
		if i > 0 {
			source.data, source.peak = take(inputRows*source.w*source.c), nil
			if l.needsPeak() {
				source.peak = &s.peak
			}
		}
		*s = stream{link: l, runner: r, upstream: last, source: source, band: band, kept: take(kept)}
		if c.residuals[i] > 0 {
			s.residual = in[c.residuals[i]]
		}
		s.out, _ = l.shape(source.extent)
		last, source.extent = s, s.out
	}
	last.produce(dst.band(0, dst.h), 0, dst.h)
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
	peak     kernel.Peak // of the band of input
}

// produce fills dst with rows of the output, in bands of even size. Calls carry on where the last ended.
func (s *stream) produce(dst kernel.Panels, from, to int) {
	for bands := (to - from + s.band - 1) / s.band; bands > 0; bands-- {
		rows := (to - from + bands - 1) / bands
		s.rows(dst.Slice(0, rows*s.out.w), from, from+rows, s)
		dst, from = dst.Slice(rows*s.out.w, dst.Rows), from+rows
	}
}

// input returns rows of the input. Calls carry on where the last ended.
func (s *stream) input(from, to int) kernel.Panels {
	if s.upstream == nil {
		return s.source.band(from, to)
	}
	room := s.source
	room.h, s.peak = to-from, kernel.Peak{}
	band := room.band(0, room.h)
	s.upstream.produce(band, from, to)
	return band
}
