package preprocess

import "facerec/internal/kernel"

// Planes is a planar grey (C = 1) or RGB (C = 3) picture with samples from 0 to 255.
type Planes struct {
	C, H, W int
	Data    []float32
}

// NewPlanes returns a black picture.
func NewPlanes(c, h, w int) Planes { return Planes{c, h, w, make([]float32, c*h*w)} }

// Plane returns channel c, row by row.
func (p Planes) Plane(c int) []float32 { return p.Data[c*p.H*p.W : (c+1)*p.H*p.W] }

// row returns the first n samples of a row of channel c.
func (p Planes) row(c, y, n int) []float32 { return p.Data[(c*p.H+y)*p.W:][:n] }

// Frame rounds the picture to eight bits.
func (p Planes) Frame() *Frame {
	pix := make([]byte, p.C*p.H*p.W)
	kernel.RoundToBytes(pix, p.Data)
	f := &Frame{w: p.W, h: p.H}
	if p.C == 3 {
		f.space = rgb
	}
	for c := range f.channels() {
		f.planes[c] = newPlane(pix[c*p.H*p.W:], p.W, 1, p.W, p.H, 1, 1)
	}
	return f
}
