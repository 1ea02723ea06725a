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
	case c.groupInputs%lanes == 0:
		return unfolded
	case c.groupInputs < small && c.dilation == [2]int{1, 1} &&
		max(c.span[0], c.span[1], c.stride[0], c.stride[1], c.pad[0], c.pad[1], c.pad[2], c.pad[3]) < small:
		return direct
	}
	return unsuited
}

// product is a convolution that makes sixteen channels at a time.
type product struct {
	*conv
	method  method
	picture *picture // if the input is the caller's planes
	integer bool

	once   sync.Once
	floats *kernel.Packed
	ints   *kernel.PackedInts
	finish kernel.Epilogue
}

func newProduct(c *conv, integers bool) *product {
	p := &product{conv: c, method: c.method()}
	p.integer = integers && p.method != direct && p.depth() <= kernel.MaxIntDepth
	return p
}

// depth is the length of a row of the product.
func (p *product) depth() int {
	if p.method == pointwise {
		return padded(p.groupInputs)
	}
	return p.span[0] * p.span[1] * p.groupInputs
}

func (p *product) pack() {
	used := p.span[0] * p.span[1] * p.groupInputs
	row := func(dst []float32, i int) {
		p.weights(dst[:used], i)
		clear(dst[used:])
	}
	if p.integer {
		p.ints = kernel.PackInts(p.outputs, p.depth(), row)
	} else {
		p.floats = kernel.PackRows(p.outputs, p.depth(), row)
	}
	p.finish = p.epilogue(p.bias, padded(p.outputs))
}

// operand is the left side of a product, ready for any panel of weights.
type operand struct {
	pixels kernel.Matrix
	ints   *kernel.IntRows
	// For the direct method: the first row of output, its width, and the distance to the next.
	windows        kernel.Windows
	width, advance int
}

func (p *product) operandOf(rows kernel.Matrix, r *Runner) operand {
	if p.integer {
		r.ints.Set(rows)
	}
	return operand{pixels: rows, ints: &r.ints}
}

// prepare readies the input for some rows of output. The method is pointwise or direct.
func (p *product) prepare(from, to int, s *stream) operand {
	p.once.Do(p.pack)
	if p.method == pointwise {
		return p.operandOf(s.input(from, to), s.runner)
	}
	src := s.source
	left, pitch := p.pad[1]*src.c, (p.pad[1]+src.w+p.pad[3])*src.c
	top, bottom := p.at(0, from, 0), p.at(0, to-1, p.span[0])
	rows := grow(&s.runner.patches, max(0, bottom-top)*pitch)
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

// panel fills dst with the sixteen channels from col on. The residual has all channels, or is empty.
func (p *product) panel(dst kernel.Matrix, in *operand, col int, residual kernel.Matrix) {
	finish := p.finish
	finish.Add = residual
	switch {
	case p.integer:
		p.ints.MulPanel(dst, in.ints, col, &finish)
	case p.method != direct:
		p.floats.MulPanel(dst, kernel.Windows{Data: in.pixels.Data, Stride: in.pixels.Stride, Run: in.pixels.Cols, Runs: 1}, col, &finish)
	default:
		windows := in.windows
		for y := range dst.Rows / in.width {
			windows.Data = in.windows.Data[y*in.advance:]
			if residual.Data != nil {
				finish.Add = residual.Slice(y*in.width, (y+1)*in.width)
			}
			p.floats.MulPanel(dst.Slice(y*in.width, (y+1)*in.width), windows, col, &finish)
		}
	}
}

// rows is link.rows, for a block without a depthwise part.
func (p *product) rows(dst kernel.Matrix, from, to int, s *stream) {
	multiply := func(in operand, first, end int) {
		var residual kernel.Matrix
		if s.residual.data != nil {
			residual = s.residual.rows(from, to).Slice(first, end)
		}
		for col := 0; col < dst.Cols; col += lanes {
			p.panel(dst.Slice(first, end).Columns(col, col+lanes), &in, col, residual)
		}
	}
	if p.method != unfolded {
		multiply(p.prepare(from, to, s), 0, dst.Rows)
		return
	}
	p.once.Do(p.pack)
	for first, size := 0, patchRows(p.depth()); first < dst.Rows; first += size {
		end := min(first+size, dst.Rows)
		patches := p.unfold(s.source, from*s.out.w+first, end-first, 0, s.runner)
		multiply(p.operandOf(patches, s.runner), first, end)
	}
}
