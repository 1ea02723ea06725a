package infer

import (
	"fmt"

	"facerec/internal/kernel"
	"facerec/preprocess"
)

// Shape is the size of one sample: C planes of H rows of W values. A vector has H and W of 1.
type Shape struct{ C, H, W int }

// Vector is the shape of n plain values.
func Vector(n int) Shape { return Shape{n, 1, 1} }

// Len is the number of values in a sample.
func (s Shape) Len() int { return s.C * s.H * s.W }

// IsVector reports whether the sample has no layout as a picture.
func (s Shape) IsVector() bool { return s.H == 1 && s.W == 1 }

func (s Shape) String() string {
	switch {
	case s.IsVector():
		return fmt.Sprint(s.C)
	case s.C == 1:
		return fmt.Sprintf("%dx%d", s.W, s.H)
	}
	return fmt.Sprintf("%dx%dx%d", s.W, s.H, s.C)
}

// Batch is N samples of one shape, back to back.
type Batch struct {
	Shape
	N    int
	Data []float32
}

// Row returns sample i as a vector.
func (b Batch) Row(i int) []float32 { return b.Data[i*b.Len() : (i+1)*b.Len()] }

// Planes returns sample i as a picture.
func (b Batch) Planes(i int) preprocess.Planes {
	return preprocess.Planes{C: b.C, H: b.H, W: b.W, Data: b.Row(i)}
}

// Matrix returns the batch with a sample in each row.
func (b Batch) Matrix() kernel.Matrix { return kernel.View(b.N, b.Len(), b.Data) }

// Slice returns the samples from one index up to another.
func (b Batch) Slice(from, to int) Batch {
	return Batch{b.Shape, to - from, b.Data[from*b.Len() : to*b.Len()]}
}
