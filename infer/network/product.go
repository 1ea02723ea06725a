package network

import (
	"sync"

	"facerec/internal/kernel"
)

// method is how a convolution's windows become the rows of a matrix product.
type method int

const (
	unsuited  method = iota
	pointwise        // the pixels are the rows
	direct           // few channels, as in a picture: windows are read where they lie in a bordered copy
	unfolded         // windows are copied out, a block at a time
)

func (c *conv) method() method {
	const small = 16
	switch {
	case c.groups > 1:
		return unsuited
	case c.isPointwise():
		return pointwise
	case c.groupInputs >= lanes:
		return unfolded
	case c.dilation == [2]int{1, 1} && max(c.span[0], c.span[1], c.stride[0], c.stride[1], c.pad[0], c.pad[1], c.pad[2], c.pad[3]) < small:
		return direct
	}
	return unsuited
}

// product is a convolution that makes sixteen channels at a time. Its input is in panels, unless the
// method is direct.
type product struct {
	*conv
	method  method
	picture *picture // if the input is the caller's planes
	integer bool

	shape kernel.IntShape

	once   sync.Once
	packed packedWeights
	finish func() *kernel.Epilogue
}

// packedWeights holds some of a product's weights, in one form or the other.
type packedWeights struct {
	floats kernel.Packed
	ints   kernel.PackedInts
}

// newProduct takes the number of pixels that the product will usually make.
func newProduct(c *conv, pixels int, integers bool) *product {
	p := &product{conv: c, method: c.method()}
	if p.integer = integers && p.method != direct && p.depth() <= kernel.MaxIntDepth; p.integer {
		p.shape = kernel.NewIntShape(pixels, p.depth(), p.outputs)
	}
	p.finish = sync.OnceValue(func() *kernel.Epilogue {
		finish := p.epilogue(p.bias, padded(p.outputs))
		return &finish
	})
	return p
}

// depth is the length of a row of the product.
func (p *product) depth() int {
	if p.method == direct {
		return p.span[0] * p.span[1] * p.groupInputs
	}
	return p.span[0] * p.span[1] * padded(p.groupInputs)
}

// pack fills dst with the weights of count channels, from the first on.
func (p *product) pack(dst *packedWeights, first, count int) {
	taps, used := p.span[0]*p.span[1], p.groupInputs
	room := p.depth() / taps
	row := func(dst []float32, i int) {
		p.weights(dst[:taps*used], first+i)
		for tap := taps - 1; tap >= 0 && used < room; tap-- {
			copy(dst[tap*room:], dst[tap*used:][:used])
			clear(dst[tap*room:][used:room])
		}
	}
	if p.integer {
		dst.ints.Repack(p.shape, count, row)
	} else {
		dst.floats.RepackRows(count, p.depth(), row)
	}
}

// weightsAt returns packed weights that hold the panel at col, and the channel that they start with.
//
// Many processes run a network only once. So a first run that needs each weight once packs them in
// passing, two panels at a time, and leaves keeping them to the next run.
func (p *product) weightsAt(col int, in *operand) (weights *packedWeights, first int) {
	if in.passing == nil {
		p.once.Do(func() { p.pack(&p.packed, 0, p.outputs) })
		return &p.packed, 0
	}
	if first = col &^ (2*lanes - 1); first == col {
		p.pack(in.passing, first, min(2*lanes, p.outputs-first))
	}
	return in.passing, first
}

// operand is the left side of a product, ready for any panel of weights.
type operand struct {
	windows kernel.Windows
	ints    *kernel.IntRows
	passing *packedWeights // room for weights that are not to be kept
	// For the direct method: the width of a row of output, and the distance to the next one's windows.
	width, advance int
}

func (p *product) operandOf(rows kernel.Panels, r *Runner) operand {
	if p.integer {
		r.ints.Set(p.shape, rows)
	}
	return operand{windows: rows.Windows(), ints: &r.ints}
}

// prepare readies the input for some rows of output. The method is pointwise or direct.
func (p *product) prepare(from, to int, s *stream) operand {
	if p.method == pointwise {
		in := p.operandOf(s.input(from, to), s.runner)
		if s.runner.firstRun && to-from == s.source.h {
			in.passing = &s.runner.passing
		}
		return in
	}
	src := s.source
	left, pitch := p.pad[1]*src.c, (p.pad[1]+src.w+p.pad[3])*src.c
	top, bottom := p.at(0, from, 0), p.at(0, to-1, p.span[0])
	rows := kernel.Reuse(&s.runner.patches, max(0, bottom-top)*pitch)
	for y := top; y < bottom; y++ {
		row := rows[(y-top)*pitch:][:pitch]
		if y < 0 || y >= src.h {
			clear(row)
			continue
		}
		clear(row[:left])
		clear(row[left+src.w*src.c:])
		if inner := row[left:][:src.w*src.c]; p.picture != nil {
			p.picture.interleave(inner, src, y*src.w)
		} else {
			copy(inner, src.data[y*src.w*src.c:])
		}
	}
	return operand{
		windows: kernel.Windows{Data: rows, Stride: p.stride[1] * src.c, Run: p.span[1] * src.c, Runs: p.span[0], Pitch: pitch},
		width:   p.places(1, src.w), advance: p.stride[0] * pitch,
	}
}

// panel fills dst with the sixteen channels from col on. Finish is p.finish, perhaps with a residual and a peak.
func (p *product) panel(dst kernel.Matrix, in *operand, col int, finish *kernel.Epilogue) {
	weights, first := p.weightsAt(col, in)
	if first > 0 {
		rest := *finish
		rest.Bias, rest.Slope = rest.Bias[first:], rest.Slope[first:]
		finish, col = &rest, col-first
	}
	switch {
	case p.integer:
		weights.ints.MulPanel(dst, in.ints, col, finish)
	case p.method != direct:
		weights.floats.MulPanel(dst, in.windows, col, finish)
	default:
		windows, e := in.windows, *finish
		for y := range dst.Rows / in.width {
			windows.Data = in.windows.Data[y*in.advance:]
			if finish.Add.Data != nil {
				e.Add = finish.Add.Slice(y*in.width, (y+1)*in.width)
			}
			weights.floats.MulPanel(dst.Slice(y*in.width, (y+1)*in.width), windows, col, &e)
		}
	}
}

// rows is link.rows, for a block without a depthwise part.
func (p *product) rows(dst kernel.Panels, from, to int, s *stream) {
	multiply := func(in operand, first, end int) {
		out, finish := dst.Slice(first, end), *p.finish()
		finish.Peak = dst.Peak
		var residual kernel.Panels
		if s.residual.data != nil {
			residual = s.residual.band(from, to).Slice(first, end)
		}
		for col := 0; col < dst.Cols; col += lanes {
			if residual.Data != nil {
				finish.Add = residual.Panel(col)
			}
			p.panel(out.Panel(col), &in, col, &finish)
		}
	}
	if p.method != unfolded {
		multiply(p.prepare(from, to, s), 0, dst.Rows)
		return
	}
	for first, size := 0, patchRows(p.depth()); first < dst.Rows; first += size {
		end := min(first+size, dst.Rows)
		multiply(p.operandOf(p.unfoldPanels(from*s.out.w+first, end-first, s), s.runner), first, end)
	}
}

// unfoldPanels is conv.unfold for values in panels.
func (p *product) unfoldPanels(first, count int, s *stream) kernel.Panels {
	src, width := s.source, s.out.w
	patches := kernel.Panels{Rows: count, Cols: p.depth(), Pitch: count * lanes, Data: kernel.Reuse(&s.runner.patches, count*p.depth()), Peak: src.peak}
	for done := 0; done < count; {
		y, x := (first+done)/width, (first+done)%width
		n := min(width-x, count-done)
		for tap := range p.span[0] * p.span[1] {
			sy, start := p.at(0, y, tap/p.span[1]), p.at(1, x, tap%p.span[1])
			from, to := p.inside(start, n, src.w)
			if sy < 0 || sy >= src.h || from >= to {
				from, to = 0, 0
			}
			for col := 0; col < src.c; col += lanes {
				out := patches.Panel(tap*src.c + col).Data[done*lanes:][:n*lanes]
				clear(out[:from*lanes])
				clear(out[to*lanes:])
				if from < to {
					copyColumns(kernel.View(to-from, lanes, out[from*lanes:]), p.stepping(src.panel(col), sy, start, from, to))
				}
			}
		}
		done += n
	}
	return patches
}
